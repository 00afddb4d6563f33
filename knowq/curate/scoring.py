"""Score hits from their titles and snippets, by rule. docs/curate.md explains each dimension."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import NamedTuple

from knowq.curate.fetch.eurlex import is_eli
from knowq.curate.language import Language, Subject, detect_language
from knowq.curate.markets import Market
from knowq.curate.publishers import public_suffix
from knowq.curate.queries import guidance_keywords
from knowq.curate.search.protocol import Hit
from knowq.research.details import Dimensions
from knowq.research.plan import Question
from knowq.research.urls import is_on_site, normalize

# A snippet is short. It cannot hold all of a long question, and with a good half of the terms
# it is fully on the subject; with a tenth, not at all.
_ENOUGH_TERMS = 6.5
_NO_SHARE, _FULL_SHARE = 0.1, 0.55
_UNKNOWN_HOST = 0.5
_BY_PROVIDER = {"folder": 0.7, "openalex": 0.8, "wikipedia": 0.55}
_ELI_CAP = 0.3
_INSTITUTIONAL = frozenset({"gov", "gouv", "gob", "gv", "go", "edu", "ac", "int", "mil"})
_OFFICIAL = ("europa.eu", "bund.de", "admin.ch", "canada.ca", "oecd.org", "un.org")
_USER_CONTENT = (
    *("facebook.com", "instagram.com", "linkedin.com", "medium.com", "pinterest.com"),
    *("quora.com", "reddit.com", "tiktok.com", "x.com", "youtube.com", "gutefrage.net"),
)
_COMPARED = 50
"""Uniqueness is judged against this many of the most relevant hits."""


class Scored(NamedTuple):
    hit: Hit
    dimensions: Dimensions


@dataclass(frozen=True)
class Scorer:
    question: Question
    language: Language
    market: Market
    today: date

    def rank(self, hits: Iterable[Hit]) -> list[Scored]:
        """Best first, each URL once. Equal scores keep the order of `hits`."""
        distinct: dict[str, tuple[float, Hit]] = {}
        for hit in dict.fromkeys(hits):
            key, relevance = normalize(hit.url), self._relevance(hit)
            if key not in distinct:
                distinct[key] = relevance, hit
            elif relevance > distinct[key][0]:
                distinct[key] = relevance, replace(hit, url=distinct[key][1].url)
        scored = []
        better: list[set[str]] = []
        for relevance, hit in sorted(distinct.values(), key=lambda pair: -pair[0]):
            # What it says beyond the question's own words, which every good hit shares.
            adds = self.language.terms(_text(hit)).keys() - self._views[0][0].weights.keys()
            scored.append(Scored(hit, self._dimensions(hit, relevance, _uniqueness(adds, better))))
            if len(better) < _COMPARED:
                better.append(adds)
        return sorted(scored, key=lambda each: -each.dimensions.score)

    def authority(self, url: str, provider: str) -> float:
        if is_eli(url):
            return _ELI_CAP
        listed = [
            s for s in self.market.authority_sources if s.domain and is_on_site(url, s.domain)
        ]
        if listed:
            rating = 0.25 + 0.15 * max(listed, key=lambda source: len(source.domain)).authority
        elif _INSTITUTIONAL & set(public_suffix(url).split(".")) or _on_any(url, _OFFICIAL):
            rating = 0.9
        elif _on_any(url, _USER_CONTENT):
            rating = 0.3
        else:
            rating = _BY_PROVIDER.get(provider, _UNKNOWN_HOST)
        return round(max(rating, 0.8 if _on_any(url, self.question.candidate_domains) else 0), 3)

    def _dimensions(self, hit: Hit, relevance: float, uniqueness: float) -> Dimensions:
        # Being new, detailed or different is worth nothing about another subject. Without this,
        # any fresh page of a top authority would pass the default threshold.
        on_subject = _ramp(relevance, 0.38, 0.55) * (1 + relevance) / 2
        return Dimensions(
            relevance=round(relevance, 3),
            authority=self.authority(hit.url, hit.provider),
            recency=round(on_subject * _recency(hit, self.today), 3),
            specificity=round(on_subject * _specificity(hit), 3),
            uniqueness=round(on_subject * uniqueness, 3),
        )

    def _relevance(self, hit: Hit) -> float:
        if hit.match is not None:
            return hit.match
        share = max(
            trust
            * subject.share(subject.mentions(subject.language.terms(_text(hit))), _ENOUGH_TERMS)
            for subject, trust in self._views
        )
        return 0.85 * _ramp(share, _NO_SHARE, _FULL_SHARE) + 0.15 * share

    @cached_property
    def _views(self) -> list[tuple[Subject, float]]:
        """The ways in which the plan words its question, and how far each is trusted."""
        question = self.question
        views = [
            (Subject(question.query, self.language), 1.0),
            (Subject(f"{question.query} {question.theme_label}", self.language), 1.0),
        ]
        for query in question.queries:
            code = detect_language(query, [self.language.code])
            views.append((Subject(re.sub(r"site:\S+", "", query), Language(code)), 1.0))
        guided = Language(detect_language(question.search_guidance, ["en", self.language.code]))
        keywords = guidance_keywords(question, guided)[:6]
        if guided.code != self.language.code and len(keywords) >= 4:
            views.append((Subject(" ".join(keywords), guided), 0.6))
        return views


def _ramp(value: float, start: float, end: float) -> float:
    return min(max((value - start) / (end - start), 0), 1)


def _recency(hit: Hit, today: date) -> float:
    """Full for a year, then falling to a floor; the middle when no date is known."""
    if hit.published and hit.published <= today:
        age = (today - hit.published).days / 365
    else:
        years = map(int, re.findall(r"\b(?:19[89]|20[0-9])[0-9]\b", _text(hit)))
        if not (past := [year for year in years if year <= today.year]):
            return 0.5
        age = today.year - max(past)
    return min(max(1.15 - 0.15 * age, 0.25), 1)


def _specificity(hit: Hit) -> float:
    figures = set(re.findall(r"\d[\d.,]*", _text(hit)))
    return min(0.4 + 0.15 * len(figures), 1)


def _uniqueness(adds: set[str], better: Sequence[set[str]]) -> float:
    repeated = max((len(adds & other) / (len(adds) or 1) for other in better), default=0)
    return 1 - 0.6 * repeated**2


def _text(hit: Hit) -> str:
    return f"{hit.title} {hit.snippet}"


def _on_any(url: str, sites: Iterable[str]) -> bool:
    return any(is_on_site(url, site) for site in sites)
