"""Fill the page. It loads nothing, and its policy lets only its own style and script run."""

import base64
import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from knowq.curate.language import Subject
from knowq.curate.messages import WHY_APART, ListedQuestion, ListedSource, shown_score
from knowq.curate.review.project import Review, Section
from knowq.curate.review.questions import listed_question, listed_source
from knowq.curate.review.sources import Source
from knowq.pages.environment import assets, environment_with
from knowq.research.candidates import TIERS
from knowq.research.details import WEIGHTS, CuratorDetails
from knowq.research.urls import host_of, is_web_url, path_of
from knowq.text.credentials import redact

SET_APART = "set apart"
_FOLDER = Path(__file__).parent
_THINNEST_PERCENT = 0.5


@dataclass(frozen=True)
class Card:
    source: Source
    number: int
    """The same on each card of one source, so that the filter can count sources."""
    state: str
    """As the header counts it: once for each source."""
    listed: ListedSource
    section: Section
    also_for: list[tuple[int, str]]
    """The positions and ids of its other questions."""

    @property
    def link(self) -> str | None:
        source = self.source
        # Any batch can name a file. It is the user's own only if their `folder:` provider found it.
        is_own_file = path_of(source.url) and source.details and source.details.provider == "folder"
        is_safe = is_own_file or is_web_url(source.url)
        return source.url if is_safe and source.apart != "deleted" else None

    @property
    def site(self) -> str:
        return host_of(self.source.url) if is_web_url(self.source.url) else ""

    @property
    def address(self) -> str:
        if not (path := path_of(self.source.url)):
            return redact(self.source.url)
        home = Path.home()
        return str("~" / path.relative_to(home) if path.is_relative_to(home) else path)

    @property
    def missing(self) -> list[str]:
        """The question's words that it lacks."""
        return [word for word in self.section.words if word not in self.listed.matched]

    @property
    def keep_command(self) -> str:
        return self.section.command("candidates", "keep", redact(self.link)) if self.link else ""

    @property
    def marked_passage(self) -> Iterator[tuple[str, bool]]:
        """In pieces, each with whether it is a word of the question."""
        subject = Subject(" ".join(self.listed.matched), self.section.language)
        for piece in re.split(r"(\w+)", self.listed.passage):
            # Without spaces, as in Chinese, a piece is a whole clause.
            is_one_word = len(terms := subject.language.terms(piece)) == 1
            yield piece, is_one_word and bool(subject.mentions(terms))


@dataclass(frozen=True)
class Chapter:
    section: Section
    question: ListedQuestion
    cards: list[Card]
    set_apart: dict[str, list[Card]]
    """By the reason, in words."""

    @property
    def answering(self) -> int:
        return sum(bool(each.source.answers) for each in self.cards)

    @property
    def status(self) -> str:
        if not self.section.history:
            return ""
        if weakness := self.question.weakness:
            return {"failed": "failed", "not_curated": "not curated"}.get(weakness.cause, "weak")
        return "answered" if self.answering else "not judged"


def chapters_of(review: Review) -> list[Chapter]:
    numbers: dict[str, int] = {}
    places = defaultdict(list)
    for position, section in enumerate(review.sections, 1):
        for source in section.sources:
            places[source.key].append((position, section.id))

    def card(section: Section, source: Source) -> Card:
        # Under a question that it is set apart from, a source that counts elsewhere has no state.
        state = source.fetch if not source.apart else "" if places[source.key] else SET_APART
        number = numbers.setdefault(source.key, len(numbers))
        others = [place for place in places[source.key] if place[1] != section.id]
        return Card(source, number, state, listed_source(source, section), section, others)

    def chapter(section: Section) -> Chapter:
        set_apart = defaultdict(list)
        for source in section.set_apart:
            set_apart[_why_apart(source)].append(card(section, source))
        cards = [card(section, source) for source in section.sources]
        return Chapter(section, listed_question(section), cards, set_apart)

    return [*map(chapter, review.sections)]


def _why_apart(source: Source) -> str:
    assert source.apart
    has_wording = source.apart == "reworded" and source.found_for
    return WHY_APART[source.apart] + (f": “{source.found_for}”" if has_wording else "")


def render(review: Review, back: str = "") -> str:
    """`back` is the address of the page that lists the reports, if there is one."""
    style = assets("base.css") + (_FOLDER / "page.css").read_text("utf-8")
    script = assets("words.js") + (_FOLDER / "page.js").read_text("utf-8")
    chapters = chapters_of(review)
    counting = [card for each in chapters for card in each.cards]
    apart = [card for each in chapters for cards in each.set_apart.values() for card in cards]
    states = {card.number: card.state for card in (*counting, *apart) if card.state}
    environment = environment_with(_FOLDER)
    environment.filters["score"] = shown_score
    return environment.get_template("page.html").render(
        back=back,
        review=review,
        chapters=chapters,
        total=len(states),
        states=Counter(states.values()),
        shared=len({card.number for card in counting if card.also_for}),
        tiers=TIERS,
        timelines=_timelines(each.curator for each in review.sections if each.curator),
        weights=WEIGHTS,
        style=Markup(style),
        script=Markup(script),
        policy=Markup(
            f"default-src 'none'; base-uri 'none'; form-action 'none'; "
            f"style-src {_hash(style)}; script-src {_hash(script)}"
        ),
    )


def _hash(inline: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"


class Bar(NamedTuple):
    curator: CuratorDetails
    seconds: float
    left: float
    width: float
    """Like `left`, in percent of the axis."""


class Timeline(NamedTuple):
    job_id: str
    started: datetime
    seconds: float
    bars: list[Bar]


def _timelines(curators: Iterable[CuratorDetails]) -> list[Timeline]:
    """One for each job, oldest first: on one axis, runs that are days apart would be specks."""
    by_job = defaultdict(list)
    for curator in curators:
        by_job[curator.job_id].append(curator)
    return sorted((_timeline(*each) for each in by_job.items()), key=lambda each: each.started)


def _timeline(job_id: str, curators: list[CuratorDetails]) -> Timeline:
    start = min(each.started_at.timestamp() for each in curators)
    span = max(max(each.ended_at.timestamp() for each in curators) - start, 0.001)

    def bar(curator: CuratorDetails) -> Bar:
        began = curator.started_at.timestamp()
        seconds = max(curator.ended_at.timestamp() - began, 0)
        width = max(100 * seconds / span, _THINNEST_PERCENT)
        return Bar(curator, seconds, min(100 * (began - start) / span, 100 - width), width)

    return Timeline(job_id, datetime.fromtimestamp(start, UTC), span, [*map(bar, curators)])
