"""A Word document as Markdown, from mammoth: its text with every tracked change accepted.

A step before mammoth writes out what it would lose: the numbers of clauses, the columns that a
row skips, and formulas.
"""

import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from functools import cache
from typing import TypeAlias

import mammoth
from lxml import etree, html

from knowq.documents import conversion
from knowq.documents.conversion import MOST_COLUMNS, Cell, Converted
from knowq.documents.isolation import Unreadable
from knowq.text.decoding import MB

MAX_UNPACKED = 30 * MB
"""For each XML part. Pictures are never unpacked."""
_MOST_ELEMENTS = 500_000
_OLE = b"\xd0\xcf\x11\xe0"
_STYLE_MAP = "\n".join(
    [
        *(f"p.h{level} => h{level}:fresh" for level in range(1, 7)),
        "p.li => li:fresh",
        "p => p:fresh",
    ]
)
_PICTURES = ("{*}blip", "{*}imagedata")
_SCRIPTS = {"sup": "^", "sub": "_", "den": "/"}

Element: TypeAlias = etree._Element

_LEVELS = 9
_DEEPEST_STYLE = 10  # Styles may be based on each other in a circle.
_LONGEST_LABEL = 100


class Styles:
    def __init__(self, root: Element) -> None:
        self.by_id = {_attribute(each, "styleId"): each for each in root.iterfind("{*}style")}

    def name_of(self, paragraph: Element) -> str:
        """A style's id is in the writer's language, but its name is always English."""
        style = _value_of(paragraph, "pPr/pStyle")
        return (_value_of(self.by_id.get(style), "name") or style).lower()

    def heading_level(self, paragraph: Element) -> int:
        """1 for the title, 2 for Heading 1 and so on; 0 for other text."""
        if named := re.fullmatch(r"title|heading ?([1-9])", self.name_of(paragraph)):
            return int(named[1] or 0) + 1
        outline = self.inherited(paragraph, "pPr/outlineLvl")
        return int(outline) + 2 if re.fullmatch("[0-8]", outline) else 0

    def inherited(self, paragraph: Element, path: str) -> str:
        return next(filter(None, (_value_of(e, path) for e in self._lineage(paragraph))), "")

    def _lineage(self, paragraph: Element) -> Iterator[Element]:
        yield paragraph
        style = self.by_id.get(_value_of(paragraph, "pPr/pStyle"))
        for _ in range(_DEEPEST_STYLE):
            if style is None:
                return
            yield style
            style = self.by_id.get(_value_of(style, "basedOn"))


class Numbering:
    """Word stores no number. It counts the paragraphs of each list as it lays them out."""

    def __init__(self, root: Element, styles: Styles) -> None:
        self._styles = styles
        self._lists = {_attribute(each, "numId"): each for each in root.iterfind("{*}num")}
        schemes = root.iterfind("{*}abstractNum")
        self._schemes = {_attribute(each, "abstractNumId"): each for each in schemes}
        self._counts: dict[str, dict[int, int]] = {}
        self._restarted: set[tuple[str, int]] = set()
        self._definition = cache(self._read_definition)

    def next_label(self, paragraph: Element) -> str | None:
        """Such as "2.1" or "(b)". It is empty for a bullet, and None outside a list."""
        list_id = self._styles.inherited(paragraph, "pPr/numPr/numId")
        if list_id in ("", "0"):
            return None
        scheme, levels, starts = self._definition(list_id)
        if (depth := self._depth(paragraph, levels)) not in levels:
            return ""
        counts, level = self._counts.setdefault(scheme, {}), levels[depth]
        if depth in starts and (list_id, depth) not in self._restarted:
            self._restarted.add((list_id, depth))
            counts.pop(depth, None)
        for at in range(depth + 1):
            first = starts.get(at, _number_of(levels.get(at), "start"))
            counts[at] = counts[at] + (at == depth) if at in counts else first
        for deeper in range(depth + 1, _LEVELS):
            if depth < _number_of(levels.get(deeper), "lvlRestart", deeper):
                counts.pop(deeper, None)
        if _value_of(level, "numFmt") == "bullet":
            return ""

        def number(place: re.Match[str]) -> str:
            at = int(place[1]) - 1
            form = "decimal" if _value_of(level, "isLgl") else _value_of(levels.get(at), "numFmt")
            return _spelled(counts.get(at, 1), form)

        return re.sub("%([1-9])", number, _value_of(level, "lvlText")[:_LONGEST_LABEL]).strip()

    def _depth(self, paragraph: Element, levels: dict[int, Element]) -> int:
        if written := self._styles.inherited(paragraph, "pPr/numPr/ilvl"):
            return int(written)
        style = _value_of(paragraph, "pPr/pStyle")
        return next((at for at in levels if style and _value_of(levels[at], "pStyle") == style), 0)

    def _read_definition(self, list_id: str) -> tuple[str, dict[int, Element], dict[int, int]]:
        """The scheme whose count the list shares, its levels, and where it starts them anew."""
        own = self._lists.get(list_id)
        scheme = _value_of(own, "abstractNumId")
        if linked := _value_of(self._schemes.get(scheme), "numStyleLink"):
            shared = _value_of(self._styles.by_id.get(linked), "pPr/numPr/numId")
            scheme = _value_of(self._lists.get(shared), "abstractNumId")
        levels = _by_level(self._schemes.get(scheme), "{*}lvl")
        levels |= _by_level(own, "{*}lvlOverride/{*}lvl")
        overrides = _by_level(own, "{*}lvlOverride").items()
        starts = {at: _number_of(each, "startOverride", -1) for at, each in overrides}
        return scheme, levels, {at: start for at, start in starts.items() if start >= 0}


def read_word(data: bytes) -> Converted:
    if data.startswith(_OLE):
        raise Unreadable("it has a password, or is in Word's old format")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as package:
            return _read(package)
    except (zipfile.BadZipFile, zlib.error, etree.LxmlError, EOFError, OSError):
        raise Unreadable("it is damaged, too complex or no Word document") from None
    except (ValueError, LookupError, TypeError, AttributeError):  # mammoth trusts its input.
        raise Unreadable("it is damaged, or no Word document") from None
    except RuntimeError:  # Also for a recursion that is too deep, and an unknown compression.
        raise Unreadable("it is locked or too complex") from None


def _read(package: zipfile.ZipFile) -> Converted:
    links = _part(package, "_rels/.rels")
    main = [each.get("Target", "") for each in links if each.get("Type", "").endswith("Document")]
    folder, name = posixpath.split(main[0].lstrip("/") if main else "word/document.xml")
    styles = Styles(_part(package, folder, "styles.xml"))
    numbering = Numbering(_part(package, folder, "numbering.xml"), styles)
    parts = {"document.xml": name, "footnotes.xml": "footnotes.xml", "endnotes.xml": "endnotes.xml"}
    prepared = io.BytesIO()
    with zipfile.ZipFile(prepared, "w") as smaller:
        for usual, actual in parts.items():
            if len(root := _part(package, folder, actual)):
                _prepare(root, styles, numbering)
                smaller.writestr(f"word/{usual}", etree.tostring(root))
    page = mammoth.convert_to_html(prepared, style_map=_STYLE_MAP).value
    blocks = list(filter(str.strip, _blocks(html.fragment_fromstring(page, create_parent="div"))))
    said = {_name(each): (each.text or "").strip() for each in _part(package, "docProps/core.xml")}
    # The title among its properties is often a template's, so one on the page goes first.
    on_page = next((each[2:] for each in blocks[:5] if each.startswith("# ")), "")
    properties = {
        "title": re.sub(r"\\(\W)", r"\1", on_page) or said.get("title", ""),
        "updated": said.get("modified") or said.get("created", ""),
        "keywords": said.get("keywords", ""),
    }
    return Converted(conversion.document(blocks), properties)


def _part(package: zipfile.ZipFile, *path: str) -> Element:
    """Empty if there is none."""
    try:
        entry = package.getinfo(posixpath.join(*path))
    except KeyError:
        return etree.Element("none")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise LookupError(entry.compress_type)  # Word uses no other, and they unpack unbounded.
    with package.open(entry) as file:
        data = file.read(MAX_UNPACKED + 1)
    if len(data) > MAX_UNPACKED or data.count(b"<") > 2 * _MOST_ELEMENTS:
        limit = f"{MAX_UNPACKED // MB} MB or {_MOST_ELEMENTS:,} elements"
        raise Unreadable(f"its text is over the limit of {limit} unpacked")
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    root = etree.fromstring(data, parser)
    if root.getroottree().docinfo.doctype:
        raise ValueError("Word declares no entities, and they can expand without bound.")
    return root


def _prepare(root: Element, styles: Styles, numbering: Numbering) -> None:
    # mammoth would look their targets up, and it is given no part but the text.
    etree.strip_elements(root, *_PICTURES, "{*}commentReference", with_tail=False)
    etree.strip_tags(root, "{*}hyperlink")
    for choice in list(root.iter("{*}Choice")):  # Its fallback says the same, and is what is read.
        choice.clear()
    for control in root.xpath("(.//*[local-name() = 'tbl' or local-name() = 'tr'])/*"):
        if _name(control) == "sdt":  # Around rows or cells, it would keep them from merging.
            for inner in control.findall("{*}sdtContent/*"):
                control.addprevious(inner)
            control.getparent().remove(control)
    for formula in list(root.iter("{*}oMath")):
        outer = formula.getparent() if _name(formula.getparent()) == "oMathPara" else formula
        outer.addprevious(_run(root, _linear(formula) + " " * (outer is not formula)))
    for run in list(root.iter("{*}r")):
        if _is_on(run, "rPr/vanish"):
            run.clear()
        elif _is_on(run, "rPr/dstrike"):
            run.find("{*}rPr/{*}dstrike").tag = _tag(root, "strike")
    for row in list(root.iter("{*}tr")):
        skipped = min(_number_of(row, "trPr/gridBefore"), MOST_COLUMNS)
        row[:0] = [root.makeelement(_tag(root, "tc")) for _ in range(skipped)]
    for paragraph in list(root.iter("{*}p")):
        _restyle(root, paragraph, styles, numbering)


def _restyle(root: Element, paragraph: Element, styles: Styles, numbering: Numbering) -> None:
    """Its style becomes the name of an HTML tag, and its number the start of its text."""
    style = styles.name_of(paragraph)
    if style.startswith("toc "):
        paragraph.clear()
    elif paragraph.find("{*}pPr/{*}rPr/{*}del") is None:
        label, level = numbering.next_label(paragraph), styles.heading_level(paragraph)
        is_item = label is not None or style.startswith(("list bullet", "list number"))
        for old in paragraph.findall("{*}pPr"):
            paragraph.remove(old)
        properties = root.makeelement(_tag(root, "pPr"))
        tag = f"h{min(level, 6)}" if level else "li" if is_item else "p"
        etree.SubElement(properties, _tag(root, "pStyle"), {_tag(root, "val"): tag})
        paragraph[:0] = [properties, *([_run(root, f"{label} ")] if label else [])]


def _linear(formula: Element) -> str:
    name = _name(formula)
    if name == "t":
        return formula.text or ""
    text = "".join(map(_linear, formula))
    if name in ("num", *_SCRIPTS) and text:
        return (
            _SCRIPTS.get(name, "")
            + (text if text.isalnum() else f"({text})")
            + " " * (name != "num")
        )
    if name == "d":
        return _value_of(formula, "dPr/begChr", "(") + text + _value_of(formula, "dPr/endChr", ")")
    if name == "nary":
        return _value_of(formula, "naryPr/chr", "∫") + text
    return f"√({text})" if name == "rad" else text


def _run(root: Element, text: str) -> Element:
    run = root.makeelement(_tag(root, "r"))
    etree.SubElement(run, _tag(root, "t")).text = text
    return run


def _tag(root: Element, name: str) -> str:
    """Word's strict and usual formats differ in their namespaces alone."""
    return str(etree.QName(etree.QName(root).namespace, name))


def _name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _is_on(element: Element, path: str) -> bool:
    return _value_of(element, path) not in ("", "0", "false", "off")


def _blocks(parent: Element) -> Iterator[str]:
    for child in parent:
        if child.tag == "table":
            rows = child.xpath("tr | thead/tr | tbody/tr")
            yield conversion.table([_cell(each) for each in row] for row in rows)
        elif child.tag == "ol":  # mammoth's list of the notes.
            yield from (f"[^{_note(note.get('id', ''))}]: {_flat(note)}" for note in child)
        elif not (text := _inline(child).strip()):
            continue
        elif re.fullmatch("h[1-6]", child.tag):
            yield conversion.heading(int(child.tag[1]), text)
        elif child.tag == "li":
            yield f"- {conversion.paragraph(' '.join(text.split()))}"
        else:
            yield conversion.paragraph(text)


def _cell(cell: Element) -> Cell:
    return Cell(_flat(cell), int(cell.get("colspan", 1)), int(cell.get("rowspan", 1)))


def _flat(element: Element) -> str:
    return " ".join(_inline(element).split()).removesuffix(";")


def _note(anchor: str) -> str:
    return anchor.lstrip("#")[:1] + anchor.rpartition("-")[2]


def _inline(element: Element) -> str:
    tag: str = element.tag
    target: str = element.get("href", "")
    if re.match("#(?:foot|end)note-", target):
        return "" if "-ref-" in target else f"[^{_note(target)}]"
    if tag == "input":
        return "[x] " if "checked" in element.attrib else "[ ] "
    parts = ((_inline(child), conversion.escaped(child.tail or "")) for child in element)
    text = "".join([conversion.escaped(element.text or ""), *map("".join, parts)])
    text = text.replace("\t", " ").replace("\xad", "").replace("\u2011", "-")
    if not text.strip() or text.startswith("[^"):
        return text + "\n" * (tag == "br")
    if tag == "s":
        return text.replace(text.strip(), f"~~{text.strip()}~~", 1)
    ending = "; " if tag in ("li", "tr") and element.getparent().tag != "div" else "\n"
    is_block = tag in ("p", "li", "tr", "td", "th") or re.fullmatch("h[1-6]", tag)
    return _SCRIPTS.get(tag, "") + (text.strip() + ending if is_block else text)


def _value_of(element: Element | None, path: str, default: str = "") -> str:
    """The `val` of the element at `path`. One without a `val` is a switch that is on."""
    found = None if element is None else element.find(_in_any_namespace(path))
    return default if found is None else _attribute(found, "val", "on")


def _number_of(element: Element | None, path: str, default: int = 0) -> int:
    written = _value_of(element, path)
    return int(written) if re.fullmatch("[0-9]{1,6}", written) else default


def _by_level(parent: Element | None, path: str) -> dict[int, Element]:
    found = () if parent is None else parent.iterfind(path)
    written = ((_attribute(each, "ilvl", "0"), each) for each in found)
    return {int(at): each for at, each in written if re.fullmatch("[0-8]", at)}


def _spelled(number: int, form: str) -> str:
    text = ""
    if form.endswith("Letter") and 0 < number < 1000:  # After z comes aa, and then bb.
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif form.endswith("Roman") and number < 4000:
        text = conversion.roman(number)
    elif form != "none":
        text = f"{number:02}" if form == "decimalZero" else str(number)
    return text.upper() if form.startswith("upper") else text


def _attribute(element: Element, name: str, default: str = "") -> str:
    return next((v for key, v in element.items() if key.rpartition("}")[2] == name), default)


@cache
def _in_any_namespace(path: str) -> str:
    return "/".join(f"{{*}}{step}" for step in path.split("/"))
