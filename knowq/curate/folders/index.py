"""A folder's search index. It is in the knowledge base, and any curator may bring it up to date."""

import hashlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path

from knowq.curate.folders.files import LocalFiles
from knowq.curate.folders.inventory import Listing, list_folder
from knowq.curate.language import Language
from knowq.curate.notes import JobNotes
from knowq.curate.scores.passages import outline_of
from knowq.jobs.workspaces import require_visible
from knowq.search.documents import Changes, Claims, Document
from knowq.search.index import SourceIndex
from knowq.search.sources.files import changes_from
from knowq.system.errors import KnowqError
from knowq.system.files import locked, make_ignored_folder

_FORMATS = "Markdown, MDX, reStructuredText, AsciiDoc, text, HTML, PDF and Word (.docx)"
_WAIT_SECONDS = 1500  # Within the time limit of a step.


class FolderDocuments:
    """A `Source` in which each file is an origin."""

    def __init__(self, folder: Path, files: LocalFiles) -> None:
        self._folder, self._files = folder, files

    @cached_property
    def listing(self) -> Listing:
        return list_folder(self._folder)

    def changes(self, cursor: str) -> Changes | None:
        return changes_from(self.listing.stamps, cursor)

    def read(self, origin: str) -> Iterator[Document]:
        path = self._folder / origin
        read = self._files.read(path)
        # The address spells any name, even one that is not UTF-8.
        yield Document(
            path.as_uri(),
            read.title,
            outline_of(read.text),
            updated=read.date,
            status=read.status or "",
            names=read.names,
            claims=Claims(status_word=read.status_word),
        )

    def close(self) -> None:
        """Nothing stays open."""


class FolderIndex(SourceIndex):
    def __init__(self, folder: Path, files: LocalFiles, language: Language) -> None:
        folder = files.base.confine(folder).resolve()
        require_visible(folder)
        name = f"{hashlib.sha256(bytes(folder)).hexdigest()[:16]}-{language.code}.db"
        self._folder, self._files = folder, files
        self._documents_of_folder = FolderDocuments(folder, files)
        path = files.base.confine(files.base.folder_cache / name)
        super().__init__(path, self._documents_of_folder, language.analyzer)

    def refresh_once(self, notes: JobNotes) -> str:
        """Take in the changes, and say what was skipped. It fails if everything was.

        The first curator of a job does the work. The others wait, and find its note.
        """
        with ExitStack() as turn:
            with suppress(OSError):  # Where nothing can be written, a private copy stands in.
                make_ignored_folder(self.path.parent)
                turn.enter_context(locked(self.path.with_suffix(".turn"), _WAIT_SECONDS))
            skipped = notes.recall(self.path.name) if self.path.exists() else None
            if skipped is None:
                skipped = self._refresh()
                if not self._is_copy:
                    notes.remember(self.path.name, skipped)
        return skipped

    def _refresh(self) -> str:
        listing = self._documents_of_folder.listing
        self._convert_ahead(listing)
        self.update()
        skipped = listing.skipped(self._folder, self.problems())
        if not self.totals()[0]:
            if not skipped:
                return f"{self._folder} is empty."
            raise KnowqError(
                f"{self._folder} holds no document that can be read. {skipped}",
                f"Name a folder with files of {_FORMATS}.",
            )
        return skipped

    def _convert_ahead(self, listing: Listing) -> None:
        """A PDF is read in a process of its own, so two can be read at once."""

        def convert(name: str) -> None:
            with suppress(KnowqError):
                self._files.read(self._folder / name)

        if not self.path.exists():
            with ThreadPoolExecutor(2) as pool:
                pool.map(convert, (n for n in listing.stamps if n.lower().endswith(".pdf")))
