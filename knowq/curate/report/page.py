"""Render the page. It loads nothing, and its policy lets only its own style and script run."""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from knowq.curate.report.cards import chapters_of
from knowq.curate.report.timeline import timelines
from knowq.curate.review.project import Review
from knowq.research.details import WEIGHTS
from knowq.research.formats import one_line
from knowq.research.merge import TIERS
from knowq.text.decoding import counted, printable

_FOLDER = Path(__file__).parent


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
        timelines=timelines(each.curator for each in review.sections if each.curator),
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
