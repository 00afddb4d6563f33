"""Word a step's failure: in full for its job's record, and without the user's text for Flower."""

import re
from collections.abc import Iterable

from redis import RedisError

from knowq.system.errors import KnowqError, explained

_QUOTED = re.compile(r"“[^”]*”|\"[^\"]*\"|(?<!\w)'.*?'(?!\w)")
_PATH = re.compile(
    r"(?:(?<![\w:/])|(?<=folder:))/[^\s:,()]*[^\s:,().]"
    r"|(?<![^\s(])[^\s:,()]+\.(?:md|mdx|rst|txt|adoc|html?|pdf|docx)\b"
)
# Other files and folders may be named after a topic or a note.
_OUR_FILES = re.compile(
    r"knowz-\w+\.md|buffer\.md|(?:plan|binding|candidates)\.json|[\w.-]+\.(?:db|lock|toml|yaml)"
)


def as_knowq_error(error: Exception) -> KnowqError:
    if isinstance(error, KnowqError | OSError):
        return explained(error)
    if isinstance(error, RedisError):
        return KnowqError(f"Redis failed: {error}")
    if isinstance(error, ImportError):
        return KnowqError(f"The worker cannot load its code: {error}.", "Install knowq again.")
    # Its message may quote a user's text, so that stays out of the record.
    return KnowqError(
        f"A fault in knowq ({type(error).__name__}).", "The worker's log has the details."
    )


def for_log(error: KnowqError) -> str:
    """Leave out what a server said, which may echo the text that it was sent."""
    return re.sub(r"“[^”]*”", "“…”", str(error))


def without_users_text(cause: str, folders: Iterable[str] = ()) -> str:
    """Leave out what is quoted, and all of a path but the name of one of knowq's own files.

    `folders` are the job's own, whose names may hold spaces.
    """

    def file_name(path: re.Match[str]) -> str:
        name = path[0].rpartition("/")[2]
        return name if _OUR_FILES.fullmatch(name) else "a file or folder"

    for folder in sorted(folders, key=len, reverse=True):
        cause = cause.replace(folder, "/project")
    return _PATH.sub(file_name, _QUOTED.sub("…", cause))
