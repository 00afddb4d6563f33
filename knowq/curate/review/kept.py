"""Find the candidates that a person names, and word each as an item for a vault."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from urllib.parse import unquote

from knowq.curate.providers.catalog import folder_of
from knowq.curate.review.project import Review, Section
from knowq.curate.review.questions import listed_source
from knowq.curate.review.sources import Source
from knowq.research.candidates import KeptSource
from knowq.research.formats import one_line
from knowq.research.urls import host_of, normalize, path_of
from knowq.search.documents import KEPT_SOURCE
from knowq.system.errors import KnowqError, UsageError
from knowq.text.credentials import redact
from knowq.text.decoding import printable

_TITLE_CHARACTERS = 200
_IN_A_PATH = str.maketrans({"#": "%23", "?": "%3F"})  # Addresses are compared as URLs.
# In a Markdown file, these would start a tag, a link or a picture.
_ACTIVE = re.compile(r"(?=<[A-Za-z/!?])|(?<=\])(?=[(\[:])")


def kept_sources(
    reviews: Sequence[Review], given: Sequence[str], here: Path, root: Path
) -> list[KeptSource]:
    """Each once. One wrong address refuses them all."""
    if not given:
        raise UsageError("No source is named.", "`knowq candidates` lists their addresses.")
    listings = defaultdict(list)
    for section in (section for review in reviews for section in review.sections):
        for source in section.listed:
            listings[source.key].append((section, source))
    keys = dict.fromkeys(_meant(each.strip(), listings, here) for each in given)
    return [_worded(listings[key], root) for key in keys]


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


def _worded(listings: list[tuple[Section, Source]], root: Path) -> KeptSource:
    """With the passages that answer. If none does, it says only what it was found for."""
    current = [(section, source) for section, source in listings if not source.apart] or listings
    current.sort(key=lambda pair: -pair[1].score)
    section, source = current[0]
    quotes = [_quoted(*pair) for pair in current if pair[1].answers is not False]
    asked = (each.found_for or section.question for section, each in current)
    lines = quotes or [f"Found for, but no answer to: {question}" for question in asked]
    if label := listed_source(source, section).label:
        lines.append(f"The source does not call itself current ({_inert(one_line(label))}).")
    address, place = redact(source.url), host_of(source.url)
    if path := path_of(source.url):
        folders = filter(None, map(folder_of, section.providers))
        folder = next((each for each in folders if path.is_relative_to(each)), path.parent)
        if not path.is_relative_to(root):
            lines.append("It is in a folder outside this repository.")
        shared = path.relative_to(root if path.is_relative_to(root) else folder.parent)
        address, place = printable(str(shared)).translate(_IN_A_PATH), printable(path.name)
    address = one_line(address).replace("<", "%3C").replace(">", "%3E")
    title = one_line(redact(source.title))[:_TITLE_CHARACTERS]
    title += f" ({one_line(place)[:_TITLE_CHARACTERS]})" if place else ""
    body = "\n\n".join([*dict.fromkeys(filter(None, lines)), f"Address: <{address}>"])
    return KeptSource(address, KEPT_SOURCE + _inert(title), body, source.key)


def _quoted(section: Section, source: Source) -> str:
    question = source.found_for or section.question
    heading, passage, _ = section.excerpt(source)
    lines = filter(None, map(one_line, [heading and f"{heading}:", *passage.split("\n")]))
    quote = "\n".join(f"> {_inert(line)}" for line in lines)
    return "\n\n".join(filter(None, [question and f"Question: {question}", quote]))


def _inert(text: str) -> str:
    return _ACTIVE.sub(r"\\", text.replace("\\", "\\\\"))
