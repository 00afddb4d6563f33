"""Find the candidates that a person names, and word each as an item for a vault."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from urllib.parse import unquote

from knowq.curate.review.project import Review, Section
from knowq.curate.review.sources import Source
from knowq.research.candidates import KeptSource
from knowq.research.formats import one_line
from knowq.research.urls import host_of, normalize, path_of
from knowq.search.documents import KEPT_SOURCE
from knowq.system.errors import KnowqError, UsageError
from knowq.text.credentials import redact

_TITLE_CHARACTERS = 200
# In a Markdown file, these would start a tag, a link or a picture.
_ACTIVE = re.compile(r"(?=<[A-Za-z/!?])|(?<=\])(?=[(\[:])")


def kept_sources(reviews: Sequence[Review], given: Sequence[str], here: Path) -> list[KeptSource]:
    """Each once. One wrong address refuses them all."""
    if not given:
        raise UsageError("No source is named.", "`knowq candidates` lists their addresses.")
    listings = defaultdict(list)
    for section in (section for review in reviews for section in review.sections):
        for source in section.listed:
            listings[source.key].append((section, source))
    keys = dict.fromkeys(_meant(each.strip(), listings, here) for each in given)
    return [_worded(listings[key]) for key in keys]


def _meant(given: str, known: Collection[str], here: Path) -> str:
    spellings = [given]
    with suppress(ValueError, OSError, RuntimeError):
        spellings = [normalize(given), (here / Path(given).expanduser()).resolve().as_uri()]
    if exact := next((each for each in spellings if each in known), None):
        return exact
    alike = [key for key in known if _loose(key) == _loose(spellings[0])]
    if len(alike) == 1:
        return alike[0]
    close = alike or _closest(_loose(given), known, here)
    choices = "".join(f"\n  {redact(each)}" for each in close)
    raise KnowqError(
        f"{one_line(redact(given))} is not among the candidates, so nothing was kept.",
        f"Did you mean:{choices}" if close else "`knowq candidates` lists their addresses.",
    )


def _closest(given: str, known: Collection[str], here: Path) -> list[str]:
    if within := [key for key in known if given and given.casefold() in _loose(key).casefold()]:
        return within[:3]
    spelled = {_loose(key): key for key in known}
    spelled |= {os.path.relpath(path, here): key for key in known if (path := path_of(key))}
    close = get_close_matches(given, spelled, cutoff=0.9) or get_close_matches(given, spelled)
    return [*dict.fromkeys(spelled[each] for each in close)]


def _loose(url: str) -> str:
    """As people type an address, or as a report shows it."""
    return re.sub(r"^(?:https?://)?(?:www\.)?", "", unquote(redact(url))).rstrip("/")


def _worded(listings: list[tuple[Section, Source]]) -> KeptSource:
    """With the questions that it answers or, if there are none, those that it was found for."""
    current = [(section, source) for section, source in listings if not source.apart]
    answered = [(section, source) for section, source in current if source.answers is not False]
    chosen = sorted(answered or current or listings, key=lambda pair: -pair[1].score)
    source = chosen[0][1]
    address = one_line(redact(source.url)).replace("<", "%3C").replace(">", "%3E")
    place = path.name if (path := path_of(source.url)) else host_of(source.url)
    title = one_line(redact(source.title))[:_TITLE_CHARACTERS]
    title += f" ({one_line(place)[:_TITLE_CHARACTERS]})" if place else ""
    quotes = dict.fromkeys(filter(None, (_quoted(*pair) for pair in chosen)))
    body = "\n\n".join([*quotes, f"Address: <{address}>"])
    return KeptSource(address, KEPT_SOURCE + _inert(title), body)


def _quoted(section: Section, source: Source) -> str:
    question = source.found_for or section.question
    passage = section.excerpt(source).passage
    lines = [question and f"Question: {question}", passage and f"> {_inert(passage)}"]
    return "\n\n".join(filter(None, lines))


def _inert(text: str) -> str:
    return _ACTIVE.sub(r"\\", text.replace("\\", "\\\\"))
