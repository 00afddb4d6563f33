"""How often `knowq search` finds the answer, with the model and by words, beside bm25s.

    python -m benchmarks.recall locomo DATA
    python -m benchmarks.recall adrs FOLDER [QUESTIONS]

DATA holds facts.jsonl (vault, id, text) and questions.jsonl (vault, text, answers). FOLDER holds
numbered decision records; the questions in adr_questions.tsv are on those of alphagov/govuk-aws.
"""

import json
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from benchmarks import harness
from tests.support.cli import Knowq
from tests.support.queue import write_vaults


class Vault(NamedTuple):
    items: dict[str, str]
    """Each one's Markdown, by the name that the answers use."""
    questions: list[tuple[str, set[str]]]


def locomo(data: Path) -> Iterator[Vault]:
    def rows(name: str, vault: str | None = None) -> list[dict]:
        parsed = map(json.loads, (data / name).read_text().splitlines())
        return [row for row in parsed if vault in (None, row["vault"])]

    for vault in dict.fromkeys(row["vault"] for row in rows("facts.jsonl")):
        facts = {str(r["id"]): r["text"] for r in rows("facts.jsonl", vault)}
        asked = [(r["text"], set(map(str, r["answers"]))) for r in rows("questions.jsonl", vault)]
        yield Vault(facts, asked)


def adrs(
    folder: Path, questions: Path = harness.ROOT / "benchmarks/adr_questions.tsv"
) -> list[Vault]:
    texts = {path.name[:4]: path.read_text() for path in sorted(folder.glob("[0-9]*.md"))}
    rows = [line.split("\t") for line in questions.read_text().splitlines() if line[0] != "#"]
    return [Vault(texts, [(text, set(names.split(",")) - {"-"}) for names, text in rows])]


def bm25s(texts: list[str], queries: list[str]) -> dict:
    python = harness.peer_python("bm25s", "bm25s", "pystemmer")
    given = json.dumps({"texts": texts, "queries": queries})
    script = harness.ROOT / "benchmarks/peers/on_bm25s.py"
    return json.loads(subprocess.check_output([python, script], input=given, text=True))


def rankings(knowq: Knowq, vault: Vault) -> dict[str, list[list[str]]]:
    write_vaults(knowq.project, Team="folder:items")
    (folder := knowq.project / "items").mkdir()
    for name, text in vault.items.items():
        # A fact has no title. This one tells nothing, which is the harder case for the model.
        front = "" if text.startswith("#") else f"---\ntitle: Fact {name}\n---\n"
        (folder / f"{name}.md").write_text(front + text)
    assert knowq.json("index")["model"]
    queries, names = [text for text, _ in vault.questions], list(vault.items)

    def searched(command: Knowq) -> list[list[str]]:
        found = (command.json("search", query, "--limit", 5)["items"] for query in queries)
        return [[Path(item["path"]).stem for item in items] for items in found]

    peer = bm25s(list(vault.items.values()), queries)["best"]
    return {
        "knowq": searched(knowq),
        "knowq, by words": searched(knowq.with_env(KNOWQ_EMBEDDINGS="off")),
        "bm25s": [[names[number] for number in best] for best in peer],
    }


def main(vaults: list[Vault]) -> None:
    results = defaultdict(list)
    with harness.private_knowq(**harness.with_model()) as knowq:
        for number, vault in enumerate(vaults):
            (folder := knowq.project / str(number)).mkdir()
            for system, ranked in rankings(knowq.at(folder), vault).items():
                results[system] += zip(ranked, (each for _, each in vault.questions), strict=True)
    for system, pairs in results.items():
        answerable = [(ranked, answers) for ranked, answers in pairs if answers]
        first, in_five = (
            mean(bool(answers & set(ranked[:count])) for ranked, answers in answerable)
            for count in (1, 5)
        )
        print(f"{system:16} {len(answerable)} questions: first {first:.3f}, in five {in_five:.3f}")


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[1] not in ("locomo", "adrs"):
        sys.exit(__doc__)
    main(list({"locomo": locomo, "adrs": adrs}[sys.argv[1]](*map(Path, sys.argv[2:]))))
