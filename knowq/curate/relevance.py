"""From the evidence for one source to its relevance, whatever else was found.

The figures were chosen on Cranfield's first 100 questions, and on model-labelled questions about
Python's PEPs and the book Pro Git; see `benchmarks.ranking`.
"""

from collections.abc import Sequence
from itertools import pairwise
from statistics import mean
from typing import NamedTuple

from knowq.search.results import WordMatch

ANSWERS = 0.7
"""The relevance from which a source answers its question."""

Curve = Sequence[tuple[float, float]]

# At about 0.55 a file passes the default threshold, and at 0.63 a page from an unknown host.
_BY_MEANING: Curve = (
    (0.1, 0),
    (0.44, 0.42),
    (0.5, 0.55),
    (0.58, 0.63),
    (0.66, ANSWERS),
    (1, 0.855),
    (1.4, 1),
)
_FOR_BM25, _FOR_SHARE = 0.4, 0.1
_BM25_OF_EVERY_WORD = 0.65  # Stands in for a web page's, which would need the whole web's counts.
# Without meaning, only a passage with this much of the question answers it.
_ENOUGH_SHARE = 0.7
_CHANCE_SHARE = 0.16
_BY_SHARE: Curve = ((0.1, 0), (0.3, 0.44), (0.39, 0.63), (_ENOUGH_SHARE, ANSWERS), (1, 0.95))
_BY_BM25: Curve = ((0, 0), (0.22, 0.55), (1.2, ANSWERS - 0.01))
_MORE_BY_BM25: Curve = ((0.3, 0), (0.8, 0.16), (1.5, 0.3))
# A long document repeats many words. Its title tells whether it is about them.
_BY_TITLE: Curve = ((0, 0.72), (0.4, 1))


class Evidence(NamedTuple):
    share: float
    """Of the question's words, in the best passage and its title."""
    cosines: Sequence[float] = ()
    """Of the best passages. Empty without a model."""
    whole: WordMatch | None = None
    """Of the whole document. Only a folder has the counts for it."""

    @property
    def relevance(self) -> float:
        share, cosines, whole = self
        if cosines:
            bm25 = whole.score if whole else _BM25_OF_EVERY_WORD * share**2
            meaning = (max(cosines) + mean(cosines)) / 2
            return along(_BY_MEANING, meaning + _FOR_BM25 * bm25 + _FOR_SHARE * share)
        if whole is None:
            return along(_BY_SHARE, share)
        words = whole.score + (share + whole.title_coverage) / 6
        if share < _ENOUGH_SHARE:
            return along(_BY_BM25, words) * min(share / _CHANCE_SHARE, 1)
        return ANSWERS + along(_MORE_BY_BM25, words) * along(_BY_TITLE, whole.title_coverage)


def along(curve: Curve, x: float) -> float:
    """Straight lines join the points, and the curve is level beyond them."""
    for (x0, y0), (x1, y1) in pairwise(curve):
        if x < x1:
            return y0 + (y1 - y0) * max(x - x0, 0) / (x1 - x0)
    return curve[-1][1]
