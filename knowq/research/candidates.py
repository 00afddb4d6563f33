"""Batch files, their merge into `candidates.json`, and a candidate as it is kept in a vault.

The merge rules are the pipeline's. Key order is part of the format, so entries stay plain dicts.
"""

import re
import shutil
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from knowq.research.formats import DATA_LIMIT, SCHEMA_VERSION, write_json
from knowq.research.layout import ResearchProject
from knowq.research.urls import cache_key, normalize
from knowq.system.errors import KnowqError
from knowq.system.files import write_atomically
from knowq.text.structured import read_json

Candidate = dict[str, Any]
Tier = Literal["primary", "secondary", "supporting"]
TIERS: tuple[Tier, ...] = ("primary", "secondary", "supporting")

_ADDRESS = re.compile(r"^Address: <(.*)>$", re.MULTILINE)

_STALE_SECONDS = 7 * 24 * 3600


class MergeCounts(NamedTuple):
    added: int
    merged: int


def tier_of(score: float) -> Tier:
    return "primary" if score >= 0.8 else "secondary" if score >= 0.5 else "supporting"


def _problem_with(entry: object) -> str | None:
    """The field that makes an entry unfit to merge, and why."""
    if not isinstance(entry, dict):
        return "must be an object"
    url, score, refs = entry.get("url"), entry.get("score"), entry.get("sub_question_refs", [])
    if not isinstance(url, str) or not url.strip():
        return "url must be a string that is not blank"
    if isinstance(score, bool) or not isinstance(score, int | float) or not 0 <= score <= 1:
        return "score must be a number from 0 to 1"
    if not isinstance(refs, list) or not all(isinstance(ref, str) for ref in refs):
        return "sub_question_refs must be a list of strings"
    if not isinstance(entry.get("fetch"), dict | None):
        return "fetch must be an object or null"
    try:
        normalize(url)
    except ValueError:
        return "url is malformed"
    return None


def is_fetched(entry: Candidate) -> bool:
    return (entry.get("fetch") or {}).get("status") == "ok"


class Merger:
    """Merges batches into `candidates`, which keeps its first-seen order."""

    def __init__(self, candidates: list[Candidate]) -> None:
        self.candidates = candidates
        self._positions = {normalize(entry["url"]): n for n, entry in enumerate(candidates)}

    def add(self, batch: Iterable[Candidate]) -> MergeCounts:
        added = merged = 0
        for entry in batch:
            position = self._positions.setdefault(normalize(entry["url"]), len(self.candidates))
            if position == len(self.candidates):
                self.candidates.append(entry | {"tier": tier_of(entry["score"])})
                added += 1
            else:
                self.candidates[position] = _collide(self.candidates[position], entry)
                merged += 1
        # Tiers follow scores, so ranking by score ranks by tier too.
        ranked = sorted(self.candidates, key=lambda entry: -entry["score"])
        for rank, entry in enumerate(ranked if added or merged else (), 1):
            entry["fetch_priority"] = rank
        return MergeCounts(added, merged)


def _collide(existing: Candidate, incoming: Candidate) -> Candidate:
    sides = (existing, incoming)
    winner, loser = sides[::-1] if incoming["score"] > existing["score"] else sides
    result = dict(winner)
    if is_fetched(loser) and not is_fetched(winner):
        result["fetch"] = loser["fetch"]
    dates = [date for side in sides if isinstance(date := side.get("discovered_at"), str) and date]
    refs = [ref for side in sides for ref in side.get("sub_question_refs", [])]
    result["score"] = float(winner["score"])
    result["tier"] = tier_of(winner["score"])
    result["discovered_at"] = min(dates, default="")
    result["sub_question_refs"] = list(dict.fromkeys(refs))
    return result


class KeptSource(NamedTuple):
    address: str
    title: str
    body: str
    url: str
    """As in `candidates.json`. A file may have been kept under it, too."""

    @property
    def distinct_title(self) -> str:
        """For when another source has its title."""
        return f"{self.title} [{cache_key(self.address)[:6]}]"


def address_in(text: str) -> str | None:
    """The address of the source that an item's text was kept from, in a form that compares."""
    found = _ADDRESS.search(text)
    with suppress(ValueError):
        return normalize(found[1]) if found else None
    return None


def read_batch(path: Path) -> list[Candidate]:
    """One bad entry rejects the whole batch."""
    fix = "Correct the batch and merge it again; none of it was merged."
    return _checked(read_json(path, DATA_LIMIT), path, fix)


def read_candidates(project: ResearchProject) -> list[Candidate] | None:
    """None if the project was never curated."""
    return list(store["candidates"]) if (store := _read_store(project)) else None


def merge_batches(
    project: ResearchProject, batches: Sequence[list[Candidate]]
) -> tuple[list[Candidate], list[MergeCounts]]:
    """Merge in the order given, creating the store if need be. Hold `project.lock`."""
    existing = _read_store(project)
    store = existing or {"schema_version": SCHEMA_VERSION, "candidates": []}
    merger = Merger(store["candidates"])
    counts = [merger.add(batch) for batch in batches]
    if any(batches) or existing is None:
        _pass_on(project, [entry for batch in batches for entry in batch])
        write_json(project.candidates, store)
    return merger.candidates, counts


def _read_store(project: ResearchProject) -> dict[str, Any] | None:
    path = project.candidates
    fix = "Correct the file, or set it aside with `knowq curate --fresh`."
    try:
        store = read_json(path, DATA_LIMIT)
    except FileNotFoundError:
        return None
    except KnowqError as error:
        raise KnowqError(error.cause, fix) from None
    if not isinstance(store, dict) or "candidates" not in store:
        raise KnowqError(f"{path} must be an object with a list of `candidates`.", fix)
    _checked(store["candidates"], path, fix)
    return store


def _checked(entries: object, path: Path, fix: str) -> list[Candidate]:
    if not isinstance(entries, list):
        raise KnowqError(f"{path}: the candidates must be a JSON array.", fix)
    for number, entry in enumerate(entries, 1):
        if problem := _problem_with(entry):
            raise KnowqError(f"{path}, candidate {number}: {problem}.", fix)
    return entries


@dataclass(frozen=True)
class Scratch:
    """A job's own folder, where its folder curators leave their sources for its finish.

    So jobs that overlap on one plan never see each other's. Change it under `project.lock`.
    """

    project: ResearchProject
    job_id: str

    def write(self, question: str, sources: object) -> None:
        self._create()
        write_json(self._own(f"sources.{question}"), sources)

    def read(self, question: str) -> object:
        return read_json(self._own(f"sources.{question}"), DATA_LIMIT)

    def watch_merges(self) -> None:
        """From now on, get a copy of whatever is merged into `candidates.json`."""
        self._create()
        self.inbox.mkdir(exist_ok=True)

    def merged_meanwhile(self) -> list[Path]:
        return sorted(self.inbox.glob("*.json"))

    def is_stale(self) -> bool:
        return time.time() - self._folder.stat().st_mtime > _STALE_SECONDS

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    @property
    def inbox(self) -> Path:
        return self._own("merged")

    @property
    def _folder(self) -> Path:
        return self.project.scratch(self.job_id)

    def _own(self, name: str) -> Path:
        return self.project.confine(self._folder / name)

    def _create(self) -> None:
        self._folder.mkdir(exist_ok=True)
        if not (marker := self._own(".gitignore")).exists():
            write_atomically(marker, b"*\n", durable=False)


def _pass_on(project: ResearchProject, entries: list[Candidate]) -> None:
    """Copy what is being merged to each running job that will set `candidates.json` aside."""
    for job in project.jobs_with_scratch():
        if (scratch := Scratch(project, job)).inbox.is_dir():
            write_json(scratch.inbox / f"{len(scratch.merged_meanwhile()):06}.json", entries)
