"""Markdown's blocks, from markdown-it-py. Every other format is read by way of Markdown."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import groupby
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from knowq.text.front_matter import split_front_matter

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

Kind = Literal["heading", "paragraph", "list", "table", "code"]

_LONGEST_WRAPPED_LINE = 200
_INLINE_CHARACTERS = 4000  # Markup that is never closed costs the square of its paragraph.
_DEEPEST = 40  # A list takes two levels.
_COMMENT = re.compile(
    r"(?P<code>\\.|(?<!`)(`++).{1,500}?(?<!`)\2(?!`))|<!--(?:(?!<!--|-->).)*+-->", re.DOTALL
)
_UNSEEN_HTML = re.compile(r"\s*<(?:script|style|\?|![A-Z])", re.IGNORECASE)
_HEADING_WITHOUT_SPACE = re.compile(r"(#{2,6}(?=\w)|#(?=[A-Z\d][^#]* [^#]*$))(.*)")
_LAYOUT = re.compile(r"[-=|:*_~+ ]{3,}+|:::.*|\[!\w++\][-+]?")
_HTML_ROW = re.compile(r"<tr\b[^<>]*+>((?:(?!</?tr\b).)*+)</tr>", re.DOTALL | re.IGNORECASE)
_HTML_CELL = re.compile(r"<t[dh]\b[^<>]*+>", re.IGNORECASE)
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_SIGN = re.compile(r"[`\\~<\[{*_&]")
_TAG = re.compile(
    r"<(/?)(a|abbr|b|br|center|code|d[dlt]|del|details|div|em|fig(?:ure|caption)|font|h[1-6r]|i"
    r"|img|kbd|li|mark|[ou]l|p|picture|pre|s|small|source|span|strong|su[bp]|summary"
    r"|t(?:able|body|head|[dhr])|u)[\s/>]"
)
_FOR_TAGS = {"sup": "^", "sub": "_", "br": " ", "td": " ", "th": " ", "li": " ", "p": " "}
# What GitHub, Obsidian and site generators add: notes, anchors, callouts, boxes and wiki links.
_EXTENSIONS = re.compile(
    r" ?\[\^[\w.*-]{0,40}+\]:?| ?\{#[\w-]{1,100}+\}|^\[(?:!\w++\][-+]?|[ xX]\]) "
    r"|!?\[\[(?:[^\[\]|]{1,200}+\|)?(?P<name>[^\[\]]{1,200}+)\]\]"
    r"|(?<!\w)\[(?P<label>[^\[\]]{1,200}+)\]\[(?:\D[^\[\]]{0,100}+)?\]"
)


class Leaf(NamedTuple):
    """A heading, a paragraph, an item of a list, a row of a table or a fenced block."""

    kind: Kind
    source: str
    """With its inline markup, and without comments."""
    level: int = 0
    """Of a heading."""
    start: int = 0
    """The line on which its outermost list, or else its own block, starts."""

    @property
    def cells(self) -> list[str]:
        row = self.source.strip().removeprefix("|").removesuffix("|")
        return [cell.strip() for cell in _CELL_BORDER.split(row)]


class Block(NamedTuple):
    kind: Kind
    lines: tuple[str, ...]
    """Without markup: one for each item, row or line of code. Cells have ` | ` between them."""
    headings: tuple[str, ...]
    """Those that it stands under, the outermost first."""


def blocks_of(text: str) -> list[Block]:
    """In reading order. Front matter, comments, pictures and struck text are left out."""
    blocks: list[Block] = []
    above: dict[int, str] = {}
    leaves, links = _parsed(split_front_matter(text)[1])
    for (kind, level, _), group in groupby(
        leaves, lambda leaf: (leaf.kind, leaf.level, leaf.start)
    ):
        lines = tuple(line for leaf in group for line in _plain_lines(leaf, links) if line)
        if level:
            above = {outer: name for outer, name in above.items() if outer < level}
        if lines:
            parts = [(line,) for line in lines] if kind in ("heading", "paragraph") else [lines]
            blocks += [Block(kind, part, tuple(above.values())) for part in parts]
            above |= {level: lines[-1]} if level else {}
    return blocks


def prose_of(text: str) -> str:
    """The blocks as text to search and quote, with a blank line between them.

    A heading starts with `#`, an item with `-`, and a row or a line of code with `|`.
    """
    signs = {"heading": "# ", "paragraph": "", "list": "- ", "table": "| ", "code": "| "}
    front = split_front_matter(text)[0]
    blocks = ("\n".join(signs[b.kind] + line for line in b.lines) for b in blocks_of(text))
    opening = " ".join(front.text("description", "summary").split()) if front else ""
    return "\n\n".join(filter(None, [opening, *blocks]))


def without_markup(source: str, links: dict[str, Any] | None = None) -> str:
    """On one line. `links` are the document's definitions of links."""
    if _SIGN.search(source):
        parts = pieces(uncommented(source))
        tokens = (_parser().parseInline(part, links)[0].children for part in parts)
        source = " ".join("".join(_shown(each or [])) for each in tokens)
    return " ".join(source.split())


def pieces(paragraph: str) -> Iterator[str]:
    """Cut between words, so that no piece is slow to parse."""
    start = 0
    while len(paragraph) - start > _INLINE_CHARACTERS:
        end = start + _INLINE_CHARACTERS
        cuts = (paragraph.rfind(gap, end - _INLINE_CHARACTERS // 2, end) for gap in (". ", " "))
        end = next((cut + 1 for cut in cuts if cut > 0), end)
        yield paragraph[start:end]
        start = end
    yield paragraph[start:]


def leaves_of(body: str) -> Sequence[Leaf]:
    return _parsed(body)[0]


def fenced_lines(body: str) -> set[int]:
    """The lines of code fences, counted from 0. A fence that never closes holds none."""
    lines = set[int]()
    for token in _parser().parse(body):
        if token.type == "fence" and token.map:
            start, end = token.map
            if len(token.content.removesuffix("\n").split("\n")) < end - start - 1:
                lines.update(range(start, end))
    return lines


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # A hook must start quickly.
    from markdown_it.rules_block import paragraph

    class Parser(MarkdownIt):
        def normalizeLink(self, url: str) -> str:  # No address is used, and this is slow.
            return url

    # Indented text is prose in MDX, admonitions, plain text and PDFs, and seldom code.
    parser = Parser("commonmark", {"maxNesting": _DEEPEST + 5}).disable("code")
    parser.enable(["table", "strikethrough"])
    # At its own limit, the parser would drop the rest of the document.
    parser.block.ruler.before(
        "blockquote", "deep", lambda state, *at: state.level >= _DEEPEST and paragraph(state, *at)
    )
    # Blocks alone are quick, and are all that a document's header needs.
    parser.core.ruler.at("inline", _parse_inline_on_request)
    return parser.disable("text_join")


def _parse_inline_on_request(state: Any) -> None:
    if state.inlineMode:
        token = state.tokens[0]
        state.md.inline.parse(token.content, state.md, state.env, token.children)


@lru_cache(1)  # The header and the blocks of one text are often read in turn.
def _parsed(body: str) -> tuple[tuple[Leaf, ...], dict[str, Any]]:
    links: dict[str, Any] = {}
    body = body.replace("\xa0", " ")
    return tuple(_leaves(_parser().parse(body, links), body.split("\n"))), links


def _leaves(tokens: list["Token"], lines: list[str]) -> Iterator[Leaf]:
    depth = list_start = table_start = 0
    for at, token in enumerate(tokens):
        start = token.map[0] if token.map else 0
        if token.type.endswith(("list_open", "list_close")):
            list_start, depth = list_start if depth else start, depth + token.nesting
        elif token.type == "table_open":
            table_start = start
        elif token.type == "tr_open":  # From its line, since the parser drops surplus cells.
            yield Leaf("table", uncommented(lines[start].lstrip("> \t")), 0, table_start)
        elif token.type == "fence":
            yield Leaf("code", token.content, 0, start)
        elif token.type == "html_block" and not _UNSEEN_HTML.match(token.content):
            html = _HTML_ROW.sub(_as_row, uncommented(token.content))
            yield from _by_line("paragraph", html, start)
        elif token.type == "heading_open":
            *before, name = uncommented(tokens[at + 1].content).split("\n")
            yield from _by_line("paragraph", "\n".join(before), start)
            if lines[start].startswith(("    #", "\t#")):
                yield Leaf("code", lines[start], 0, start)
            else:
                yield Leaf("heading", name.strip(), int(token.tag[1]), start)
        elif token.type == "paragraph_open":
            source = _number_before(tokens[max(at - 3, 0) : at]) + tokens[at + 1].content
            place: tuple[Kind, int] = ("list", list_start) if depth else ("paragraph", start)
            yield from _by_line(place[0], uncommented(source), place[1])


def _as_row(row: re.Match[str]) -> str:
    cells = _HTML_CELL.split(" ".join(row[1].replace("|", "\\|").split()))
    return f"\n| {' | '.join(cells[1:])} |\n"


def _number_before(tokens: list["Token"]) -> str:
    """In `- 7. Text` the number is a clause's own, by which others cite it."""
    is_own = [each.type for each in tokens] == [
        "list_item_open",
        "ordered_list_open",
        "list_item_open",
    ]
    return f"{tokens[-1].info}{tokens[-1].markup} " if is_own else ""


def _by_line(kind: Kind, source: str, start: int) -> Iterator[Leaf]:
    """People also type rows, bullets and headings that CommonMark takes for a paragraph's lines."""
    lines: list[str] = []
    for line in [*map(str.strip, source.split("\n")), ""]:
        heading = _HEADING_WITHOUT_SPACE.match(line[:_LONGEST_WRAPPED_LINE])
        is_layout = not line or _LAYOUT.fullmatch(line)
        if lines and (is_layout or heading or line[0] in "|•"):
            is_bullet = lines[0][0] == "•"
            yield Leaf("list" if is_bullet else kind, "\n".join(lines).lstrip("• "), 0, start)
            lines = []
        if heading:
            yield Leaf("heading", line[len(heading[1]) :], len(heading[1]), start)
        elif not is_layout and line[0] == "|":
            yield Leaf("table", line, 0, start)
        elif not is_layout:
            lines.append(line)


def uncommented(source: str) -> str:
    """Without its HTML comments. One in inline code is text."""
    return _COMMENT.sub(lambda found: found["code"] or "", source) if "<!--" in source else source


def _plain_lines(leaf: Leaf, links: dict[str, Any]) -> list[str]:
    if leaf.kind == "code":
        return [" ".join(line.split()) for line in leaf.source.split("\n")]
    if leaf.kind == "table":
        cells = [without_markup(cell.replace("\\|", "|"), links) for cell in leaf.cells]
        return [" | ".join(cells).rstrip(" |")]
    # Text from a PDF or a text file may have a line for each paragraph, with no blank one between.
    is_wrapped = all(len(line) <= _LONGEST_WRAPPED_LINE for line in leaf.source.split("\n"))
    parts = [leaf.source] if is_wrapped else re.split(r"\n(?![a-z])", leaf.source)
    return [without_markup(part, links) for part in parts]


def _shown(tokens: list["Token"]) -> Iterator[str]:
    struck, stars, before = 0, list[str](), ""
    for token, after in zip(tokens, [*tokens[1:], None], strict=False):
        text = ""
        tag = _TAG.match(token.content) if token.type == "html_inline" else None
        if token.tag == "s" or (tag and tag[2] in ("s", "del")):
            struck = max(struck + (token.nesting or (-1 if tag and tag[1] else 1)), 0)
        elif tag:
            text = "" if tag[1] else _FOR_TAGS.get(tag[2], "")
        elif token.type in ("em_open", "strong_open"):  # Not so in 2*3*4 and `__init__`.
            is_name = token.markup == "__" and after and after.content.isidentifier()
            is_literal = is_name or (before[-1:].isalnum() and before[-1].isascii())
            stars.append(text := token.markup if is_literal else "")
        elif token.type in ("em_close", "strong_close"):
            text = stars.pop()
        elif token.type == "text":
            text = _EXTENSIONS.sub(
                lambda found: found["name"] or found["label"] or "", token.content
            )
        elif token.type.endswith("break"):
            text = " "
        elif token.type != "image":
            text = token.content
        before = text or before
        yield "" if struck else text
