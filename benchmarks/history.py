"""How often a search and the prompt hook give the commit that answers, and how they scale.

    python -m benchmarks.history answers REPOSITORY QUESTIONS [CHATS...]
    python -m benchmarks.history scale REPOSITORY

QUESTIONS is a table in commit_questions/. Each of CHATS is a checkout that holds chat histories.
The repository is cloned, and stays as it is.
"""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from benchmarks import harness
from benchmarks.chat_histories import prompts_in
from knowq import Knowq
from knowq.agents import hooks
from knowq.project.root import Project
from tests.support import cli

QUERIES = ("Why was the default buffer size raised?", "race condition in lock files", "timeout")


@contextmanager
def cloned(repository: Path) -> Iterator[cli.Knowq]:
    with harness.private_knowq(**harness.with_model()) as knowq:
        knowq("index")  # It fetches the models.
        shutil.rmtree(knowq.project / ".knowq", ignore_errors=True)
        subprocess.run(["git", "clone", "-qsn", repository.resolve(), knowq.project], check=True)
        yield knowq


def answers(repository: Path, questions: Path, *chats: Path) -> None:
    rows = [line.split("\t") for line in questions.read_text().splitlines() if line[0] != "#"]
    sets = {
        "in its words": [row for row in rows if row[0] != "-" and len(row) == 2],
        "in other words": [row[:2] for row in rows if len(row) == 3],
    }
    with cloned(repository) as knowq:
        knowq("init")
        print(f"{knowq.json('index')['commits']:,} commits")
        project = Project(knowq.project)

        def given(prompt: str) -> str:
            context = hooks.on_prompt(project, hooks.Event(prompt=prompt)) or ""
            return context if "(commit " in context else ""

        def places(asked: list[list[str]]) -> str:
            found = [Knowq(project.root).search(text, limit=5).commits for _, text in asked]
            hits = [
                [c.id.startswith(row[0]) for c in each]
                for row, each in zip(asked, found, strict=True)
            ]
            return f"first {sum(any(each[:1]) for each in hits)}, in five {sum(map(any, hits))}"

        # A busy machine must not change what the hook gives.
        with (
            mock.patch.dict(os.environ, knowq.env),
            mock.patch.object(hooks, "_PROMPT_SECONDS", 60),
        ):
            for name, asked in sets.items():
                told = [(commit, given(text)) for commit, text in asked]
                right = sum(commit in context for commit, context in told)
                wrong = sum(bool(context) for _, context in told) - right
                with mock.patch.dict(os.environ, KNOWQ_EMBEDDINGS="off"):
                    by_words = places(asked)
                print(f"{len(asked)} questions {name}: {places(asked)} (by words: {by_words})")
                print(f"  the hook gives it for {right}, and only wrong ones for {wrong}")
            misses = [text for commit, text, *_ in rows if commit == "-"]
            prompts = [prompt for each in chats for prompt in prompts_in(each)]
            for name, texts in (("near misses", misses), ("real prompts", prompts)):
                print(f"{len(texts)} {name}: it gives any for {sum(map(bool, map(given, texts)))}")


def scale(repository: Path) -> None:
    with cloned(repository) as knowq:

        def git(*arguments: str) -> None:
            subprocess.run(
                ["git", *arguments],
                cwd=knowq.project,
                env=knowq.env,
                check=True,
                capture_output=True,
            )

        def compare(when: str) -> None:
            runs = {
                "git log --grep": lambda: harness.timed(lambda: git("log", "-i", "--grep=timeout")),
                **{
                    f"search {query[:26]}": lambda q=query: harness.timed(
                        lambda: knowq.process("search", q)
                    )
                    for query in QUERIES
                },
            }
            print(when)
            harness.print_ratios(harness.in_turns(3, runs), "git log --grep")

        stack = harness.stack_processes(knowq)
        words_only = knowq.with_env(KNOWQ_EMBEDDINGS="off")
        seconds, peak = harness.with_peak(
            stack, lambda: [words_only.process(c) for c in ("init", "index")]
        )
        count = words_only.json("index")["commits"]
        print(f"The words of {count:,} commits: {seconds:.0f} s, the stack's peak {peak:.0f} MB")

        def embed_and_search() -> None:
            job = knowq.json("index", "--no-wait")["job_id"]
            time.sleep(10)
            knowq("search", QUERIES[0])
            knowq("jobs", "wait", job)

        seconds, peak = harness.with_peak(stack, embed_and_search)
        print(f"Their meanings, and a search meanwhile: {seconds:.0f} s, peak {peak:.0f} MB")
        compare("With both models warm:")
        git("commit", "--allow-empty", "-m", "One more")
        seconds = harness.timed(lambda: knowq.process("search", QUERIES[0]))
        print(f"The first search after a commit: {seconds:.2f} s")
        knowq("down")
        compare("With no stack:")


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[1] not in ("answers", "scale"):
        sys.exit(__doc__)
    {"answers": answers, "scale": scale}[sys.argv[1]](*map(Path, sys.argv[2:]))
