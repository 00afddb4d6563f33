"""Pair the current records that may say different things about one subject.

Only words count, so every clone finds the same pairs without a model. A record meets only those
that share a rare word of its title, or a file, so the work grows with the vault and no faster.
The bars were chosen on public decision records and agents' notes; see `benchmarks.conflicts`.
Meanings, citations and words of change found few more reversals there.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import date
from functools import cache, cached_property

from knowq.aging.lineage import Lineage, is_compiled
from knowq.aging.records import Records
from knowq.search.documents import BINDING_ROLES
from knowq.search.results import Found
from knowq.search.snippets import without_fields
from knowq.text.stopwords import ENGLISH
from knowq.text.words import english

_MOST_ALIKE = 12  # A word in more titles, or a file in more records, singles out no pair.
_COMMONEST_WORDS, _READ_CHARACTERS = 15, 20_000
# Likeness is the overlap of two titles plus that of their texts' commonest words: from 0 to 2.
_BAR = 1.1
_BAR_ON_A_FILE, _FOR_EACH_NEIGHBOUR = 0.35, 0.1  # Among many records, words meet by chance.
_FOR_A_DESCRIPTION = 0.35  # Two patterns or lessons on one file seldom exclude each other.
_BAR_IF_WRITTEN_TOGETHER, _TOGETHER_DAYS = 1.5, 30  # Those are usually parts of one design.
_FOR_A_REVERSAL = 0.4
_UNDOING = re.compile(r"(?i)\b(?:remov|replac|drop|stop|revis|retir|deprecat|switch|instead)")
_PURPOSE = re.compile(r"(?i)\bus(?:e|ing)\b.+\b(?:for|as|to)\b(.+)")
_NUMBERING = re.compile(r"\W*(?:(?i:adr|rfc)\W*\d+|\d+[.:)]|0\d+)\W")
_PREDICATE = re.compile(
    r" (?:is|are|must|should|may|can|will|always|never|uses?|ha(?:s|ve)|stays?|lives?) "
)


class Conflicts:
    def __init__(
        self, records: Records, lineage: Lineage, files_of: Callable[[Found], dict[str, str]]
    ) -> None:
        """`files_of` gives today's name for each file that a record names."""
        self._records, self._lineage, self._files_of = records, lineage, files_of
        self._rivals: dict[str, list[Found]] = {}
        self._topics, self._commonest = cache(_topics), cache(_commonest)
        self._titled = cache(lambda word: self._if_few(records.titled(word, _MOST_ALIKE + 1)))
        self._namesakes = cache(self._saved_under)
        self._naming = cache(lambda path: self._able(records.labelled("file", [path.rstrip("/")])))

    def pairs(self) -> list[tuple[Found, Found]]:
        """Each once, with the older record first."""
        labelled = (*self._records.labelled("role", BINDING_ROLES), *self._records.labelled("file"))
        forked = (each for group in self._forks.values() for each in group)
        every = {e.id: e for e in (*labelled, *forked, *self._records.namesakes())}.values()
        met = ((a, b) for a in every for b in self.rivals(a) if _age(a) < _age(b))
        return sorted(met, key=lambda pair: [*map(_age, pair)])

    def rivals(self, found: Found) -> list[Found]:
        """Those on which nobody has given a verdict, newest first."""
        if found.kind not in ("item", "note") or not self._lineage.is_current(found):
            return []
        if found.id not in self._rivals:
            namesakes = self._namesakes(found.vault, found.title)
            met = dict(namesakes) if found.id in namesakes else {}
            met |= {e.id: e for e in (*self._forks.get(found.id, ()), *self._alike(found))}
            met.pop(found.id, None)
            open_ = (each for each in met.values() if not self._lineage.may_both_hold(found, each))
            self._rivals[found.id] = sorted(open_, key=_age, reverse=True)
        return self._rivals[found.id]

    @cached_property
    def _forks(self) -> dict[str, list[Found]]:
        """For each id, the rival successors that it is among."""
        groups: dict[str, list[Found]] = {}
        for group in ([*self._lineage.current(ends)] for ends in self._lineage.forks().values()):
            for each in group if len(group) <= _MOST_ALIKE else ():
                groups.setdefault(each.id, []).extend(group)
        return groups

    def _saved_under(self, vault: str, title: str) -> dict[str, Found]:
        """The vault's saved items of that title, by id, and one for each text."""
        by_text = {
            each.document.text: each
            for each in self._lineage.current(self._records.namesakes(title))
            if each.vault == vault and each.id != each.document.path
        }
        items = [each for each in by_text.values() if not each.document.is_kept_source]
        return {each.id: each for each in items} if len(items) <= _MOST_ALIKE else {}

    def _alike(self, found: Found) -> Iterator[Found]:
        if not self._able([found]):
            return
        words = {each for each in self._topics(found.title) if not each.isdigit()}
        lists = [*map(self._titled, words), *map(self._naming, found.document.files)]
        near = {each.id: each for group in lists if len(group) <= _MOST_ALIKE for each in group}
        for other in near.values():
            is_copy = other.document.text == found.document.text
            if words & self._topics(other.title) and not is_copy and self._is_pair(found, other):
                yield other

    def _is_pair(self, one: Found, other: Found) -> bool:
        likeness = _overlap(self._topics(one.title), self._topics(other.title))
        likeness += _overlap(*(self._commonest(each.document.text) for each in (one, other)))
        likeness += _FOR_A_REVERSAL * _looks_like_reversal(one.title, other.title)
        bar = _BAR_IF_WRITTEN_TOGETHER if _days_apart(one, other) < _TOGETHER_DAYS else _BAR
        has_own_files = one.document.stated_files and other.document.stated_files
        if likeness >= bar and not has_own_files:
            return True
        has_one_subject = _subject(one.title) == _subject(other.title) != frozenset()
        bar = _BAR_ON_A_FILE + _FOR_A_DESCRIPTION * (not (all(map(_prescribes, (one, other)))))
        return (has_one_subject or likeness >= bar) and any(
            has_one_subject or likeness >= min(bar + _FOR_EACH_NEIGHBOUR * count, _BAR)
            for count in self._neighbours(one, other)
        )

    def _neighbours(self, one: Found, other: Found) -> Iterator[int]:
        """For each file that both are about, how many other records are."""
        if one.document.files and other.document.files:
            theirs = self._files_of(other).items()
            for name, path in self._files_of(one).items():
                for its_name, its_path in theirs:
                    if all(map(str.__eq__, path.split("/"), its_path.split("/"))):
                        yield sum(len(self._naming(each)) for each in {name, its_name}) - 2

    def _if_few(self, records: list[Found]) -> list[Found]:
        return self._able(records) if len(records) <= _MOST_ALIKE else []

    def _able(self, records: Iterable[Found]) -> list[Found]:
        """Those that lay something down. A guide that only mentions a file does not."""
        return [
            each
            for each in self._lineage.current(records)
            if each.kind in ("item", "note") and not is_compiled(each.document)
            if each.document.claims.role in BINDING_ROLES or each.document.stated_files
        ]


def _prescribes(found: Found) -> bool:
    return found.is_binding or not found.document.category


def _topics(title: str) -> frozenset[str]:
    numbering = _NUMBERING.match(title)
    return frozenset(english().topics(title[numbering.end() if numbering else 0 :])) - {"use"}


def _subject(title: str) -> frozenset[str]:
    """Of a title that is a sentence: "fares", in "Fares are whole cents"."""
    subject, *predicate = _PREDICATE.split(title, maxsplit=1)
    return _topics(subject) if predicate else frozenset()


def _looks_like_reversal(*titles: str) -> bool:
    """One undoes something, or both choose a means to one end: "Use Heroku for hosting"."""
    ends = [_topics(found[1]) for found in map(_PURPOSE.search, titles) if found]
    return any(map(_UNDOING.search, titles)) or (len(ends) == 2 and _overlap(*ends) >= 0.5)


def _commonest(text: str) -> frozenset[str]:
    counts = Counter(english().terms(without_fields(text[:_READ_CHARACTERS])))
    words = sorted(counts.keys() - _stopwords(), key=lambda word: (-counts[word], word))
    return frozenset(words[:_COMMONEST_WORDS])


@cache
def _stopwords() -> list[str]:
    return english().terms(" ".join(ENGLISH))


def _overlap(ours: frozenset[str], theirs: frozenset[str]) -> float:
    return len(ours & theirs) / (math.sqrt(len(ours) * len(theirs)) or 1)


def _days_apart(*pair: Found) -> float:
    with suppress(ValueError):
        first, second = (date.fromisoformat(each.document.created[:10]) for each in pair)
        return abs(first - second).days
    return math.inf


def _age(found: Found) -> tuple[str, str]:
    return found.document.created, found.id
