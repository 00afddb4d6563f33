"""From the evidence for one source to its relevance, whatever else was found.

The figures were chosen on Cranfield's first 100 questions, and on model-labelled questions about
Python's PEPs and the book Pro Git; see `benchmarks.ranking`.
"""

from collections.abc import Sequence
from itertools import pairwise
from statistics import mean

from knowq.search.results import WordMatch

ANSWERS = 0.7
"""The relevance from which a source answers its question."""

Curve = Sequence[tuple[float, float]]

# At about 0.55 a file passes the default threshold, and at 0.63 a page from an unknown host.
_RELEVANCE: Curve = (
    (0.1, 0),
    (0.44, 0.42),
    (0.5, 0.55),
    (0.58, 0.63),
    (0.66, ANSWERS),
    (1, 0.855),
    (1.4, 1),
)
_FOR_BM25, _FOR_SHARE, _FOR_TITLE = 0.4, 0.1, 0.12
# Without the model the words vouch for the meaning, as they do in a search.
_ASSUMED_MEANING: Curve = ((0, 0), (0.04, 0.39), (0.3, 0.39), (0.5, 0.8))
_ENOUGH_SHARE = 0.7
"""Then only a passage with this much of the question answers it."""
# A page's BM25 would need the whole web's counts, so its share of the question stands in. That a
# provider chose it for the query counts as a title does, once it shares enough.
_BM25_OF_EVERY_WORD = 0.65
_AS_TITLE: Curve = ((0.3, 0), (0.39, 1))


def relevance_of(share: float, cosines: Sequence[float], whole: WordMatch | None = None) -> float:
    """`share` is that of the question's words in the best passage and its title, `cosines` are
    those of the best passages, and `whole` is how the document ranks in its folder."""
    bm25 = whole.score if whole else _BM25_OF_EVERY_WORD * share**2
    words = _FOR_BM25 * bm25 + _FOR_SHARE * share
    if cosines:
        meaning = (max(cosines) + mean(cosines)) / 2
    else:
        words += _FOR_TITLE * (whole.title_coverage if whole else along(_AS_TITLE, share))
        meaning = along(_ASSUMED_MEANING, words)
    relevance = along(_RELEVANCE, meaning + words)
    return relevance if cosines or share >= _ENOUGH_SHARE else min(relevance, ANSWERS - 0.01)


def along(curve: Curve, x: float) -> float:
    """Straight lines join the points, and the curve is level beyond them."""
    for (x0, y0), (x1, y1) in pairwise(curve):
        if x < x1:
            return y0 + (y1 - y0) * max(x - x0, 0) / (x1 - x0)
    return curve[-1][1]
