"""Take a note out of the buffer, the increments and git's index."""

from contextlib import suppress
from pathlib import Path

from knowq.digest.journal import journal_file, read_journal, write_journal
from knowq.digest.messages import DigestResult
from knowq.git import stage
from knowq.git.repository import GitError, Repository
from knowq.increments.buffer import NOTES, outbox_of, parse
from knowq.increments.folder import Draft, IncrementFolder
from knowq.increments.increment import INCREMENTS, is_empty, is_named_after
from knowq.project.copies import Copies, text_of
from knowq.project.root import Project
from knowq.system.files import locked, sync_folder
from knowq.text.credentials import redact


def erase_note(project: Project, note_id: str) -> list[str]:
    """Returns its summary for each file of this checkout that had it."""
    if not project.context_dir.is_dir():
        return []
    outbox, increments = outbox_of(project), IncrementFolder(project)
    with locked(project.ensure_state_dir() / "digest.lock"):
        with outbox.lock():
            notes = [each for each in NOTES.read("", outbox.read().text) if each.id == note_id]
            if titles := [each.title for each in notes]:
                outbox.rewrite(
                    lambda file: parse(file.text).without([note_id]).replace("\n", file.newline)
                )
        for path in list(increments.files()):
            titles += _erase_from(increments, path, note_id)
        journal = read_journal(path := journal_file(project))
        if journal.finished and path.exists():  # Its result may name the increment.
            write_journal(path, journal.model_copy(update={"job": "", "result": DigestResult()}))
    return [redact(title).strip() for title in titles]


def _erase_from(increments: IncrementFolder, path: Path, note_id: str) -> list[str]:
    text = text_of(before := path.read_bytes())
    notes = INCREMENTS.read("", text)
    if not (titles := [each.title for each in notes if each.id == note_id]):
        return []
    rest = INCREMENTS.only(text, [each for each in notes if each.id != note_id])
    contents, data = {}, rest.encode(errors="surrogateescape")
    if not is_empty(rest):
        is_renamed = is_named_after(path.name, titles[0])
        target = increments.unused_path_beside(path) if is_renamed else path
        increments.write(Draft(target, None if is_renamed else before, [data]))
        contents[target] = data
    if gone := [] if path in contents else [path]:
        path.unlink()
        sync_folder(path.parent)
        copies = Copies(increments.project)
        copies.remove({c: c.data for c in copies.own() if c.name == increments.name_of(path)})
    with suppress(GitError):  # Or the next commit would take the version that a digest staged.
        if (repository := Repository.holding(increments.project.root)).tracks(path):
            stage.stage(repository, contents, gone)
    return titles
