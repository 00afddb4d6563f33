"""Words, stems and compounds in the language that a question is written in."""

import math
import re
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from knowq.research.formats import without_accents
from knowq.text.stemming import stemmer_for

_STOPWORDS = {
    code: frozenset(listed.casefold().split())
    for code, listed in tomllib.loads(
        Path(__file__).with_name("stopwords.toml").read_text(encoding="utf-8")
    ).items()
}
_COMPOUNDING = frozenset({"de", "nl", "sv", "no", "da", "fi", "is", "hu"})
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[{_UNSPACED}]+|[^\W_{_UNSPACED}]+")
# What a searcher types as one word: E-Rechnung, 1,5-Grad-Ziel, 2014/55/EU, C++.
_SPACED = rf"[^\W_{_UNSPACED}]+"
_KEYWORD = re.compile(
    rf"[{_UNSPACED}]+|{_SPACED}(?:(?:[-.]|(?<=\d)/|(?<=\d)[,:](?=\d)){_SPACED}){{0,5}}(?:\+\+|#)?"
)
_SHORTEST_PART = 4
_LONGEST_WORD = 64


def words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text))


def detect_language(text: str, likely: Iterable[str]) -> str:
    """The likely language with the most stopwords in `text`; the first, if none stands out."""
    found = set(words(text.casefold()))
    codes = [code for each in likely if (code := _code_of(each))]
    marks = {code: len(found & _STOPWORDS.get(code, frozenset())) for code in (*codes, "en")}
    marks |= {
        code: count - 1  # An unexpected language needs more evidence.
        for code, stopwords in _STOPWORDS.items()
        if code not in marks and (count := len(found & stopwords)) > 1
    }
    return max(marks, key=lambda code: marks[code])


def _code_of(tag: str) -> str:
    """`de` for `de-AT`, and nothing for a name such as "German"."""
    return tag[:2].lower() if re.fullmatch("[A-Za-z]{2}([-_].*)?", tag) else ""


class Language:
    def __init__(self, code: str) -> None:
        self.code = code
        self.compounds = code in _COMPOUNDING
        self._stopwords = _STOPWORDS.get(code, _STOPWORDS["en"])
        self._terms: dict[str, tuple[str, ...]] = {}
        self._stem = cache(stemmer_for(code) or (lambda word: word if word.isdigit() else word[:6]))

    def keywords(self, text: str) -> list[str]:
        """The words that carry meaning, as written and without repeats."""
        kept = []
        seen: set[str] = set()
        for word in _KEYWORD.findall(unicodedata.normalize("NFKC", text)):
            terms = {word} if word[-1] in "+#" else self.terms(word).keys()
            if not terms <= seen:
                kept.append(word)
                seen |= terms
        return kept

    def terms(self, text: str) -> Counter[str]:
        counts: Counter[str] = Counter()
        for word, count in Counter(words(text)).items():
            for term in self._terms_of(word):
                counts[term] += count
        return counts

    def _terms_of(self, word: str) -> tuple[str, ...]:
        if (terms := self._terms.get(word)) is None:
            terms = self._terms[word] = self._analyse(word)
        return terms

    def _analyse(self, word: str) -> tuple[str, ...]:
        if re.match(f"[{_UNSPACED}]", word):
            return tuple(word[n : n + 2] for n in range(max(1, len(word) - 1)))
        folded = word.casefold()
        is_acronym = word.isupper() and len(word) == 2  # IT and US are not "it" and "us".
        if (folded in self._stopwords and not is_acronym) or len(word) > _LONGEST_WORD:
            return ()
        return (without_accents(self._stem(folded)),) if len(word) > 1 or word.isdigit() else ()


class Subject:
    """The terms of a question, and how far a text speaks of them."""

    def __init__(self, text: str, language: Language) -> None:
        self.language = language
        # Long words tend to be the telling ones.
        self.weights = {term: min(max(len(term) / 7, 0.5), 1) for term in language.terms(text)}
        self._credits: dict[str, list[tuple[str, float]]] = {}

    def mentions(self, terms: Mapping[str, int]) -> dict[str, float]:
        """How often each term occurs. A part of a compound counts in part."""
        if not self.language.compounds:
            return {term: terms[term] for term in self.weights if term in terms}
        found: dict[str, float] = {}
        for term, count in terms.items():
            if term not in self._credits:
                self._credits[term] = [(t, c) for t in self.weights if (c := _credit(t, term))]
            for asked, credit in self._credits[term]:
                found[asked] = found.get(asked, 0) + credit * count
        return found

    def share(self, mentions: Mapping[str, float], enough: float = math.inf) -> float:
        """The weighted share of the terms that are mentioned, or of `enough` of them."""
        covered = sum(self.weights[term] * min(count, 1) for term, count in mentions.items())
        share = min(covered / min(sum(self.weights.values()), enough), 1) if covered else 0.0
        # One word in common with a longer question is usually chance.
        return share / 2 if len(mentions) == 1 and len(self.weights) > 2 else share


def _credit(asked: str, found: str) -> float:
    if asked == found:
        return 1
    if min(len(asked), len(found)) < _SHORTEST_PART or asked.isdigit():
        return 0
    if asked in found:
        return 0.8
    return len(found) / len(asked) if asked.startswith(found) or asked.endswith(found) else 0
