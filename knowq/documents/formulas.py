"""Formulas as text: their TeX if the page has it, else their MathML on one line."""

import re
from typing import TypeAlias

from lxml import etree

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
