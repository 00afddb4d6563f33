"""The few sentences of a document that answer a query, with what it decided or added later."""

import re
from collections.abc import Callable, Mapping
from heapq import nlargest
from itertools import accumulate

from knowq.documents.markdown import uncommented
from knowq.search.documents import Document
from knowq.search.passages import passages, readable, sentences
from knowq.text.words import Analyzer, english, rough_weight

_LENGTH = 320
_ADDITION_LENGTH = 200
_LIST_LENGTH = 240  # So much more, so as not to stop before a list or a table, or in one.
_MOST_ADDITIONS = 2  # Its decision and its amendments.
_DECISION_CHARACTERS = 20_000
_TELLING_WORDS = 8  # So many in a row are the same text.
_PASSAGES_ANALYSED = 8
# The passage that is closest in meaning wins unless another has this much more of the query.
_CLOSEST_BONUS = 0.34
# In a decision record, the context tells how things were before.
_DECISION_BONUS = 0.34
_DECISION_HEADING = re.compile(r"^(#++) (?i:Decision|Decision Outcome)\s*?$", re.MULTILINE)
_DECISION = re.compile(rf"{_DECISION_HEADING.pattern}|\[INSIGHT\]", re.MULTILINE)
# A result has these as fields of its own.
_DATE_AND_STATUS = re.compile(
    r"^(?:[-*] )?\**(?:Date\**:\** *+\d.{0,30}|Status\**:\** *+\w+)$|^#+ Status\s++\w+$",
    re.MULTILINE,
)
_NOTE_FIELD = re.compile(
    r"^[ \t]*+[-*+•][ \t*]++(?:(?:Detail|详情)\**+[:：]\**+"
    r"|(?:Files?|Source|Confidence|Supersedes|关联文件|关联|文件|来源|置信度|取代)\**+[:：].*)",
    re.MULTILINE | re.IGNORECASE,
)
# A vault's content template has these.
_MARKER = re.compile(
    r"(?<!\S)\**+\[(CONTEXT|INSIGHT|RATIONALE|PATTERN|EXAMPLE|GOAL|OUTCOME|NODES|DURATION|SUMMARY"
    r"|TAGS)\](?!\():?\**+:?"
)
_TABLE_ROW = re.compile(r"^ *\|.*\n?", re.MULTILINE)
_LISTED = re.compile(r"(?:[-*+]|\d{1,3}[.)]) |\|")
_HEADING_GAP = re.compile(r"^(#.*+)\n\s++", re.MULTILINE)
_AMENDMENT = re.compile(r"\n\n\*\*Amended (\d{4}-\d\d-\d\d):\*\*\n")


def snippet(
    document: Document, shares: Mapping[str, float], analyzer: Analyzer, closest: int | None = None
) -> str:
    """On one line. `shares` weighs the query's terms; `closest` is a passage's position."""
    # Every passage stands under the title, so its words say little about which one answers.
    titled = set(analyzer.terms(document.title))
    query = _Query(
        {t: share / 4 if t in titled else share for t, share in shares.items()}, analyzer
    )
    text, *amended = _AMENDMENT.split(document.text)
    amendments = list(zip(amended[::2], amended[1::2], strict=True))
    passage = query.best_passage(document.title, text, closest)
    if document.is_note:
        passage = without_fields(passage.removeprefix(f"{document.title}\n"))
    parts = [query.excerpt(passage, _LENGTH, _LIST_LENGTH if shares else 0)]
    if decision := _decision_beside(parts[0], text, analyzer):
        parts.append(f"Decision: {decision}")
    room = _MOST_ADDITIONS - bool(decision)
    # The latest amendment has the last word, whatever it is about.
    earlier = sorted(range(len(amendments) - 1), key=lambda n: query.share(amendments[n][1]))
    for number in sorted([*earlier, len(amendments) - 1][-room:] if amended else []):
        day, addition = amendments[number]
        passage = query.best_passage(document.title, addition, None)
        parts.append(f"Amended {day}: {query.excerpt(passage, _ADDITION_LENGTH)}")
    return " ".join(filter(None, parts)) or document.title


def opening(document: Document) -> str:
    """The snippet when nothing was asked."""
    prose = _TABLE_ROW.sub("", document.text)  # Many ADRs open with a table of their fields.
    return snippet(document._replace(text=prose if prose.strip() else document.text), {}, english())


def without_fields(text: str) -> str:
    """What a note says, without its files, its source and the label of its detail."""
    return _NOTE_FIELD.sub("", text).strip().removeprefix("- ")


def without_markers(text: str, *, with_context: bool = True) -> str:
    """Each part of a template becomes a sentence. The tags are only there to be searched."""
    before, *parts = _MARKER.split(text)
    said = [before.strip()]
    for name, part in zip(parts[::2], map(str.strip, parts[1::2]), strict=True):
        if name == "TAGS":
            said.append(part.partition("\n")[2].strip())
        elif with_context or name != "CONTEXT":
            said.append(part + "." * part[-1:].isalnum())
    return "\n\n".join(filter(None, said)) if parts else text


def day_of(document: Document) -> str:
    """When its text was written. An amendment has a date of its own."""
    is_amended = document.created and _AMENDMENT.search(document.text)
    return (document.created if is_amended else document.updated or document.created)[:10]


class _Query:
    def __init__(self, shares: Mapping[str, float], analyzer: Analyzer) -> None:
        self._shares = shares
        self._terms = analyzer.terms

    def share(self, text: str) -> float:
        return sum(self._shares[term] for term in self._shares.keys() & self._terms(text))

    def best_passage(self, title: str, text: str, closest: int | None) -> str:
        texts = [each.text for each in passages(title, text)]
        heading, _, rest = uncommented(texts[0]).lstrip().partition("\n")
        if heading.startswith("#") and heading.strip("# ").endswith(title):
            texts[0] = rest
        texts[0] = _DATE_AND_STATUS.sub("", texts[0])
        if len(texts) == 1:
            return texts[0]
        whole = sum(self._shares.values()) or 1

        def score(number: int, share_of: Callable[[str], float]) -> float:
            if not texts[number].strip():  # It had only the title and the date.
                return -1
            is_decision = _may_decide(texts[number]) and bool(_DECISION.search(texts[number]))
            bonus = _CLOSEST_BONUS * (number == closest) + _DECISION_BONUS * is_decision
            return share_of(texts[number]) / whole + bonus

        likely = nlargest(_PASSAGES_ANALYSED, range(len(texts)), lambda n: score(n, self._guess))
        best = max(likely, key=lambda n: score(n, lambda each: self.share(readable(each))))
        return "\n\n".join([texts[best], *filter(_LISTED.match, texts[best + 1 : best + 2])])

    def excerpt(self, passage: str, length: int, for_a_list: int = 0) -> str:
        """The run of whole sentences that fits and has the most of the query."""
        passage, core = without_markers(passage), without_markers(passage, with_context=False)
        if core not in ("", passage) and len(passage) > length:
            passage = max(core, passage, key=self.share)
        if len(whole := readable(passage)) <= length:
            return whole
        parts = [
            part
            for each in sentences(_HEADING_GAP.sub(r"\1\n", passage))
            for part in _fitting(readable(each), length)
        ]
        ends = list(accumulate((len(part) + 1 for part in parts), initial=0))
        runs = [
            (first, max(n for n, end in enumerate(ends) if end - ends[first] <= length + 1))
            for first in range(len(parts))
        ]
        first, last = max(runs, key=lambda run: self._worth(parts[slice(*run)]), default=(0, 0))
        while last < len(parts) and ends[last + 1] - ends[first] <= length + for_a_list:
            if not _LISTED.match(parts[last]):
                break
            last += 1
        return "… " * (first > 0) + " ".join(parts[first:last]) + " …" * (last < len(parts))

    def _guess(self, text: str) -> float:
        return rough_weight(self._shares, text.casefold())

    def _worth(self, run: list[str]) -> tuple[float, bool]:
        # What follows a match tends to be its explanation, so a run should start with one.
        return round(self.share(" ".join(run)), 6), self.share(run[0]) > 0


def _decision_beside(excerpt: str, text: str, analyzer: Analyzer) -> str:
    """How a record's decision begins, unless the excerpt has or is part of it.

    Alone, a passage about an option that was turned down would pass for the decision.
    """
    if not (_may_decide(text) and (heading := _DECISION_HEADING.search(text))):
        return ""
    rest = text[heading.end() : heading.end() + _DECISION_CHARACTERS]
    section = re.split(rf"(?m)^#{{1,{len(heading[1])}}} ", rest, maxsplit=1)[0]
    decided, said = analyzer.terms(readable(section)), analyzer.terms(excerpt)
    if _is_run_in(decided[:_TELLING_WORDS], said) or _is_run_in(said[-_TELLING_WORDS:], decided):
        return ""
    return _Query({}, analyzer).excerpt(passages("", section)[0].text, _ADDITION_LENGTH)


def _is_run_in(run: list[str], terms: list[str]) -> bool:
    return f" {' '.join(run)} " in f" {' '.join(terms)} "


def _may_decide(text: str) -> bool:
    """Much quicker than the pattern."""
    return "ecision" in text or "[INSIGHT]" in text


def _fitting(sentence: str, length: int) -> list[str]:
    """A sentence that is too long is cut between words, where it has any."""
    if len(sentence) <= length:
        return [sentence] if sentence else []
    return [each.strip() for each in re.findall(rf".{{1,{length // 3}}}(?: |$)|.{{40}}", sentence)]
