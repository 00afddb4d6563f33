"""Tell questions about the team's past and knowledge worth saving from everything else.

A linear model; `python -m training.train` writes its weights.
"""

from bisect import bisect_left
from functools import cache
from pathlib import Path
from typing import Literal

from knowq.auto.features import features
from knowq.auto.message import Speech, speech_in

Intent = Literal["query", "save", "none"]

MODEL_FILE = Path(__file__).with_name("model.tsv")
BIAS = "bias"


class Model:
    """Sorted lines of a feature and its weights for `query` and `save`, against `none` at zero.

    Lines are bisected and only the few that a message needs are parsed, so loading is a split.
    """

    def __init__(self, table: bytes) -> None:
        self._lines = table.splitlines()

    def classify(self, speech: Speech) -> Intent:
        seen = features(speech)
        if not seen:
            return "none"
        query, save = self._weights(BIAS)
        for name, value in seen.items():
            for_query, for_save = self._weights(name)
            query += for_query * value
            save += for_save * value
        if max(query, save) <= 0:
            return "none"
        return "query" if query > save else "save"

    def _weights(self, name: str) -> tuple[float, float]:
        prefix = name.encode() + b"\t"
        index = bisect_left(self._lines, prefix)
        if index == len(self._lines) or not self._lines[index].startswith(prefix):
            return 0, 0
        _, query, save = self._lines[index].split(b"\t")
        return int(query), int(save)


def classify(message: str) -> Intent:
    return shipped_model().classify(speech_in(message))


@cache
def shipped_model() -> Model:
    return Model(MODEL_FILE.read_bytes())
