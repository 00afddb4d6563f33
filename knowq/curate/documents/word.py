"""A Word document as Markdown: its text as it reads with every tracked change accepted."""

import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from knowq.curate.documents.markdown import Converted, first_date, opening_line, tidy
from knowq.research.outcomes import Unavailable
from knowq.text.decoding import MB

MAX_UNPACKED = 30 * MB
"""For each XML part. Pictures are never unpacked."""
_MOST_ELEMENTS = 1_000_000
_UNSEEN = frozenset({"del", "moveFrom", "Fallback", "pPr", "rPr", "instrText"})
_SIGNS = {"tab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_SCRIPTS = {"superscript": "^", "subscript": "_", "sup": "^", "sub": "_", "den": "/"}
_OLE = b"\xd0\xcf\x11\xe0"


def read_word(data: bytes) -> Converted:
    if data.startswith(_OLE):
        raise _unreadable("it has a password, or is in Word's old format")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as package:
            return _read(package)
    except (zipfile.BadZipFile, zlib.error, ParseError, EOFError, ValueError, LookupError):
        raise _unreadable("it is damaged, or no Word document") from None
    except RuntimeError:  # Also for a recursion that is too deep, and an unknown compression.
        raise _unreadable("it is locked or too complex") from None


def _read(package: zipfile.ZipFile) -> Converted:
    links = _part(package, "_rels/.rels")
    main = [each.get("Target", "") for each in links if each.get("Type", "").endswith("Document")]
    folder, name = posixpath.split(main[0].lstrip("/") if main else "word/document.xml")
    if (body := _part(package, folder, name).find("body")) is None:
        raise LookupError(name)
    # A style's id is in the writer's language, but its name is always English.
    styles = {
        each.get("styleId", ""): _value(each, "name").lower()
        for each in _part(package, folder, "styles.xml")
    }
    lines = list(_blocks(body, styles))
    for kind in ("footnote", "endnote"):
        for note in _part(package, folder, f"{kind}s.xml"):
            if text := " ".join(_text(note).split()):
                lines.append(f"[^{kind[0]}{note.get('id')}]: {text}\n")
    said = {each.tag: (each.text or "").strip() for each in _part(package, "docProps/core.xml")}
    filled = [line.strip() for line in lines if line.strip()]
    first = next((line for line in filled[:5] if line[0] == "#"), "".join(filled[:1]))
    # The title among its properties is often a template's, so one on the page goes first.
    title = first.lstrip("# ") if first.startswith("# ") else said.get("title", "")
    title = title or opening_line(first)
    date = first_date(said.get("modified", ""), said.get("created", ""))
    return Converted(tidy(lines), title, date)


def _blocks(parent: Element, styles: dict[str, str]) -> Iterator[str]:
    for child in parent:
        if child.tag == "p":
            style = _value(child, "pPr/pStyle")
            yield _paragraph(child, styles.get(style) or style.lower())
        elif child.tag == "tr":
            cells = (" ".join(_text(cell).split()) for cell in child if cell.tag in ("tc", "sdt"))
            yield f"| {' | '.join(cells)} |"
        elif child.tag not in _UNSEEN:
            yield from (*_blocks(child, styles), *[""] * (child.tag == "tbl"))


def _paragraph(paragraph: Element, style: str) -> str:
    if not (text := _text(paragraph).strip()) or style.startswith("toc "):
        return ""
    if heading := re.fullmatch(r"title|heading ?([1-9])", style):
        return f"{'#' * min(int(heading[1] or 0) + 1, 6)} {' '.join(text.split())}\n"
    is_item = paragraph.find("pPr/numPr") is not None or style.startswith("list")
    return f"{'- ' * is_item}{text}\n"


def _text(element: Element) -> str:
    tag = element.tag
    if tag == "t" or tag in _SIGNS:
        return _SIGNS.get(tag) or element.text or ""
    if tag in ("footnoteReference", "endnoteReference"):
        return f"[^{tag[0]}{element.get('id')}]"
    if tag in _UNSEEN or _is_on(element, "vanish"):
        return ""
    text = "".join(map(_text, element))
    if not text.strip() or text.startswith("[^"):
        return text + "\n" * (tag == "p")
    if _is_on(element, "strike") or _is_on(element, "dstrike"):
        return f"~~{text}~~"
    sign = _SCRIPTS.get(_value(element, "rPr/vertAlign") or tag, "")
    return sign + text + "\n" * (tag == "p")


def _value(element: Element, path: str) -> str:
    found = element.find(path)
    return "" if found is None else found.get("val", "on")


def _is_on(run: Element, switch: str) -> bool:
    return run.tag == "r" and _value(run, f"rPr/{switch}") not in ("", "0", "false", "off")


def _part(package: zipfile.ZipFile, *path: str) -> Element:
    """Empty if there is none."""
    try:
        entry = package.getinfo(posixpath.join(*path))
    except KeyError:
        return Element("")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise LookupError(entry.compress_type)  # Word uses no other, and they unpack unbounded.
    with package.open(entry) as file:
        data = file.read(MAX_UNPACKED + 1)
    if len(data) > MAX_UNPACKED or data.count(b"<") > 2 * _MOST_ELEMENTS:
        raise _unreadable(f"its text is over the limit of {MAX_UNPACKED // MB} MB unpacked")
    parser = XMLParser(target=_WithoutNamespaces())
    parser.feed(data)
    root: Element = parser.close()
    return root


class _WithoutNamespaces(TreeBuilder):
    """Word's strict and usual formats differ in their namespaces alone."""

    def start(self, tag: str, attributes: dict[str, str], /) -> Element:
        local = {name.rpartition("}")[2]: value for name, value in attributes.items()}
        return super().start(tag.rpartition("}")[2], local)

    def end(self, tag: str, /) -> Element:
        return super().end(tag.rpartition("}")[2])

    def doctype(self, *_: object) -> None:
        raise ParseError("Word declares no entities, and they can expand without bound.")


def _unreadable(why: str) -> Unavailable:
    return Unavailable("webfetch_refused", why)
