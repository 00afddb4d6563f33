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

import mammoth
from lxml import etree, html

from knowq.documents import conversion
from knowq.documents.conversion import MOST_COLUMNS, Cell, Converted
from knowq.documents.isolation import Unreadable
from knowq.documents.word_styles import Element, Numbering, Styles, number_of, value_of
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
        skipped = min(number_of(row, "trPr/gridBefore"), MOST_COLUMNS)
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
        return value_of(formula, "dPr/begChr", "(") + text + value_of(formula, "dPr/endChr", ")")
    if name == "nary":
        return value_of(formula, "naryPr/chr", "∫") + text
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
    return value_of(element, path) not in ("", "0", "false", "off")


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
