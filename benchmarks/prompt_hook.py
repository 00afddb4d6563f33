"""Time the hooks against a bare interpreter, taking turns so that all see the same load.

python -m benchmarks.prompt_hook [--rounds N] [--records FOLDER]
"""

import argparse
import json
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks import harness
from tests.support.cli import EXECUTABLE, Knowq
from tests.support.git import Git

_BARE = "python -c pass"
_QUESTION = ("prompt", {"prompt": "Why did we choose Redis for sessions?"})


def _reading(path: str, **fields: str) -> tuple[str, dict]:
    return "tool", {"tool_name": "Read", "tool_input": {"file_path": path}, **fields}


_EVENTS = {
    "an instruction": ("prompt", {"prompt": "Rename this variable and run the tests"}),
    "1 MB pasted": ("prompt", {"prompt": "Fix this:\n" + "  at frame.call (a.js:1:1)\n" * 38_000}),
    "a file with nothing": _reading("other.py"),
    "a file, given before": _reading("fares.py", session_id="one"),
    "a file with a rule": _reading("fares.py"),
    "a shell command": ("tool", {"tool_name": "Bash", "tool_input": {"command": "cat other.py"}}),
    "an order, unrelated": ("prompt", {"prompt": "Add a dark mode to the settings page"}),
    "an order, judged": ("prompt", {"prompt": "Move the sessions out of Redis and into cookies"}),
    "an offer": ("prompt", {"prompt": "We decided to drop the XML feed because nobody reads it"}),
    "a lookup, model warm": _QUESTION,
}


def _timed(knowq: Knowq, event: str | None = None, fields: dict | None = None) -> float:
    command = [EXECUTABLE, "hook", event] if event else [sys.executable, "-c", "pass"]
    options = {"cwd": knowq.project, "env": knowq.env, "capture_output": True, "check": True}
    return harness.timed(
        partial(subprocess.run, command, input=json.dumps(fields).encode(), **options)
    )


def _report(knowq: Knowq, rounds: int, events: dict[str, tuple[str, dict]]) -> None:
    runs = {name: partial(_timed, knowq, *each) for name, each in {_BARE: (), **events}.items()}
    medians = harness.in_turns(rounds, runs)
    for name, seconds in medians.items():
        print(f"{name:26}{seconds * 1000:7.1f} ms{seconds / medians[_BARE]:7.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--records", type=Path, help="a folder of Markdown to add as a vault")
    given = parser.parse_args()
    with harness.private_knowq(**harness.with_model()) as knowq:
        Git.init(knowq).commit("Start", {"fares.py": "", "other.py": ""})
        knowq("init")
        if given.records:
            shutil.copytree(given.records, knowq.project / "records")
            knowq("vaults", "add", "records")
        knowq("index")
        knowq("save", "Sessions live in Redis", "--body", "It expires them for us.")
        knowq("note", "constraint", "Fares are rounded down", "--file", "fares.py")
        knowq("index")
        _report(knowq, given.rounds, _EVENTS)
        knowq("down")
        _report(knowq, 5, {"a lookup, stack down": _QUESTION})
        _report(knowq.with_env(KNOWQ_EMBEDDINGS="off"), 5, {"the brief": ("session-start", {})})


if __name__ == "__main__":
    main()
