"""What a person does with a curate's results: list, keep or merge them, or write the report."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from urllib.parse import unquote

from knowq.curate.intake import find_research
from knowq.curate.messages import Candidates, Merged, WrittenReport
from knowq.curate.providers.catalog import folder_of
from knowq.curate.review.project import Review, Section, review
from knowq.curate.review.questions import listed_question, listed_source
from knowq.curate.review.sources import Source
from knowq.project.root import Project
from knowq.research.candidates import KeptSource, merge_batches, read_batch
from knowq.research.formats import one_line
from knowq.research.layout import (
    REPORT_NAME,
    KnowledgeBase,
    ResearchProject,
    research_projects,
    root_above,
)
from knowq.research.privacy import keep_private
from knowq.research.urls import host_of, normalize, path_of
from knowq.search.documents import KEPT_SOURCE
from knowq.system.errors import KnowqError, UsageError, explained
from knowq.system.files import locked, write_atomically
from knowq.text.credentials import redact
from knowq.text.decoding import printable

_TITLE_CHARACTERS = 200
_IN_A_PATH = str.maketrans({"#": "%23", "?": "%3F"})  # Addresses are compared as URLs.
# In a Markdown file, these would start a tag, a link or a picture.
_ACTIVE = re.compile(r"(?=<[A-Za-z/!?])|(?<=\])(?=[(\[:])")


def research_meant(project: Project, here: Path, named: Path | None) -> ResearchProject:
    research = find_research(project, here, named)
    if not research.path.is_dir():
        raise KnowqError(f"{research.path} is not a folder.", "Correct --project-path.")
    return research


def sources_to_keep(
    project: Project, here: Path, named: Path | None, addresses: Sequence[str]
) -> list[KeptSource]:
    try:
        reviews = [review(research_meant(project, here, named))]
    except UsageError:  # An address says well enough which of several projects is meant.
        every = map(ResearchProject, research_projects(project.root))
        if not (reviews := [review(each) for each in every if each.candidates.exists()]):
            raise
    return kept_sources(reviews, addresses, here, project.root)


def list_candidates(research: ResearchProject) -> Candidates:
    found = review(research)
    return Candidates(
        project_path=found.path,
        candidates=found.candidates,
        sub_questions=[*map(listed_question, found.sections)],
        warnings=found.warnings,
    )


def merge_files(project: Project, research: ResearchProject, paths: Sequence[Path]) -> Merged:
    """Merge batches that were written elsewhere. A bad one costs only itself."""
    batches, rejected = [], []
    for path in paths:
        try:
            batches.append(read_batch(path))
        except (KnowqError, OSError) as failure:
            rejected.append({"batch": str(path), "error": str(explained(failure))})
    if not batches:
        raise KnowqError("\n".join(each["error"] for each in rejected))
    files = (path_of(entry["url"].strip()) for batch in batches for entry in batch)
    warnings = _keep_private(project, research, {each.parent for each in files if each})
    with locked(research.lock):
        candidates, counts = merge_batches(research, batches)
    added, merged = (sum(column) for column in zip(*counts, strict=True))
    return Merged(
        added=added,
        merged=merged,
        candidates=len(candidates),
        rejected=rejected,
        file=research.candidates,
        warnings=warnings,
    )


def write_report(project: Project, research: ResearchProject, output: Path | None) -> WrittenReport:
    from knowq.curate.report.page import render  # Only this needs Jinja.

    path = output or research.path
    path = path / REPORT_NAME if path.is_dir() else path
    if path.suffix.lower() not in (".html", ".htm"):  # A slip must not cost a file.
        raise UsageError(f"{path} is no folder and no HTML file.", "End the name with .html.")
    contents = review(research)
    notes = _keep_private(project, research)
    write_atomically(path, render(contents).encode(), durable=False)
    count = len(contents.candidates)
    return WrittenReport(report=path, candidates=count, warnings=contents.warnings, notes=notes)


def _keep_private(
    project: Project, research: ResearchProject, origins: Iterable[Path] = ()
) -> list[str]:
    root = root_above(research.path)
    return keep_private(project, KnowledgeBase(root) if root else None, research, origins)


def kept_sources(
    reviews: Sequence[Review], given: Sequence[str], here: Path, root: Path
) -> list[KeptSource]:
    """Each once. One wrong address refuses them all."""
    if not given:
        raise UsageError("No source is named.", "`knowq candidates` lists their addresses.")
    listings = defaultdict(list)
    for section in (section for each in reviews for section in each.sections):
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
