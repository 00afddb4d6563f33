"""What the classifier sees of a message. Training and inference share this one function."""

from itertools import combinations, pairwise

from knowq.agents.cues import with_cues
from knowq.agents.message import Speech, tokens

_FILLERS = {"ok", "okay", "so", "hey", "oh", "and", "also", "btw", "well", "hmm", "now", *",.:!"}
_CLAUSE_ENDS = frozenset(",.:;?!")
_JOINERS = {"so", "and", "then", "just", "now", "go", "但", "那", "就", "先", "然", "后"}
_MENTIONS = ("@", "#file:")  # A file's name is no cue.
_LONGEST_WORD = 24
_SHORT = 9
_LENGTH_STEPS = (3, 6, 10, 16, 32, 64)


def features(speech: Speech) -> dict[str, float]:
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
