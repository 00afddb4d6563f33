"""Decide whether a stored item already says what a message says."""

import re

from knowq.agents.cues import with_cues
from knowq.agents.speech import tokens
from knowq.search.passages import sentences
from knowq.search.results import Found
from knowq.search.snippets import opening
from knowq.text.vocabulary import keywords
from knowq.text.words import english

# Families of words that say that something is worth keeping, and not what it is.
_FRAMING = {"KEEP", "VAULT", "DECIDED", "LEARNT", "NOTICE", "HENCEFORTH", "NORM", "PLEASE"}
_REVERSAL = re.compile(
    r"\b(?:not|no|never|n[o']t|dont|don't|stop|drop|instead|replac|switch|against|away|abandon|without)"
    r"(?:s|e|es|e?d|ing|p?ped|p?ping)?\b|不再|改用|改为|放弃|停止",
    re.IGNORECASE,
)
_PARTICULAR = re.compile(
    r"(?<=[\w,] )[A-Z]\w+|\d+|\b(?:two|three|four|five|six|seven|eight|nine|ten|\w+teen|"
    r"(?:twen|thir|for|fif|six|nine)ty|hundred)\b"
)
# Two wordings of one fact differ in these.
_WORDING = "adopt give go keep kept move only pick prefer put since stay stop system take"
_WORDS_FOR_ONE_NEW, _TELLING_WORDS, _MANY_WORDS = 6, 4, 8
_SAME_MEANING = _WHOLE_TITLE = 0.8
_SHORT_TEXT, _READ_CHARACTERS = 700, 20_000


def is_said_by(statement: str, stored: Found) -> bool:
    """A change of mind, or one more fact, shares most of its words with what is stored.

    So the statement must add next to nothing. A needless offer costs less than a lost decision.
    """
    analyzer, text = english(), stored.document.text[:_READ_CHARACTERS]
    plain = [word for word in keywords(statement).split() if not _is_framing(word)]
    subject = _topics(" ".join(plain))
    # A long record also names what was considered and turned down.
    gist = f"{stored.title}\n{text if len(text) <= _SHORT_TEXT else opening(stored.document)}"
    if _REVERSAL.search(statement):
        is_reversed = not _REVERSAL.search(f"{gist} {stored.snippet}")
    else:  # "Log the card numbers" has nearly all the words of "Never log card numbers".
        is_reversed = bool(_REVERSAL.search(stored.title))
    if len(subject) < 2 or is_reversed:
        return False
    particulars = analyzer.topics(" ".join(_PARTICULAR.findall(statement))) & {
        *subject,
        *filter(str.isdigit, analyzer.terms(statement)),
    }
    cosine = (stored.evidence.cosine if stored.evidence and statement.isascii() else None) or 0

    def is_in(place: str, *, has_its_meaning: bool = False) -> bool:
        terms = set(analyzer.terms(place))
        adds_little = len(subject - terms) <= len(subject) // _WORDS_FOR_ONE_NEW
        return particulars <= terms and (adds_little or has_its_meaning)

    # With all of the title in it, the statement puts no other choice in its place.
    title = {term for term in _topics(keywords(stored.title)) if not term.isdigit()}
    repeats_title = len(subject & title) >= max(2, _WHOLE_TITLE * len(title))
    return (
        is_in(gist, has_its_meaning=cosine >= _SAME_MEANING)
        or (len(subject) >= _TELLING_WORDS and any(map(is_in, sentences(stored.snippet))))
        or ((repeats_title or len(subject) >= _MANY_WORDS) and is_in(f"{stored.title}\n{text}"))
    )


def _topics(text: str) -> set[str]:
    return english().topics(text) - english().topics(_WORDING)


def _is_framing(word: str) -> bool:
    return set(with_cues(tokens(word))) <= _FRAMING
