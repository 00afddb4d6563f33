"""What Word shows of a paragraph beside its text: its level as a heading, and its number."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TypeAlias

from lxml import etree

Element: TypeAlias = etree._Element

_LEVELS = 9
_DEEPEST_STYLE = 10  # Styles may be based on each other in a circle.
_LONGEST_LABEL = 100
_ROMAN = (
    *((1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l")),
    *((40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")),
)


def value_of(element: Element | None, path: str, default: str = "") -> str:
    """The `val` of the element at `path`. One without a `val` is a switch that is on."""
    found = None if element is None else element.find(_in_any_namespace(path))
    return default if found is None else _attribute(found, "val", "on")


def number_of(element: Element | None, path: str, default: int = 0) -> int:
    written = value_of(element, path)
    return int(written) if re.fullmatch("[0-9]{1,6}", written) else default


class Styles:
    def __init__(self, root: Element) -> None:
        self.by_id = {_attribute(each, "styleId"): each for each in root.iterfind("{*}style")}

    def name_of(self, paragraph: Element) -> str:
        """A style's id is in the writer's language, but its name is always English."""
        style = value_of(paragraph, "pPr/pStyle")
        return (value_of(self.by_id.get(style), "name") or style).lower()

    def heading_level(self, paragraph: Element) -> int:
        """1 for the title, 2 for Heading 1 and so on; 0 for other text."""
        if named := re.fullmatch(r"title|heading ?([1-9])", self.name_of(paragraph)):
            return int(named[1] or 0) + 1
        outline = self.inherited(paragraph, "pPr/outlineLvl")
        return int(outline) + 2 if re.fullmatch("[0-8]", outline) else 0

    def inherited(self, paragraph: Element, path: str) -> str:
        return next(filter(None, (value_of(e, path) for e in self._lineage(paragraph))), "")

    def _lineage(self, paragraph: Element) -> Iterator[Element]:
        yield paragraph
        style = self.by_id.get(value_of(paragraph, "pPr/pStyle"))
        for _ in range(_DEEPEST_STYLE):
            if style is None:
                return
            yield style
            style = self.by_id.get(value_of(style, "basedOn"))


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
            first = starts.get(at, number_of(levels.get(at), "start"))
            counts[at] = counts[at] + (at == depth) if at in counts else first
        for deeper in range(depth + 1, _LEVELS):
            if depth < number_of(levels.get(deeper), "lvlRestart", deeper):
                counts.pop(deeper, None)
        if value_of(level, "numFmt") == "bullet":
            return ""

        def number(place: re.Match[str]) -> str:
            at = int(place[1]) - 1
            form = "decimal" if value_of(level, "isLgl") else value_of(levels.get(at), "numFmt")
            return _spelled(counts.get(at, 1), form)

        return re.sub("%([1-9])", number, value_of(level, "lvlText")[:_LONGEST_LABEL]).strip()

    def _depth(self, paragraph: Element, levels: dict[int, Element]) -> int:
        if written := self._styles.inherited(paragraph, "pPr/numPr/ilvl"):
            return int(written)
        style = value_of(paragraph, "pPr/pStyle")
        return next((at for at in levels if style and value_of(levels[at], "pStyle") == style), 0)

    def _read_definition(self, list_id: str) -> tuple[str, dict[int, Element], dict[int, int]]:
        """The scheme whose count the list shares, its levels, and where it starts them anew."""
        own = self._lists.get(list_id)
        scheme = value_of(own, "abstractNumId")
        if linked := value_of(self._schemes.get(scheme), "numStyleLink"):
            shared = value_of(self._styles.by_id.get(linked), "pPr/numPr/numId")
            scheme = value_of(self._lists.get(shared), "abstractNumId")
        levels = _by_level(self._schemes.get(scheme), "{*}lvl")
        levels |= _by_level(own, "{*}lvlOverride/{*}lvl")
        overrides = _by_level(own, "{*}lvlOverride").items()
        starts = {at: number_of(each, "startOverride", -1) for at, each in overrides}
        return scheme, levels, {at: start for at, start in starts.items() if start >= 0}


def _by_level(parent: Element | None, path: str) -> dict[int, Element]:
    found = () if parent is None else parent.iterfind(path)
    written = ((_attribute(each, "ilvl", "0"), each) for each in found)
    return {int(at): each for at, each in written if re.fullmatch("[0-8]", at)}


def _spelled(number: int, form: str) -> str:
    text = ""
    if form.endswith("Letter") and 0 < number < 1000:  # After z comes aa, and then bb.
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif form.endswith("Roman") and number < 4000:
        for worth, letters in _ROMAN:
            times, number = divmod(number, worth)
            text += letters * times
    elif form != "none":
        text = f"{number:02}" if form == "decimalZero" else str(number)
    return text.upper() if form.startswith("upper") else text


def _attribute(element: Element, name: str, default: str = "") -> str:
    return next((v for key, v in element.items() if key.rpartition("}")[2] == name), default)


@cache
def _in_any_namespace(path: str) -> str:
    return "/".join(f"{{*}}{step}" for step in path.split("/"))
