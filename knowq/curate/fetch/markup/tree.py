"""Parse a page, and take out what shows no text."""

import re
from typing import TypeAlias

from lxml import etree

from knowq.curate.fetch.markup.formulas import write_out_formulas

Element: TypeAlias = etree._Element

_TEXTLESS = (
    *("script", "style", "template", "svg", "canvas", "iframe", "object", "video", "audio"),
    *("select", "datalist", "textarea", "title", "meta", "link", "img", "source", "rp"),
)
_CONTROLS = bytes(code for code in range(32) if chr(code) not in "\t\n\r\f")
_END_OF_PAGE = re.compile(rb"</(?:html|body|HTML|BODY)\s*>")
_DIVISION = re.compile(rb"</?(?:div|center|blockquote)\b[^<>]*>", re.IGNORECASE)
_SELDOM_CLOSED = re.compile(rb"</?(?:font|span|b|i|u|em|strong)\b[^<>]*>", re.IGNORECASE)
_DEEPEST = 150
_at_deepest = etree.XPath("/*" * _DEEPEST)


def parse(page: str) -> Element | None:
    # A browser goes on after a stray </html>.
    data = _END_OF_PAGE.sub(b"", page.encode(errors="replace").translate(None, _CONTROLS))
    parser = etree.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, collect_ids=False, huge_tree=True
    )
    root: Element | None = etree.fromstring(data, parser)
    if any("depth" in error.message for error in parser.error_log.filter_from_fatals()):
        # The parser has stopped halfway. Paragraphs close themselves, so they do not nest.
        root = etree.fromstring(_SELDOM_CLOSED.sub(b"", _DIVISION.sub(b"<p>", data)), parser)
    if root is None:
        return None
    for element in _at_deepest(root):
        _flatten(element)
    write_out_formulas(root)
    for shadow in root.iterfind(".//template[@shadowrootmode]"):
        shadow.tag = "div"
    etree.strip_elements(root, *_TEXTLESS, with_tail=False)
    return root


def _flatten(element: Element) -> None:
    """Tags that are never closed can nest deeper than we can recurse."""
    for inner in element.xpath("descendant::*[*/*]"):
        if inner.tag in ("div", "p", "li", "td", "tr"):
            inner.addprevious(inner.makeelement("br"))
        if inner.tail:  # It cannot be set again: lxml refuses some characters that it has parsed.
            etree.SubElement(inner, "unwrap").text = " "
        inner.tag = "unwrap"
    etree.strip_tags(element, "unwrap")
