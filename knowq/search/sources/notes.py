"""The notes under `.ai-context/`: the buffer, the increments, and the files that Lore compiles."""

import re
from collections.abc import Iterator
from contextlib import suppress

from knowq.project.root import Project
from knowq.search.documents import Changes, Document, Source
from knowq.search.sources.files import Statuses, file_changes, walk

_WITH_NOTES = re.compile(
    r"[^/]+/(?:snapshot|constraints|modules/.+/knowledge|(?:.+/)?(?:increments|archive)/.+)\.md"
)
# Walking follows no links, so the folders that people do link are named.
_MAY_BE_LINKS = ("increments", "increments/archive", "archive")


def holds_notes(path: str) -> bool:
    """The buffer is not in git, and is read by itself."""
    return bool(_WITH_NOTES.fullmatch(path))


class Notes(Source):
    def __init__(self, project: Project) -> None:
        self._project = project
        self._folder = project.context_dir.name
        self._buffer = f"{self._folder}/{project.buffer_file.name}"

    def changes(self, cursor: str) -> Changes | None:
        return file_changes(self._files(), cursor)

    def read(self, origin: str) -> Iterator[Document]:
        from knowq.search.sources import entries

        read = entries.of_buffer if origin == self._buffer else entries.of_file
        return read(self._project.root, origin)

    def may_hold(self, words: str) -> bool:
        """Whether a file has these words. To find that none has needs no index."""
        wanted = [words.encode(codec, "replace") for codec in ("utf-8", "utf-16-le", "utf-16-be")]
        root = self._project.root
        files = ((root / name).read_bytes() for name, status in self._files() if status.st_size)
        return any(each in data for data in files for each in wanted)

    def _files(self) -> Statuses:
        root = self._project.root
        links = (f"{self._folder}/{name}" for name in _MAY_BE_LINKS)
        for top in (self._folder, *(name for name in links if (root / name).is_symlink())):
            yield from walk(root, top, holds_notes)
        with suppress(OSError):
            # A clone may bring a link to any file of the user's.
            buffer = self._project.buffer_file.resolve()
            if buffer.is_relative_to(root) or buffer.suffix == ".md":
                yield self._buffer, buffer.stat()
