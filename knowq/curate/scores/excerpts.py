"""Find the passages of a text that speak of a question, and quote their sentences."""

import re
from collections.abc import Sequence
from heapq import nlargest
from typing import NamedTuple

from knowq.curate.language import Subject
from knowq.research.formats import one_line, without_accents
from knowq.search.passages import Passage, passages, sentences
from knowq.text.words import rough_weight

READ_CHARACTERS = 200_000
"""Of each source."""

_ANALYSED = 8
_QUOTE_LENGTH = 420
_LONGEST_SENTENCE = 700
_SENTENCE = re.compile(r"[^\W_]|[\"“„«¿¡(]")
_END = re.compile(r"[.!?。！？][\"”»')]?$")
_CODE = re.compile(r"[{}=|<>;_\\]")
# Each passage stands under the title, so its words say little about which one answers.
_TITLED_WORD = 0.4
_FOR_PROSE = 0.15
_CLEARLY_CLOSER = 0.02


class Excerpt(NamedTuple):
    passage: Passage
    mentions: dict[str, float]
    """The question's terms in it and in its title."""


def best_excerpts(subject: Subject, title: str, prose: str) -> list[Excerpt]:
    """One or two, best first. Of equals, the earlier is the better."""
    titled = subject.mentions_in(title)
    total = sum(subject.weights.values()) or 1
    weights = {
        term: weight / total * (_TITLED_WORD if term in titled else 1)
        for term, weight in subject.weights.items()
    }

    def guess(passage: Passage) -> float:
        return rough_weight(weights, without_accents(passage.text.casefold()))

    def worth(excerpt: Excerpt) -> float:
        held = sum(weights[term] * min(n, 1 + n / 20, 1.2) for term, n in excerpt.mentions.items())
        return held + _FOR_PROSE * (held > 0) * _share_of_prose(excerpt.passage.text)

    likely = nlargest(_ANALYSED, passages(title, prose), key=guess)
    best = nlargest(2, (Excerpt(p, subject.mentions_in(p.text)) for p in likely), key=worth)
    return [each._replace(mentions=titled | each.mentions) for each in best]


def quote(subject: Subject, excerpts: Sequence[Excerpt], cosines: Sequence[float] = ()) -> str:
    """Whole sentences from the best excerpt that has any. `cosines` are those of the first ones."""
    is_second_closer = len(cosines) > 1 and cosines[1] > cosines[0] + _CLEARLY_CLOSER
    for each in reversed(excerpts) if is_second_closer else excerpts:
        if runs := _runs(each.passage):
            return max(runs, key=lambda run: _worth(subject, run))[0]
    lines = excerpts[0].passage.text.split("\n")
    text = one_line(" ".join(re.sub(r"^[#|-] ", "", line) for line in lines))
    if len(text) <= _QUOTE_LENGTH:
        return text
    return f"{text[:_QUOTE_LENGTH].rpartition(' ')[0] or text[:_QUOTE_LENGTH]} …"


def _runs(passage: Passage) -> list[tuple[str, str]]:
    """Each run that fits, with its first sentence. A run stops at what is no sentence."""
    parts = [
        one_line(each)
        for line in passage.text.split("\n")
        for each in ([line] if line[:2] in ("# ", "| ") else sentences(line.removeprefix("- ")))
    ]
    runs = []
    for start, first in enumerate(parts):
        if _is_sentence(first) and first != passage.title:
            text = first
            for part in parts[start + 1 :]:
                if not _is_sentence(part) or len(text) + len(part) >= _QUOTE_LENGTH:
                    break
                text += f" {part}"
            runs.append((text, first))
    return runs


def _worth(subject: Subject, run: tuple[str, str]) -> tuple[float, bool, bool]:
    # What follows a match tends to be its explanation, so a run should start with one.
    text, first = run
    share = round(subject.share(subject.mentions_in(text)), 6)
    return share, not first[0].islower(), bool(subject.mentions_in(first))


def _is_sentence(text: str) -> bool:
    is_shaped = _SENTENCE.match(text) and _END.search(text) and len(text) <= _LONGEST_SENTENCE
    return bool(is_shaped) and 10 * len(_CODE.findall(text)) < len(text)


def _share_of_prose(text: str) -> float:
    lines = (line for line in text.split("\n") if line[:2] != "| " and _END.search(line))
    return sum(map(len, lines)) / (len(text) or 1)
