"""`note` and `digest`."""

from collections.abc import Iterable
from pathlib import Path

from knowq.aging.intake import missing_files
from knowq.api.base import Base, as_tuple, operation
from knowq.digest.messages import DigestResult
from knowq.jobs.messages import Message
from knowq.restore.messages import Forgotten, Restored
from knowq.system.errors import adding_to_errors


class Noted(Message):
    buffer: Path
    id: str
    supersedes: list[str] = []
    warnings: list[str] = []


class Noting(Base):
    @operation
    def note(
        self,
        type: str,
        summary: str,
        *,
        detail: str | None = None,
        files: str | Iterable[str] = (),
        source: str | None = None,
        supersedes: str | Iterable[str] = (),
    ) -> Noted:
        """Add a note to the buffer, where it waits for the next digest. Needs no Redis."""
        from knowq.aging.heads import note_written
        from knowq.aging.intake import older_for_note
        from knowq.digest.intake import add_note, note_text

        project, paths = self._project, self._from_root(files)

        def written(ids: Iterable[str]) -> str:
            return note_text(
                type, summary, detail=detail, files=paths, source=source, supersedes=ids
            )

        given = [*map(self._record_id, as_tuple(supersedes))]
        older = older_for_note(project, summary, written, given)
        note_id = add_note(project, written(older.ids))
        note_written(project, note_id)
        return Noted(
            buffer=project.buffer_file,
            id=note_id,
            supersedes=older.ids,
            warnings=[*older.warnings(note_id), *missing_files(project.root, paths)],
        )

    @operation
    def digest(
        self,
        *,
        trigger: str = "manual",
        if_due: bool = False,
        amend: bool = False,
        dry_run: bool = False,
        no_wait: bool = False,
        timeout: float | None = None,
    ) -> DigestResult:
        """Move the buffered notes into today's increment, and stage it."""
        from knowq.digest.intake import digest_request

        request = digest_request(
            self._project,
            self._settings(),
            trigger=trigger,
            if_due=if_due,
            amend=amend or None,
            dry_run=dry_run,
        )
        buffer = self._project.buffer_file
        safe = f"Notes that are not in an increment yet are safe on disk in {buffer}."
        with adding_to_errors(safe if request.inputs else ""):
            return self._run(request, DigestResult, no_wait, timeout)

    @operation
    def restore(
        self, ids: str | Iterable[str] = (), *, all: bool = False, discard: bool = False
    ) -> Restored:
        """List the accepted text that is in no checkout, commit or vault.

        With `ids` or `all`, bring it back to this checkout or, with `discard`, let it go.
        """
        from knowq.restore.recovery import restore

        return restore(self._project, as_tuple(ids), everything=all, discard=discard)

    @operation
    def forget(self, id: str) -> Forgotten:
        """Erase an item or a note, with its versions and knowq's copies."""
        from knowq.restore.erasure import forget

        return forget(self._project, id)
