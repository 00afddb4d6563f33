"""Tables as rows of cells between bars, and lists with their bullets."""

import re
from collections.abc import Callable, Iterator
from itertools import repeat

from knowq.curate.fetch.markup.boxes import Box, Line
from knowq.curate.fetch.markup.tree import Element

_WIDEST_SPAN = 100
_LONGEST_CELL = 1000
_ROMAN = (("c", 100), ("xc", 90), ("l", 50), ("xl", 40), ("x", 10), ("ix", 9), ("v", 5), ("iv", 4))


def rows_of(table: Element) -> list[list[Element]]:
    """The cells of a table of data, and nothing for one that only lays a page out."""
    if table.get("role") in ("presentation", "none"):
        return []
    found = [*table.xpath("tr | *[not(self::tfoot)]/tr"), *table.xpath("tfoot/tr")]
    rows = [cells for row in found if (cells := list(row.iterchildren("td", "th")))]
    cells = [cell for row in rows for cell in row]
    is_askew = table.xpath("boolean((. | */tr | tr)/*[self::div or self::p or self::form] | td)")
    if len(cells) == len(rows) or is_askew:
        return []
    if any(cell.tag == "th" for cell in cells):
        return rows
    is_layout = table.find(".//table") is not None or any(
        sum(len(text.strip()) for text in cell.itertext()) > _LONGEST_CELL for cell in cells
    )
    return [] if is_layout else rows


def row_lines(rows: list[list[Element]], lay_out: Callable[[Element], Box]) -> Iterator[Line]:
    """A cell that spans others leaves them empty, so that each figure stays in its column."""
    covered_until: dict[int, int] = {}
    for number, cells in enumerate(rows):
        texts: list[str] = []
        linked = 0
        for cell in cells:
            while covered_until.get(len(texts), 0) > number:
                texts.append("")
            lines = list(lay_out(cell).lines())
            linked += sum(line.linked for line in lines)
            width, height = _span(cell, "colspan"), _span(cell, "rowspan")
            if height > 1:
                columns = range(len(texts), len(texts) + width)
                covered_until.update(dict.fromkeys(columns, number + height))
            texts += [
                _in_one_line(lines, " " if cell.tag == "th" else "; ").replace("|", "\\|"),
                *[""] * (width - 1),
            ]
        if any(texts):
            yield Line(f"| {' | '.join(texts)} |", "tr", linked)


def _in_one_line(lines: list[Line], between: str) -> str:
    texts = [" ".join(f"{line.bullet.lstrip(' -')}{line.text}".split()) for line in lines]
    ended = [text + (" " if text[-1] in ".:;,!?" else between) for text in texts[:-1]]
    return "".join(ended + texts[-1:])


def _span(cell: Element, name: str) -> int:
    return max(1, min(_number(cell.get(name), 1), _WIDEST_SPAN))


def _number(written: str | None, default: int) -> int:
    return int(written) if written and re.fullmatch(r"-?[0-9]{1,9}", written) else default


def bullets(listing: Element) -> Iterator[str]:
    """One for each item, numbered as a browser would."""
    if listing.tag != "ol":
        yield from repeat("- ")
    items = listing.findall("li")
    step = -1 if "reversed" in listing.attrib else 1
    number = _number(listing.get("start"), len(items) if step < 0 else 1)
    for item in items:
        number = _number(item.get("value"), number)
        yield f"{_numeral(number, listing.get('type', ''))}. "
        number += step


def _numeral(number: int, kind: str) -> str:
    if kind in ("a", "A") and 0 < number <= 26:
        return chr(ord(kind) + number - 1)
    if kind in ("i", "I") and 0 < number < 400:
        numeral = ""
        for letters, value in (*_ROMAN, ("i", 1)):
            times, number = divmod(number, value)
            numeral += letters * times
        return numeral.upper() if kind == "I" else numeral
    return str(number)
