"""The two figures that the classifier is judged by."""

import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

LABELS = ("query", "save", "none")


class Example(NamedTuple):
    text: str
    label: str


class Scores(NamedTuple):
    messages: int
    macro_f1: float
    false_triggers: float
    """The share of `none` messages that were taken for something else."""

    def __str__(self) -> str:
        return (
            f"{self.messages} messages, macro-F1 {self.macro_f1:.3f}, "
            f"false triggers {self.false_triggers:.1%}"
        )


def read_examples(path: Path) -> list[Example]:
    rows = map(json.loads, path.read_text("utf-8").splitlines())
    return [Example(row["text"], row["label"]) for row in rows]


def score(outcomes: Iterable[tuple[str, str]]) -> Scores:
    """Score pairs of the right label and the predicted one."""
    pairs = Counter(outcomes)
    right = {label: sum(pairs[label, other] for other in LABELS) for label in LABELS}
    predicted = {label: sum(pairs[other, label] for other in LABELS) for label in LABELS}
    f1 = [2 * pairs[each, each] / max(right[each] + predicted[each], 1) for each in LABELS]
    false_triggers = (right["none"] - pairs["none", "none"]) / max(right["none"], 1)
    return Scores(pairs.total(), sum(f1) / len(f1), false_triggers)
