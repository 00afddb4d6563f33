"""The pipeline's merge rules. Key order is part of the format, so entries stay plain dicts."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from knowq.research.urls import normalize

Candidate = dict[str, Any]
Tier = Literal["primary", "secondary", "supporting"]
TIERS: tuple[Tier, ...] = ("primary", "secondary", "supporting")


class MergeCounts(NamedTuple):
    added: int
    merged: int


def tier_of(score: float) -> Tier:
    return "primary" if score >= 0.8 else "secondary" if score >= 0.5 else "supporting"


def problem_with(entry: object) -> str | None:
    """The field that makes an entry unfit to merge, and why."""
    if not isinstance(entry, dict):
        return "must be an object"
    url, score, refs = entry.get("url"), entry.get("score"), entry.get("sub_question_refs", [])
    if not isinstance(url, str) or not url.strip():
        return "url must be a string that is not blank"
    if isinstance(score, bool) or not isinstance(score, int | float) or not 0 <= score <= 1:
        return "score must be a number from 0 to 1"
    if not isinstance(refs, list) or not all(isinstance(ref, str) for ref in refs):
        return "sub_question_refs must be a list of strings"
    if not isinstance(entry.get("fetch"), dict | None):
        return "fetch must be an object or null"
    try:
        normalize(url)
    except ValueError:
        return "url is malformed"
    return None


def is_fetched(entry: Candidate) -> bool:
    return (entry.get("fetch") or {}).get("status") == "ok"


class Merger:
    """Merges batches into `candidates`, which keeps its first-seen order."""

    def __init__(self, candidates: list[Candidate]) -> None:
        self.candidates = candidates
        self._positions = {normalize(entry["url"]): n for n, entry in enumerate(candidates)}

    def add(self, batch: Iterable[Candidate]) -> MergeCounts:
        added = merged = 0
        for entry in batch:
            position = self._positions.setdefault(normalize(entry["url"]), len(self.candidates))
            if position == len(self.candidates):
                self.candidates.append(entry | {"tier": tier_of(entry["score"])})
                added += 1
            else:
                self.candidates[position] = _collide(self.candidates[position], entry)
                merged += 1
        # Tiers follow scores, so ranking by score ranks by tier too.
        ranked = sorted(self.candidates, key=lambda entry: -entry["score"])
        for rank, entry in enumerate(ranked if added or merged else (), 1):
            entry["fetch_priority"] = rank
        return MergeCounts(added, merged)


def _collide(existing: Candidate, incoming: Candidate) -> Candidate:
    sides = (existing, incoming)
    winner, loser = sides[::-1] if incoming["score"] > existing["score"] else sides
    result = dict(winner)
    if is_fetched(loser) and not is_fetched(winner):
        result["fetch"] = loser["fetch"]
    dates = [date for side in sides if isinstance(date := side.get("discovered_at"), str) and date]
    refs = [ref for side in sides for ref in side.get("sub_question_refs", [])]
    result["score"] = float(winner["score"])
    result["tier"] = tier_of(winner["score"])
    result["discovered_at"] = min(dates, default="")
    result["sub_question_refs"] = list(dict.fromkeys(refs))
    return result
