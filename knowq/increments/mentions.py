"""The files that a note is about."""

import re
from collections.abc import Iterable, Iterator

from knowq.increments.entry import Field
from knowq.text.names import names_in

_PLACEHOLDER = re.compile(r"n/?a|none|null|tbd|unknown|general|[-—–?]+|暂?无|通用", re.IGNORECASE)
_FILE_NAME = re.compile(
    r"(?:Docker|Gem|Jenkins|Make)file|\.env|\.gitignore|.+\.(?i:"
    r"bash|c|cc|cfg|cjs|clj|cmake|conf|cpp|cs|csproj|css|csv|dart|erl|ex|exs|go|gradle|graphql|h|"
    r"hpp|hs|html|ini|ipynb|java|js|json|jsx|kt|kts|lock|lua|md|mjs|php|properties|proto|ps1|py|"
    r"pyi|rb|rs|rst|scala|scss|sh|sql|svelte|swift|tf|toml|ts|tsx|txt|vue|xml|yaml|yml|zig)"
)
_NO_FILE = re.compile(
    r"//|=|^www\.|^(?:chart|d3|express|ne[sx]t|node|nuxt|react|three|vue)\.js$", re.I
)

_PLACE_IN_FILE = re.compile(
    r"(?::\d{1,9}(?:[-:]\d{1,9})?|#L\d{1,9}(?:-L?\d{1,9})?)$|(\.\w{1,9})(?:#|::?)[\w:.()-]{1,200}+$"
)
# Web frameworks have folders such as `(auth)`, `[id]` and `$id`.
_ROUTE = r"(?<=/)(?:\([\w.-]++\)(?=/)|\[{1,2}[\w.=-]++\]{1,2}(?=[/.])|\$(?=\w))"
# Outside backticks only alphabets count, because Chinese prose has no spaces around a path.
_WORD = re.compile(
    rf"`([^`\s()=]{{1,300}}+)`|((?:[A-Za-z0-9\u00c0-\u052f_./\\:@~+#?=&%-]|{_ROUTE})++)"
)
_CODE = re.compile(r"`([^`\n]{1,300}+)`")
_PATH = re.compile(r"(?=.*[^\W\d])[\w.@+-]++(?:/[\w.@+$()\[\]-]++)*/[\w.@+$\[\]*-]*+")
_NAMES_A_RECORD = re.compile(
    r"^\W{0,9}(?:supersedes|verifies|holds beside|取代)\W?[:：]", re.IGNORECASE
)
_MAY_HAVE_A_PATH = re.compile(r"\.[^\W_]|/|\\|file")  # With no `[` first, the search leaps.
_LONGEST_PATH = 300


def stated_files(fields: Iterable[Field]) -> list[str]:
    paths = map(_tidy, _listed(fields, "files"))
    return _unique(path for path in paths if not _PLACEHOLDER.fullmatch(path))


def superseded_ids(fields: Iterable[Field]) -> list[str]:
    return _unique(e for e in _listed(fields, "supersedes") if not _PLACEHOLDER.fullmatch(e))


def mentioned_files(text: str) -> list[str]:
    return _unique(word for word in _words(text) if looks_like_file(word))


def mentioned_paths(text: str) -> list[str]:
    """Also what may be a folder. Only the project's files can tell `src/pay` from `and/or`."""
    words = [word for word in _words(text) if looks_like_file(word) or _PATH.fullmatch(word)]
    words += [word[1:] for word in words if word[0] == "@"]  # As one names a file to an agent.
    spaced = (each for each in _CODE.findall(text) if " " in each and " -" not in each)
    words += filter(looks_like_file, map(_tidy, spaced))
    return _unique(word.rstrip("/*") for word in words)


def looks_like_file(word: str) -> bool:
    return bool(_FILE_NAME.fullmatch(word.rpartition("/")[2])) and not _NO_FILE.search(word)


def without_place(path: str) -> str:
    """Without a line's number, an anchor or a function's name."""
    return _PLACE_IN_FILE.sub(r"\1", path)


def _listed(fields: Iterable[Field], name: str) -> Iterator[str]:
    return (each for field in fields if field.name == name for each in names_in(field.value))


def _words(text: str) -> Iterator[str]:
    for line in filter(_MAY_HAVE_A_PATH.search, text.split("\n")):
        if not _NAMES_A_RECORD.match(line):
            words = (quoted or bare for quoted, bare in _WORD.findall(line))
            yield from map(_tidy, filter(_MAY_HAVE_A_PATH.search, words))


def _tidy(written: str) -> str:
    path = written.replace("`", "").strip().strip("\"'“”").rstrip(".:?。").replace("\\", "/")
    return without_place(path).removeprefix("./")


def _unique(paths: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(path for path in paths if 0 < len(path) <= _LONGEST_PATH))
