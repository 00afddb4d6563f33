"""HTML's inline markup that changes what its text means, written out so that it survives."""

import re
from functools import lru_cache

from lxml import etree
from lxml.html import HtmlElement

_TAG_BY_LOOK = {
    "del": re.compile(r"line-through(?!:)|(?:^|[ _-])(?:strike(?:d|out|-?through)?|struck) "),
    "sup": re.compile(r"vertical-align: ?super|(?:^|[ _-])(?:sup|super|superscript) "),
    "sub": re.compile(r"vertical-align: ?sub|(?:^|[ _-])subscript "),
}
_NOTE = re.compile(r"noteref|(?:footnote|fn)[-_]?(?:ref|anchor|link|mark)")
_SMALL = {
    "sup": str.maketrans("0123456789+-−–", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻"),
    "sub": str.maketrans("0123456789+-−–", "₀₁₂₃₄₅₆₇₈₉₊₋₋₋"),
}
_SIGNED_NUMBER = re.compile(r"[0-9+\-−–]+")
_CLEAR_AS_IT_IS = re.compile(r"[®™©℠°*†‡§¶,\s]+|\[.*\]|st|nd|rd|th|er|re|ème|TM")
_ONE_TERM = re.compile(r"[+\-−–]?[^\W_]+")
_CONTINUES = re.compile(r"[^\W_]|[.,]\d")
_UNSHOWN = (
    "//body//*[@hidden != 'until-found'][not(@role = 'tabpanel')]"
    " | //body//a[starts-with(@href, '#')][. = '¶' or . = '§' or . = '#']"
)
_BLOCKS = ("p", "div", "li", "td", "th", "dd", "dt", "h1", "h2", "h3", "h4", "h5", "h6")


def write_out_marks(root: HtmlElement) -> None:
    for element in root.xpath(_UNSHOWN):
        element.drop_tree()
    for element in list(root.iter("s", "strike", "del")):
        _strike_contents(element)
        element.tag = "mark"
    for element in root.xpath("//body//*[@class or @style]"):
        _retag_by_look(element)
    for element in reversed(list(root.iter("sup", "sub", "a", "span", "time", "q", "rt"))):
        _write_out(element)
    # Emphasis changes no fact, and its stars would stand inside words and figures.
    etree.strip_tags(root, "mark", "b", "strong", "i", "em", "u")


def script_text(tag: str, text: str, before: str, after: str) -> str:
    """What stands for a `sup` or a `sub`, given the text on both sides of it."""
    if (not before and len(text) > 20) or (tag == "sup" and _CLEAR_AS_IT_IS.fullmatch(text)):
        return text  # Small print, or a sign.
    # CO₂ is still found as CO2. But 10⁶ would be 106 to any tool that normalises Unicode.
    if _SIGNED_NUMBER.fullmatch(text) and not re.fullmatch(r"[\d.,]", before[-1:]):
        return text.translate(_SMALL[tag])
    is_bare = _ONE_TERM.fullmatch(text) and not _CONTINUES.match(after)
    return ("^" if tag == "sup" else "_") + (text if is_bare else f"({text})")


def _retag_by_look(element: HtmlElement) -> None:
    tag = _tag_for(f"{element.get('class', '')} {element.get('style', '')} ")
    if tag == "del":
        _strike_contents(element)
    elif tag and element.tag == "span":
        element.tag = tag


@lru_cache(maxsize=1024)
def _tag_for(look: str) -> str | None:
    return next((tag for tag, known in _TAG_BY_LOOK.items() if known.search(look.lower())), None)


def _strike_contents(element: HtmlElement) -> None:
    """Markdown strikes within one block only."""
    for block in element.iter(element.tag, *_BLOCKS):
        if not any(inner is not block for inner in block.iter(*_BLOCKS)):
            struck = block.makeelement("del")
            struck.text, block.text = block.text, None
            struck.extend(block)
            block.append(struck)


def _write_out(element: HtmlElement) -> None:
    if element.tag in ("a", "span") and len(element):
        return
    if not (text := element.text_content().strip()):
        return
    before, after = _text_before(element), element.tail or ""
    if _is_note(element, text, before):
        written = f"[{text.strip('[]')}]"
    elif element.tag in ("sup", "sub"):
        written = script_text(element.tag, text, before, after)
    elif element.tag in ("q", "rt"):
        written = f"“{text}”" if element.tag == "q" else f"({text})"
    elif element.get("class") == "classifier":  # Sphinx leaves the colon to the style sheet.
        written = f": {text}"
    else:
        _keep_in_sentence(element, before)
        return
    whole = element.text_content()
    element.clear(keep_tail=True)
    element.tag, element.text = "mark", whole.replace(text, written)


def _is_note(element: HtmlElement, text: str, before: str) -> bool:
    if len(text) > 20 or element.tag not in ("sup", "a"):
        return False
    if _NOTE.search(f"{element.get('class')} {element.get('role')}"):
        return True
    if element.tag == "sup":
        return bool(element.xpath("(parent::a | .//a)[contains(@href, '#')]"))
    follows_a_word = bool(before[-1:].strip()) and before[-1] not in "(["
    return element.get("href", "")[:1] == "#" and text.isdecimal() and follows_a_word


def _keep_in_sentence(element: HtmlElement, before: str) -> None:
    """A date or a name within a sentence is no byline. Two figures that touch must not fuse."""
    is_run = element.tag == "span" and "class" not in element.attrib and len(element.attrib) > 0
    if before[-1:].isdigit() and (element.text or "")[:1].isdigit() and not is_run:
        element.text = f" {element.text}"
    if element.tag == "time" and before.strip():
        element.tag = "mark"


def _text_before(element: HtmlElement) -> str:
    """Within its block."""
    while element is not None and element.tag not in _BLOCKS:
        previous, parent = element.getprevious(), element.getparent()
        if previous is not None:
            return str(previous.tail or previous.text_content())
        if parent is not None and parent.text:
            return str(parent.text)
        element = parent
    return ""
