"""Turn a sub-question into searches, by rule."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

from knowq.curate.language import Language, Subject, detect_language
from knowq.curate.markets import Authority, Market
from knowq.curate.providers.catalog import Query, Traits
from knowq.research.plan import Question

# Words added for the analytical, the expert and the quantitative angle.
_ANGLES = {
    "en": ("analysis", "expert assessment", "statistics"),
    "de": ("Studie", "Einschätzung Experten", "Statistik"),
    "fr": ("étude", "avis experts", "statistiques"),
    "it": ("studio", "parere esperti", "statistiche"),
    "es": ("estudio", "opinión expertos", "estadísticas"),
    "pt": ("estudo", "opinião especialistas", "estatísticas"),
    "nl": ("onderzoek", "oordeel experts", "cijfers"),
    "pl": ("analiza", "opinia ekspertów", "statystyki"),
    "cs": ("analýza", "názor odborníků", "statistika"),
    "sk": ("analýza", "názor odborníkov", "štatistika"),
    "hu": ("elemzés", "szakértői vélemény", "statisztika"),
    "ro": ("studiu", "opinia experților", "statistici"),
    "hr": ("analiza", "mišljenje stručnjaka", "statistika"),
    "el": ("μελέτη", "γνώμη ειδικών", "στατιστικά"),
    "mk": ("анализа", "експертско мислење", "статистика"),
    "zh": ("研究", "专家观点", "统计"),
    "ja": ("分析", "専門家", "統計"),
}
# Guidance mixes the subject with advice on sources. These words point to a kind of source...
_CATEGORY_CUES = {
    "government": "government official regulator regulatory legal law ministry Gesetz Behörde",
    "statistics": "statistics statistical data figures numbers Statistik Zahlen Daten",
    "research": "academic research study studies papers peer reviewed Studie Forschung",
    "association": "association associations industry trade Verband Verbände",
    "consulting": "consulting consultancy analyst analysts Beratung",
    "media": "news press media Presse",
}
# ...and these to nothing at all.
_ADVICE = """prefer prioritise prioritize focus look search find seek include avoid compare check
    sources primary recent latest reports publications bevorzugen suchen Quellen vergleichen"""
_KEYWORDS = 8
_FEW_KEYWORDS = 3


@dataclass(frozen=True)
class Known:
    """What the wiki's covering pages already say."""

    text: str
    updated: date | None


def guidance_keywords(question: Question, language: Language) -> list[str]:
    advice = language.terms(" ".join([_ADVICE, *_CATEGORY_CUES.values()]))
    keywords = language.keywords(question.search_guidance)
    return [word for word in keywords if not language.terms(word).keys() <= advice.keys()]


class KeywordRanker:
    """Which of a question's words name its subject, for a query that has room for only a few."""

    def __init__(self, question: str, theme: str, topic: str, language: Language) -> None:
        self._language = language
        self._question = question
        self._theme = language.terms(theme).keys()
        self._topic = language.terms(topic)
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
        return not self._language.terms(word).keys() <= self._language.general

    def _is_in_a_phrase(self, word: str) -> bool:
        """As both words of "kelp farming" are."""
        place = rf"(?:(\S+) )?(?<!\w){re.escape(word)}(?!\w)(?: (\w\S*))?"
        found = re.search(place, self._question[:1000])
        beside = [found[1], (found[2] or "").rstrip("?.,")] if found else []
        return any(each in self._keywords and self.is_specific(each) for each in beside)


@dataclass(frozen=True)
class QueryWriter:
    question: Question
    language: Language
    market: Market
    known: Known | None
    today: date
    topic: str

    def for_provider(self, traits: Traits) -> list[Query]:
        if self.question.queries:
            queries = [self._query(text) for text in self.question.queries]
        elif traits.style == "local":
            queries = [self._query(self._asked)]
        elif traits.style == "keywords":
            queries = self._keyword_queries(traits.max_words)
        else:
            queries = self._narrowed(self.known) if self.known else self._full()
        fitted = [self._fit(query, traits) for query in queries]
        return list(dict.fromkeys(query for query in fitted if query.text))[: traits.max_queries]

    def _full(self) -> list[Query]:
        """Five open angles, then a domain of the plan's and an authority of the market's."""
        analysis, experts, figures = _ANGLES.get(self.language.code, _ANGLES["en"])
        core = " ".join(self._core)
        return [
            self._query(" ".join([*self._context, self.question.query])),
            self._guided() or self._query(f"{core} {experts}"),
            self._query(f"{core} {analysis}"),
            self._query(f"{core} {figures} {self._region}", self.market.language),
            self._query(f"{core} {self.today.year}"),
            *self._on_sites(core),
        ]

    def _narrowed(self, known: Known) -> list[Query]:
        """Two to four on what the pages omit, and one for what is newer than they are."""
        analysis, _, figures = _ANGLES.get(self.language.code, _ANGLES["en"])
        gap = " ".join(self._gap(known))
        since = min(known.updated or self.today - timedelta(days=365), self.today)
        return [
            self._query(f"{gap} {self._region}", self.market.language),
            self._guided() or self._query(f"{gap} {analysis} {figures}"),
            *self._on_sites(gap),
            self._query(" ".join([*self._core, str(self.today.year)]), since=since),
        ]

    def _keyword_queries(self, most: int) -> list[Query]:
        """Every word must match there, so fewer words find more."""
        subject = self._gap(self.known) if self.known else self._core
        guided = self._guided(room=most)
        second = guided or self._query(" ".join(self._ranker.most(self._core, 2)))
        return [self._query(" ".join(self._ranker.most(subject, most))), second]

    def _gap(self, known: Known) -> list[str]:
        """The omitted words, with the two most telling others to keep them on the subject."""
        subject = Subject(" ".join(self._core), self.language)
        said = subject.mentions(self.language.terms(known.text))
        covered = [
            w for w in self._core if all(said.get(t, 0) >= 1 for t in self.language.terms(w))
        ]
        if covered == self._core:
            return self._core
        anchors = self._ranker.most(covered, 2)
        return [word for word in self._core if word not in covered or word in anchors]

    def _guided(self, room: int = 12) -> Query | None:
        """The question's subject, and as much of the guidance as there is room for."""
        code = detect_language(self.question.search_guidance, ["en", self.language.code])
        keywords = guidance_keywords(self.question, Language(code))[:6]
        if len(keywords) < 2:
            return None
        # Guidance in another language is the only translation of the question that we have.
        is_translation = code != self.language.code and len(keywords) >= 4
        anchors = self._ranker.most(self._core, 2 if is_translation else (room + 1) // 2)
        return self._query(" ".join([*dict.fromkeys(anchors + keywords)][:room]), code)

    def _on_sites(self, words: str) -> list[Query]:
        domains = [site for site in self.question.candidate_domains if _is_searchable(site)]
        planned = [self._query(words, site=site) for site in domains[:2]]
        authorities = [
            self._by_pattern(source, words)
            for source in self._authorities()
            if source.domain not in domains[:1] and _is_searchable(source.domain)
        ]
        return [*planned[:1], *authorities[:1], *planned[1:], *authorities[1:2]][:2]

    def _authorities(self) -> list[Authority]:
        """Those that the plan names, then those of a kind that it asks for, then the best."""
        asked = self.language.terms(f"{self.question.search_guidance} {self.question.query}")

        def fit(source: Authority) -> tuple[bool, bool, float, bool]:
            cues = self.language.terms(_CATEGORY_CUES.get(source.category, ""))
            named = source.domain in self.question.candidate_domains
            return named, bool(cues & asked), source.authority, source.category == "statistics"

        return sorted(self.market.authority_sources, key=fit, reverse=True)

    def _by_pattern(self, source: Authority, words: str) -> Query:
        pattern = source.search_pattern.replace("{YEAR}", str(self.today.year)).split()
        sites = [word.removeprefix("site:") for word in pattern if word.startswith("site:")]
        text = " ".join(word for word in pattern if not word.startswith("site:"))
        text = text if "{TOPIC" in text else f"{words} {text}"
        text = text.replace("{TOPIC_LOCAL}", words).replace("{TOPIC}", words)
        site = next(filter(_is_searchable, sites), source.domain)
        is_international = source.category in ("research", "consulting")
        return self._query(text, None if is_international else self.market.language, site=site)

    def _fit(self, query: Query, traits: Traits) -> Query:
        words = query.text.split()
        if traits.style == "keywords":
            plain = " ".join(word for word in words if not word.startswith("site:"))
            plain = re.sub("[/:+#]", " ", plain)  # Their query syntax may claim these.
            words = self._ranker.most(Language(query.language).keywords(plain), traits.max_words)
        elif traits.style == "web":
            # SearXNG obeys a word that starts with one of these, and may answer with a redirect.
            words = [bare for word in words if (bare := word.lstrip("!:<"))]
        site = Query(text="", language="", site=query.site).with_site
        text = " ".join(words[: traits.max_words - bool(site)])
        if len(text) > (room := max(traits.max_characters - len(site) - 1, 1)):
            text = text[: room + 1].rpartition(" ")[0] or text[:room]
        return query.model_copy(update={"text": text})

    def _query(
        self, text: str, language: str | None = None, site: str = "", since: date | None = None
    ) -> Query:
        return Query(text=text, language=language or self.language.code, site=site, since=since)

    @cached_property
    def _core(self) -> list[str]:
        keywords = self._ranker.most(self.language.keywords(self._asked), _KEYWORDS)
        # Without spaces, as in Chinese, one "word" can fill a query and crowd out its angle.
        return [word[:40] for word in self._context + keywords or [self.question.query]]

    @cached_property
    def _context(self) -> list[str]:
        """The topic's words, for a bare question that leans on them: "Which grants exist?"."""
        asked = self.language.terms(self._asked)
        specific = sum(map(self._ranker.is_specific, self.language.keywords(self._asked)))
        stands_alone = specific + bool(self.question.search_guidance) > _FEW_KEYWORDS
        if stands_alone or Subject(self.topic, self.language).mentions(asked):
            return []
        return [word[:40] for word in self._ranker.most(self.language.keywords(self.topic), 2)]

    @cached_property
    def _ranker(self) -> KeywordRanker:
        return KeywordRanker(
            self.question.query, self.question.theme_label, self.topic, self.language
        )

    @property
    def _asked(self) -> str:
        return f"{self.question.query} {self.question.theme_label}"

    @property
    def _region(self) -> str:
        is_local = self.language.code == self.market.language
        region = self.market.regional_qualifiers.get("local" if is_local else "en", "")
        return "" if region in self._core else region


def _is_searchable(site: str) -> bool:
    return bool(site) and not site.startswith("eur-lex.europa.eu/eli")
