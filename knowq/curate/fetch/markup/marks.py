"""Inline markup that changes what its text means, and how plain text says the same."""

import re
from typing import Literal

from knowq.curate.fetch.markup.tree import Element

Mark = Literal["sup", "sub", "struck", "note", "quoted", "reading", "type"]

# Layout leaves these in a line, and `finished` settles them once it can see both sides.
EDGE, JOINT, _OPEN, _CLOSE = "\x01", "\x02", "\x03", "\x04"

_BY_TAG: dict[str, Mark] = {
    "sup": "sup",
    "sub": "sub",
    "s": "struck",
    "del": "struck",
    "strike": "struck",
    "q": "quoted",
    "rt": "reading",
}
_BY_LOOK: dict[Mark, re.Pattern[str]] = {
    "struck": re.compile(r"line-through(?!:)|(?:^|[ _-])(?:strike(?:d|out|-?through)?|struck) "),
    "note": re.compile(r"noteref|(?:footnote|fn)[-_]?(?:ref|anchor|link|mark)"),
    "sup": re.compile(r"vertical-align: ?super|(?:^|[ _-])(?:sup|super|superscript) "),
    "sub": re.compile(r"vertical-align: ?sub|(?:^|[ _-])subscript "),
    "type": re.compile(r"^classifier "),  # Sphinx leaves the colon before it to the style sheet.
}
_MAY_BE_MARKED = re.compile("through|strike|struck|note|fn|su[pb]|classifier")
_EMPHASIS = frozenset({"b", "strong", "i", "em", "u", "mark", "font", "span", "wbr", "nobr", "ins"})
_FORMS = {"struck": "~~{}~~", "quoted": "“{}”", "reading": "({})", "type": ": {}"}
_SMALL = {
    "sup": str.maketrans("0123456789+-−–", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻"),
    "sub": str.maketrans("0123456789+-−–", "₀₁₂₃₄₅₆₇₈₉₊₋₋₋"),
}
_SIGNED_NUMBER = re.compile(r"[0-9+\-−–]+")
_CLEAR_AS_IT_IS = re.compile(r"[®™©℠°*†‡§¶,\s]+|\[.*\]|st|nd|rd|th|er|re|ème|TM")
_ONE_TERM = re.compile(rf"{_OPEN}([+\-−–]?[^\W_]+){_CLOSE}(?![{EDGE}{JOINT}]*(?:[^\W_]|[.,]\d))")
_FUSED = re.compile(
    rf"(?<=\d)[{EDGE}{JOINT}]+(?=[.,]?\d)"
    rf"|(?<=[^\W_]){EDGE}*{JOINT}{EDGE}*(?=\d)|(?<=[\da-z]){EDGE}*{JOINT}{EDGE}*(?=[A-Z])"
)
_BEFORE_A_DIGIT = re.compile(rf"{EDGE}[.,]?\d")


def mark_of_look(look: str) -> Mark | None:
    """`look` is an element's class, role and style."""
    look = look.lower() + " "
    if not _MAY_BE_MARKED.search(look):
        return None
    return next((mark for mark, pattern in _BY_LOOK.items() if pattern.search(look)), None)


def mark_of(element: Element, tag: str, by_look: Mark | None) -> Mark | None:
    mark = _BY_TAG.get(tag) or by_look
    if mark == "sup":
        links = [element.getparent(), *element.iter("a")]
        if by_look == "note" or any("#" in link.get("href", "") for link in links):
            return "note"
    elif tag == "a" and element.get("href", "")[:1] == "#" and (element.text or "").isdecimal():
        # A bare number that follows a word without a space, and links within the page.
        before = element.getprevious()
        text = (element.getparent().text if before is None else before.tail) or " "
        return mark if text[-1].isspace() or text[-1] in "([" else "note"
    return mark


def marked(mark: Mark, text: str, before: str) -> str:
    """`before` is the character that the text follows on its line."""
    if not (inner := finished(text).strip()):
        return text
    lead, trail = " " * text[0].isspace(), " " * text[-1].isspace()
    if mark in ("sup", "sub"):
        return lead + _script(mark, inner, before) + trail
    if mark == "note":
        inner = inner if inner[0] == "[" or inner[-1] == "]" else f"[{inner}]"
        return lead + inner + trail
    return lead + _FORMS[mark].format(inner) + trail


def _script(mark: str, text: str, before: str) -> str:
    is_small_print = not before and len(text) > 20
    if is_small_print or (mark == "sup" and _CLEAR_AS_IT_IS.fullmatch(text)):
        return text
    # CO₂ is still found as CO2. But 10⁶ would be 106 to any tool that normalises Unicode.
    if not (before.isdigit() or before in (".", ",")) and _SIGNED_NUMBER.fullmatch(text):
        return text.translate(_SMALL[mark])
    return f"{'^' if mark == 'sup' else '_'}{_OPEN}{text}{_CLOSE}"


def boundary(tag: str, has_class: bool) -> str:
    """What stands on both sides of an inline element, which a style sheet may set apart."""
    return EDGE if has_class or tag not in _EMPHASIS else ""


def touches_as_another(element: Element, following: Element) -> bool:
    """Word processors split one word into runs, which have a tag and a style in common."""
    if element.tag != following.tag:
        return "wbr" not in (element.tag, following.tag)
    is_run = element.tag != "span" or "style" in element.attrib or "lang" in element.attrib
    return not (element.tag in _EMPHASIS and is_run and "class" not in element.attrib)


def finished(text: str) -> str:
    """Most lines need neither pattern, and it is much quicker to see that first."""
    if _OPEN in text or _CLOSE in text:
        text = _ONE_TERM.sub(r"\1", text).replace(_OPEN, "(").replace(_CLOSE, ")")
    if JOINT in text or _BEFORE_A_DIGIT.search(text):
        text = _FUSED.sub(" ", text)
    return text.replace(EDGE, "").replace(JOINT, "")
