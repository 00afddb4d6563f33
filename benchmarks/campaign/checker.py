"""Count what was lost or doubled, from the vaults, the server's write log and the files alone."""

import json
import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from benchmarks.campaign.load import Load

_MARKER = re.compile(r"<m\d+\\?>")


class Tally(NamedTuple):
    accepted: int
    lost: int
    doubled: int
    waiting: int
    """Still in the user's file, applied or not."""


class Findings(NamedTuple):
    local: Tally
    knowz: Tally
    digest: Tally
    curates: int
    unmerged: int
    different: int


def check(load: Load) -> Findings:
    def texts(kind: str, pattern: str) -> Iterator[str]:
        return (
            path.read_text() for project in load.projects[kind] for path in project.glob(pattern)
        )

    databases = [
        path for project in load.projects["local"] for path in project.glob(".knowq/vaults/*.db")
    ]
    expected = _candidates(load.reference)
    found = [_candidates(project) for project in load.projects["curate"]]
    assert expected, "the undisturbed curate found nothing"
    return Findings(
        local=tally(
            load.markers["local"],
            [
                *(write for path in databases for write in _local_writes(path)),
                *(write for project in load.projects["local"] for write in _folder_writes(project)),
            ],
            texts("local", "knowz-pending.md"),
        ),
        knowz=tally(
            load.markers["knowz"],
            (text for _, _, text in load.server.writes),
            texts("knowz", "knowz-pending.md"),
        ),
        digest=tally(
            load.markers["digest"],
            texts("digest", ".ai-context/increments/*.md"),
            texts("digest", ".ai-context/buffer.md"),
        ),
        curates=len(found),
        unmerged=found.count(None),
        different=sum(each not in (None, expected) for each in found),
    )


def tally(accepted: set[str], writes: Iterable[str], outboxes: Iterable[str]) -> Tally:
    written, waiting = _markers(writes), _markers(outboxes)
    return Tally(
        accepted=len(accepted),
        lost=len(accepted - written.keys() - waiting.keys()),
        doubled=sum(times > 1 for times in written.values()),
        waiting=len(waiting),
    )


def _markers(texts: Iterable[str]) -> Counter[str]:
    return Counter(found.replace("\\", "") for text in texts for found in _MARKER.findall(text))


def _local_writes(database: Path) -> Iterator[str]:
    """Each write once: an amend adds to the content, and an update moves it to a version."""
    with closing(sqlite3.connect(database)) as connection:
        replaced = "SELECT content FROM versions WHERE content IS NOT NULL"
        for (content,) in connection.execute(f"{replaced} UNION ALL SELECT content FROM items"):
            yield content


def _folder_writes(project: Path) -> Iterator[str]:
    """As for a local vault, but what an update replaced is in the clone's ledger."""
    yield from (path.read_text() for path in project.glob("knowledge/*.md"))
    for ledger in project.glob(".knowq/folders/ledger.db"):
        with closing(sqlite3.connect(ledger)) as connection:
            yield from (row[0] for row in connection.execute("SELECT content FROM versions"))


def _candidates(project: Path) -> list[dict[str, object]] | None:
    """Everything but the times, and whether a page came from the cache."""
    for path in project.rglob("candidates.json"):
        candidates = json.loads(path.read_text())["candidates"]
        for each in candidates:
            del each["discovered_at"]
            each["fetch"] = {name: each["fetch"].get(name) for name in ("status", "content_hash")}
        return candidates
    return None
