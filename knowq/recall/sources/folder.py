"""The Markdown files of a folder vault."""

from collections.abc import Iterator

from knowq.project.root import Project
from knowq.recall.documents import Changes, Document
from knowq.recall.sources.files import Statuses, file_changes
from knowq.system.errors import KnowqError, explained
from knowq.vaults.folder.place import Folder


class FolderItems:
    def __init__(self, project: Project, vault_id: str) -> None:
        self._folder = Folder.of(project, vault_id)

    def changes(self, cursor: str) -> Changes | None:
        try:
            return file_changes(self._files(), cursor)
        except OSError as error:
            raise explained(error) from None

    def read(self, origin: str) -> Iterator[Document]:
        if (file := self._folder.read(origin)) is None:
            return
        if file.problem:
            raise KnowqError(file.problem)
        key = file.marks[0].key if file.is_ours and file.marks else ""
        yield Document(*file.item, key=key)

    def close(self) -> None:
        """Nothing stays open."""

    def _files(self) -> Statuses:
        for name, entry in self._folder.walk():
            try:  # noqa: SIM105 (`suppress` is slow, and this runs for every file at every search)
                yield name, entry.stat(follow_symlinks=False)
            except FileNotFoundError:
                pass
