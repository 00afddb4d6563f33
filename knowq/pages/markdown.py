"""A record's Markdown as HTML. Anybody may have written it, so its own HTML is shown as text."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from knowq.documents.markdown import without_markup
from knowq.text.decoding import printable

PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg")

_LONGEST_PARAGRAPH = 10_000  # Markup that is never closed costs the square of its paragraph.
_LONGEST_TITLE = 500
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_LABEL = re.compile(r"\[([A-Z]{3,20})\]:? ")  # As in a vault's content template.
_OUTSIDE = re.compile(r"https?://|mailto:", re.IGNORECASE)

Address = Callable[[str], str | None]
"""Of a file, by its path from the project's root. None if it cannot be shown."""


class Rendered(NamedTuple):
    html: Markup
    headings: list[tuple[str, str]]
    """The anchor and the words of each main section."""


def render(text: str, title: str, path: str | None, link: Address, picture: Address) -> Rendered:
    """Links count from the folder of `path`. An opening that repeats `title` is left out."""
    parser = MarkdownIt("js-default", {"html": True})
    parser.core.ruler.at("inline", _parse_inline)
    tokens = parser.parse(printable(text))
    opening = tokens[1].content if tokens[1:] else ""
    if len(opening) < _LONGEST_TITLE and without_markup(opening) == without_markup(title):
        tokens = tokens[3:]
    headings = [*_headings(tokens)]
    shown = _Inline(posixpath.dirname(path or ""), link, picture)
    for token in tokens:
        if token.type == "html_block":
            token.type, token.content = "code_block", _COMMENT.sub("", token.content).strip()
        elif style := token.attrs.pop("style", None):  # The policy allows no inline style.
            token.attrs["class"] = str(style).rpartition(":")[2]
        elif token.children:
            token.children = [*shown.tokens(token.children)]
    kept = [each for each in tokens if each.type != "code_block" or each.content]
    top = min((level for level, *_ in headings), default=0)
    html = Markup(parser.renderer.render(kept, parser.options, {}))
    return Rendered(html, [(anchor, words) for level, anchor, words in headings if level == top])


def _parse_inline(state: Any) -> None:
    for token in (each for each in state.tokens if each.type == "inline"):
        token.children = []
        if len(token.content) > _LONGEST_PARAGRAPH:
            token.children.append(_text(token.content))
        else:
            state.md.inline.parse(token.content, state.md, state.env, token.children)


def _headings(tokens: list[Token]) -> Iterator[tuple[int, str, str]]:
    """Gives each the anchor that a code host would, and a place below the page's own title."""
    seen = Counter[str]()
    for at, token in enumerate(tokens):
        if token.type == "heading_open":
            words = without_markup(tokens[at + 1].content[:_LONGEST_TITLE])
            level = max(int(token.tag[1]), 2)
            name = re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-")
            anchor = f"s-{name}-{seen[name]}" if seen[name] else f"s-{name}"
            token.attrs["id"], seen[name] = anchor, seen[name] + 1
            token.tag = tokens[at + 2].tag = f"h{level}"
            yield level, anchor, words


class _Inline(NamedTuple):
    folder: str
    link: Address
    picture: Address

    def tokens(self, tokens: list[Token]) -> Iterator[Token]:
        for before, token in zip([None, *tokens], tokens, strict=False):
            starts_line = before is None or before.type == "softbreak"
            if token.type == "html_inline" and _BREAK.fullmatch(token.content):
                yield Token("hardbreak", "br", 0)
            elif token.type == "html_inline":
                yield _text(_COMMENT.sub("", token.content))
            elif token.type == "image":
                yield from self._image(token)
            elif token.type == "text" and starts_line and (label := _LABEL.match(token.content)):
                yield from _element("b", label[1].capitalize(), {"class": "label"})
                yield _text(token.content[label.end() :])
            elif token.type == "link_open":
                address = self._address(str(token.attrs["href"]))
                yield token.copy(attrs={"href": address} if address else {})
            else:
                yield token

    def _image(self, token: Token) -> Iterator[Token]:
        """Only the project's own files load. Any other picture becomes a link."""
        source = str(token.attrs["src"])
        path = self._path(source)
        if path and path.lower().endswith(PICTURES) and (address := self.picture(path)):
            yield token.copy(attrs={"src": address, "alt": ""})
        else:
            address, words = self._address(source), f"Picture: {token.content or source}"
            yield from _element("a", words, {"href": address} if address else {})

    def _address(self, written: str) -> str | None:
        if _OUTSIDE.match(written):
            return written
        target, _, section = written.partition("#")
        anchor = f"#s-{section.lower()}" if section else ""
        if not target:
            return anchor
        address = (path := self._path(target)) and self.link(path)
        return address and address + anchor

    def _path(self, written: str) -> str | None:
        target = unquote(written.partition("?")[0])
        path = posixpath.normpath(posixpath.join(self.folder, target)).removeprefix("/")
        return None if ":" in target or path.startswith(("/", "..")) else path


def _text(text: str) -> Token:
    return Token("text", "", 0, content=text)


def _element(tag: str, text: str, attributes: dict[str, Any]) -> list[Token]:
    return [Token("element", tag, 1, attrs=attributes), _text(text), Token("element", tag, -1)]
