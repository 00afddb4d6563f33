"""One note of the buffer: its head line, its labelled fields and its identity."""

import hashlib
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

UNTYPED = "NOTE"
VERIFICATION = "VERIFICATION"
CONFIDENCES = ("low", "medium", "high")

_KNOWN_TYPES = {
    **{name: name for name in ("DECISION", "CONSTRAINT", "ARCHITECTURE", "EXTERNAL", "CHANGE")},
    "决策": "DECISION",
    "约束": "CONSTRAINT",
    "架构": "ARCHITECTURE",
    "外部": "EXTERNAL",
}
_SPACE = r"[^\S\n]*+"
_ROUND = rf"[\[【]{_SPACE}(?i:round){_SPACE}[:：]?{_SPACE}(?P<round>[^\]】\n]{{0,40}}+)[\]】]"
_KNOWN_TAG = rf"[\[【](?i:{'|'.join(_KNOWN_TYPES)})[\]】]"
_MARKER = r"(?:[-*+]|\d{1,6}[.)])"
_BULLET = rf"{_MARKER}[ \t]++"
_ROUND_START = rf"[\[【]{_SPACE}(?i:round){_SPACE}[:：\d]"
_ORNAMENT = r"(?:#{1,6}|[-*+•]|\d{1,6}[.)])[^\S\n]++"

# Without a round, a tag must be a known one or in capitals: `[x]` and `[link](url)` are text.
PLAIN_HEAD = (
    rf"(?:(?:{_BULLET})?{_ROUND_START}|{_KNOWN_TAG}(?!\()"
    rf"|(?<![^\S\n])(?:{_BULLET}{_KNOWN_TAG}|\[[A-Z][A-Z0-9_-]{{1,39}}\])(?!\())"
)
# The same as a heading, in bold, or after any bullet and any kind of space.
_ORNATE_HEAD = rf"(?<![^\S\n])(?:{_ORNAMENT})?(?:\*\*)?(?:{_ROUND_START}|{_KNOWN_TAG}(?!\())"
HEAD_START = rf"(?:{PLAIN_HEAD}|{_ORNATE_HEAD}|{_MARKER}[^\S\n]++{_ROUND_START})"
_ORNAMENTS = re.compile(rf"^(?:{_ORNAMENT})?(?:\*\*(.*?)(?:\*\*|$))?")
_HEAD = re.compile(
    rf"[\s\ufeff]*+(?P<before>\[CONFLICT\]{_SPACE}(?=[\[【]))?(?:{_ROUND})?{_SPACE}"
    rf"(?P<after>\[CONFLICT\]{_SPACE}(?=[\[【]))?"
    r"(?:[\[【](?P<type>\w[\w -]{0,39})[\]】](?!\())?(?P<summary>.*)"
)

_LABELS = {
    **dict.fromkeys(("file", "files", "关联文件", "关联", "文件"), "files"),
    **dict.fromkeys(("source", "来源"), "source"),
    **dict.fromkeys(("confidence", "置信度"), "confidence"),
    **dict.fromkeys(("supersedes", "取代"), "supersedes"),
    "verifies": "verifies",
    "holds beside": "beside",
    "verified by": "verifier",
    "verified at commit": "commit",
}
_LISTS = ("files", "supersedes")
_FIELD = re.compile(
    rf"\s*+(?:[-*+•]\s*+)?\**+({'|'.join(_LABELS)})\**+\s*+[:：]\**+(.*)", re.IGNORECASE
)
_LEVEL = re.compile(r"[\W_]*+(?:(low\b|低)|(med(?:ium)?\b|中)|(high\b|高))", re.IGNORECASE)
_SOURCES = (
    ("low", re.compile(r"guess|usage pattern|assum|猜|推测|使用模式", re.IGNORECASE)),
    ("medium", re.compile(r"code analysis|infer|代码分析|推断", re.IGNORECASE)),
    ("high", re.compile(r"\buser|feedback|用户", re.IGNORECASE)),
)
# Rules and git's conflict markers land between entries, and must not make one look new.
_DIVIDER = re.compile(r"[-=*_]{3,}|[<>|]{7}(?: .*)?")


class Field(NamedTuple):
    name: str
    value: str
    position: int
    """Of its line in the entry's body."""


class Entry(NamedTuple):
    """A stretch of the buffer's text. It holds no copy, so that a large buffer stays cheap."""

    source: str
    start: int
    end: int
    line: int
    has_head: bool
    id: str
    """The same for equal notes, whatever their round, spacing and line ends."""

    @classmethod
    def of(cls, text: str, line: int, *, has_head: bool) -> "Entry":
        return cls.within(text, 0, len(text), line, has_head=has_head)

    @classmethod
    def within(cls, source: str, start: int, end: int, line: int, *, has_head: bool) -> "Entry":
        _, type_, summary, rest = _split(source[start:end], has_head)
        content = "\n".join([type_, *significant_lines(f"{summary}\n{rest}")])
        data = _composed(content).encode(errors="surrogatepass")
        return cls(source, start, end, line, has_head, hashlib.sha256(data).hexdigest()[:16])

    @property
    def text(self) -> str:
        """As in the buffer, with LF line ends and the blank lines that follow."""
        return self.source[self.start : self.end]

    @property
    def head(self) -> tuple[str, str, str]:
        """The round, the type and the summary."""
        return _split(self.text, self.has_head)[:3]

    @property
    def type(self) -> str:
        return self.head[1]

    @property
    def summary(self) -> str:
        return self.head[2]

    @property
    def body(self) -> list[str]:
        """The lines after the head, without closing dividers or the end of a merge conflict."""
        text = self.text
        lines = text.lstrip("\ufeff").strip().split("\n")[1:]
        while lines and not has_content(lines[-1]):
            lines.pop()
        if ">>>>>>> " in text and "<<<<<<<" not in "".join(lines):  # With both, it quotes one.
            lines = [line for line in lines if not line.startswith(">>>>>>> ")]
        return lines

    @property
    def gist(self) -> str:
        """Its own words, without the fields that many notes have in common."""
        fields = {field.position for field in self.fields()}
        return "\n".join([self.summary, *(t for at, t in enumerate(self.body) if at not in fields)])

    @property
    def is_closed(self) -> bool:
        """A blank line shows that its writer has finished."""
        return self.text.endswith("\n\n")

    def fields(self) -> list[Field]:
        """The labelled lines that knowq understands. Nested and fenced ones are only text.

        A list of files or ids may go on in the lines that are nested below it.
        """
        found: list[Field] = []
        top, fenced, lists, items = None, False, {}, None
        for index, line in enumerate(self.body):
            if not line.strip():
                continue
            indent = indent_of(line)
            top = max(indent, 3) if top is None else top
            items = items if indent > top else None
            if line.lstrip().startswith(("```", "~~~")):
                items = None
                fenced = not fenced and indent <= top
            elif not fenced and indent <= top and (field := _FIELD.match(line)):
                found.append(Field(_LABELS.get(field[1].lower(), ""), field[2].strip(), index))
                if found[-1].name in _LISTS and found[-1].value[-1:] in ",":
                    items = lists[index] = [found[-1].value]
            elif items is not None:
                items.append(_ORNAMENTS.sub(r"\1", line.strip()))
        return [
            each._replace(value=", ".join(lists[each.position])) if each.position in lists else each
            for each in found
        ]


def stated(fields: list[Field], name: str) -> str:
    return next((field.value for field in fields if field.name == name), "")


def stated_confidence(fields: list[Field]) -> str | None:
    for field in fields:
        if field.name == "confidence" and (level := _LEVEL.match(field.value)):
            return CONFIDENCES[(level.lastindex or 1) - 1]
    return None


def confidence(fields: list[Field], default: str = "medium") -> str:
    """What the note states, else what its source implies, else the default."""
    source = " ".join(field.value for field in fields if field.name == "source")
    implied = (level for level, words in _SOURCES if words.search(source))
    return stated_confidence(fields) or next(implied, default)


def has_content(text: str) -> bool:
    return any(significant_lines(text))


def indent_of(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs(4))


def _split(text: str, has_head: bool) -> tuple[str, str, str, str]:
    first, _, rest = text.lstrip("\ufeff").lstrip().partition("\n")
    return (*_read_head(first), rest) if has_head else ("", UNTYPED, first.strip(), rest)


def _read_head(line: str) -> tuple[str, str, str]:
    head = _HEAD.match(line if line.startswith("[") else _ORNAMENTS.sub(r"\1", line))
    assert head is not None  # Every group is optional.
    tag = (head["type"] or UNTYPED).strip().upper()
    conflict = "[CONFLICT] " if head["before"] or head["after"] else ""
    round_ = (head["round"] or "").strip()
    return round_, _KNOWN_TYPES.get(tag, tag), conflict + head["summary"].strip()


def _composed(text: str) -> str:
    if text.isascii():
        return text
    # In pieces, because normalising a long run of accents takes quadratic time.
    return re.sub(r"\S{1,200}", lambda word: unicodedata.normalize("NFC", word[0]), text)


def significant_lines(text: str) -> Iterator[str]:
    for line in text.replace("\ufeff", "").split("\n"):
        if (words := " ".join(line.split())) and not _DIVIDER.fullmatch(words):
            yield words
