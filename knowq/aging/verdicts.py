"""What a person has said of a conflict. A shared verdict is a note, and so travels through git.

One that names a private record stays in the state folder, since not even its id may be shared.
"""

import json
from contextlib import suppress
from typing import NamedTuple

from knowq.project.root import Project
from knowq.system.files import append_durably
from knowq.vaults.base import short_hash

PRIVATE_VERDICTS = "verdicts-1.jsonl"
_ALIAS = "private-record:"


class Verdict(NamedTuple):
    holds: str
    rival: str
    both_hold: bool
    """If not, the first supersedes its rival."""


def alias_of(record_id: str) -> str:
    """What other records call a private one. It still fits once that record is shared."""
    return record_id if is_alias(record_id) else _ALIAS + short_hash(record_id.lower())


def is_alias(reference: str) -> bool:
    return reference.startswith(_ALIAS)


def keep_privately(project: Project, verdict: Verdict) -> None:
    line = f"\n{json.dumps(verdict)}"  # Its line end comes first, in case the last was torn.
    append_durably(project.ensure_state_dir() / PRIVATE_VERDICTS, line.encode())


def private_verdicts(project: Project) -> list[Verdict]:
    verdicts, path = [], project.state_dir / PRIVATE_VERDICTS
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(ValueError, TypeError):
            verdicts.append(Verdict(*json.loads(line)))
    return verdicts
