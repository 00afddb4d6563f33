"""A hit's five dimensions. `knowq.research.details` has their weights."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from knowq.curate.markets import Market
from knowq.curate.providers.catalog import Hit
from knowq.curate.publishers import is_eli, public_suffix
from knowq.curate.scores.relevance import ANSWERS, Assessor, along
from knowq.research.details import Dimensions
from knowq.research.urls import is_on_site, normalize

_NEUTRAL = 0.5
# By age in years. A team's own documents are mostly their current edition, however old.
_RECENCY_ONLINE, _RECENCY_OF_FILES = ((1, 1), (6, 0.25)), ((1, 1), (10, 0.92))
_UNDATED_FILE = 0.92
# Digits in a name or a version are no figure.
_FIGURE = re.compile(r"(?<![\w.,/-])\d++(?:[.,]\d++)?+(?![.,/-]?\d)")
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
    assessor: Assessor
    market: Market
    today: date

    def rank(self, hits: Iterable[Hit]) -> list[Scored]:
        """By their snippets."""
        listed = list(dict.fromkeys(hits))
        return self.score(list(zip(listed, self.assessor.of_snippets(listed), strict=True)))

    def score(self, rated: Sequence[tuple[Hit, float]]) -> list[Scored]:
        """From each hit's relevance. Best first, each URL once; equals keep their order."""
        distinct: dict[str, tuple[Hit, float]] = {}
        for hit, relevance in rated:
            if relevance > distinct.setdefault(normalize(hit.url), (hit, relevance))[1]:
                distinct[normalize(hit.url)] = hit, relevance
        scored, language = [], self.assessor.language
        better: list[set[str]] = []
        asked = language.terms(self.assessor.question.query).keys()
        for hit, relevance in sorted(distinct.values(), key=lambda e: (-_standing(e[0]), -e[1])):
            # What it says beyond the question's own words, which every good hit shares.
            adds = language.terms(_text(hit)).keys() - asked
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
        planned = self.assessor.question.candidate_domains
        return round(max(rating, 0.8 if _on_any(url, planned) else 0), 3)

    def _dimensions(self, hit: Hit, relevance: float, uniqueness: float) -> Dimensions:
        relevance = round(relevance, 3)
        recency, specificity = _recency(hit, self.today), _specificity(hit)
        if relevance < ANSWERS:  # So no date or figure lifts it, and it is never primary.
            recency, specificity = min(recency, _NEUTRAL), _NEUTRAL
        # Being new, detailed or different is worth nothing about another subject. Without this,
        # any fresh page of a top authority would pass the default threshold.
        on_subject = along(((0.38, 0), (0.55, 0.55), (1, 1)), relevance)
        return Dimensions(
            relevance=relevance,
            authority=round(_standing(hit) * self.authority(hit.url, hit.provider), 3),
            recency=round(on_subject * recency * bool(_standing(hit)), 3),
            specificity=round(on_subject * specificity, 3),
            uniqueness=round(on_subject * uniqueness, 3),
        )


def _standing(hit: Hit) -> float:
    """A source that says it no longer holds has no authority, and an undecided one has half."""
    return {None: 1, "current": 1, "proposed": 0.5, "unknown": 0.5}.get(hit.status, 0)


def _recency(hit: Hit, today: date) -> float:
    """Full for a year, then falling to a floor."""
    is_file = hit.provider == "folder"
    if hit.published and hit.published <= today:
        age = (today - hit.published).days / 365
        return along(_RECENCY_OF_FILES if is_file else _RECENCY_ONLINE, age)
    if is_file:
        return _UNDATED_FILE
    years = map(int, re.findall(r"\b(?:19[89]|20[0-9])[0-9]\b", _text(hit)))
    past = [year for year in years if year <= today.year]
    return along(_RECENCY_ONLINE, today.year - max(past)) if past else _NEUTRAL


def _specificity(hit: Hit) -> float:
    """An answer is specific as it is. Figures only decide between answers that are alike."""
    return 0.91 + 0.03 * min(len(set(_FIGURE.findall(_text(hit)))), 3)


def _uniqueness(adds: set[str], better: Sequence[set[str]]) -> float:
    repeated = max((len(adds & other) / (len(adds) or 1) for other in better), default=0)
    return along(((0.5, 1), (1, 0.4)), repeated)


def _text(hit: Hit) -> str:
    return f"{hit.title} {hit.snippet}"


def _on_any(url: str, sites: Iterable[str]) -> bool:
    return any(is_on_site(url, site) for site in sites)
