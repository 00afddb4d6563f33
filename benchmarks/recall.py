"""How often `knowq search` finds the answer, beside bm25s and basic-memory.

    python -m benchmarks.recall locomo DATA
    python -m benchmarks.recall adrs FOLDER [QUESTIONS]

DATA holds facts.jsonl (vault, id, text) and questions.jsonl (vault, text, answers). FOLDER holds
numbered decision records; the questions in adr_questions.tsv are on those of alphagov/govuk-aws.
basic-memory needs a `python3.12` whose SQLite loads extensions, and Linux's `unshare`, which keeps
it off the network.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

from benchmarks import harness
from tests.support.queue import write_vaults

PEERS = harness.ROOT / "benchmarks/peers"

Rankings = dict[str, list[list[str]]]
"""For each system, the five best names for each question of all vaults."""


class Vault(NamedTuple):
    items: dict[str, str]
    """Each one's Markdown, by the name that the answers use."""
    questions: list[tuple[str, set[str]]]

    @property
    def queries(self) -> list[str]:
        return [text for text, _ in self.questions]

    @property
    def markdown(self) -> dict[str, str]:
        """A fact has no title. This one tells nothing, which is the harder case for a model."""
        return {
            name: text if text.startswith("#") else f"---\ntitle: Fact {name}\n---\n{text}"
            for name, text in self.items.items()
        }

    def write(self, folder: Path) -> Path:
        folder.mkdir(parents=True)
        for name, text in self.markdown.items():
            (folder / f"{name}.md").write_text(text)
        return folder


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
    return asked([python, PEERS / "on_bm25s.py"], None, texts=texts, queries=queries)


def asked(command: list, environment: dict | None, **given: object) -> Any:
    text = json.dumps(given, default=str)
    return json.loads(subprocess.check_output(command, env=environment, input=text, text=True))


def on_knowq(vaults: list[Vault]) -> Rankings:
    with harness.private_knowq(**harness.with_model()) as knowq:
        folders = [v.write(knowq.project / f"{n}/items").parent for n, v in enumerate(vaults)]
        for folder in folders:
            write_vaults(folder, Team="folder:items")
            assert knowq.at(folder).json("index")["model"]
        settings = {"knowq": knowq, "knowq, by words": knowq.with_env(KNOWQ_EMBEDDINGS="off")}
        command, queries = [sys.executable, PEERS / "on_knowq.py"], [v.queries for v in vaults]
        return {
            name: asked(command, each.env, folders=folders, queries=queries)
            for name, each in settings.items()
        }


def on_bm25s(vaults: list[Vault]) -> Rankings:
    ranked = []
    for vault in vaults:
        names, peer = [*vault.items], bm25s([*vault.items.values()], vault.queries)
        ranked += [[names[number] for number in best] for best in peer["best"]]
    return {"bm25s": ranked}


def on_basic_memory(vaults: list[Vault]) -> Rankings:
    with harness.private_knowq(**harness.with_model()) as knowq:
        knowq("index")  # It fetches the judge.
        [judge] = Path(knowq.env["KNOWQ_HOME"]).glob("models/*/judge")
        found = [
            basic_memory(vault, ["hybrid", "vector"])
            | {"reranked": basic_memory(vault, ["hybrid"], judge)["hybrid"]}
            for vault in vaults
        ]
    return {f"basic-memory, {way}": [e for each in found for e in each[way]] for way in found[0]}


def basic_memory(vault: Vault, searches: list[str], judge: Path | None = None) -> Rankings:
    """It takes a minute for each vault, and its version is pinned, so its answers are kept."""
    python = harness.peer_python("basic-memory", "basic-memory==0.24.1", base="python3.12")
    script, installed = PEERS / "on_basic_memory.py", python.parents[1]
    inputs = json.dumps([script.read_text(), vault.markdown, vault.queries, searches]).encode()
    if not (kept := installed / f"answers-{sha256(inputs).hexdigest()[:16]}.json").exists():
        models = {"FASTEMBED_CACHE_PATH": str(installed / "models")}
        subprocess.run([python, script, "download"], env=os.environ | models, check=True)
        with tempfile.TemporaryDirectory(prefix="knowq-bench-") as home:
            found = asked(
                ["unshare", "--map-root-user", "--net", python, script],
                {"HOME": home, "PATH": os.defpath, "HF_HUB_OFFLINE": "1", **models},
                folder=vault.write(Path(home, "notes")),
                queries=vault.queries,
                searches=searches,
                judge=judge,
            )
        kept.write_text(json.dumps(found))
    return json.loads(kept.read_text())


def main(vaults: list[Vault]) -> None:
    answers = [each for vault in vaults for _, each in vault.questions]
    for run in (on_knowq, on_bm25s, on_basic_memory):
        for system, ranked in run(vaults).items():
            pairs = [pair for pair in zip(ranked, answers, strict=True) if pair[1]]
            first, in_five = (
                mean(bool(right & set(best[:count])) for best, right in pairs) for count in (1, 5)
            )
            print(f"{system:24}{len(pairs)} questions: first {first:.3f}, in five {in_five:.3f}")


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[1] not in ("locomo", "adrs"):
        sys.exit(__doc__)
    main(list({"locomo": locomo, "adrs": adrs}[sys.argv[1]](*map(Path, sys.argv[2:]))))
