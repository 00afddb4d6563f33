"""The terms by which a message is matched with a vault's rules.

Search's analyzer will not do here: it cuts all Chinese into pairs of letters, and a rule must
meet the vocabulary's words whole.
"""

import re
from functools import cache

from knowq.agents import vocabulary
from knowq.agents.message import HAN, tokens
from knowq.text.stemming import stemmer_for

_RUN = re.compile(f"[{HAN}]+|[^\\W_{HAN}]+")
_MOST_KEYWORDS = 24


def terms(text: str) -> set[str]:
    """English stems, known Chinese words, and the two-character pieces of other Chinese."""
    found = set()
    for word in _words(text):
        if _is_chinese(word) and word not in _known_chinese():
            found |= {word[at : at + 2] for at in range(len(word) - 1)}
        else:
            found.add(_stem(word))
    return found


def topics(text: str) -> set[str]:
    """The terms that say what a text is about."""
    phrasing = _listed(vocabulary.FUNCTION_WORDS) | _listed(vocabulary.GENERAL_WORDS)
    return {term for term in terms(text) - phrasing - _kind_terms() if len(term) > 1}


def kinds(text: str) -> set[str]:
    found = terms(text)
    return {kind for kind, words in vocabulary.KINDS.items() if found & _listed(words)}


def subjects(found: set[str]) -> set[str]:
    return {words for words in vocabulary.SUBJECTS if found & _listed(words)}


def says_everything(text: str) -> bool:
    return bool(terms(text) & _listed(vocabulary.EVERYTHING))


def keywords(text: str) -> str:
    """The core of a question: what is left without "why did we decide"."""
    function_words = vocabulary.FUNCTION_WORDS.split()
    words = [w for w in dict.fromkeys(_words(text)) if w not in function_words and len(w) > 1]
    specific = [word for word in words if _stem(word) not in _kind_terms()]
    return " ".join((specific or words)[:_MOST_KEYWORDS])


def _words(text: str) -> list[str]:
    """Chinese has no spaces, so it is cut around the words that the vocabulary knows."""
    spaced = "".join(each if _is_chinese(each) else f" {each} " for each in tokens(text))
    return _RUN.findall(_known_chinese_pattern().sub(r" \g<0> ", spaced))


def _is_chinese(word: str) -> bool:
    return re.match(f"[{HAN}]", word) is not None


@cache
def _stem(word: str) -> str:
    return (stemmer_for("en") or str)(word)


@cache
def _listed(words: str) -> frozenset[str]:
    return frozenset(map(_stem, words.split()))


@cache
def _kind_terms() -> frozenset[str]:
    return _listed(" ".join(vocabulary.KINDS.values()))


@cache
def _known_chinese() -> frozenset[str]:
    lists = [vocabulary.FUNCTION_WORDS, vocabulary.GENERAL_WORDS, *vocabulary.SUBJECTS]
    return frozenset(filter(_is_chinese, " ".join([*lists, *vocabulary.KINDS.values()]).split()))


@cache
def _known_chinese_pattern() -> re.Pattern[str]:
    return re.compile("|".join(sorted(_known_chinese(), key=len, reverse=True)))
