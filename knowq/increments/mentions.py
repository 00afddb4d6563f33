"""The files that a note is about."""

import re
from collections.abc import Iterable

from knowq.increments.entry import Field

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

_SEPARATOR = re.compile(r"[,，、;；]")
_REMARK = re.compile(r"(?:\s\(|（)[^()（）]*+[)）]")
_LINE_NUMBER = re.compile(r"(?::\d{1,9}(?:[-:]\d{1,9})?|#L\d{1,9}(?:-L?\d{1,9})?)$")
# Outside backticks only ASCII counts, because Chinese prose has no spaces around a path.
_WORD = re.compile(r"`([^`\s()=]{1,300}+)`|([A-Za-z0-9_./\\:@~+#?=&%-]++)")
_LONGEST_PATH = 300


def stated_files(fields: Iterable[Field]) -> list[str]:
    values = (_REMARK.sub("", field.value) for field in fields if field.name == "files")
    paths = (_tidy(part) for value in values for part in _SEPARATOR.split(value))
    return _unique(path for path in paths if not _PLACEHOLDER.fullmatch(path))


def mentioned_files(text: str) -> list[str]:
    words = (_tidy(quoted or bare) for quoted, bare in _WORD.findall(text))
    return _unique(word for word in words if _looks_like_file(word))


def _tidy(written: str) -> str:
    path = written.replace("`", "").strip().strip("\"'“”").rstrip(".:?。").replace("\\", "/")
    return _LINE_NUMBER.sub("", path).removeprefix("./")


def _looks_like_file(word: str) -> bool:
    return bool(_FILE_NAME.fullmatch(word.rpartition("/")[2])) and not _NO_FILE.search(word)


def _unique(paths: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(path for path in paths if 0 < len(path) <= _LONGEST_PATH))
