"""How much prose each box holds, and how much that is not prose."""

from dataclasses import dataclass, field

from knowq.curate.fetch.markup.boxes import Box, Line
from knowq.curate.fetch.markup.furniture import FURNITURE

LABEL = 30
"""A line of fewer characters is more often a label than prose."""
LITTLE_PROSE, MUCH_PROSE = 100, 400
_MOST_NOISE_OF_A_MENU = 150


@dataclass(slots=True)
class Weighed:
    box: Box
    parts: list["Weighed | Line"] = field(default_factory=list)
    prose: float = 0
    noise: float = 0
    characters: int = 0
    linked: int = 0
    has_headline: bool = False
    has_article: bool = False
    has_linked_heading: bool = False
    is_left_out: bool = False
    """Then it adds nothing to the boxes around it."""

    @property
    def score(self) -> float:
        return self.prose - self.noise

    @property
    def is_menu(self) -> bool:
        return self.linked > 0.75 * self.characters


def weigh(box: Box) -> Weighed:
    weighed = Weighed(box, has_headline=box.tag in ("h1", "main"))
    weighed.has_article = box.role in ("article", "notes")
    for part in box.parts:
        if isinstance(part, Line):
            _add_line(weighed, part)
        else:
            _add_box(weighed, weigh(part))
    if box.role in FURNITURE:
        # A wrapper of the whole article may be named after the sidebar that it makes room for.
        is_wrapper = weighed.has_headline and box.role != "hidden" and weighed.score > LITTLE_PROSE
        is_wordy = box.role == "trimming" and weighed.score > MUCH_PROSE
        weighed.is_left_out = not (is_wrapper or is_wordy)
    if weighed.has_linked_heading and weighed.prose < MUCH_PROSE and not weighed.has_headline:
        weighed.prose = 0  # A teaser: its prose is that of another page.
    if weighed.is_menu:  # One between an article's blocks must not outweigh the blocks beyond.
        weighed.noise = min(weighed.noise, _MOST_NOISE_OF_A_MENU)
    return weighed


def _add_line(weighed: Weighed, line: Line) -> None:
    weighed.parts.append(line)
    weighed.characters += len(line.text)
    weighed.linked += line.linked
    own = _length(line.text) - line.linked
    if line.is_link:
        weighed.has_linked_heading |= line.is_heading
        weighed.noise += 0 if line.tag == "tr" else min(len(line.text), 2 * LABEL)
    elif line.is_structured:
        weighed.prose += max(own - LABEL, own / 2)
    elif line.is_heading:
        pass
    elif own > LABEL:
        weighed.prose += own - LABEL
    elif line.tag != "p":
        weighed.noise += 5


def _add_box(weighed: Weighed, inner: Weighed) -> None:
    weighed.parts.append(inner)
    if not inner.is_left_out:
        weighed.prose += inner.prose
        weighed.noise += inner.noise
        weighed.characters += inner.characters
        weighed.linked += inner.linked
        weighed.has_headline |= inner.has_headline
        weighed.has_article |= inner.has_article
        weighed.has_linked_heading |= inner.has_linked_heading and inner.is_menu


def _length(text: str) -> int:
    # A Chinese character says as much as several letters.
    return len(text) if text.isascii() else (len(text) + len(text.encode(errors="replace"))) // 2
