"""The language that a question is written in, its keywords, and how far a text has them."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from knowq.text.stopwords import ENGLISH
from knowq.text.words import Analyzer, as_typed, compound_credit, straddles

_STOPWORDS = {
    code: frozenset(listed.casefold().split())
    for code, listed in tomllib.loads(
        Path(__file__).with_name("stopwords.toml").read_text(encoding="utf-8")
    ).items()
}
_ENOUGH_TERMS = 7  # No snippet or passage holds all of a long question.
# Words that a question on any subject might use.
_GENERAL = {
    "en": """achieve actually affect allow apply approach available average become best better
        biggest cause challenge change common compare consider currently depend describe determine
        differ difference different effect evidence example exist expect experience explain factor
        general get give good happen high identify impact important include influence involve issue
        key kind known large lead level likely long look low main major make many matter mean much
        need offer often soon quickly
        overall particular play possible potential practice provide reach really
        recent regarding relate relevant remain require result role say see show significant
        specific take today type typical use usually various way work""",
    "de": """aktuell allgemein anwenden Auswirkung bedeuten beeinflussen Beispiel bekannt benötigen
        besonders bestehen betreffen bieten brauchen derzeit durchschnittlich Einfluss eigentlich
        erreichen erwarten erzielen existieren Faktor funktionieren führen gelten groß gut
        Herausforderung heute hinsichtlich hoch konkret lassen machen möglich nutzen relevant Rolle
        spielen tatsächlich typisch typischerweise üblich unterscheiden Unterschied verschieden
        viel wesentlich wichtig wichtigste zeigen""",
}


def detect_language(text: str, likely: Iterable[str]) -> str:
    """The likely language with the most stopwords in `text`; the first, if none stands out."""
    found = set(as_typed(text.casefold()))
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


@cache
def _analyzer(code: str) -> Analyzer:
    is_listed = code != "en" and code in _STOPWORDS
    return Analyzer(code, _STOPWORDS[code] if is_listed else _STOPWORDS["en"] | ENGLISH)


@cache
def _general_terms(code: str) -> frozenset[str]:
    return frozenset(_analyzer(code).topics_in_order(_GENERAL.get(code, "")))


class Language:
    def __init__(self, code: str) -> None:
        self.code = code
        self.analyzer = _analyzer(code)
        self.general = _general_terms(code)

    def keywords(self, text: str) -> list[str]:
        return self.analyzer.keywords(text)

    def terms(self, text: str) -> Counter[str]:
        """Those that say what the text is about."""
        return Counter(self.analyzer.topics_in_order(text))


class Subject:
    """The terms of a question, and how far a text speaks of them."""

    def __init__(
        self, text: str, language: Language, rarity: Mapping[str, float] | None = None
    ) -> None:
        """Long words count for more, as do rare ones: they tend to be the telling ones."""
        self.text = text
        self.language = language
        self.weights = {
            term: min(max(len(term) / 7, 0.5), 1) * (rarity.get(term, 0) if rarity else 1)
            for term in language.terms(text)
        }
        self._credits: dict[str, list[tuple[str, float]]] = {}

    def mentions(self, terms: Mapping[str, int]) -> dict[str, float]:
        """How often each term occurs. A part of a compound counts in part."""
        if not self.language.analyzer.has_compounds:
            return {term: terms[term] for term in self.weights if term in terms}
        found: dict[str, float] = {}
        for term, count in terms.items():
            if term not in self._credits:
                credits = ((asked, compound_credit(asked, term)) for asked in self.weights)
                self._credits[term] = [(asked, credit) for asked, credit in credits if credit]
            for asked, credit in self._credits[term]:
                found[asked] = found.get(asked, 0) + credit * count
        return found

    def mentions_in(self, text: str) -> dict[str, float]:
        return self.mentions(Counter(self.language.analyzer.terms(text)))

    def keywords_among(self, mentions: Mapping[str, float]) -> list[str]:
        """As the question spells them."""
        words = self.language.keywords(self.text)
        return [word for word in words if self.language.terms(word).keys() <= mentions.keys()]

    def lacking(self, mentions: Mapping[str, float]) -> float:
        """The weighted share of its specific terms that are not mentioned."""
        weights = {t: w for t, w in self.weights.items() if t not in self.language.general}
        return sum(w for t, w in weights.items() if t not in mentions) / (
            sum(weights.values()) or 1
        )

    def share(self, mentions: Mapping[str, float]) -> float:
        """The weighted share of the terms that are mentioned, or of enough of them."""
        covered = sum(self.weights[term] * min(count, 1) for term, count in mentions.items())
        if not covered:
            return 0
        words = [w for t, w in self.weights.items() if t in mentions or not straddles(t, mentions)]
        needed = sum(words) * min(_ENOUGH_TERMS / len(words), 1)
        share = min(covered / needed, 1)
        # One word in common with a longer question is usually chance.
        return share / 2 if len(mentions) == 1 and len(self.weights) > 2 else share
