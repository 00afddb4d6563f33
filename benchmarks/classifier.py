"""Score the shipped classifier on messages that played no part in training or tuning.

python -m benchmarks.classifier [MESSAGES.jsonl ...]
"""

import argparse
from pathlib import Path

from knowq.agents.classifier import classify
from training.scores import read_examples, score

_VECTORS = Path(__file__).parent.parent / "tests" / "vectors" / "auto"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help='lines of {"text", "label"}')
    for path in parser.parse_args().files or sorted(_VECTORS.glob("*.jsonl")):
        verdicts = [(example, classify(example.text)) for example in read_examples(path)]
        print(f"{path.name}: {score((each.label, verdict) for each, verdict in verdicts)}")
        for language, is_chinese in (("English", False), ("Chinese", True)):
            own = [(e.label, v) for e, v in verdicts if _is_chinese(e.text) == is_chinese]
            print(f"  {language}: {score(own)}")


def _is_chinese(text: str) -> bool:
    return any("\u4e00" <= character <= "\u9fff" for character in text)


if __name__ == "__main__":
    main()
