"""The `folder:` provider: a folder's documents, their index, and the search.

Words name the candidates, and their best passages are compared.
"""

import hashlib
import os
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from itertools import islice
from pathlib import Path

from knowq.curate.language import Language, Subject
from knowq.curate.local_files import LocalFiles
from knowq.curate.providers.catalog import Answer, Hit, Query
from knowq.curate.scores.passages import Excerpt, best_excerpts, outline_of
from knowq.curate.scores.relevance import Assessor, relevance_of
from knowq.documents import reader
from knowq.git.tree import ignored_in
from knowq.jobs.store import JobNotes
from knowq.jobs.workspaces import require_visible
from knowq.research.layout import REPORT_NAME
from knowq.search.documents import EVERYTHING, Changes, Claims, Document, Source
from knowq.search.index import SourceIndex
from knowq.search.ranking import rank
from knowq.search.results import WordMatch
from knowq.search.sources.files import changes_from
from knowq.system.errors import KnowqError, explained
from knowq.system.files import locked, make_ignored_folder, status_stamp
from knowq.text.decoding import counted, printable

MAX_FILES = 100_000
_PASSED_BY = (".", "~$", "kept-source-")
_OUTLINE_VERSION = 1
_KINDS_NAMED = 6
_PROBLEMS_NAMED = 3


_FORMATS = "Markdown, MDX, reStructuredText, AsciiDoc, text, HTML, PDF and Word (.docx)"
_WAIT_SECONDS = 1500  # Within the time limit of a step.

_CANDIDATES = 40
"""Comparing more ranks no better, so the rest of a folder is never embedded."""
_WITH_TWO_PASSAGES = 20
# Among a few documents on one subject, the words of that subject would count for nothing.
_FEWEST_DOCUMENTS = 50
_NO_WORDS = WordMatch(0, 0, 0, has_every_word=False)


@dataclass
class Listing:
    stamps: dict[str, str] = field(default_factory=dict)
    """For each document's path from the folder."""
    other_kinds: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)

    def skipped(self, folder: Path, unreadable: Sequence[str]) -> str:
        """What was left out and why, or nothing. `unreadable` says why documents were."""
        problems = sorted(p.replace(f"{folder}{os.sep}", "") for p in (*self.problems, *unreadable))
        kinds = sorted(self.other_kinds.items(), key=lambda pair: (-pair[1], pair[0]))
        named = [f"{count:,} {kind}" for kind, count in kinds[:_KINDS_NAMED]]
        if others := sum(count for _, count in kinds[_KINDS_NAMED:]):
            named.append(f"{others:,} more")
        reasons = []
        if kinds:
            files = f"{self.other_kinds.total():,}"
            reasons.append(f"{files} of a kind that is not read ({', '.join(named)})")
        if problems:
            files, first = f"{len(problems):,}", problems[:_PROBLEMS_NAMED]
            named = [each.rstrip(".") for each in first] + ["…"] * (problems != first)
            reasons.append(f"{files} that could not be read ({'; '.join(named)})")
        total = counted(self.other_kinds.total() + len(problems), "file")
        return printable(f"Skipped {total} in {folder}: {' and '.join(reasons)}.") * bool(reasons)


def _list_folder(folder: Path) -> Listing:
    """Hidden files do not count, nor those that git ignores. `folder` has no links in its path."""
    listing, now = Listing(), time.time_ns()
    inside = str(folder).rstrip(os.sep) + os.sep
    for entry in _entries(folder, listing.problems):
        try:
            path = os.path.realpath(entry) if entry.is_symlink() else entry.path
            if not path.startswith(inside):
                listing.problems.append(f"{entry.path} leads outside the folder.")
            elif path.lower().endswith(tuple(reader.FORMATS)):
                stamp = f"{reader.VERSION}.{_OUTLINE_VERSION} {status_stamp(entry.stat(), now)}"
                listing.stamps[path.removeprefix(inside)] = stamp
            elif not entry.is_dir():
                listing.other_kinds[Path(entry.name).suffix.lower()[:12] or "without a suffix"] += 1
        except OSError as error:
            listing.problems.append(explained(error).cause)
        if len(listing.stamps) > MAX_FILES:
            raise KnowqError(
                f"{folder} holds more than {MAX_FILES:,} documents.", "Name a smaller folder."
            )
    return listing


def _entries(top: Path, problems: list[str]) -> Iterator[os.DirEntry[str]]:
    folders, ignored = [str(top)], set[str]()
    while folders:
        try:
            with os.scandir(folder := folders.pop()) as listed:
                entries = sorted(listed, key=lambda entry: entry.name)
        except OSError as error:
            if folder == str(top):
                raise explained(error) from None
            problems.append(explained(error).cause)
            continue
        if folder == str(top) or any(entry.name == ".git" for entry in entries):
            ignored |= ignored_in(Path(folder))
        for entry in (each for each in entries if each.path not in ignored):
            # Our report and kept sources quote the questions, so they would be the best sources.
            # Word keeps a `~$` file beside a document that is open.
            if entry.name.startswith(_PASSED_BY) or entry.name in (REPORT_NAME, "node_modules"):
                continue
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.path)
            else:
                yield entry


class FolderDocuments(Source):
    """A `Source` in which each file is an origin."""

    def __init__(self, folder: Path, files: LocalFiles) -> None:
        self._folder, self._files = folder, files

    @cached_property
    def listing(self) -> Listing:
        return _list_folder(self._folder)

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


class FolderSearch:
    def __init__(self, files: LocalFiles, assessor: Assessor, notes: JobNotes, most: int) -> None:
        self._files, self._assessor, self._notes, self._most = files, assessor, notes, most
        self.read: dict[Hit, tuple[Document, list[Excerpt], dict[str, float]]] = {}
        """What each hit was made from, and how rare the question's words are in its folder."""

    def search(self, folder: Path, query: Query) -> Answer:
        language, models = Language(query.language), self._assessor.models
        count = max(_CANDIDATES, self._most)
        with closing(FolderIndex(folder, self._files, language)) as index:
            warning = index.refresh_once(self._notes)
            ranking = rank([index], query.text, count, fewest_documents=_FEWEST_DOCUMENTS)
            named = [(r.document, r.evidence.words) for r in islice(ranking.results, count)]
            if models.means != "words" and index.totals()[0] <= count:  # All can be compared.
                ids = {document.id for document, _ in named}
                others = (each for each in index.newest(EVERYTHING, None) if each.id not in ids)
                named += [(each, _NO_WORDS) for each in others]
        # A theme's words help to find a source, but it need not have them to answer.
        question = self._assessor.question.query
        asked = question if query.text.startswith(question) else query.text
        subject = Subject(asked, language, ranking.shares)
        found = [(each, best_excerpts(subject, each.title, each.text)) for each, _ in named]
        compared = [
            [each.passage.under(document.title) for each in best[: 1 + (n < _WITH_TWO_PASSAGES)]]
            for n, (document, best) in enumerate(found)
        ]
        hits = []
        for (document, best), (_, words), cosines in zip(
            found, named, models.cosines(compared), strict=True
        ):
            share = max(subject.share(each.mentions) for each in best)
            if match := relevance_of(share, cosines, words):
                published = date.fromisoformat(document.updated) if document.updated else None
                snippet = best[0].passage.text
                hits.append(Hit(document.id, document.title, snippet, "folder", published, match))
                self.read[hits[-1]] = document, best, ranking.shares if asked == question else {}
        hits.sort(key=lambda hit: -(hit.match or 0))
        return Answer(hits[: self._most], warning=warning)
