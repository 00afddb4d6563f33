"""Lay a page out as a browser would: blocks become boxes, and what is inline becomes lines."""

from collections.abc import Iterator

from lxml import etree

from knowq.curate.fetch.markup import marks, tables
from knowq.curate.fetch.markup.boxes import HEADINGS, Box, Line
from knowq.curate.fetch.markup.furniture import FURNITURE, PLAIN, Look, look_of
from knowq.curate.fetch.markup.tree import Element

_BLOCKS = HEADINGS | set(
    """html head body main article section div p pre blockquote address center header footer nav
    aside menu dialog noscript form fieldset legend figure figcaption details summary hgroup hr
    ul ol li dl dt dd table caption thead tbody tfoot tr td th""".split()  # noqa: SIM905
)
_CODE = frozenset({"pre", "code"})
_ALL_OF_A_PIECE = HEADINGS | {"td", "th", "dt", "dd", "li"}
_PERMALINKS = ("¶", "§", "#")
_MOST_NESTED_MARKS = 5
_count_links = etree.XPath("count(descendant::a)")
_has_prose = etree.XPath("boolean(descendant::h1 | descendant::p[string-length() > 200])")


def lay_out(root: Element) -> Box:
    return _Layout().box_of(root)


def _cannot_be_the_article(element: Element) -> bool:
    """Most of a page is such furniture, so it pays not to lay it out."""
    text = etree.tostring(element, method="text", encoding="utf-8", with_tail=False)
    words = len(text.split()) if text.isascii() else len(b"".join(text.split())) // 6
    return words < 30 or (words < 6 * _count_links(element) and not _has_prose(element))


class _Layout:
    def __init__(self) -> None:
        self._box = Box("")
        self._pieces: list[str] = []
        self._linked = 0
        self._bullet = ""
        self._lists: list[Iterator[str]] = []
        self._links = self._struck = self._code = self._pre = self._marks = 0
        """How many such elements we are in."""

    def box_of(self, element: Element, look: Look = PLAIN) -> Box:
        tag, outer = str(element.tag), self._box
        box = self._box = Box(tag, element.get("class", ""), look.role)
        is_list, is_struck = tag in ("ul", "ol"), look.mark == "struck"
        if is_list:
            self._lists.append(tables.bullets(element))
        elif tag == "li":
            bullet = next(self._lists[-1], "- ") if self._lists else "- "
            self._bullet = "  " * min(len(self._lists) - 1, 8) + bullet
        self._struck += is_struck
        self._pre += tag == "pre"
        if tag == "table" and not self._pre and (rows := tables.rows_of(element)):
            box.parts += [self.box_of(caption) for caption in element.iterfind("caption")]
            box.parts += tables.row_lines(rows, self._cell)
        else:
            self._contents(element)
            self._end_line()
        self._struck -= is_struck
        self._pre -= tag == "pre"
        if is_list:
            self._lists.pop()
        elif tag == "li":
            self._bullet = ""
        self._box = outer
        return box

    def _cell(self, cell: Element) -> Box:
        looks = (self._look(each, "tr") for each in (cell, cell.getparent()))
        return self.box_of(cell, next((look for look in looks if look.mark), PLAIN))

    def _contents(self, element: Element) -> None:
        if text := element.text:
            self._write(text)
        for child in element:
            tag = str(child.tag)
            look = self._look(child, tag)
            if tag in _BLOCKS or self._stands_alone(child, look):
                self._end_line()
                is_furniture = look.role in FURNITURE and _cannot_be_the_article(child)
                if not is_furniture and (box := self.box_of(child, look)).parts:
                    self._box.parts.append(box)
            elif tag == "br":
                self._pieces.append("\n") if self._pre else self._end_line()
            elif look.role != "hidden" and not (tag == "a" and child.text in _PERMALINKS):
                self._inline(child, tag, look)
            if text := child.tail:
                self._write(text)

    def _look(self, element: Element, tag: str) -> Look:
        look = look_of(element, tag)
        is_code = self._pre or self._code  # There, "comment" is a colour.
        return Look("", look.mark) if is_code and look.role != "hidden" else look

    def _stands_alone(self, element: Element, look: Look) -> bool:
        """An inline caption or button is furniture only where it is no part of a sentence."""
        if look.role == "" or look.mark or self._box.tag in _ALL_OF_A_PIECE:
            return False
        if look.role == "hidden" or (element.tail or "").strip():
            return False
        return not marks.finished("".join(self._pieces[-20:])).strip()

    def _inline(self, element: Element, tag: str, look: Look) -> None:
        mark = marks.mark_of(element, tag, look.mark) if self._marks < _MOST_NESTED_MARKS else None
        is_link = tag == "a" and mark != "note" and self._leads_away(element)
        is_verbatim = self._pre or self._code
        edge = "" if is_verbatim else marks.boundary(tag, "class" in element.attrib)
        spans_lines = mark == "struck" and next(element.iter("br", *_BLOCKS), None) is not None
        if spans_lines:
            self._end_line()
        pieces = self._pieces
        pieces.append(edge)
        start = len(pieces)
        self._marks += bool(mark)
        self._links += is_link
        self._code += tag in _CODE
        self._struck += spans_lines
        self._contents(element)
        if spans_lines:
            self._end_line()
        self._marks -= bool(mark)
        self._links -= is_link
        self._code -= tag in _CODE
        self._struck -= spans_lines
        if mark and pieces is self._pieces:
            before = marks.finished("".join(pieces[max(0, start - 8) : start]))[-1:].strip("\n")
            pieces[start:] = [marks.marked(mark, "".join(pieces[start:]), before)]
        self._pieces.append(edge)
        following = None if element.tail or is_verbatim else element.getnext()
        if following is not None and marks.touches_as_another(element, following):
            self._pieces.append(marks.JOINT)

    def _leads_away(self, link: Element) -> bool:
        target = link.get("href")
        is_own_anchor = target and target[0] == "#" and self._box.tag in (*HEADINGS, "dt")
        return target is not None and not is_own_anchor and not self._pre

    def _write(self, text: str) -> None:
        if self._pieces or self._pre or not text.isspace():
            self._pieces.append(text)
            if self._links:
                self._linked += len(" ".join(text.split()))

    def _end_line(self) -> None:
        if not self._pieces:
            return
        text = marks.finished("".join(self._pieces))
        text = text.strip("\n").rstrip() if self._pre else " ".join(text.split())
        if text:
            text = f"~~{text}~~" if self._struck else text
            tag = "pre" if self._pre else self._box.tag
            self._box.parts.append(Line(text, tag, self._linked, self._bullet))
            self._bullet = ""
        self._pieces, self._linked = [], 0
