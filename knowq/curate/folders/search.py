"""The `folder:` provider. Words name the candidates, and their best passages are compared."""

from contextlib import closing
from datetime import date
from itertools import islice
from pathlib import Path

from knowq.curate.folders.files import LocalFiles
from knowq.curate.folders.index import FolderIndex
from knowq.curate.language import Language, Subject
from knowq.curate.notes import JobNotes
from knowq.curate.providers.catalog import Answer, Hit, Query
from knowq.curate.scores.passages import Excerpt, best_excerpts
from knowq.curate.scores.relevance import Assessor, relevance_of
from knowq.search.documents import EVERYTHING, Document
from knowq.search.ranking import rank
from knowq.search.results import WordMatch

_CANDIDATES = 40
"""Comparing more ranks no better, so the rest of a folder is never embedded."""
_WITH_TWO_PASSAGES = 20
# Among a few documents on one subject, the words of that subject would count for nothing.
_FEWEST_DOCUMENTS = 50
_NO_WORDS = WordMatch(0, 0, 0, has_every_word=False)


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
