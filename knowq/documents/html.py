"""An HTML page's article, as Markdown.

trafilatura finds the article and writes it. The steps before it keep what it would lose, and take
out what a page itself says is no part of its article.
"""

import re
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from types import ModuleType
from typing import NamedTuple

from lxml import etree
from lxml.html import HtmlElement, HTMLParser, defs
from w3lib.encoding import html_to_unicode

from knowq.documents.boilerplate import (
    drop_bare_links,
    drop_boilerplate,
    is_only_links,
    keep_misnamed,
    widen,
)
from knowq.documents.conversion import roman
from knowq.documents.inline import write_out_formulas, write_out_marks

_UNSEEN = re.compile("[\0-\x08\x0b-\x0c\x0e-\x1f\x7f-\x9f\xad\u200b\u2060\ufeff\ufffe\uffff]")
_END_OF_PAGE = re.compile(r"</(?:html|body)\s*>", re.IGNORECASE)  # A browser goes on after one.
_DIVISION = re.compile(r"</?(?:div|center|blockquote)\b[^<>]*>", re.IGNORECASE)
_SELDOM_CLOSED = re.compile(r"</?(?:font|span|b|i|u|em|strong)\b[^<>]*>", re.IGNORECASE)
_too_deep = etree.XPath("/*" * 150)

_SPACES = re.compile(r"[\t\r\n][ \t\r\n]*| [ \t\r\n]+")
_NOTES = re.compile(r"footnote|endnote|sidenote|admonition")
_BOXES = ("body", "div", "section", "article", "main", "center")
_INLINE = frozenset(defs.special_inline_tags | defs.phrase_tags) | {
    "br",
    "mark",
    "time",
    "small",
    "big",
    "tt",
    "wbr",
}
_HAS_BLOCK = "boolean(.//p | .//div | .//li | .//table | .//pre | .//h1 | .//h2 | .//h3)"
# These need no escape, and with one `API_KEY` would be another word, and `[2]` a formula.
_NEEDLESS_ESCAPE = re.compile(
    r"(?<!\\)(?P<code>(`+)(?s:.*?)\2)|(?<=[^\W_])\\(?=_[^\W_])|\\(?P<open>\[\d{1,4})\\(?=\][^(:])"
)


class Page(NamedTuple):
    text: str
    """Blank for a page that has no article."""
    title: str


def decode_page(data: bytes, content_type: str = "", url: str | None = None) -> str:
    """As a browser would, except that valid UTF-8 beyond ASCII overrules a declaration."""
    if not data.isascii():
        with suppress(UnicodeError):
            return data.decode("utf-8-sig")
    return html_to_unicode(content_type, data, url=url)[1]


@cache
def load_extractor() -> ModuleType:
    """It takes a third of a second, which reading a PDF need not pay."""
    with warnings.catch_warnings(action="ignore"):  # Of an extra for downloads, which we never ask.
        import trafilatura
    return trafilatura


def read_html(page: str) -> Page:
    if (root := _parse(page)) is None:
        return Page("", "")
    body = _body(root)
    title = root.xpath("normalize-space((//head/title | //h1)[normalize-space()][1])")[:300]
    extractor = load_extractor()
    write_out_formulas(body)
    etree.strip_elements(body, "script", "style", "svg", "select", with_tail=False)
    _keep_code(body)
    _substitute(_SPACES, lambda _: " ", body.xpath(".//*[not(ancestor::pre)]"))
    write_out_marks(body)
    _keep_structure(body)
    drop_boilerplate(body)
    if is_only_links(body):
        return Page("", title)
    _make_paragraphs(body)
    for headline in body.xpath("(.//h1)[1][contains($title, normalize-space())]", title=title):
        headline.drop_tree()  # The title has it.
    drop_bare_links(body)
    keep_misnamed([each for find in extractor.xpaths.OVERALL_DISCARD_XPATH for each in find(body)])
    if named := [each for find in extractor.xpaths.BODY_XPATH for each in find(body)]:
        widen(named[0])
    text = extractor.extract(root, output_format="markdown", include_comments=False, fast=True)
    text = _NEEDLESS_ESCAPE.sub(r"\g<code>\g<open>", f"{text or ''}\n")
    return Page(re.sub(r"(?m) +$", "", text).strip(), title)


def _parse(page: str) -> HtmlElement | None:
    parser = HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    # The usual lookup of an element's class runs in Python, and takes a sixth of the time.
    parser.set_element_class_lookup(etree.ElementDefaultClassLookup(element=HtmlElement))
    page = _END_OF_PAGE.sub("", _UNSEEN.sub(_unseen, page))
    root = etree.fromstring(page.encode(errors="replace"), parser)
    if root is not None and _too_deep(root):  # Tags that are never closed. Paragraphs do not nest.
        flat = _SELDOM_CLOSED.sub("", _DIVISION.sub("<p>", page))
        root = etree.fromstring(flat.encode(errors="replace"), parser)
    if root is None:
        return None
    for element in _too_deep(root):
        etree.strip_tags(element, "*")
    # An entity may spell a character that lxml parses, but refuses once we move it.
    _substitute(_UNSEEN, _unseen, root.iter())
    return root


def _unseen(found: re.Match[str]) -> str:
    return " " if found[0] == "\f" else ""


def _substitute(
    pattern: re.Pattern[str], new: Callable[[re.Match[str]], str], elements: Iterable[HtmlElement]
) -> None:
    for element in elements:
        if pattern.search(element.text or ""):
            element.text = pattern.sub(new, element.text)
        if pattern.search(element.tail or ""):
            element.tail = pattern.sub(new, element.tail)


def _body(root: HtmlElement) -> HtmlElement:
    """Where a page has no `<body>` tag, the parser leaves `<main>` and its like in the head."""
    if (body := root.find("body")) is None:
        body = etree.SubElement(root, "body")
    body[:0] = [each for each in root.iterfind("head/*") if each.tag not in defs.head_tags]
    return body


def _keep_code(root: HtmlElement) -> None:
    """In code, "comment" and "meta" are colours, and no reason to drop anything."""
    for code in root.xpath("(//pre | //code)[not(ancestor::pre | ancestor::code)]"):
        for line_end in code.iter("br"):
            line_end.text = "\n"
        etree.strip_tags(code, "*")
        if code.tag == "pre":
            text = (code.text or "").strip("\n")
            code.clear(keep_tail=True)
            etree.SubElement(code, "code").text = f"{text}\n"


def _keep_structure(root: HtmlElement) -> None:
    """Figures and asides that are text, sections, numbers of lists, and lists in cells."""
    for element in root.iter("figure", "aside", "footer"):
        holds_text = element.tag == "figure" and element.xpath(".//pre | .//blockquote")
        if holds_text or _NOTES.search(f"{element.get('class')} {element.get('role')}"):
            element.tag = "div"
            element.attrib.clear()
    # Documentation names a section after its heading, which may well be "Comments" or "Options".
    for element in root.xpath("//section[@id] | //div[@id][starts-with(@class, 'sect')]"):
        del element.attrib["id"]
    for listing in root.xpath("//ol[@start != '1' or @type != '1' or @reversed or li/@value]"):
        _write_numbers(listing)
    for cell in root.xpath("//td[.//li][not(.//table)][string-length() < 1000]"):
        for item in cell.xpath(".//li[following-sibling::li]"):
            item.tail = "; "
        etree.strip_tags(cell, "ul", "ol", "li", "p")


def _write_numbers(listing: HtmlElement) -> None:
    """trafilatura numbers each list from 1, but a text may refer to its clause 7 or (b)."""
    items, kind = listing.findall("li"), listing.get("type", "")
    step = -1 if "reversed" in listing.attrib else 1
    number = _number(listing.get("start"), len(items) if step < 0 else 1)
    for item in items:
        number = _number(item.get("value"), number)
        item.text = f"({_numeral(number, kind)}) {(item.text or '').lstrip()}"
        number += step
    listing.tag = "ul"


def _numeral(number: int, kind: str) -> str:
    if kind in ("a", "A") and 0 < number <= 26:
        return chr(ord(kind) + number - 1)
    if kind in ("i", "I") and 0 < number < 40:
        return roman(number).upper() if kind == "I" else roman(number)
    return str(number)


def _number(written: str | None, default: int) -> int:
    return int(written) if written and re.fullmatch(r"-?[0-9]{1,9}", written) else default


def _make_paragraphs(body: HtmlElement) -> None:
    """trafilatura loses text that stands between blocks without being in one."""
    for box in list(body.iter(*_BOXES)):
        run = None
        if (box.text or "").strip():
            run = box.makeelement("p")
            run.text, box.text = box.text, None
            box.insert(0, run)
        for child in box[run is not None :]:
            if child.tag in _INLINE and not child.xpath(_HAS_BLOCK):
                if run is None:
                    child.addprevious(run := box.makeelement("p"))
                run.append(child)
            elif (child.tail or "").strip():
                run = box.makeelement("p")
                run.text, child.tail = child.tail, None
                child.addnext(run)
            else:
                run = None
