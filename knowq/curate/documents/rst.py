"""reStructuredText as Markdown, line by line. Nothing is included or run.

docutils would take 40 s for Python's PEPs, and does not know Sphinx's roles and directives.
"""

import re
from collections.abc import Iterator

from knowq.curate.documents.markdown import DATE_FIELDS, Converted, fenced, first_date, tidy

_HEADER = re.compile(r"\s*+((?:[A-Za-z][\w-]*+:.*+\n(?:[ \t]++\S.*+\n)*+){2,}+)")
_FIELD = re.compile(r"^:?([A-Za-z][\w -]{0,40}+):(.*+(?:\n[ \t]++\S.*+)*+)", re.MULTILINE)
_ADORNMENT = re.compile(r"([!-/:-@\[-`{-~])\1{2,}+")
_BORDER = re.compile(r"\+[-=+]{3,}+|[=-]++(?: ++[=-]++)++")
_DIRECTIVE = re.compile(r"\.\. ++([\w:.-]+?) ?::(?: ++(.*)|$)")
_FOOTNOTE = re.compile(r"\.\. ++\[#?([\w.*-]*+)\](.*)")
_OPTION = re.compile(r"\s++:[\w -]++:(?:\s|$)")
_SUBSTITUTION = re.compile(r"^\.\. \|([^|\n]{1,50}+)\| ++replace:: ++(.{1,200}+)$", re.MULTILINE)
_CODE = re.compile(r"code|sourcecode|parsed-literal|math|doctest|test(?:code|output)|productionl")
_UNSEEN = re.compile(
    r"(?:literal)?include|raw|image|toctree|contents|index|meta|highlight|role|default-\w+"
    r"|sectnum|currentmodule|\w+author|graphviz|testsetup|tabularcolumns"
)
_UNLABELLED = re.compile(r"figure|only|container|(?:rst-)?class|tab.*|.*table|rubric|admonition")
_INLINE = re.compile(
    r"``(?P<literal>[^`](?:[^`]|`(?!`)){0,500}+)``"
    r"|(?<![\w:]):(?P<role>[\w.+-]{1,30}+(?::[\w.+-]{1,30}+)?):`(?P<content>[^`]{1,500}+)`"
    r"|`(?P<link>[^`]{1,500}+)`(?P<is_link>__?)?|\[#?(?P<note>[\w.*-]{0,40}+)\]_"
    r"|(?<=[A-Za-z0-9])(?P<reference>__?)(?=[\s.,;:)]|$)|\|(?P<name>\w[^|\n]{0,49}+)\||\\ "
)
_ROLES = {"pep": "PEP {}", "rfc": "RFC {}", "sup": "^{}", "superscript": "^{}", "sub": "_{}"}


def has_header(text: str) -> bool:
    """Whether it opens as PEPs and other proposals do, with fields such as `Title:`."""
    found = _HEADER.match(text)
    return bool(found and re.search("^Title:", found[1], re.MULTILINE))


def read_rst(text: str) -> Converted:
    header = _HEADER.match(text) if has_header(text) else None
    listed = [(name, " ".join(value.split())) for name, value in _FIELD.findall(text[:5000])]
    fields = {name.lower(): value for name, value in reversed(listed)}
    names = dict(_SUBSTITUTION.findall(text))
    lines = []
    if header:
        said = (f"- {name}: {' '.join(value.split())}" for name, value in _FIELD.findall(header[1]))
        lines = [_inline("\n".join([f"# {fields.get('title', '')}\n", *said]), names), ""]
    body = text[header.end() if header else 0 :].expandtabs().split("\n")
    lines += _Reader([line.rstrip() for line in body], names, level=2 if header else 1).read()
    title = next((line.partition("\n")[0] for line in lines if line.startswith("# ")), "")
    dates = (fields.get(name, "") for name in (*DATE_FIELDS, "last-modified", "created"))
    return Converted(tidy(lines), title[2:].replace("`", ""), first_date(*dates))


class _Reader:
    def __init__(self, lines: list[str], names: dict[str, str], level: int) -> None:
        self._lines, self._at = [*lines, "", ""], 0
        self._names = names
        self._top, self._styles = level, list[str]()

    def read(self) -> Iterator[str]:
        while self._at < len(self._lines) - 2:
            line = self._lines[self._at].lstrip()
            if not line:
                self._at += 1
            elif line == ".." or line.startswith((".. ", "__ ")):
                yield from self._explicit(line)
            else:
                yield from self._heading() or self._paragraph()
            yield ""

    def _heading(self) -> list[str]:
        first, second, third = self._lines[self._at : self._at + 3]
        if _ADORNMENT.fullmatch(first) and second and _ADORNMENT.fullmatch(third):
            title, style, height = second, first[:2], 3
        elif first[0] != " " and _ADORNMENT.fullmatch(second):
            title, style, height = first, second[0], 2
        else:
            return []
        self._at += height
        if style not in self._styles:
            self._styles.append(style)
        level = min(self._top + self._styles.index(style), 6)
        return [f"{'#' * level} {_inline(title.strip(), self._names)}"]

    def _paragraph(self) -> list[str]:
        end = self._lines.index("", self._at)
        block, self._at = self._lines[self._at : end], end
        lines = [line.lstrip() for line in block]
        if lines[0].startswith(">>>"):
            return fenced(block)
        if any(map(_BORDER.fullmatch, lines)):
            rows = (line for line in lines if not _BORDER.fullmatch(line))
            return [_inline(row if row[0] == "|" else f"| {row}", self._names) for row in rows]
        kept = (line for line in lines if not _ADORNMENT.fullmatch(line))
        text = _inline("\n".join(re.sub(r"^#\. ", "- ", line) for line in kept), self._names)
        if not text.endswith("::"):
            return [text]
        marker = re.match(r" *+(?:(?:[-*+]|[\d#]++\.) ++)?", block[-1])
        code = self._indented(marker.end() if marker else 0)
        return [text[:-2].rstrip() + ":" * (text != "::"), *fenced(code)]

    def _explicit(self, line: str) -> list[str]:
        """A directive, a footnote, or what readers never see: a comment or a link's target."""
        margin = len(self._lines[self._at]) - len(line)
        self._at += 1
        if note := _FOOTNOTE.match(line):
            text = " ".join(" ".join([note[2], *self._indented(margin)]).split())
            return [f"[^{note[1]}]: {_inline(text, self._names)}"]
        directive = _DIRECTIVE.match(line)
        if not directive or _UNSEEN.fullmatch(directive[1]):
            self._indented(margin)
            return []
        while _OPTION.match(self._lines[self._at]):
            self._at += 1
        name, argument = directive[1].rpartition(":")[2], directive[2] or ""
        if _CODE.match(name):
            return fenced([argument * (name == "math"), *self._indented(margin)])
        label = "" if _UNLABELLED.fullmatch(name) else f"{name.capitalize()}: "
        # Its content is ordinary text, which may go on in the next line.
        self._at -= 1
        opening = f"{label}{argument * (name != 'figure')}".rstrip()
        self._lines[self._at] = opening and " " * (margin + 3) + opening
        return []

    def _indented(self, margin: int) -> list[str]:
        start, lines = self._at, self._lines
        while self._at < len(lines) - 2 and not lines[self._at][: margin + 1].strip():
            self._at += 1
        return lines[start : self._at]


def _inline(text: str, names: dict[str, str]) -> str:
    def plain(found: re.Match[str]) -> str:
        if found["literal"]:
            return f"`{found['literal']}`"
        if found["role"]:
            content = _label(found["content"])
            is_named = content != found["content"].strip()
            return content if is_named else _ROLES.get(found["role"], "{}").format(content)
        if found["link"]:
            return _label(found["link"]) if found["is_link"] else found[0]
        if found["note"] is not None:
            return f"[^{found['note']}]"
        if found["reference"]:  # `Python_` is a link, and `__init__` is not.
            word = text[max(found.start() - 40, 0) : found.start()].split()[-1]
            return found[0] if "_" in word else ""
        return names.get(found["name"], found[0]) if found["name"] else ""

    return _INLINE.sub(plain, text)


def _label(reference: str) -> str:
    label, bracket, target = reference.rpartition("<")
    if bracket and target.endswith(">"):
        return label.strip() or target[:-1]
    return reference.strip().lstrip("~!")
