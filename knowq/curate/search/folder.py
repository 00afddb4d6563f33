"""The `folder:` provider: the user's own documents, ranked with stemmed BM25."""

import asyncio
import heapq
import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from knowq.curate.language import Language, Subject
from knowq.curate.local_files import LocalFiles
from knowq.curate.search.protocol import Answer, Hit, Query, SearchFailed
from knowq.research.formats import one_line
from knowq.system.errors import KnowqError
from knowq.text.decoding import counted, printable

_K1, _B = 1.5, 0.75
_SNIPPET = 300
_ENOUGH = 0.3
"""A document that has this share of a question's terms is fully on its subject."""
_PASSING_MATCH = 0.55


class _Scanned(NamedTuple):
    path: Path
    length: int
    mentions: dict[str, float]


class FolderSearch:
    """Scans the folder once for all `queries`, and keeps counts rather than texts."""

    def __init__(
        self, folder: Path, files: LocalFiles, queries: Sequence[Query], most_hits: int
    ) -> None:
        self._folder = folder
        self._files = files
        self._queries = queries
        self._most_hits = most_hits
        self._answers: asyncio.Task[dict[Query, Answer]] | None = None

    async def search(self, query: Query) -> Answer:
        self._answers = self._answers or asyncio.create_task(asyncio.to_thread(self._answer_all))
        return (await self._answers)[query]

    def unanswered_seconds(self) -> float:
        return 0  # A large folder is slow, not failing.

    def _answer_all(self) -> dict[Query, Answer]:
        languages = {query.language: Language(query.language) for query in self._queries}
        subjects = {q: Subject(q.text, languages[q.language]) for q in self._queries}
        scanned, warning = self._scan(subjects.values())
        return {
            query: Answer(self._hits(scanned[subject], subject), warning=printable(warning))
            for query, subject in subjects.items()
        }

    def _scan(self, subjects: Collection[Subject]) -> tuple[dict[Subject, list[_Scanned]], str]:
        try:
            paths, skipped = self._files.files_in(self._folder)
        except KnowqError as error:
            raise SearchFailed(error.cause, error.fix) from None
        scanned: dict[Subject, list[_Scanned]] = {subject: [] for subject in subjects}
        languages = {subject.language for subject in subjects}
        for path in paths:
            try:
                document = self._files.read(path)
            except KnowqError as error:
                skipped.append(error.cause)
                continue
            heading = "" if document.title in document.text[:1000] else document.title
            terms = {each: each.terms(f"{heading}\n{document.text}") for each in languages}
            for subject, documents in scanned.items():
                own = terms[subject.language]
                documents.append(_Scanned(path, own.total(), subject.mentions(own)))
        if skipped:
            return scanned, f"Skipped {counted(len(skipped), 'file')}: {min(skipped)}"
        return scanned, "" if paths else f"{self._folder} has no Markdown, text, HTML or PDF file."

    def _hits(self, scanned: Sequence[_Scanned], subject: Subject) -> list[Hit]:
        matching = (pair for pair in zip(_bm25(scanned), scanned, strict=True) if pair[0] > 0)
        best = heapq.nsmallest(self._most_hits, matching, key=lambda p: (-p[0], p[1].path))
        hits = []
        for score, document in best:
            match = _match(score / best[0][0], subject.share(document.mentions))
            with suppress(KnowqError):  # It was removed since the scan.
                hits.append(self._hit(document.path, match, subject))
        return hits

    def _hit(self, path: Path, match: float, subject: Subject) -> Hit:
        document = self._files.read(path)
        snippet = _best_passage(document.text, subject)
        return Hit(path.as_uri(), document.title, snippet, "folder", match=match, file=path)


def _bm25(documents: Sequence[_Scanned]) -> list[float]:
    total = len(documents)
    mean_length = sum(document.length for document in documents) / (total or 1) or 1
    having = Counter(term for document in documents for term in document.mentions)
    idf = {term: math.log(1 + (total - n + 0.5) / (n + 0.5)) for term, n in having.items()}

    def score(document: _Scanned) -> float:
        damping = _K1 * (1 - _B + _B * document.length / mean_length)
        return sum(idf[term] * n / (n + damping) for term, n in document.mentions.items())

    return [score(document) for document in documents]


def _match(of_best_score: float, share_of_terms: float) -> float:
    """BM25 orders documents, but it cannot tell the best of a bad lot from a good one, nor a
    good one from the shadow of a better. The share of the question's terms settles both."""
    by_rank = math.pow(of_best_score, 0.75) * min(share_of_terms / _ENOUGH, 1)
    return max(by_rank, min(share_of_terms, _PASSING_MATCH))


def _best_passage(text: str, subject: Subject) -> str:
    starts = [0, *(found.end() for found in re.finditer(r"[.!?。]\s+|\n\s*", text[:50_000]))]
    spaced = {start // 100: start for start in reversed(starts)}
    passages = [text[start : start + _SNIPPET] for start in sorted(spaced.values())]
    best = max(passages, key=lambda p: subject.share(subject.mentions(subject.language.terms(p))))
    if len(best) == _SNIPPET:
        best = f"{best.rpartition(' ')[0] or best} …"
    return one_line(re.sub(r"(?m)^#+ ", "", best))
