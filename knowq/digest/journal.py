"""How far the last digest got, so that the next attempt can finish and report it.

The marks in the increments keep entries from repeating; losing this file loses no note.
"""

from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from knowq.digest.messages import DigestResult
from knowq.increments.buffer import EntryEnd
from knowq.jobs.messages import Message
from knowq.project.root import Project
from knowq.system.files import write_atomically


class Journal(Message, validate_by_name=True, serialize_by_alias=True):
    version: Literal[1] = 1
    job: str = ""
    finished: bool = True
    flushed_at: int = 0
    result: DigestResult = DigestResult()
    first_entry: str | None = Field(None, alias="witness")
    """An entry of the job's batch. Once an increment has it, the batch was written."""
    entry_ends: tuple[EntryEnd, ...] = Field((), alias="seams")
    unstaged: tuple[str, ...] = ()
    """The names of increments that git has yet to be given."""
    amended: str | None = None
    """The commit that HEAD was about to be moved to."""


def journal_file(project: Project) -> Path:
    checkout = project.checkout_name  # Worktrees share the state folder.
    return project.state_dir / (f"journal.{checkout}.json" if checkout else "journal.json")


def read_journal(path: Path) -> Journal:
    try:
        return Journal.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):
        return Journal()


def write_journal(path: Path, journal: Journal) -> None:
    write_atomically(path, journal.model_dump_json().encode())
