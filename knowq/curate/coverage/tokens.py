"""The coverage scorer's tokens. Crude, but changing them would change its verdicts."""

import re
from functools import lru_cache
from os.path import commonprefix

from knowq.research.formats import transliterate

PREFIX = 5
"""Tokens that match always share this many first characters."""

_ENGLISH = """a about all an and any are as be been being by can could did do does for from had has
    have how if in into is it its may might more most must of on or our should some that the their
    them these they this those to us vs was we were what when where which who whom why will with
    would"""
_GERMAN = """aber als auch auf aus bei bis bzw das dass dem den der des die diese diesen dieser
    dieses durch ein eine einem einen einer eines fuer ist mit nach nicht oder sind sowie ueber und
    unter von vor war waren wenn werden wie wird zwischen"""
_LEGALESE = """2024 2025 2026 act ai anbieter anforderung anforderungen article artikel betreiber eu
    gesetz hochrisiko ki regulation system verordnung"""
_STOPWORDS = frozenset(_ENGLISH.split() + _GERMAN.split())
_BOILERPLATE = frozenset(_LEGALESE.split())


def tokenize(text: str) -> set[str]:
    return {token for word in text.split() for token in _tokens_of(word)}


def weight(token: str) -> float:
    if token in _BOILERPLATE:
        return 0.0
    return min(max(len(token) / 8, 0.4), 1.0) * (3 if token.isdigit() else 1)


def tokens_match(one: str, other: str) -> bool:
    if one in _BOILERPLATE or other in _BOILERPLATE:
        return False
    shared = commonprefix([one, other])  # noqa: RUF071 - of characters, not of paths.
    return one == other or (
        len(shared) >= PREFIX
        and len(shared) >= 0.6 * min(len(one), len(other))
        and shared not in _BOILERPLATE
    )


@lru_cache(maxsize=8192)
def _tokens_of(word: str) -> tuple[str, ...]:
    return tuple(
        _stem(token)
        for token in re.findall("[a-z0-9]+", transliterate(word))
        if token not in _STOPWORDS and (len(token) >= 3 or token.isdigit())
    )


def _stem(token: str) -> str:
    for suffix in ("ing", "ed", "es", "s"):
        if token.endswith(suffix) and len(token) - len(suffix) >= 3:
            return token[: -len(suffix)]
    return token
