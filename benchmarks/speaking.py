"""How often the prompt hook speaks when it should, and when it should not.

    python -m benchmarks.speaking RECORDS QUESTIONS [REPOSITORY...]

RECORDS is a folder of numbered decision records, and QUESTIONS a table of questions on them, such
as adr_questions.tsv. Each REPOSITORY is a checkout that holds chat histories; none is printed.
"""

import os
import shutil
import sys
from pathlib import Path
from statistics import mean
from unittest import mock

from benchmarks import harness
from benchmarks.chat_histories import prompts_in
from knowq.agents.classifier import classify
from knowq.agents.trigger import Outcome, consider
from knowq.project.root import Project


def report(project: Project, rows: list[list[str]], prompts: list[str]) -> None:
    def outcome(message: str) -> Outcome:
        return consider(project, message, classify(message))

    def is_answered(question: str, answers: str) -> bool:
        paths = [each.document.path or "" for each in outcome(question).items]
        return any(answer in path for answer in answers.split(",") for path in paths)

    right = [is_answered(text, answers) for answers, text in rows if answers != "-"]
    silent = [not outcome(text).items for answers, text in rows if answers == "-"]
    print(f"  right item given for {sum(right)} of {len(right)} questions ({mean(right):.0%})")
    print(f"  silent for {sum(silent)} of {len(silent)} without an answer ({mean(silent):.0%})")
    if outcomes := list(map(outcome, prompts)):
        offers = mean(each.template is not None for each in outcomes)
        speaks = offers + mean(bool(each.items) for each in outcomes)
        print(f"  of {len(prompts)} real prompts, speaks on {speaks:.1%}, offers on {offers:.1%}")


def main(records: Path, questions: Path, *repositories: Path) -> None:
    rows = [line.split("\t") for line in questions.read_text().splitlines() if line[0] != "#"]
    prompts = [prompt for each in repositories for prompt in prompts_in(each)]
    with harness.private_knowq(**harness.with_model()) as knowq:
        for path in records.rglob("[0-9]*.md"):
            copy = knowq.project / "records" / path.relative_to(records)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
        knowq("init")
        knowq("vaults", "add", "records")
        assert knowq.json("index")["model"]
        for name, setting in (("With the model", "on"), ("By words", "off")):
            print(name)
            with mock.patch.dict(os.environ, knowq.env, KNOWQ_EMBEDDINGS=setting):
                report(Project(knowq.project), rows, prompts)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
