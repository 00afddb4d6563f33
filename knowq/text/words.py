"""The one word analyzer: from text, or a query, to the terms that are compared.

Case, accents and English endings do not count. `PaymentRetryPolicy` is also its three parts, and
C, C++ and C# are three terms. A version, an address or a date is one term, so 2.1.4 is not 4.1.2.
Scripts without spaces are compared in pairs of letters. An analyzer for another language takes
off that language's endings.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache
from itertools import chain, groupby, pairwise
from types import MappingProxyType
from typing import NamedTuple

import snowballstemmer

from knowq.text.stopwords import ENGLISH, IGNORABLE

VERSION = 2
"""Whatever stores terms must make them again when this changes. Raise it for new stemmers too."""

LONGEST_QUERY = 10_000
MOST_QUERY_TERMS = 64

# A first, quick cut. Its bound keeps normalisation linear on a long run of accents.
_LETTERS = r"[^\0-/:-@\[-`{-\x7f\s]{1,200}+"
_SUFFIX = r"(?:\+\+(?![A-Za-z+])|#(?![A-Za-z#])|)"  # A `?` would slow every word.
_RUN = re.compile(rf"{_LETTERS}(?:(?<=[0-9])[-.:/](?=[0-9]){_LETTERS}){{0,15}}+{_SUFFIX}")
_PIECE = re.compile(_LETTERS + _SUFFIX)
# Digits joined by one sign. A dot binds closest, as in 2.1.4-2.1.6 or 10.0.0.1:80.
_NUMBER = re.compile(
    r"(?:(?<![A-Za-z])[vV])?(?<![0-9])"
    r"([0-9]++(?:(?:\.[0-9]++)++|(?:(?:-[0-9]++)++|(?::[0-9]++)++|(?:/[0-9]++)++)(?!\.[0-9])))"
)
_JOINT = re.compile("[-.:/]")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z]{2})")
_INVISIBLE = dict.fromkeys(map(ord, "\xad\u200c\u200d\u2060\ufeff"))
# Accents, Hebrew points, Arabic vowel signs and variation selectors: writers often leave them out.
_OPTIONAL_MARKS = (
    (0x300, 0x36F),
    (0x591, 0x5C7),
    (0x64B, 0x65F),
    (0xFE00, 0xFE0F),
    (0xE0100, 0xE01EF),
)
_UNSPACED = (
    (0xE00, 0xEFF),  # Thai, Lao
    (0x1000, 0x109F),  # Burmese
    (0x1780, 0x17FF),  # Khmer
    (0x3005, 0x30FF),  # Kana
    (0x3400, 0x9FFF),
    (0xAC00, 0xD7AF),  # Korean has spaces, but joins its particles to their word.
    (0xF900, 0xFAFF),
    (0x20000, 0x3134F),
)
_NUMBER_WEIGHT = 2  # It has two parts or more, and says more than the words around it.
_LONGEST_TERM = 64
_REMEMBERED_RUNS = 50_000
_COMPOUNDING = frozenset({"de", "nl", "sv", "no", "da", "fi", "is", "hu"})
_SHORTEST_PART = 4
STEMMERS = {
    "ar": "arabic", "ca": "catalan", "cs": "czech", "da": "danish", "de": "german",
    "el": "greek", "en": "english", "es": "spanish", "et": "estonian", "eu": "basque",
    "fa": "persian", "fi": "finnish", "fr": "french", "ga": "irish", "hi": "hindi",
    "hu": "hungarian", "hy": "armenian", "id": "indonesian", "it": "italian", "lt": "lithuanian",
    "ne": "nepali", "nl": "dutch", "no": "norwegian", "pl": "polish", "pt": "portuguese",
    "ro": "romanian", "ru": "russian", "sr": "serbian", "sv": "swedish", "ta": "tamil",
    "tr": "turkish", "yi": "yiddish",
}  # fmt: skip
_STEM_LETTERS = 6  # For a language that has no stemmer.


class Query(NamedTuple):
    weights: dict[str, float]
    """The terms that say what is asked, each with its share of a word."""
    required: tuple[str, ...]
    """A text that has all of these holds every word of the query."""
    compounds: Mapping[str, Mapping[str, float]] = MappingProxyType({})
    """For a term, the others that count towards it, each with its `compound_credit`."""


class _Word(NamedTuple):
    written: str
    terms: tuple[str, ...]
    """The word itself: one stem, or the pairs of an unspaced run."""
    parts: tuple[str, ...] = ()
    """What else it can be found by."""
    weight: float = 1


class Analyzer:
    def __init__(self, language: str = "en", stopwords: frozenset[str] = ENGLISH) -> None:
        self.language = language
        self._stopwords = stopwords
        self.has_compounds = language in _COMPOUNDING
        stemmer = STEMMERS.get(language)
        self._stem = snowballstemmer.stemmer(stemmer).stemWord if stemmer else _first_letters
        self._stems_accents = language != "en"  # Their endings, and their stopwords, have some.
        self._terms_of = lru_cache(_REMEMBERED_RUNS)(self._analyse)

    def terms(self, text: str) -> list[str]:
        """Every term that the text can be found by, with repeats. None holds a space."""
        return list(chain.from_iterable(map(self._terms_of, _RUN.findall(text))))

    def topics(self, text: str) -> set[str]:
        """The terms that say what the text is about."""
        return set(self.topics_in_order(text))

    def topics_in_order(self, text: str) -> Iterator[str]:
        words = (word for run in dict.fromkeys(_RUN.findall(text)) for word in self._words(run))
        return (term for word in words if self._is_telling(word.written) for term in word.terms)

    def keywords(self, text: str) -> list[str]:
        """The words that carry meaning, as typed and without repeats."""
        kept, seen = [], set[str]()
        for word in as_typed(text):
            if not (terms := self.topics(word)) <= seen:
                kept.append(word)
                seen |= terms
        return kept

    def query(self, text: str) -> Query:
        words = [word for run in _RUN.findall(text[:LONGEST_QUERY]) for word in self._words(run)]
        needed = [word for word in words if word.written.casefold() not in IGNORABLE] or words
        weights: dict[str, float] = {}
        for word in [word for word in words if self._is_telling(word.written)] or needed:
            weights |= dict.fromkeys(word.terms, word.weight)
            if len(word.terms) == 1 and len(word.parts) > 1 and not _is_unspaced(word.written[0]):
                weights = dict.fromkeys(word.parts, 1 / len(word.parts)) | weights
        required = dict.fromkeys(term for word in needed for term in word.terms)
        return Query(
            dict(list(weights.items())[:MOST_QUERY_TERMS]), tuple(required)[:MOST_QUERY_TERMS]
        )

    def _is_telling(self, word: str) -> bool:
        is_acronym = word.isupper() and len(word) == 2  # IT and US are not "it" and "us".
        return is_acronym or word.casefold() not in self._stopwords

    def _analyse(self, run: str) -> tuple[str, ...]:
        if run.isascii() and run.isalpha() and run[1:].islower():  # Most are, and this is quicker.
            return (self._term(run),)
        pieces = _PIECE.findall(run)
        found = [t for p in pieces for word in self._plain(p) for t in (*word.terms, *word.parts)]
        if len(pieces) > 1:  # 2.1.4 is also found by 2.1, as it is by each of its digits.
            whole = [t for word in self._words(run) for t in (*word.terms, *word.parts)]
            starts = [t[: joint.start()] for t in whole for joint in _JOINT.finditer(t)]
            found += [term for term in dict.fromkeys(whole + starts) if term not in found]
        return tuple(found)

    def _words(self, run: str) -> Iterator[_Word]:
        for position, part in enumerate(_NUMBER.split(run)):
            if position % 2:
                yield _Word(part, (part,), weight=_NUMBER_WEIGHT)
            else:
                yield from chain.from_iterable(map(self._plain, _PIECE.findall(part)))

    def _plain(self, run: str) -> Iterator[_Word]:
        body = run.rstrip("+#")
        pieces = [body] if body.isascii() else _pieces(body, self._stems_accents)
        for number, piece in enumerate(pieces, 1):
            suffix = run[len(body) :] if number == len(pieces) else ""
            if _is_unspaced(piece[0]):
                letters = _letters(piece)
                pairs = tuple(map("".join, pairwise(letters)))
                yield _Word(piece, pairs, letters) if pairs else _Word(piece, letters)
            elif suffix and len(piece) == 1 and piece.isalpha():
                yield _Word(piece + suffix, (piece.casefold() + suffix,))
            else:
                humps = _HUMP.split(piece)
                parts = tuple(map(self._term, humps)) if len(humps) > 1 else ()
                yield _Word(piece, (self._term(piece),), parts)

    def _term(self, word: str) -> str:
        stem = self._stem(word.casefold()[:_LONGEST_TERM]) or word
        return _unaccented(stem) or stem if self._stems_accents and not stem.isascii() else stem


@cache
def english() -> Analyzer:
    return Analyzer()


def as_typed(text: str) -> list[str]:
    """What a searcher types as one word: E-Rechnung, 1,5-Grad-Ziel, 2014/55/EU, C++."""
    return _typed_word().findall(unicodedata.normalize("NFKC", text))


def rough_weight(weights: Mapping[str, float], folded: str) -> float:
    """Of the terms in a text. Much quicker than analysing: words nearly always begin as stems."""
    return sum(w for term, w in weights.items() if term[: max(4, len(term) - 1)] in folded)


def compound_credit(asked: str, found: str) -> float:
    """How far the term `found` stands for `asked`, where words are joined as in German."""
    if asked == found:
        return 1
    if min(len(asked), len(found)) < _SHORTEST_PART or asked.isdigit():
        return 0
    if asked in found:
        return 0.8
    return len(found) / len(asked) if asked.startswith(found) or asked.endswith(found) else 0


def straddles(term: str, held: Iterable[str]) -> bool:
    """Without spaces, terms are pairs of letters, and one that overlaps a word is no word."""
    is_pair = len(term) == 2 and not term.isascii()
    return is_pair and any(term[0] == each[-1] or term[1] == each[0] for each in held)


@cache
def _typed_word() -> re.Pattern[str]:
    """Its ranges take milliseconds to compile, which most hooks can do without."""
    unspaced = "".join(f"{chr(first)}-{chr(last)}" for first, last in _UNSPACED)
    spaced, joint = rf"[^\W_{unspaced}]+", r"(?:[-.]|(?<=\d)/|(?<=\d)[,:](?=\d))"
    return re.compile(rf"[{unspaced}]+|{spaced}(?:{joint}{spaced}){{0,5}}(?:\+\+|#)?")


def _first_letters(word: str) -> str:
    return word if word.isdigit() else word[:_STEM_LETTERS]


def _pieces(run: str, keep_accents: bool) -> list[str]:
    """The words of a run that is not ASCII. A combining mark belongs to its letter."""
    visible = run.translate(_INVISIBLE)
    plain = unicodedata.normalize("NFKC", visible) if keep_accents else _unaccented(visible)
    return ["".join(letters) for script, letters in groupby(plain, _script) if script]


def _unaccented(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text)
    return unicodedata.normalize("NFC", "".join(filter(_is_needed, plain)))


def _letters(piece: str) -> tuple[str, ...]:
    letters: list[str] = []
    for character in piece:
        if letters and not character.isalnum():
            letters[-1] += character
        else:
            letters.append(character)
    return tuple(letters)


@cache
def _script(character: str) -> str | None:
    if unicodedata.category(character)[0] not in "LMN":
        return None
    return "unspaced" if _is_unspaced(character) else "spaced"


@cache
def _is_unspaced(character: str) -> bool:
    return any(first <= ord(character) <= last for first, last in _UNSPACED)


@cache
def _is_needed(character: str) -> bool:
    is_listed = any(first <= ord(character) <= last for first, last in _OPTIONAL_MARKS)
    return not (is_listed and unicodedata.category(character) == "Mn")
