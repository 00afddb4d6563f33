"""Batch files, `candidates.json`, and a candidate as it is kept in a vault."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from knowq.research.formats import DATA_LIMIT, SCHEMA_VERSION, write_json
from knowq.research.layout import ResearchProject
from knowq.research.merge import Candidate, MergeCounts, Merger, problem_with
from knowq.research.scratch import pass_on
from knowq.research.urls import cache_key, normalize
from knowq.system.errors import KnowqError
from knowq.text.structured import read_json

_ADDRESS = re.compile(r"^Address: <(.*)>$", re.MULTILINE)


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
        pass_on(project, [entry for batch in batches for entry in batch])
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
        if problem := problem_with(entry):
            raise KnowqError(f"{path}, candidate {number}: {problem}.", fix)
    return entries
