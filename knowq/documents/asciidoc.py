"""AsciiDoc as Markdown, line by line. Nothing is included or run, and no condition is tested.

The reader is our own, since Asciidoctor needs Ruby.
"""

import re
from collections.abc import Iterator

from knowq.documents import conversion
from knowq.documents.conversion import MOST_COLUMNS, Cell, Converted

_HEADING = re.compile(r"(={1,6}|#{1,6})[ \t]++(\S.*?)(?: \1)?$")
_UNDERLINES = "=-~^+"  # From the title down.
_ATTRIBUTE = re.compile(r":(!?[\w-]++!?):(?:[ \t]++(.*)|$)")
_DELIMITER = re.compile(r"-{4,}+|\.{4,}+|\+{4,}+|/{4,}+|```.*|\|={3,}+")
_LAYOUT = re.compile(r"([=*_~^-])\1{3,}+|--|\+|'''|<<<|[,:!]={3,}+|\[.*\]")
_CELL = re.compile(
    r"(?:(?<!\S)(\d{0,2}+)(?:\.(\d{1,3}+))?\+)?(?:(?<![^\s+])[<^>.]{0,3}+[a-z]?)?(?<!\\)\|"
)
_UNSEEN = re.compile(r"//.*|[a-z]++::[^\s\[]*+\[.*\]")
_ADMONITION = re.compile(r"\[(NOTE|TIP|IMPORTANT|WARNING|CAUTION)\]")
_ITEM = re.compile(r"^[ \t]*+(?:\*{1,5}+|\.{1,5}+|<\d++>) ++")
_TEXT = r"[^\[\]\n]{0,500}+"
_INLINE = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\blink[a-z]{1,10}+:([\w.-]{1,100}+)\[(\d)\]", r"\1(\2)"),
        (r"``([^`\n]{1,500}?)''", r"“\1”"),
        (r"\b(?:link|xref):([\w./-]{1,200}+)(?:#[\w-]*+)?\[([^\[\]\n]{1,500}+)\]", r"[\2](\1)"),
        (r"\(\(\([^()\n]{0,200}+\)\)\)|\[\[[\w:.-]{1,100}+(?:,[^\[\]]{0,100}+)?\]\]", ""),
        (r"\(\(([\w -]{1,100}+)\)\)", r"\1"),
        (r"<<[^<>,\s]{1,200}+, *+([^<>]{1,300}+)>>", r"\1"),
        (r"<<([^<>,\s]{1,200}+)>>", lambda found: _words(found[1].rpartition("#")[2])),
        (rf"\bimage:[^\s\[]{{1,500}}+\[{_TEXT}\]", ""),
        (rf"footnote:[\w-]{{0,50}}+\[({_TEXT})\]", r" (\1)"),
        (
            rf"\b(?:(?:link|xref|mailto|kbd|btn|pass|stem):|(?=https?://))([^\s\[]{{0,500}}+)"
            rf"\[({_TEXT})\]",
            lambda found: found[2].rstrip("^") or found[1],
        ),
        (r"\[\.?line-through\]##?([^#\n]{1,500}+)##?", r"~~\1~~"),
        (r"\[[.#]?[\w.-]{1,50}+\]##?([^#\n]{1,500}+)##?", r"\1"),
        (r"\^([^\s^]{1,20}+)\^", r"^\1"),
        (r"\"`([^`\n]{1,500}+)`\"", r"“\1”"),
        (r"`\+([^`\n]{1,500}?)\+`", r"`\1`"),
        (r" \+$", ""),
        (r"(`[^`\n]{1,500}+`)|<(?=[A-Za-z/!?])", lambda found: found[1] or "\\<"),
    )
]
_REFERENCE = re.compile(r"\{([\w-]{1,50}+)\}")
_BUILT_IN = {"nbsp": " ", "sp": " ", "empty": "", "plus": "+", "vbar": "|", "cpp": "C++"}
_BUILT_IN |= {"caret": "^", "tilde": "~", "asterisk": "*", "startsb": "[", "endsb": "]"}
_PROPERTIES = ("status", "date", "updated", "description", "keywords", "tags", "supersedes")
_LONGEST_VALUE = 200  # Attributes may refer to each other, and so double with each line.


def read_asciidoc(text: str) -> Converted:
    reader = _Reader([line.rstrip() for line in text.replace("\xa0", " ").split("\n")])
    body = re.sub(r"\n{3,}+", "\n\n", "\n".join(reader.lines())).strip()
    said = reader.attributes
    # The author's and the revision's lines stand right under the title.
    header = re.search(r"^= .*+\n((?:[^:\n].*+\n){1,2})", text[:5000], re.MULTILINE)
    revised = said.get("revdate") or (" ".join(header[1].split()) if header else "")
    properties = {name: said[name] for name in _PROPERTIES if name in said}
    return Converted(
        f"{body}\n", {"title": said.get("doctitle", ""), "updated": revised, **properties}
    )


class _Reader:
    def __init__(self, lines: list[str]) -> None:
        self._lines, self._at = ["", *lines, ""], 1
        self._last = {line: at for at, line in enumerate(self._lines)}
        self._is_old_style = False
        self.attributes = dict(_BUILT_IN)

    def lines(self) -> Iterator[str]:
        while self._at < len(self._lines) - 1:
            before, line, below = self._lines[self._at - 1 : self._at + 2]
            self._at += 1
            if _is_underlined(before, line, below):
                self._at, self._is_old_style = self._at + 1, True
                level = _UNDERLINES.index(below[0]) + 1
                yield from ("", conversion.heading(level, self._text(line)), "")
            elif _DELIMITER.fullmatch(line):
                yield from ("", self._block(line, before), "")
            elif attribute := _ATTRIBUTE.match(line):
                value = self._resolved(attribute[2] or "")
                self.attributes[attribute[1].lower()] = value[:_LONGEST_VALUE]
            elif admonition := _ADMONITION.fullmatch(line):
                yield f"\n{admonition[1].capitalize()}:"
            elif _LAYOUT.fullmatch(line):
                yield ""
            elif heading := _HEADING.match(line):
                yield from ("", conversion.heading(len(heading[1]), self._text(heading[2])), "")
            elif re.match(r"\.[^\s.]", line):  # A block's caption.
                yield from ("", self._text(line[1:]), "")
            elif not _UNSEEN.fullmatch(line):
                line = _ITEM.sub("- ", re.sub(r"(?<=\S)(?:::|;;)( |$)", r":\1", line))
                yield conversion.paragraph(self._text(line)).replace("~~~", "\\~~~", 1)

    def _block(self, delimiter: str, attributes: str) -> str:
        """One that is never closed is no block. The old style closes with a line of any length."""
        start, closing = self._at, "```" if delimiter[0] == "`" else delimiter
        is_loose = self._is_old_style and delimiter[0] in "-."
        if not is_loose and self._last.get(closing, 0) < start:
            return ""
        for line in iter(self._next_line, None):
            if line == closing or (
                is_loose and line[:1] == closing[0] and _DELIMITER.fullmatch(line)
            ):
                break
        content = "\n".join(self._lines[start : self._at - 1])
        if delimiter[0] == "|":
            return conversion.table(self._rows(content, attributes))
        # What stands between plus signs is passed through, and is mostly HTML.
        return {"/": "", "+": content}.get(delimiter[0], conversion.fenced(content))

    def _next_line(self) -> str | None:
        self._at += 1
        return self._lines[self._at - 1] if self._at <= len(self._lines) else None

    def _rows(self, content: str, attributes: str) -> Iterator[list[Cell]]:
        """A row is so many cells, however they are spread over lines."""

        def cells(text: str) -> list[Cell]:
            parts = _CELL.split(text)[1:]
            spans = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
            return [Cell(self._text(t.strip()), int(c or 1), int(r or 1)) for c, r, t in spans]

        width = sum(cell.columns for cell in cells(content.strip().partition("\n")[0]))
        if stated := re.search(r'cols=(?:"([^"]*+)"|(\w*+\*?))', attributes):
            specs = re.split("[,;]", stated[1] or stated[2] or "")
            counted = (
                re.match(r" *(\d\d?)(?:\*|$)" if len(specs) == 1 else r" *(\d\d?)\*", e)
                for e in specs
            )
            width = sum(int(each[1]) if each else 1 for each in counted)
        row: list[Cell] = []
        tall: list[Cell] = []  # Those that reach down into the row, with the rows that are left.
        for cell in cells(content):
            row.append(cell)
            if sum(each.columns for each in (*row, *tall)) >= min(width, MOST_COLUMNS):
                yield row
                tall = [
                    e._replace(rows=e.rows - 1) for e in (*row, *tall[:MOST_COLUMNS]) if e.rows > 1
                ]
                row = []
        yield row

    def _text(self, source: str) -> str:
        return _inline(self._resolved(source))

    def _resolved(self, text: str) -> str:
        return _REFERENCE.sub(lambda found: self.attributes.get(found[1].lower(), found[0]), text)


def _is_underlined(before: str, line: str, below: str) -> bool:
    """By a line of its own length, give or take two. Any other line of dashes opens a block."""
    is_underline = len(below) > 1 and below[0] in _UNDERLINES and not below.strip(below[0])
    stands_alone = (
        not before
        or before[0] in "[:/"
        or _UNSEEN.fullmatch(before)
        or _DELIMITER.fullmatch(before)
        or _LAYOUT.fullmatch(before)
    )
    is_text = bool(re.match(r"[^\s.\[]", line) and re.search(r"\w", line))
    return is_underline and is_text and bool(stands_alone) and abs(len(line) - len(below)) <= 2


def _inline(text: str) -> str:
    for pattern, replacement in _INLINE if re.search(r"[(\[<^`+]", text) else ():
        text = pattern.sub(replacement, text)
    return text


def _words(anchor: str) -> str:
    return re.sub("[_-]", " ", anchor).strip()
