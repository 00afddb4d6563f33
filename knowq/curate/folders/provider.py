"""The `folder:` provider. Words name the candidates, and their best passages are judged."""

import asyncio
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from itertools import islice
from pathlib import Path

from knowq.curate.folders.files import LocalFiles
from knowq.curate.folders.index import FolderIndex
from knowq.curate.language import Language, Subject
from knowq.curate.notes import JobNotes
from knowq.curate.providers.catalog import Answer, Hit, Query, SearchFailed
from knowq.curate.scores.excerpts import Excerpt, best_excerpts, quote
from knowq.curate.scores.relevance import relevance_of
from knowq.curate.scores.similarity import Similarity
from knowq.research.formats import one_line
from knowq.research.urls import path_of
from knowq.search.documents import EVERYTHING, Document
from knowq.search.embeddings import store
from knowq.search.passages import Passage
from knowq.search.ranking import rank
from knowq.search.results import WordMatch
from knowq.system.errors import KnowqError, explained

_CANDIDATES = 40
"""Judging more ranks no better, so the rest of a folder is never embedded."""
_WITH_TWO_PASSAGES = 20
# Among a few documents on one subject, the words of that subject would count for nothing.
_FEWEST_DOCUMENTS = 50
_NO_WORDS = WordMatch(0, 0, 0, has_every_word=False)


@dataclass(frozen=True)
class Folders:
    """What one curator needs to search any folder."""

    files: LocalFiles
    question: str
    similarity: Similarity
    notes: JobNotes | None = None
    """With them, only the first curator of a job looks for changed files."""


class FolderSearch:
    def __init__(
        self, folder: Path, folders: Folders, queries: Sequence[Query], most_hits: int
    ) -> None:
        self._folder = folder
        self._folders = folders
        self._queries = queries
        self._most_hits = most_hits
        self._answers: asyncio.Task[dict[Query, Answer]] | None = None

    async def search(self, query: Query) -> Answer:
        self._answers = self._answers or asyncio.create_task(asyncio.to_thread(self._answer_all))
        return (await self._answers)[query]

    def unanswered_seconds(self) -> float:
        return 0  # A large folder is slow, not failing.

    def _answer_all(self) -> dict[Query, Answer]:
        try:
            return {query: self._answer(query) for query in self._queries}
        except (KnowqError, OSError) as error:
            raise SearchFailed(explained(error).cause, explained(error).fix) from None

    def _answer(self, query: Query) -> Answer:
        folders, language = self._folders, Language(query.language)
        with closing(FolderIndex(self._folder, folders.files, language)) as index:
            warning = index.refresh_once(folders.notes, folders.similarity.model)
            hits = sorted(self._hits(index, query.text, language), key=lambda h: -(h.match or 0))
        return Answer(hits[: self._most_hits], warning=warning)

    def _hits(self, index: FolderIndex, text: str, language: Language) -> list[Hit]:
        count = max(_CANDIDATES, self._most_hits)
        ranking = rank([index], text, count, fewest_documents=_FEWEST_DOCUMENTS)
        named = [(r.document, r.evidence.words) for r in islice(ranking.results, count)]
        if self._folders.similarity.model and index.totals()[0] <= count:  # All can be judged.
            ids = {document.id for document, _ in named}
            others = (each for each in index.newest(EVERYTHING, None) if each.id not in ids)
            named += [(each, _NO_WORDS) for each in others]
        # A theme's words help to find a source, but it need not have them to answer.
        question = one_line(self._folders.question)
        subject = Subject(question if text.startswith(question) else text, language, ranking.shares)
        excerpts = {each.id: best_excerpts(subject, each.title, each.text) for each, _ in named}
        hits = []
        for (document, words), cosines in zip(
            named, self._cosines(index, subject, excerpts), strict=True
        ):
            found = excerpts[document.id]
            share = max(subject.share(each.mentions) for each in found)
            if match := relevance_of(share, cosines, words):
                hits.append(_hit(document, quote(subject, found, cosines), match))
        return hits

    def _cosines(
        self, index: FolderIndex, subject: Subject, excerpts: dict[str, list[Excerpt]]
    ) -> list[list[float]]:
        similarity = self._folders.similarity
        groups = [
            [(document, each.passage) for each in found[: 2 if n < _WITH_TWO_PASSAGES else 1]]
            for n, (document, found) in enumerate(excerpts.items())
        ]

        def vectors_of(wanted: list[tuple[str, Passage]]) -> list[bytes]:
            assert similarity.model
            return store.vectors_of(index, similarity.model, wanted, similarity.embed)

        return similarity.cosines(subject.text, groups, vectors_of)


def _hit(document: Document, snippet: str, match: float) -> Hit:
    published = date.fromisoformat(document.updated) if document.updated else None
    url = document.id
    return Hit(url, document.title, snippet, "folder", published, match, path_of(url))
