"""Find the commits that answer a question. They are a list of their own, below the records."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice

from knowq.git import commits
from knowq.git.repository import GitError, commit_named
from knowq.history.index import CommitIndex
from knowq.project.switches import is_off, plain_setting
from knowq.search.documents import EVERYTHING, Document, Filter
from knowq.search.evidence import NAME
from knowq.search.passages import passages
from knowq.search.ranking import CLOSE_MEANING, Ranked, rank
from knowq.search.results import Found
from knowq.search.searcher import SHORTEST_PREFIX, Searcher
from knowq.search.snippets import opening, snippet
from knowq.text.words import english, rough_weight

VAULT = "Commits"
PATIENCE_SECONDS = 1.5

# The figures were chosen on two public histories; see `benchmarks.history`.
_JUDGED = 40
# Short texts match easily. Below this place they make way for those that explain something.
_SURE_PLACES = 12
_FOR_WORDS, _FOR_MEANING, _FOR_NO_BODY, _FOR_LENGTH = 5, 5, -2, -1
_LONG_CHARACTERS = 850  # Some passage of a long message is near to anything.
_USUAL_COSINE = 0.4
_SHORTEST_EXPLANATION = 90
_BEHIND_THE_BEST, _UNRELATED = 9, -10
_ANSWERS = -1.5
# The judge forgives a commit on the right subject for never naming what was asked about.
_FOR_MISSING_NAME = -2.5
_HASH = re.compile(rf"[0-9a-f]{{{SHORTEST_PREFIX},64}}")


class History:
    """It spends a moment on messages that are still unread, and says what is left."""

    def __init__(self, searcher: Searcher) -> None:
        self._searcher = searcher
        self._project = searcher.library.project

    def close(self) -> None:
        if "index" in self.__dict__:
            self.index.close()

    @cached_property
    def index(self) -> CommitIndex:
        index = CommitIndex(self._project, not is_off(plain_setting("history", self._project.root)))
        index.update(min(PATIENCE_SECONDS, self._searcher.seconds_left / 4))
        return index

    def search(
        self, query: str, limit: int, only: Filter = EVERYTHING, *, exact: bool = False
    ) -> list[Found]:
        """Best first. The judge orders the best few, and drops those that are far off."""
        index, count = self.index, max(limit, 2 * _JUDGED)
        self._searcher.remarks += index.problems()
        compare = self._searcher.comparer([index])
        ranking = rank([index], query, count, compare=compare, only=self._on(only), exact=exact)
        hits = list(islice(_once_each(ranking.results), count))
        hits[_SURE_PLACES:] = sorted(hits[_SURE_PLACES:], key=lambda e: _has_no_body(e.document))
        best, rest = hits[:_JUDGED], hits[_JUDGED:]
        read = [_closest(each, ranking.shares) for each in best]
        if logits := self._searcher.judge(query, read):
            best = sorted(map(_with_logit, best, logits), key=_score, reverse=True)
            hits = [each for each in (*best, *rest) if not _is_far_off(each, best[0])]

        def found(hit: Ranked) -> Found:
            text = snippet(hit.document, ranking.shares, index.analyzer, hit.passage)
            return Found(hit.document, "commit", VAULT, text, hit.evidence)

        return self.with_reverts(map(found, hits[:limit]))[:limit]

    def newest(self, only: Filter, limit: int | None) -> list[Found]:
        self._searcher.remarks += self.index.problems()
        return [*map(self.found, self.index.newest(self._on(only), limit))]

    def with_id(self, given: str) -> Found | None:
        """Any commit of the repository, by the start of its hash."""
        if not (_HASH.fullmatch(digits := given.lower()) and self.index.head):
            return None
        commit = commit_named(self._project.root, digits) or ""
        is_hash = commit.startswith(digits)  # Else a branch has that name.
        return self.found(self.index.from_git([commit])[0]) if is_hash else None

    def is_in_head(self, commit: str) -> bool:
        return bool(self.index.latest_first([commit]))

    def found(self, commit: Document) -> Found:
        return self._with_status(Found(commit, "commit", VAULT, opening(commit)))[0]

    def with_reverts(self, results: Iterable[Found]) -> list[Found]:
        """A reverted commit says so, and stands below its revert."""
        results = list(results)
        own, listed = {each.id: each for each in results}, dict[str, Found]()
        for result, revert in map(self._with_status, results):
            if revert:
                listed.setdefault(revert.id, own.get(revert.id) or self.found(revert))
            listed.setdefault(result.id, result)
        return list(listed.values())

    def _with_status(self, found: Found) -> tuple[Found, Document | None]:
        if revert := self.index.revert_of(found.document):
            document = found.document._replace(status="reverted")
            found = found._replace(document=document, superseded_by=(revert.id,))
        return found, revert

    def _on(self, only: Filter) -> Filter:
        if only.file is None:
            return only
        with suppress(GitError):
            return only._replace(ids=tuple(commits.on_path(self._project.root, only.file)))
        return only._replace(ids=())


def is_answer(question: str, commit: Found, doubt: float = 0) -> bool:
    """Whether the judge says so, by a margin of `doubt`. Without the judge, no commit answers."""
    if commit.evidence is None or commit.evidence.judged is None:
        return False
    analyzer, document = english(), commit.document
    names = analyzer.topics(" ".join(NAME.findall(question)))
    lacks_a_name = bool(names.difference(analyzer.terms(f"{document.title}\n{document.text}")))
    lacks = _FOR_MISSING_NAME * lacks_a_name + _FOR_NO_BODY * _has_no_body(document)
    return commit.evidence.judged + lacks >= _ANSWERS + doubt


def _once_each(hits: Iterable[Ranked]) -> Iterator[Ranked]:
    """A commit may have been picked onto several branches, and a bot repeats itself."""
    seen = set()
    for hit in hits:
        if (said := (hit.document.title, hit.document.text)) not in seen:
            seen.add(said)
            yield hit


def _closest(hit: Ranked, shares: dict[str, float]) -> str:
    """The passage that is closest in meaning or, until it is embedded, in words."""
    cut = passages(hit.document.title, hit.document.text)
    if hit.passage is not None and hit.passage < len(cut):
        return cut[hit.passage].for_model
    return max(cut, key=lambda each: rough_weight(shares, each.text.casefold())).for_model


def _with_logit(hit: Ranked, logit: float) -> Ranked:
    return hit._replace(evidence=hit.evidence._replace(judged=logit))


def _score(hit: Ranked) -> float:
    words, cosine, logit = hit.evidence
    meaning = _USUAL_COSINE if cosine is None else cosine
    score = _FOR_WORDS * words.coverage + _FOR_MEANING * meaning
    score += _FOR_NO_BODY * _has_no_body(hit.document)
    score += _FOR_LENGTH * (len(hit.document.text) > _LONG_CHARACTERS)
    return score + (_UNRELATED if logit is None else logit)


def _is_far_off(hit: Ranked, best: Ranked) -> bool:
    """The judge rejects many answers in other words, so it cannot overrule closeness in meaning."""
    words, cosine, logit = hit.evidence
    is_unrelated = logit is None or (logit < _UNRELATED and (cosine or 0) < CLOSE_MEANING)
    is_behind = _score(hit) < _score(best) - _BEHIND_THE_BEST
    return not words.has_every_word and (is_unrelated or is_behind)


def _has_no_body(commit: Document) -> bool:
    """A subject tells what was done, and seldom why."""
    return len(commit.title) + len(commit.text) < _SHORTEST_EXPLANATION
