"""Tell questions about the team's past and knowledge worth saving from everything else.

A linear model; `python -m training.train` writes its weights.
"""

from functools import cache
from itertools import combinations, pairwise
from pathlib import Path
from typing import Literal

from knowq.agents.cues import with_cues
from knowq.agents.speech import Speech, speech_in, tokens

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

_FILLERS = {"ok", "okay", "so", "hey", "oh", "and", "also", "btw", "well", "hmm", "now", *",.:!"}
_CLAUSE_ENDS = frozenset(",.:;?!")
_JOINERS = {"so", "and", "then", "just", "now", "go", "但", "那", "就", "先", "然", "后"}
_MENTIONS = ("@", "#file:")  # A file's name is no cue.
_LONGEST_WORD = 24
_SHORT = 9
_LENGTH_STEPS = (3, 6, 10, 16, 32, 64)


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


def features(speech: Speech) -> dict[str, float]:
    """What the model sees of a message. Training and inference share this one function."""
    pieces = ("file" if each.startswith(_MENTIONS) else each for each in speech.text.split())
    words = [word[:_LONGEST_WORD] for word in tokens(" ".join(pieces))]
    while words and words[0] in _FILLERS:
        del words[0]
    if not words:
        return {}
    marked = with_cues(words)
    cues = _cues(marked)
    # Each group has a fixed length as a vector, so a long message is no louder than a short one.
    groups = (
        (_words(words), 1.0),
        (_spelling(words), 0.8),
        (_shape(words, marked), 0.7),
        ({f"cue {each}" for each in cues}, 1.2),
        ({f"cue {a} {b}" for a, b in combinations(sorted(cues), 2)}, 1.3),
        ({"has paste"} if speech.has_paste else set(), 0.5),
        ({"is cut"} if speech.is_cut else set(), 1.0),
    )
    return {name: weight / len(group) ** 0.5 for group, weight in groups for name in group}


def _words(words: list[str]) -> set[str]:
    pairs = pairwise(["^", *words, "$"])
    return {f"w {word}" for word in words} | {f"w {first} {second}" for first, second in pairs}


def _spelling(words: list[str]) -> set[str]:
    """Pieces of words, which survive a typo or another ending."""
    padded = [f"<{word}>" for word in words if len(word) > 2]
    return {f"s {word[at : at + 4]}" for word in padded for at in range(len(word) - 3)}


def _shape(words: list[str], marked: list[str]) -> set[str]:
    """How the message begins and ends, and which cues follow each other."""
    opening = marked[0] if marked[0].isupper() else "_"
    outline = [each if each.isupper() or each in _CLAUSE_ENDS else "_" for each in marked]
    return {
        f"first {words[0]}",
        f"opening {opening}",
        f"opening {' '.join(outline[:2])}",
        f"opening {' '.join(outline[:3])}",
        f"ending {outline[-1]}",
        f"length {sum(len(marked) > step for step in _LENGTH_STEPS)}",
        *(f"next {a} {b}" for a, b in pairwise(outline) if "_" not in (a, b)),
    }


def _cues(marked: list[str]) -> set[str]:
    """`^` marks a cue that opens a clause."""
    present = {each for each in marked if each.isupper() or each == "?"}
    plain = [each for each in marked if each not in _JOINERS]
    present |= {f"^{b}" for a, b in pairwise([".", *plain]) if a in _CLAUSE_ENDS and b.isupper()}
    present.add("asks" if _is_question(marked) else "tells")
    present.add("short" if len(marked) < _SHORT else "long")
    return present


def _is_question(marked: list[str]) -> bool:
    if "?" in marked or "WHETHER" in marked or marked[0] in ("ASK", "WHY", "IS", "DID"):
        return True
    # Chinese leaves its question words in mid-sentence.
    return not "".join(marked).isascii() and not {"ASK", "WHY"}.isdisjoint(marked)
