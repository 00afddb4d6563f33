"""Fit the classifier: `python -m training.train`, or with `--cross-validate` to try a change.

Multinomial logistic regression by stochastic gradient descent. It is seeded, so the same
messages give the same model.
"""

import argparse
import math
import random
import tomllib
from collections import Counter
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from knowq.agents.classifier import BIAS, MODEL_FILE, Model, features
from knowq.agents.speech import speech_in
from training.scores import LABELS, Example, score

_MESSAGES = Path(__file__).with_name("messages")
_FRAMES = Path(__file__).with_name("frames.toml")
_FILLINGS = {"work": 5, "private": 1}
# Of each label: how many long messages are made, and of how many short ones.
_JOINED = (("none", 250, (2, 3, 4, 6)), ("none", 40, (25,)), ("save", 50, (2, 2, 3)))
_EPOCHS = 12
_RATE = 0.4
_DROPOUT = 0.25  # Hiding features at random keeps the model from leaning on any one word.
_TYPO_RATE = 0.15
_CAUTION = 0.4  # Log-odds held against a trigger: an interruption costs more than a miss.
_SCALE = 100
_SMALLEST_WEIGHT = 4
_FOLDS = 5


def training_examples() -> list[Example]:
    """One message a line, in files named `<label>.<language>.txt`. `⏎` is a line end."""
    return [
        Example(line.replace("⏎", "\n"), path.name.partition(".")[0])
        for path in sorted(_MESSAGES.glob("*.txt"))
        for line in path.read_text("utf-8").splitlines()
    ]


def train(examples: list[Example]) -> bytes:
    chance = random.Random(0)
    rows = [
        (sorted(features(speech_in(text)).items()), LABELS.index(example.label))
        for example in (*examples, *_filled_frames(chance), *_joined(examples, chance))
        for text in (example.text, _retyped(example.text, chance))
    ]
    # A row and its retyped twin count twice, so this asks for more than one message.
    uses = Counter(name for row, _ in rows for name, _ in row)
    weights = {name: [0.0] * len(LABELS) for name, count in uses.items() if count > 2}
    weights[BIAS] = [0.0] * len(LABELS)
    order = [row for _ in range(_EPOCHS) for row in chance.sample(rows, len(rows))]
    for done, (row, label) in enumerate(order):
        kept = [
            (weights[name], value / (1 - _DROPOUT))
            for name, value in row
            if name in weights and chance.random() > _DROPOUT
        ]
        # The rate fades to nothing, so that the last few messages cannot tilt the result.
        _step([*kept, (weights[BIAS], 1)], label, _RATE * (1 - done / len(order)) ** 2)
    weights[BIAS][LABELS.index("none")] += _CAUTION
    return b"".join(sorted(_lines(weights)))


def cross_validate(examples: list[Example]) -> Iterator[tuple[Example, str]]:
    """Each message, with the verdict of a model that was trained without it."""
    for fold in range(_FOLDS):
        model = Model(train([e for index, e in enumerate(examples) if index % _FOLDS != fold]))
        yield from ((e, model.classify(speech_in(e.text))) for e in examples[fold::_FOLDS])


def _filled_frames(chance: random.Random) -> Iterator[Example]:
    data = tomllib.loads(_FRAMES.read_text("utf-8"))
    for label, frames in data["frames"].items():
        for frame, (sphere, count) in product(frames, _FILLINGS.items()):
            for _ in range(count):
                words = {slot: chance.choice(choices) for slot, choices in data[sphere].items()}
                yield Example(frame.format_map(words), label if sphere == "work" else "none")


def _joined(examples: list[Example], chance: random.Random) -> Iterator[Example]:
    """Real prompts run to many sentences, in which some cue or other is bound to turn up."""
    for label, count, lengths in _JOINED:
        texts = [each.text for each in examples if each.label == label and "\n" not in each.text]
        for _ in range(count):
            is_english = chance.choice(texts).isascii()
            alike = [text for text in texts if text.isascii() == is_english]
            parts = chance.sample(alike, chance.choice(lengths))
            yield Example(". ".join(part.rstrip(".。") for part in parts), label)


def _step(row: list[tuple[list[float], float]], label: int, rate: float) -> None:
    """Written out for the three labels, since all of training's time is spent here."""
    query = save = none = 0.0
    for weight, value in row:
        query += weight[0] * value
        save += weight[1] * value
        none += weight[2] * value
    odds = [math.exp(query), math.exp(save), math.exp(none)]
    query, save, none = (rate * ((k == label) - own / sum(odds)) for k, own in enumerate(odds))
    for weight, value in row:
        weight[0] += query * value
        weight[1] += save * value
        weight[2] += none * value


def _retyped(text: str, chance: random.Random) -> str:
    """The message as typed in a hurry: slips of the finger, and often no closing mark."""
    words = [_slip(w, chance) if chance.random() < _TYPO_RATE else w for w in text.split(" ")]
    typed = " ".join(words)
    return typed.rstrip("?？.。") if chance.random() < 0.5 else typed


def _slip(word: str, chance: random.Random) -> str:
    if len(word) < 3:
        return word
    at = chance.randrange(1, len(word) - 1)
    head, letter, following, tail = word[:at], word[at], word[at + 1], word[at + 2 :]
    return head + chance.choice([following, following + letter, letter * 2 + following]) + tail


def _lines(weights: dict[str, list[float]]) -> Iterator[bytes]:
    for name, (query, save, none) in weights.items():
        scaled = round((query - none) * _SCALE), round((save - none) * _SCALE)
        if max(map(abs, scaled)) >= _SMALLEST_WEIGHT:
            yield f"{name}\t{scaled[0]}\t{scaled[1]}\n".encode()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cross-validate", action="store_true", help="score; write nothing")
    examples = training_examples()
    if parser.parse_args().cross_validate:
        verdicts = list(cross_validate(examples))
        for example, verdict in verdicts:
            if verdict != example.label:
                print(f"{example.label} taken for {verdict}: {example.text}")
        print(score((example.label, verdict) for example, verdict in verdicts))
    else:
        MODEL_FILE.write_bytes(train(examples))
        print(f"Wrote {MODEL_FILE} from {len(examples)} messages.")


if __name__ == "__main__":
    main()
