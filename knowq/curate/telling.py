"""Which of a question's words name its subject, for a query that has room for only a few."""

import re
from collections.abc import Sequence

from knowq.curate.language import Language, Subject

# Words that a question on any subject might use.
_GENERAL = {
    "en": """achieve actually affect allow apply approach available average become best better
        biggest cause challenge change common compare consider currently depend describe determine
        differ difference different effect evidence example exist expect experience explain factor
        general get give good happen high identify impact important include influence involve issue
        key kind known large lead level likely long look low main major make many matter mean much
        need offer often overall particular play possible potential practice provide reach really
        recent regarding relate relevant remain require result role say see show significant
        specific take today type typical use usually various way work""",
    "de": """aktuell allgemein anwenden Auswirkung bedeuten beeinflussen Beispiel bekannt benötigen
        besonders bestehen betreffen bieten brauchen derzeit durchschnittlich Einfluss eigentlich
        erreichen erwarten erzielen existieren Faktor funktionieren führen gelten groß gut
        Herausforderung heute hinsichtlich hoch konkret lassen machen möglich nutzen relevant Rolle
        spielen tatsächlich typisch typischerweise üblich unterscheiden Unterschied verschieden
        viel wesentlich wichtig wichtigste zeigen""",
}


class Telling:
    def __init__(self, question: str, theme: str, topic: str, language: Language) -> None:
        self._language = language
        self._question = question
        self._theme = language.terms(theme).keys()
        self._topic = language.terms(topic)
        self._general = language.terms(_GENERAL.get(language.code, "")).keys()
        self._keywords = language.keywords(question)

    def most(self, words: Sequence[str], count: int) -> list[str]:
        """In their own order."""
        kept = set(sorted(words, key=self._rank, reverse=True)[:count])
        return [word for word in words if word in kept]

    def _rank(self, word: str) -> tuple[bool, int, bool, int]:
        terms = self._language.terms(word).keys()
        in_topic = bool(Subject(word, self._language).mentions(self._topic))
        # Acronyms and numbers are short but telling, and so are names, except in German.
        is_capitalised = f" {word}" in self._question and word.istitle()
        is_name = is_capitalised and not self._language.analyzer.has_compounds
        is_marked = word.isupper() or any(map(str.isdigit, word)) or is_name
        signs = in_topic + bool(terms & self._theme) + is_marked
        return self.is_specific(word), signs, self._is_in_a_phrase(word), len(word)

    def is_specific(self, word: str) -> bool:
        return not self._language.terms(word).keys() <= self._general

    def _is_in_a_phrase(self, word: str) -> bool:
        """As both words of "kelp farming" are."""
        place = rf"(?:(\S+) )?(?<!\w){re.escape(word)}(?!\w)(?: (\w\S*))?"
        found = re.search(place, self._question[:1000])
        beside = [found[1], (found[2] or "").rstrip("?.,")] if found else []
        return any(each in self._keywords and self.is_specific(each) for each in beside)
