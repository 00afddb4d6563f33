"""Render the page. It loads nothing, and its policy lets only its own style and script run."""

import base64
import hashlib
from collections import Counter
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from knowq.curate.report.contents import Contents
from knowq.curate.report.sources import fetch_state
from knowq.curate.report.timeline import timelines
from knowq.research.details import WEIGHTS
from knowq.research.formats import one_line
from knowq.research.merge import TIERS, tier_of
from knowq.text.decoding import counted, printable

_FOLDER = Path(__file__).parent


def render(contents: Contents) -> str:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["counted"] = counted
    style, script = ((_FOLDER / name).read_text("utf-8") for name in ("page.css", "page.js"))
    return environment.get_template("page.html").render(
        contents=contents,
        tier_names=TIERS,
        tiers=Counter(tier_of(entry["score"]) for entry in contents.candidates),
        fetches=Counter(map(fetch_state, contents.candidates)),
        timelines=timelines(each.curator for each in contents.sections if each.curator),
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


def _hash(inline: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"
