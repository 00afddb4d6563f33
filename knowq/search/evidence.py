"""Decide which results answer a question, or bear on an order or a change of mind.

The figures were chosen on public decision records and real prompts; see
`benchmarks.speaking`.
"""

import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from knowq.search.results import Found
from knowq.text.vocabulary import keywords
from knowq.text.words import english, straddles

MOST_FINDINGS = 3

# A result's strength is its cosine, with these added.
_FOR_COVERAGE, _FOR_TITLE, _FOR_NAMES = 0.1, 0.05, 0.08
_FLOOR = 0.385
_FOR_A_SINGLE_TEXT, _MANY_DOCUMENTS = 0.17, 20  # The fewer texts, the fewer are close by chance.
# Without a cosine, it is made of the shares of the subject in the text and in its best passage.
_FOR_SHARE, _FOR_TITLE_ALONE, _WORDS_FLOOR = 0.2, 0.1, 0.29
_BEHIND_THE_BEST = 0.15
# "Why is this slow?" is about the work in hand, and a long question is near to everything.
_FOR_DOUBT, _FOR_DOUBT_BY_WORDS = 0.22, 0.12
_IN_HAND = frozenset({"you", "your", "youre", "this", "these", "those", "above", "ok", "okay"})
# Each of these is half as telling, and so is each sentence after the first.
_MAYBE_IN_HAND = frozenset(
    {"i", "im", "my", "it", "here", "just", "next", "latest", "yet", "again", "lets", "ideas"}
)
_LONG_QUESTION = 8
# Among so few texts, a word of a title is seldom shared by chance.
_FEW_DOCUMENTS = 5
_UNRELATED = 0.2
NAME = re.compile(r"(?<=[\w,] )[A-Z]\w+")
_TOKEN = re.compile(r"\w+(?:\.\w+)*+|[.?!]")
_READ_CHARACTERS = 20_000
# For an order, the judge's logit is added to the cosine. It is asked only if it may tip the scale.
_ORDER_FLOOR, _ORDER_FOR_TITLE, _ORDER_FOR_DOUBT = 0.35, 0.1, 0.05
_FOR_LOGIT, _HIGH_LOGIT = 0.02, 4
_USUAL_COSINE = 0.35  # Of a record that is not embedded yet.
_MOST_FOR_A_CHANGE = 2
# A long rule file has a passage near to almost any order.
_SHORT_RULE, _FOR_TWICE_THE_SIZE = 1500, 0.1

Scorer = Callable[[str, Sequence[str]], list[float] | None]


class _Question(NamedTuple):
    subject: set[str]
    """Its terms, without phrasing such as "decide"."""
    names: set[str]
    """Those that it writes with a capital."""
    doubts: float
    suits_the_model: bool
    """To a model that knows English, all texts in another script look alike."""


def worth_giving(
    question: str, results: Sequence[Found], documents: int, rules: int = 0
) -> list[Found]:
    """In their own order. So many `documents` were searched, and `rules` of them are rules."""
    asked = _read(question)
    if not asked.subject:
        return []
    margins = {e.id: _margin(asked, e, documents - rules * (e.kind != "rule")) for e in results}
    for each in results:  # What replaced an answer is the answer now, in whatever words.
        for newer in margins.keys() & each.superseded_by:
            margins[newer] = max(margins[newer], margins[each.id])
    records = (each for each in results if each.kind != "rule")  # No rule may hide a record.
    lowest = max([0, *(margins[each.id] - _BEHIND_THE_BEST for each in records)])
    return [each for each in results if margins[each.id] >= lowest][:MOST_FINDINGS]


def may_answer(query: str, results: Sequence[Found], documents: int) -> bool:
    """For a search, which was asked for: a result with every word of the query counts too."""
    asked = _read(query)._replace(doubts=0)
    return any(
        (each.evidence and each.evidence.words.has_every_word)
        or (asked.subject and _margin(asked, each, documents) >= 0)
        for each in results
    )


def borne_on(order: str, results: Sequence[Found], judge: Scorer, cosines: Scorer) -> list[Found]:
    """The rules and decisions that an order may go against. Without the judge there are none."""
    asked = _read(order)
    binding = filter(_is_binding, results[:MOST_FINDINGS]) if asked.suits_the_model else ()
    measured = (_with_cosine(order, each, cosines) for each in binding)
    near = [(each, _nearness(asked, each) - _ORDER_FOR_DOUBT * asked.doubts) for each in measured]
    near = [each for each in near if each[1] + _FOR_LOGIT * _HIGH_LOGIT >= _ORDER_FLOOR]
    logits = judge(order, [f"{e.title}\n{e.snippet}" for e, _ in near]) if near else None
    pairs = zip(near, logits or (), strict=False)
    scores = [(nearness + _FOR_LOGIT * logit, each) for (each, nearness), logit in pairs]
    lowest = max([_ORDER_FLOOR, *(score - _BEHIND_THE_BEST for score, _ in scores)])
    return [each for score, each in scores if score >= lowest]


def perhaps_replaced(statement: str, results: Sequence[Found]) -> list[Found]:
    """What a new decision may reverse. The hook speaks anyway, so closeness is enough."""
    asked = _read(statement)
    records = (each for each in results if _is_binding(each) and each.kind != "rule")
    floor = _USUAL_COSINE + _ORDER_FOR_TITLE
    return [each for each in records if _nearness(asked, each) >= floor][:_MOST_FOR_A_CHANGE]


def _with_cosine(order: str, found: Found, cosines: Scorer) -> Found:
    """A record that was just written or pulled has none, and words alone seldom reach the floor."""
    if found.evidence is None or found.evidence.cosine is not None:
        return found
    [cosine] = cosines(order, [f"{found.title}\n{found.snippet}"]) or (None,)
    return found._replace(evidence=found.evidence._replace(cosine=cosine))


def _is_binding(found: Found) -> bool:
    return found.is_binding and found.document.status == "current"


def _nearness(asked: _Question, found: Found) -> float:
    cosine = found.evidence.cosine if found.evidence and asked.suits_the_model else None
    in_title = not asked.subject.isdisjoint(english().terms(found.title))
    nearness = (_USUAL_COSINE if cosine is None else cosine) + _ORDER_FOR_TITLE * in_title
    size = len(found.document.text) / _SHORT_RULE if found.kind == "rule" else 1
    return nearness - _FOR_TWICE_THE_SIZE * math.log2(max(size, 1))


def doubts_about(question: str) -> float:
    """How many signs it has of being about the work in hand."""
    return _read(question).doubts


def _read(question: str) -> _Question:
    analyzer = english()
    subject = analyzer.topics(keywords(question))
    names = analyzer.topics(" ".join(NAME.findall(question))) & subject
    words = _TOKEN.findall(question.lower().replace("'", "").replace("’", ""))
    hints = len(_MAYBE_IN_HAND.intersection(words)) + sum(each in ".?!" for each in words[:-1])
    doubts = (not _IN_HAND.isdisjoint(words)) + len(subject) // _LONG_QUESTION + min(hints, 3) / 2
    letters = [each for each in question if each.isalpha()]
    is_latin = 2 * sum(each < "\u0250" for each in letters) > len(letters)
    return _Question(subject, names, doubts, is_latin)


def _margin(asked: _Question, found: Found, documents: int) -> float:
    """How far above the floor a result is."""
    analyzer, evidence = english(), found.evidence
    in_title = asked.subject.intersection(analyzer.terms(found.title))
    in_text = asked.subject.intersection(analyzer.terms(found.document.text[:_READ_CHARACTERS]))
    held = in_title | in_text
    subject = {term for term in asked.subject if term in held or not straddles(term, held)}
    share = len(held) / len(subject)
    names = sum(1 if name in held else -1 for name in asked.names) / (len(asked.names) or 1)
    cosine = evidence.cosine if evidence and asked.suits_the_model else None

    if evidence and cosine is not None:
        margin = cosine + _FOR_COVERAGE * evidence.words.coverage + _FOR_TITLE * bool(in_title)
        margin -= _FLOOR + _FOR_DOUBT * asked.doubts
        margin += _FOR_A_SINGLE_TEXT * max(1 - math.log(documents or 1, _MANY_DOCUMENTS), 0)
    else:
        near = in_title | asked.subject.intersection(analyzer.terms(found.snippet))
        of_title = len(in_title) / (len(analyzer.topics(keywords(found.title))) or 1)
        margin = _FOR_SHARE * (share + len(near) / len(subject))
        margin -= _WORDS_FLOOR + _FOR_DOUBT_BY_WORDS * asked.doubts
        margin += _FOR_TITLE_ALONE * (bool(in_title) + of_title)
        if len(subject) == 1 and not (in_title or asked.names):
            margin -= _FOR_SHARE  # One word is in some text or other.
    margin += _FOR_NAMES * names

    is_among_few = evidence is None or documents <= _FEW_DOCUMENTS  # A server gives its best few.
    is_named = len(subject) < _LONG_QUESTION and (in_title or share > 0.5)
    is_unrelated = cosine is not None and cosine < _UNRELATED
    return max(margin, 0) if is_among_few and is_named and not is_unrelated else margin
