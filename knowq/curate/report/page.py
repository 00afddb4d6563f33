"""Render the page. It loads nothing, and its policy lets only its own style and script run."""

import base64
import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from knowq.curate.report.cards import chapters_of
from knowq.curate.review.project import Review
from knowq.research.details import WEIGHTS, CuratorDetails
from knowq.research.formats import one_line
from knowq.research.merge import TIERS
from knowq.text.decoding import counted, printable

_FOLDER = Path(__file__).parent
_THINNEST_PERCENT = 0.5


def render(review: Review) -> str:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["counted"] = counted
    environment.filters["marked"] = _marked
    environment.filters["with_code"] = _with_code
    style, script = ((_FOLDER / name).read_text("utf-8") for name in ("page.css", "page.js"))
    chapters = chapters_of(review)
    counting = [card for each in chapters for card in each.cards]
    apart = [card for each in chapters for cards in each.set_apart.values() for card in cards]
    states = {card.number: card.state for card in (*counting, *apart) if card.state}
    return environment.get_template("page.html").render(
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


def _as_text(value: object) -> object:
    """Applied to every value, before it is escaped."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(one_line(value))
    return value


def _marked(pieces: Iterable[tuple[str, bool]]) -> Markup:
    return Markup().join(
        Markup("<mark>{}</mark>" if is_marked else "{}").format(printable(piece))
        for piece, is_marked in pieces
    )


def _with_code(advice: str) -> Markup:
    """Our own messages put commands between backticks."""
    return Markup().join(
        Markup("<code>{}</code>" if number % 2 else "{}").format(piece)
        for number, piece in enumerate(advice.split("`"))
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
