"""HTML's inline markup that changes what its text means, written out so that it survives.

A formula becomes its TeX if the page has that, and otherwise its MathML on one line.
"""

import re
from functools import lru_cache
from typing import TypeAlias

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

Element: TypeAlias = etree._Element

_MATH = ("math", "mml:math", "m:math")
# KaTeX, MathJax and MediaWiki draw a formula beside a hidden copy that says what it is.
_DRAWN = re.compile(r"(?:^| )(?:katex|MathJax\w*|mwe-math-element)(?: |$)")
_PICTURED = re.compile(r"math|latex|formula|equation|(?:^| )tex(?: |$)", re.I)
_ATOM = re.compile(r"\d+(?:\.\d+)?|[^\W\d]+|.|\([^()]*\)")
_SCRIPTS = {
    **dict.fromkeys(("msup", "mover"), "^"),
    **dict.fromkeys(("msub", "munder"), "_"),
    **dict.fromkeys(("msubsup", "munderover"), "_^"),
}
_UNSEEN = ("annotation", "annotation-xml", "mphantom", "none")
_INVISIBLE_OPERATORS = str.maketrans("\u2061\u2062\u2063\u2064", "  ,+")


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


def write_out_formulas(root: Element) -> None:
    for element in list(filter(_is_outermost, root.iter(*_MATH))):
        drawn = (up for up in element.iterancestors() if _DRAWN.search(up.get("class", "")))
        _replace(next(drawn, element), _tex(_source_of(element)) or _linear(element))
    for script in list(root.iter("script")):
        if script.get("type", "").startswith("math/tex"):
            while (copy := script.getprevious()) is not None and _is_drawn_copy(copy):
                copy.getparent().remove(copy)
            _replace(script, _tex(script.text or ""))
    for image in list(root.iter("img")):
        if (alt := image.get("alt")) and _is_pictured(image):
            _replace(image, _tex(alt))


def _is_outermost(math: Element) -> bool:
    return next(math.iterancestors(*_MATH), None) is None


def _is_drawn_copy(element: Element) -> bool:
    return not (element.tail or "").strip() and element.get("class", "").startswith("MathJax")


def _is_pictured(image: Element) -> bool:
    holders = [image, *image.xpath("parent::span | parent::p/parent::div[@class='math']")]
    return any(_PICTURED.search(holder.get("class", "")) for holder in holders)


def _replace(element: Element, text: str) -> None:
    classes = element.get("class", "")
    is_block = element.get("display") in ("block", "true")
    element.clear(keep_tail=True)
    element.tag = "p" if is_block else "mark"
    element.text = "".join(filter(str.isprintable, " ".join(text.split())))
    if "MathJax" in classes:
        element.set("class", "MathJax")


def _source_of(math: Element) -> str:
    for inner in math.iter():
        if _name(inner) == "annotation" and "tex" in inner.get("encoding", "").split("-"):
            return inner.text or ""
    alternative = math.get("alttext", "")
    # Some publishers put "No alternative text available" there.
    return alternative if re.search(r"[\\^_]", alternative) or not len(math) else ""


def _tex(source: str) -> str:
    source = source.strip()
    return source if not source or source.startswith(("\\(", "\\[", "$")) else f"\\({source}\\)"


def _name(element: Element) -> str:
    return str(element.tag).rpartition(":")[2]


def _linear(element: Element) -> str:
    name = _name(element)
    if name in _UNSEEN:
        return ""
    if name == "mspace":
        return " "
    if not len(element):
        return (element.text or "").translate(_INVISIBLE_OPERATORS).strip() or " "
    parts = [_linear(child) for child in element]
    if name in _SCRIPTS:
        scripts = zip(_SCRIPTS[name], parts[1:], strict=False)
        return _atom(parts[0]) + "".join(sign + _atom(part) for sign, part in scripts) + " "
    if name == "mmultiscripts":
        names = [*map(_name, element), "mprescripts"]
        split = names.index("mprescripts")
        return f" {_pairs(parts[split + 1 :])} {_atom(parts[0])}{_pairs(parts[1:split])} "
    if name == "mfrac":
        has_bar = not re.fullmatch(r"0[a-z]*", element.get("linethickness", ""))
        return f" ({('/' if has_bar else ' choose ').join(map(_atom, parts))}) "
    if name == "msqrt":
        return f"√({_row(parts).strip()})"
    if name == "mroot":
        return f" {_atom(parts[0])}^(1/{_atom(parts[-1])}) "
    if name == "mfenced":
        between = element.get("separators", ",").strip()[:1] + " "
        return "".join([element.get("open", "("), between.join(parts), element.get("close", ")")])
    if name in ("mtable", "mtr", "mlabeledtr"):
        return ("; " if name == "mtable" else ", ").join(part.strip() for part in parts)
    if name == "menclose" and "strike" in element.get("notation", ""):
        return f"~~{_row(parts)}~~"
    if name == "apply":  # Content MathML names the operation first.
        return f"{parts[0].strip() or _name(element[0])}({', '.join(parts[1:])})"
    return _row(parts)


def _row(parts: list[str]) -> str:
    row = [""]
    for part in filter(None, parts):
        is_word = part[:2].isalpha() and len(part) > 2
        apart = (row[-1][-1:].isdigit() and part[0].isdigit()) or is_word or _is_word(row[-1])
        row.append(" " * apart + part)
    return "".join(row)


def _is_word(part: str) -> bool:
    return len(part) > 2 and part[-3:].isalpha()


def _pairs(parts: list[str]) -> str:
    return "".join("_^"[n % 2] + _atom(part) for n, part in enumerate(parts) if part.strip())


def _atom(text: str) -> str:
    text = text.strip()
    return text if not text or _ATOM.fullmatch(text) else f"({text})"
