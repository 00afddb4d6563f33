"""Decide whether a stored item already says what a message says."""

import re

from knowq.auto.cues import with_cues
from knowq.auto.message import tokens
from knowq.auto.terms import keywords
from knowq.recall.found import Found
from knowq.text.words import english

# Families of words that say that something is worth keeping, and not what it is.
_FRAMING = {"KEEP", "VAULT", "DECIDED", "LEARNT", "NOTICE", "HENCEFORTH", "NORM", "PLEASE"}
_REVERSAL = re.compile(
    r"\b(?:not|no|never|n[o']t|dont|don't|stop|drop|instead|replac|switch|against|away|abandon)"
    r"(?:s|e|es|e?d|ing|p?ped|p?ping)?\b|不再|改用|改为|放弃|停止",
    re.IGNORECASE,
)
_PARTICULAR = re.compile(
    r"(?<=[\w,] )[A-Z]\w+|\d+|\b(?:two|three|four|five|six|seven|eight|nine|ten|\w+teen|"
    r"(?:twen|thir|for|fif|six|nine)ty|hundred)\b"
)
_MANY_WORDS, _MOST_WORDS, _NEARLY_ALL_WORDS = 0.6, 0.7, 0.85
_TITLE_WORDS = 3
_CLOSE_MEANING, _SAME_MEANING = 0.68, 0.8
_READ_CHARACTERS = 20_000


def is_said_by(statement: str, stored: Found) -> bool:
    """A change of mind shares most of its words with what it changes, and is worth saving."""
    analyzer, text = english(), f"{stored.title}\n{stored.document.text[:_READ_CHARACTERS]}"
    everywhere, passage = set(analyzer.terms(text)), f"{stored.title}\n{stored.snippet}"
    plain = [word for word in keywords(statement).split() if not _is_framing(word)]
    subject = analyzer.topics(" ".join(plain))
    particulars = analyzer.topics(" ".join(_PARTICULAR.findall(statement))) & {
        *subject,
        *filter(str.isdigit, analyzer.terms(statement)),
    }
    is_reversed = _REVERSAL.search(statement) and not _REVERSAL.search(passage)
    if len(subject) < 2 or is_reversed or not particulars <= everywhere:
        return False
    share = len(subject & everywhere) / len(subject)
    cosine = (stored.evidence.cosine if stored.evidence and statement.isascii() else None) or 0
    title = {term for term in analyzer.topics(keywords(stored.title)) if not term.isdigit()}
    repeats_title = len(subject & title) >= max(_TITLE_WORDS, _MOST_WORDS * len(title))
    return (
        len(subject.intersection(analyzer.terms(passage))) >= _MOST_WORDS * len(subject)
        or (share >= _NEARLY_ALL_WORDS and not subject.isdisjoint(title))
        or (share >= _MANY_WORDS and (repeats_title or cosine >= _CLOSE_MEANING))
        or cosine >= _SAME_MEANING
    )


def _is_framing(word: str) -> bool:
    return set(with_cues(tokens(word))) <= _FRAMING
