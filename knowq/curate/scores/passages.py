"""Cut a document's blocks into passages, and find those that speak of a question.

A passage is a paragraph, a list with its lead-in, or rows of a table with their header.
"""

import re
import textwrap
from collections.abc import Iterable, Iterator
from heapq import nlargest
from typing import NamedTuple

from knowq.curate.language import Subject
from knowq.documents.markdown import blocks_of
from knowq.research.formats import without_accents
from knowq.search.passages import sentences
from knowq.text.words import rough_weight

READ_CHARACTERS = 200_000
"""Of each fetched page."""
MOST_JUDGED = 6

_LENGTH = 600  # With its title and a question, it fits the 256 tokens that the judge reads.
_SHORT = 200
_ANALYSED = 10
_SIGNS = {"paragraph": "", "list": "- ", "table": "| ", "code": "` "}
_HEADING = re.compile(r"(#+) (.*)")
# Such a sentence repeats the page's subject, and says nothing about it.
_ABOUT_THE_PAGE = re.compile(
    r"\b(?:last|next)[ -](?:review|updat|modifi|edit|revis)|zuletzt (?:geprüft|aktualisiert)"
    r"|^this (?:\S+ ){0,3}(?:page|document|guide|policy|section|article) (?:\S+ ){0,6}"
    r"(?:describes|explains|covers|sets out|reviewed|updated|owned|maintained)",
    re.IGNORECASE,
)
_ASKS_ABOUT_THE_PAGE = re.compile(r"\b(?:last|next|owns?|maintains?|zuletzt)\b", re.IGNORECASE)
_FIGURE = re.compile(r"(?<![\w.-])\d")
# Each passage stands under the title, so its words say little about which one answers.
_TITLED_WORD = 0.2
_FOR_SUBSTANCE = 0.11


class Passage(NamedTuple):
    heading: str
    """Those that it stands under, apart from the title, with ` › ` between them."""
    text: str
    """A line for each item, row or line of code."""

    def under(self, title: str) -> str:
        """As the models read it."""
        place = ": ".join(filter(None, [title[:_SHORT], self.heading[-_SHORT:]]))
        return f"{place}\n{self.text}"


class Excerpt(NamedTuple):
    passage: Passage
    mentions: dict[str, float]
    """The question's terms in it, in its headings and in the title."""


def outline_of(markdown: str) -> str:
    """The blocks without markup, each line with a sign of its kind. It is quick to read again."""
    return "\n\n".join(
        "\n".join(
            _SIGNS.get(block.kind, "#" * len(block.headings) + "# ") + line for line in block.lines
        )
        for block in blocks_of(markdown)
    )


def best_excerpts(subject: Subject, title: str, outline: str) -> list[Excerpt]:
    """At least one, best first. Of equals, the earlier is the better."""
    titled = subject.mentions_in(title)
    total = sum(subject.weights.values()) or 1
    weights = {
        term: weight / total * (_TITLED_WORD if term in titled else 1)
        for term, weight in subject.weights.items()
    }

    def guess(passage: Passage) -> float:
        held = rough_weight(weights, without_accents(passage.under("").casefold()))
        return held + _FOR_SUBSTANCE * substance(passage.text)

    def worth(excerpt: Excerpt) -> float:
        held = sum(weights[term] * min(n, 1 + n / 20, 1.2) for term, n in excerpt.mentions.items())
        return held + _FOR_SUBSTANCE * substance(excerpt.passage.text)

    every = passages_of(title, outline, bool(_ASKS_ABOUT_THE_PAGE.search(subject.text)))
    likely = nlargest(_ANALYSED, every, key=guess) or [Passage("", outline[:_LENGTH].strip("# "))]
    found = (Excerpt(each, subject.mentions_in(each.under(""))) for each in likely)
    best = nlargest(MOST_JUDGED, found, key=worth)
    if not any(each.mentions.keys() - subject.language.general for each in best):
        del best[1:]  # Only its title speaks of the question, so one passage tells as much as six.
    return [each._replace(mentions=titled | each.mentions) for each in best]


def passages_of(title: str, outline: str, about_the_page: bool = False) -> list[Passage]:
    passages: list[Passage] = []
    above: list[str] = []
    paragraph = ""
    for block in filter(None, outline.split("\n\n")):
        if heading := _HEADING.match(block):
            above[len(heading[1]) - 1 :], paragraph = [heading[2]], ""
            continue
        place = " › ".join(each for each in above if each != title)
        if block[:2] not in _SIGNS.values():
            if about_the_page or len(block) > _SHORT or not _ABOUT_THE_PAGE.search(block):
                runs = [block] if len(block) <= _LENGTH else _runs(sentences(block), " ")
                passages += (Passage(place, run) for run in runs)
                paragraph = block
            continue
        opening = [each for each in sentences(paragraph)[-1:] if len(each) <= _SHORT]
        if opening == [paragraph]:
            passages.pop()  # It only leads in.
        lines = [line.removeprefix(_SIGNS["code"]) for line in block.split("\n")]
        if block.startswith(_SIGNS["table"]) and lines[1:]:
            opening.append(lines.pop(0)[:_SHORT])
        passages += (Passage(place, "\n".join([*opening, run])) for run in _runs(lines, "\n"))
        paragraph = ""
    return passages


def _runs(parts: Iterable[str], gap: str) -> Iterator[str]:
    """Join them for as long as they fit. Only a part that is too long by itself is cut."""
    run = ""
    for part in parts:
        for piece in textwrap.wrap(part, _LENGTH) if len(part) > _LENGTH else [part]:
            if run and len(run) + len(piece) > _LENGTH:
                yield run
                run = ""
            run += gap + piece if run else piece
    yield run


def substance(text: str) -> float:
    """Where the words cannot choose, an answer tends to have items or figures, and some length."""
    has_items = "\n- " in text or "\n| " in text
    return has_items + bool(_FIGURE.search(text)) * (len(text) > 30) + min(len(text) / _SHORT, 1)
