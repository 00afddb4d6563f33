"""Another source's files, as far as a teammate would have them."""

import zlib
from collections.abc import Iterable

from knowq.git.changes import listed
from knowq.git.repository import NoRepository
from knowq.project.root import Project
from knowq.search.documents import Changes, Document, Source


class SharedFiles:
    """Without the notes that wait for a digest, and without what git ignores."""

    def __init__(self, source: Source, project: Project, folder: str) -> None:
        self._source, self._project, self._folder = source, project, folder

    def changes(self, cursor: str) -> Changes | None:
        shared = self._shared()
        mark = f" {zlib.crc32(repr(shared).encode())}"
        changes = self._source.changes(cursor.removesuffix(mark) if cursor.endswith(mark) else "")
        if changes is None:
            return None
        names = set(changes.stamps if shared is None else shared)
        names.discard(self._project.buffer_file.relative_to(self._project.root).as_posix())
        stamps = {name: stamp for name, stamp in changes.stamps.items() if name in names}
        return changes._replace(cursor=changes.cursor and changes.cursor + mark, stamps=stamps)

    def read(self, origin: str) -> Iterable[Document]:
        return self._source.read(origin)

    def close(self) -> None:
        self._source.close()

    def _shared(self) -> list[str] | None:
        """None outside a repository, where nothing is ignored."""
        if not (folder := self._project.root / self._folder).is_dir() or folder.is_symlink():
            return []
        try:
            names = listed(folder, "--cached", "--others", "--exclude-standard")
        except NoRepository:
            return [] if self._project.checkout else None
        return [f"{self._folder}/{name}" for name in names]
