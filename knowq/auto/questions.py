"""Find what a message asks, however it is phrased. An instruction asks nothing."""

import re

from knowq.auto.classifier import Intent
from knowq.auto.cues import with_cues
from knowq.auto.message import Speech, tokens

_SENTENCE = re.compile(r"(?:[^.!?。！？\n]|[.?!](?=[^\s.?!]))+[.!?。！？]*")
_FILLERS = re.compile(
    r"^(?:(?:ok|okay|so|hey|hi|oh|and|but|also|btw|well|hmm|now|then|just|please|pls|wait|sorry"
    r"|quick question|question|\d+|[,.:;!]) )*"
)
_AUXILIARY = r"(?:do|does|did|is|are|was|were|has|have|had|can|could|should|would|will|must|am|may)"
_ASKS = re.compile(
    rf"""(?:why|how|hows|howd|whyd|what|whats|which|who|whos|wheres|any|anyone|anybody)\b
      | (?:where|when)\ {_AUXILIARY}(?:nt)?\b
      | (?!do\ not|do\ (?:it|that|this|the)\b){_AUXILIARY}\ \w
      | (?:tell|remind)\ me\b | explain\ (?:why|how|our|what) | (?:i\ )?(?:wonder|forg[eo]t\ w)
      | (?:im\ )?(?:wondering|curious|not\ sure\ (?:if|wh|how))
      | .*\b(?:prior\ art|precedent)\b
      | .*(?:吗|嗎|呢|什\ [么麼]|怎\ [么麼]|如\ 何|为\ 啥|哪|是\ 否)""",
    re.VERBOSE,
)
# "Can you…" asks for work, unless it asks to be told something.
_POLITE_ORDER = re.compile(
    r"(?:(?:can|could|would|will) (?:you|u)|(?:can|could) we please|why dont you)\b"
    r"(?! (?:please )?(?:tell|explain|remind|recall|remember|know|dig|look up|find out|check if))"
)
_ORDERS = ("EDIT", "PLEASE")
_WHOLE_CHARACTERS = 240


def question_in(speech: Speech, intent: Intent) -> str | None:
    """The text to look up. A short message is taken whole, since its background helps."""
    if intent == "save":
        return None
    sentences = [each.strip() for each in _SENTENCE.findall(speech.text)]
    openings = [_FILLERS.sub("", " ".join(tokens(each))) for each in sentences]
    asked = [each for each, words in zip(sentences, openings, strict=True) if _asks(words)]
    if intent == "none" and (not asked or speech.is_cut or any(map(_orders, openings))):
        return None
    return " ".join(asked) if asked and len(speech.text) > _WHOLE_CHARACTERS else speech.text


def _asks(words: str) -> bool:
    return words.endswith("?") or _ASKS.match(words) is not None


def _orders(words: str) -> bool:
    if _POLITE_ORDER.match(words):
        return True
    # "Deploy freeze, when is it?" opens with a verb only by its looks.
    first = next(iter(with_cues(words.split()[:2])), "")
    return first in _ORDERS and not _ASKS.match(words) and not words.endswith("?")
