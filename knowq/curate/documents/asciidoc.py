"""AsciiDoc as Markdown, line by line. Nothing is included or run, and no condition is tested."""

import re
from collections.abc import Iterator
from itertools import takewhile

from knowq.curate.documents.markdown import DATE_FIELDS, Converted, fenced, first_date, tidy

_HEADING = re.compile(r"(={1,6}|#{1,6})[ \t]++(\S.*)")
_ATTRIBUTE = re.compile(r":(!?[\w-]++!?):(?:[ \t]++(.*)|$)")
_VERBATIM = re.compile(r"-{4,}+|\.{4,}+|\+{4,}+|/{4,}+|```.*")
_LAYOUT = re.compile(r"={4,}+|\*{4,}+|_{4,}+|--|\+|'''|<<<|[|,:!]={3,}+|\[.*\]")
_UNSEEN = re.compile(r"//.*|[a-z]++::[^\s\[]*+\[.*\]")
_ADMONITION = re.compile(r"\[(NOTE|TIP|IMPORTANT|WARNING|CAUTION)\]")
_ITEM = re.compile(r"^[ \t]*+(?:\*{1,5}+|\.{1,5}+|<\d++>) ++")
_TEXT = r"[^\[\]\n]{0,500}+"
_INLINE = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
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
    )
]
_REFERENCE = re.compile(r"\{([\w-]{1,50}+)\}")
_BUILT_IN = {"nbsp": " ", "sp": " ", "empty": "", "plus": "+", "vbar": "|", "cpp": "C++"}
_LONGEST_VALUE = 200  # Attributes may refer to each other, and so double with each line.


def read_asciidoc(text: str) -> Converted:
    attributes = dict(_BUILT_IN)
    lines = list(_converted((line.rstrip() for line in text.split("\n")), attributes))
    heading = next((found[2] for line in lines if (found := _HEADING.match(line))), "")
    # The author's and the revision's lines stand right under the title.
    header = re.search(r"^= .*+\n((?:[^:\n].*+\n){1,2})", text[:5000], re.MULTILINE)
    dates = (*(attributes.get(name, "") for name in DATE_FIELDS), header[1] if header else "")
    title = attributes.get("doctitle") or heading
    return Converted(tidy(lines), title.replace("`", ""), first_date(*dates))


def _converted(lines: Iterator[str], attributes: dict[str, str]) -> Iterator[str]:
    def resolved(text: str) -> str:
        return _REFERENCE.sub(lambda found: attributes.get(found[1], found[0]), text)

    for line in lines:
        if _VERBATIM.fullmatch(line):
            block = list(takewhile(("```" if line[0] == "`" else line).__ne__, lines))
            yield from [] if line[0] in "/+" else fenced(block)
        elif attribute := _ATTRIBUTE.match(line):
            attributes[attribute[1]] = resolved(attribute[2] or "")[:_LONGEST_VALUE]
        elif admonition := _ADMONITION.fullmatch(line):
            yield f"\n{admonition[1].capitalize()}:"
        elif _LAYOUT.fullmatch(line):
            yield ""
        elif heading := _HEADING.match(line):
            yield from ("", f"{'#' * len(heading[1])} {_inline(resolved(heading[2]))}", "")
        elif re.match(r"\.[^\s.]", line):  # A block's caption.
            yield from ("", _inline(resolved(line[1:])), "")
        elif not _UNSEEN.fullmatch(line):
            yield _inline(resolved(_ITEM.sub("- ", re.sub(r"(?<=\S)::( |$)", r":\1", line))))


def _inline(text: str) -> str:
    for pattern, replacement in _INLINE if re.search(r"[(\[<^`+]", text) else ():
        text = pattern.sub(replacement, text)
    return text


def _words(anchor: str) -> str:
    return re.sub("[_-]", " ", anchor).strip()
