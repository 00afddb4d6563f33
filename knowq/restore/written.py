"""Follow the increments and items that knowq has written: through edits and moves, to a commit."""

from contextlib import suppress
from pathlib import Path

from knowq.git import changes, contents
from knowq.git.repository import Repository
from knowq.project.copies import POSITION, Copies, Copy, text_of
from knowq.project.root import Project
from knowq.restore.formats import format_of, is_outbox, marks_in
from knowq.system.errors import KnowqError
from knowq.text.decoding import MB, read_bytes

_LIMIT = 200 * MB


def follow(project: Project) -> None:
    copies, checkout = Copies(project), project.checkout
    assert checkout is not None
    note, position = project.copies_dir_of(checkout.name) / POSITION, str(checkout.position)
    if not note.exists() or note.read_text() != position:
        _release_committed(project, Repository(*checkout))
        with suppress(FileNotFoundError):
            note.write_text(position)
    written = [copy for copy in copies.own() if not is_outbox(copy.name)]
    for copy in written:
        with suppress(OSError, KnowqError):
            if edited := _edited(project, copy):
                copies.keep({copy.name: edited}, format_of(copy.name))
    if gone := [copy for copy in written if not (project.root / copy.name).exists()]:
        _follow_renames(project, gone, {copy.name for copy in written})


def _follow_renames(project: Project, gone: list[Copy], followed: set[str]) -> None:
    copies, tops = Copies(project), {copy.name.partition("/")[0] for copy in gone}
    by_marks = {frozenset(marks_in(copy.name, copy.text)): copy for copy in gone}
    for name in changes.uncommitted(project.root) - followed:
        if name.endswith(".md") and name.partition("/")[0] in tops and not is_outbox(name):
            with suppress(OSError, KnowqError):
                data = _read(project.root / name)
                marks = frozenset(marks_in(name, text_of(data)))
                if marks and (copy := by_marks.pop(marks, None)):
                    copies.keep({name: data}, format_of(name))
                    copies.remove({copy: copy.data})


def _release_committed(project: Project, repository: Repository) -> None:
    if repository.obstacle():  # Such a commit may yet be abandoned.
        return
    copies = Copies(project)
    written = [copy for copy in copies.own() if not is_outbox(copy.name)]
    paths = {project.root / each.name for each in written}
    committed = dict(contents.in_commit(repository, repository.head(), paths))
    done = {}
    for copy in written:
        if (in_head := committed.get(project.root / copy.name)) and _covers(in_head, copy):
            done[copy] = copy.data
    copies.remove(done)


def _edited(project: Project, copy: Copy) -> bytes | None:
    """The file, if it has changed since its copy was made and still has all that it accepted."""
    file = project.root / copy.name
    status, copied = file.lstat(), copy.place.stat()
    if status.st_size == copied.st_size and status.st_mtime_ns <= copied.st_mtime_ns:
        return None
    data = _read(file)
    if data == copy.data:
        copy.place.touch()
        return None
    return data if _covers(data, copy) else None


def _read(file: Path) -> bytes:
    return b"" if file.is_symlink() else read_bytes(file, _LIMIT)


def _covers(data: bytes, copy: Copy) -> bool:
    kept = copy.data
    return data == kept or marks_in(copy.name, text_of(kept)) <= marks_in(copy.name, text_of(data))
