"""What a commit's message says, apart from what tools have added to it."""

import re

from knowq.git.commits import Message
from knowq.search.documents import Claims, Document
from knowq.text.credentials import mask_credentials

REQUEST_LABEL = "Pull request: "

_LONGEST_MESSAGE, _LONGEST_TITLE = 20_000, 200
# The subjects that GitHub, GitLab and Bitbucket give a merge. Its title is the next line.
_UNTITLED = re.compile(
    r"Merge pull request #\d+ (?:from|in) \S.*|Merge branch '.+' into '.+'"
    r"|Merged in \S+ \(pull request #\d+\)"
)
# Those of Gitea, Azure and Bitbucket's server hold it.
_TITLED = re.compile(
    r"Merge pull request '(.+)' \(#\d+\) from .+|(?:Merged PR |Pull request #)\d+: (.+)"
)
# A squashed commit has these all through its text.
_ADDED_BY_TOOLS = re.compile(
    r"^[ \t*]*+(?:[a-z][a-z-]{1,30}-(?:by|id):.*|\(cherry picked from commit \w+\)"
    r"|See merge request \S+|-{3,}|(?:# )?Conflicts:(?:\n+#?\t.*)*)[ \t]*+$\n?",
    re.IGNORECASE | re.MULTILINE,
)
# A name, an address or a reference. "Reason: it was too slow" is no trailer.
_TRAILER = re.compile(
    r"[A-Za-z][\w-]{0,40}: ++(?:.{0,100}<\S+@\S+>|[^\s,]++(?:, ?[^\s,]++)*+|[0-9a-f]{7,} \(.*) *"
    r"|(?!BREAKING)[A-Za-z]++(?:-[A-Za-z]++)++:(?: ++\S++){1,4} *"
)
_REVERTS = re.compile(r"This reverts commit\s+([0-9a-f]{7,64})\b")
_REVERT_TITLE = re.compile(r'Revert "(.+)"(?: \(#\d+\))?')


def is_request(subject: str) -> bool:
    """Whether a merge with this subject is that of a pull request."""
    return bool(_UNTITLED.fullmatch(subject) or _TITLED.fullmatch(subject))


def document_of(message: Message, request: Message | None = None) -> Document:
    """`request` is the merge of the pull request that brought it, which lends its title."""
    title, text = _title_and_text(message.text)
    if request and (lent := _title_and_text(request.text)[0]) != title and not is_request(lent):
        text = f"{text}\n\n{REQUEST_LABEL}{lent}".strip()
    reverted = _REVERTS.findall(text) if "This reverts" in text else []
    claims = Claims(supersedes=tuple(reverted), author=message.author)
    return Document(message.id, title, text, "", "", message.date, message.date, claims=claims)


def reverted_title(title: str) -> str | None:
    found = _REVERT_TITLE.fullmatch(title)
    return found[1] if found else None


def _title_and_text(message: str) -> tuple[str, str]:
    text = mask_credentials(message[: 2 * _LONGEST_MESSAGE])[:_LONGEST_MESSAGE]
    title, _, text = text.replace("\r\n", "\n").strip().partition("\n")
    lines = _ADDED_BY_TOOLS.sub("", text).strip().split("\n")
    while lines and (not lines[-1].strip() or _TRAILER.fullmatch(lines[-1])):
        lines.pop()
    if lines and _UNTITLED.fullmatch(title):
        title = lines.pop(0)
    elif titled := _TITLED.fullmatch(title):
        title = titled[1] or titled[2]
    if len(title) > _LONGEST_TITLE:
        title, lines = f"{title[: _LONGEST_TITLE - 1]}…", [title, *lines]
    return title.strip(), "\n".join(lines).strip()
