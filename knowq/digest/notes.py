"""Take a note, or record a verification as one. Neither needs Redis."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from knowq.aging.heads import note_written
from knowq.aging.intake import missing_files, older_records, with_revival
from knowq.aging.verdicts import Verdict, alias_of, keep_privately
from knowq.digest.messages import Noted
from knowq.increments.buffer import outbox_of
from knowq.increments.entry import VERIFICATION, Entry
from knowq.project.root import Project
from knowq.search.results import Found
from knowq.system import clock
from knowq.system.errors import KnowqError, UsageError
from knowq.text.credentials import find_credential
from knowq.text.decoding import first_unreadable, to_lf
from knowq.text.names import quoted

if TYPE_CHECKING:
    from knowq.aging.knowledge import Knowledge
    from knowq.aging.messages import Verified


class Note(NamedTuple):
    type: str
    summary: str
    detail: str | None = None
    files: Sequence[str] = ()
    source: str | None = None
    supersedes: Sequence[str] = ()

    @property
    def text(self) -> str:
        """As the buffer has it."""
        tag = self.type.strip().strip("[]").upper()
        if not re.fullmatch(r"[^\W\d][\w-]{0,39}", tag):
            raise UsageError(
                "A note's type is one word.",
                "Use decision, constraint, architecture, external or workaround.",
            )
        if not self.summary.strip():
            raise UsageError(
                "The note has no summary.", "Say in one line what should be remembered."
            )
        fields = {
            "Detail": to_lf(self.detail or "").strip().replace("\n", "\n    "),
            "File": ", ".join(map(quoted, filter(None, map(_one_line, self.files)))),
            "Source": _one_line(self.source or ""),
            "Supersedes": ", ".join(map(_as_id, self.supersedes)),
        }
        return _entry(tag, self.summary, fields)


def take_note(project: Project, note: Note) -> Noted:
    older = older_records(project, note.supersedes)
    heir = note._replace(files=note.files or older.files)

    def superseding(names: Iterable[str]) -> str:
        return heir._replace(supersedes=[*names]).text

    older = older._replace(names=with_revival(project, note.summary, superseding, older.names))
    note_id = add_note(project, superseding(older.names.values()))
    note_written(project, note_id)
    return Noted(
        buffer=project.buffer_file,
        id=note_id,
        supersedes=[*older.names],
        warnings=[*older.warnings(note_id), *missing_files(project.root, note.files)],
    )


def verify(knowledge: "Knowledge", record_id: str, author: str) -> "Verified":
    """The note is shared, so it quotes no record, and names no private one."""
    from knowq.aging.lookup import to_verify
    from knowq.aging.messages import Verified

    (found, commit), time = to_verify(knowledge, record_id), clock.timestamp(clock.now())
    name = alias_of(found.id) if knowledge.records.is_private(found) else found.id
    fields = {"Verifies": _as_id(name), "Verified by": author, "Verified at commit": commit}
    summary = f"Still true on {time}: {name}"
    add_note(knowledge.library.project, _entry(VERIFICATION, summary, fields))
    return Verified(verified=found.id, title=found.title, by=author, at=time)


def both_hold(knowledge: "Knowledge", one: str, other: str) -> None:
    """Say of a conflict that it is none, so that nobody is asked again."""
    _give_verdict(knowledge, knowledge.record(one), knowledge.record(other), both_hold=True)


def choose(knowledge: "Knowledge", record_id: str) -> list[str]:
    """Make a record supersede its rivals, and return their ids."""
    found = knowledge.record(record_id)
    if not (rivals := knowledge.conflicts.rivals(found)):
        raise KnowqError(
            f"{found.id} is in no conflict.",
            "`knowq review` lists the conflicts. To replace another record, use --supersedes.",
        )
    for rival in rivals:
        _give_verdict(knowledge, found, rival, both_hold=False)
    return [each.id for each in rivals]


def _give_verdict(knowledge: "Knowledge", one: Found, other: Found, *, both_hold: bool) -> None:
    project = knowledge.library.project
    if any(map(knowledge.records.is_private, (one, other))):
        keep_privately(project, Verdict(one.id, other.id, both_hold))
        return
    fields = {"Verifies": one.id, "Holds beside" if both_hold else "Supersedes": other.id}
    summary = f"{'Both hold' if both_hold else 'Chosen'} on {clock.timestamp(clock.now())}"
    add_note(project, _entry(VERIFICATION, summary, {k: _as_id(v) for k, v in fields.items()}))


def add_note(project: Project, text: str) -> str:
    """Durably append a note to the buffer, and return its id. Needs no Redis."""
    if credential := find_credential(text):
        raise KnowqError(
            f"The note holds a likely credential ({credential}), so it was not saved.",
            "Leave the credential out, and say where it is kept instead.",
        )
    if first_unreadable(text) is not None:
        raise UsageError("The note is not UTF-8 text.", "Check the encoding of your terminal.")
    outbox = outbox_of(project)
    with outbox.lock():
        outbox.append(f"{text}\n")
    return Entry.of(text, 0, has_head=True).id


def _entry(tag: str, summary: str, fields: Mapping[str, str]) -> str:
    # Other tools count only the entries that have a round, and a command has none to give.
    bullets = (f"  - {label}: {value}\n" for label, value in fields.items() if value)
    return f"[round: 0] [{tag}] {_one_line(summary)}\n{''.join(bullets)}"


def _as_id(record_id: str) -> str:
    return _one_line(record_id if re.fullmatch(r"[\w./-]+", record_id) else f"`{record_id}`")


def _one_line(text: str) -> str:
    return " ".join(text.split())
