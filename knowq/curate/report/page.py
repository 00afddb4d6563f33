"""Render the page. It loads nothing, and its policy lets only its own style and script run."""

import base64
import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from knowq.curate.messages import shown_score
from knowq.curate.report.cards import chapters_of
from knowq.curate.review.project import Review
from knowq.pages.environment import assets, environment_with
from knowq.research.details import WEIGHTS, CuratorDetails
from knowq.research.merge import TIERS

_FOLDER = Path(__file__).parent
_THINNEST_PERCENT = 0.5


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
