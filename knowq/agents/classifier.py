"""Tell questions about the team's past and knowledge worth saving from everything else.

A linear model; `python -m training.train` writes its weights.
"""

from functools import cache
from pathlib import Path
from typing import Literal

from knowq.agents.features import features
from knowq.agents.message import Speech, speech_in

Intent = Literal["query", "save", "none"]

MODEL_FILE = Path(__file__).with_name("model.tsv")
BIAS = "bias"

_SURE = 200  # Log-odds, in hundredths like the weights.
_SIGNS_OF_KNOWLEDGE = (
    *(f"cue {each}" for each in ("DECIDED", "LEARNT", "REMEDY", "HENCEFORTH", "NOTICE", "NORM")),
    *("cue VAULT", "cue ^KEEP", "cue KEEP PLEASE", "cue BECAUSE", "w always", "w never", "w must"),
)
_SIGNS_OF_WORK = (
    "has paste",
    "is cut",
    "cue BROKEN",
    "cue WANT",
    "cue STILL",
    "cue ^EDIT",
    "cue SCREEN",
)


class Model:
    """Sorted lines of a feature and its weights for `query` and `save`, against `none` at zero.

    The bytes are bisected, and only the few lines that a message needs are parsed.
    """

    def __init__(self, table: bytes) -> None:
        self._table = table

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
        if query > save:
            return "query"
        return "none" if save < _SURE and _is_work_in_hand(seen) else "save"

    def _weights(self, name: str) -> tuple[float, float]:
        table, prefix = self._table, name.encode() + b"\t"
        low, high = 0, len(table)  # Both are always at the start of a line.
        while low < high:
            start = table.rfind(b"\n", 0, (low + high) // 2) + 1
            end = table.index(b"\n", start) + 1
            line = table[start:end]
            if line.startswith(prefix):
                _, query, save = line.split(b"\t")
                return int(query), int(save)
            low, high = (end, high) if line < prefix else (low, start)
        return 0, 0


def _is_work_in_hand(seen: dict[str, float]) -> bool:
    """Bug reports and requests are so many that some add up to a lesson by their words alone."""
    has = seen.__contains__
    return any(map(has, _SIGNS_OF_WORK)) and not any(map(has, _SIGNS_OF_KNOWLEDGE))


def classify(message: str) -> Intent:
    return shipped_model().classify(speech_in(message))


@cache
def shipped_model() -> Model:
    return Model(MODEL_FILE.read_bytes())
