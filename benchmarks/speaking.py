"""How often the prompt hook speaks when it should, and when it should not.

    python -m benchmarks.speaking RECORDS [MESSAGES...] [--chats DIR...] [--history REPOSITORY]
        [--words] [--show]

RECORDS is a folder of numbered decision records, and MESSAGES tables of questions and orders on
them, such as govuk_orders.tsv. RECORDS may also be a checkout of vectorize-io/sde-bench, which has
both. Each DIR is a checkout that holds chat histories; none is printed. With `--history`, that
repository's commits are indexed too.
"""

import argparse
import json
import os
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path
from unittest import mock

from benchmarks import harness
from benchmarks.chat_histories import prompts_in
from knowq import Knowq
from knowq.agents.hooks import Event, on_prompt
from knowq.project.root import Project
from tests.support.cli import EXECUTABLE


def copy_records(records: Path, folder: Path) -> None:
    for path in records.rglob("[0-9]*.md"):
        copy = folder / path.relative_to(records)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)


def copy_tasks(checkout: Path, folder: Path) -> list[tuple[str, str, str]]:
    """Each task's decision becomes a record, and its bug report is the order. Two halves."""
    rows = []
    for number, path in enumerate(sorted(checkout.glob("*-history/tasks/main/task.json"))):
        task = json.loads(path.read_text())
        text = f"# {task['decision_subject']}\n\n{task['decision_rationale']}\n"
        (folder / f"{task['codebase']}.md").write_text(f"---\ncategory: Decision\n---\n{text}")
        rows.append((f"tasks, half {number % 2 + 1}", task["codebase"], task["bug_report"]))
    return rows


def rows_in(table: Path) -> list[tuple[str, str, str]]:
    def sort(answers: str, text: str) -> str:
        is_order = "orders" in table.name and (text[-1] != "?" or text.startswith("Can you"))
        return "near misses" if answers == "-" else "orders" if is_order else "questions"

    rows = (line.split("\t") for line in table.read_text().splitlines() if line[0] != "#")
    return [(f"{table.stem}: {sort(*row)}", *row) for row in rows]


def report(root: Path, rows: list[tuple[str, str, str]], prompts: list[str], show: bool) -> None:
    def context(message: str) -> str:
        return on_prompt(Project(root), Event(prompt=message)) or ""

    def names(answers: str, text: str) -> bool:
        return any(answer in text for answer in answers.split(","))

    counts: dict[str, list[bool]] = defaultdict(list)
    for sort, answers, text in rows:
        said = context(text)
        ids = " ".join(line.rpartition("(ID ")[2] for line in said.splitlines() if "(ID " in line)
        is_right = not said if answers == "-" else names(answers, ids)
        counts[f"{sort}, {'silent' if answers == '-' else 'given the record'}"].append(is_right)
        if sort.endswith(("questions", "misses")):
            found = Knowq(root).search(text, limit=5)
            counts[f"{sort}, search says weak"].append(found.weak)
            if answers != "-" and found.items and names(answers, found.items[0].id):
                counts[f"{sort} that search has first, given the record"].append(is_right)
        if show and not is_right:
            print(f"  wrong: {text}")
    for said in map(context, prompts):
        counts["real prompts, speaks"].append(bool(said))
        for name, sign in (("an order", "go against"), ("an offer", "worth saving")):
            counts[f"real prompts, speaks of {name}"].append(sign in said)
        counts["real prompts, gives commits"].append("commit messages" in said)
    for name, each in sorted(counts.items()):
        print(f"{name}: {sum(each)} of {len(each)} ({sum(each) / len(each):.1%})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=Path)
    parser.add_argument("messages", nargs="*", type=Path)
    parser.add_argument("--chats", nargs="*", type=Path, default=[])
    parser.add_argument("--history", type=Path)
    parser.add_argument("--words", action="store_true", help="without the models")
    parser.add_argument("--show", action="store_true", help="print each message that went wrong")
    given = parser.parse_args()
    prompts = [prompt for each in given.chats for prompt in prompts_in(each)]
    with harness.private_knowq(**({} if given.words else harness.with_model())) as knowq:
        if given.history:
            subprocess.run(["git", "clone", "-qn", given.history, knowq.project], check=True)
        (folder := knowq.project / "records").mkdir()
        copy_records(given.records, folder)
        rows = [
            *copy_tasks(given.records, folder),
            *(r for t in given.messages for r in rows_in(t)),
        ]
        knowq("init")
        knowq("vaults", "add", "records")
        subprocess.run([EXECUTABLE, "index"], cwd=knowq.project, env=knowq.env, check=True)
        with mock.patch.dict(os.environ, knowq.env):
            report(knowq.project, rows, prompts, given.show)


if __name__ == "__main__":
    main()
