"""Run real agents against a scripted model, and check what reaches it. Linux only.

    npm install --prefix FOLDER @anthropic-ai/claude-code @openai/codex @google/gemini-cli
    python -m benchmarks.clients FOLDER [claude|codex|gemini ...]

It moves into a network namespace that has only loopback. Each client gets an empty environment and
a HOME of its own, and is set up by `knowq install`. With KNOWQ_EMBEDDINGS naming a folder that has
both models, an order is tried too. The last requests are left in FOLDER, to be read.
"""

import json
import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks import harness
from benchmarks.clients.drivers import DRIVERS, NOTE
from benchmarks.clients.model import Call, ScriptedModel
from tests.support.agents import increments, wait_for_submitters
from tests.support.cli import Knowq
from tests.support.git import Git
from tests.support.waiting import wait_until

_INSIDE = "--inside"
_QUESTION = "Where do we keep sessions?"
_BRIEF, _FINDING = "Nobody deploys on Fridays", "It expires them for us"
_ON_READ, _ON_EDIT = "Fares are rounded down", "Tax is rounded per line"
_SUPERSEDED = "Fares are rounded up"
_SIDES = ("Seats are reserved for an hour", "Seats are never reserved")
_RULES = {
    ".cursor/rules/fares.mdc": "---\nglobs: fares.py\n---\nFares have no currency sign",
    ".claude/rules/fares.md": "---\npaths: fares.py\n---\nFares are never negative",
    "AGENTS.md": "# Sessions\nWe keep sessions for an hour",
}

Checks = Iterator[tuple[str, bool]]


def _stock(knowq: Knowq) -> None:
    git = Git.init(knowq)
    knowq("init", "--shared")
    git.commit("Start", {"fares.py": "FARE = 1\n", "seats.py": "SEATS = 4\n", **_RULES})
    knowq("save", "Sessions live in Redis", "--body", _FINDING)
    knowq("note", "constraint", _BRIEF)
    old = knowq.json("note", "constraint", _SUPERSEDED, "--file", "fares.py")["id"]
    knowq("note", "constraint", _ON_READ, "--file", "fares.py", "--supersedes", old)
    for side in _SIDES:
        knowq("note", "decision", side, "--detail", f"Reason: {side}", "--file", "seats.py")
    git("add", "-A")
    git("commit", "-m", "Know things")
    knowq("note", "constraint", _ON_EDIT, "--file", "tax.py")
    knowq("index")


def _checks(name: str, program: Path, knowq: Knowq, model: ScriptedModel) -> Checks:
    _stock(knowq)
    driver = DRIVERS[name](model.url, Path(knowq.env["HOME"]), knowq.project)
    knowq("install", name)

    def converse(
        prompt: str, calls: list[Call], *options: str, folder: Path = knowq.project
    ) -> str:
        """The last request, which holds the whole conversation."""
        model.calls, model.requests = list(calls), []
        run = subprocess.run(
            [program, *options, *driver.arguments, prompt],
            cwd=folder,
            env=knowq.env | driver.variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=240,
        )
        if run.returncode:
            print(run.stdout, run.stderr, file=sys.stderr)
        with (program.parents[2] / f"{name}.jsonl").open("a") as log:
            print(last := json.dumps(model.requests[-1:]), file=log)
        return last

    seen = converse(_QUESTION, driver.calls)
    yield "the guidance arrives", "Take a note" in seen
    yield "the brief arrives once", seen.count(_BRIEF) == 1
    yield "the question's finding arrives once", seen.count(_FINDING) == 1
    yield "a file's constraint arrives once in two reads", seen.count(_ON_READ) == 1
    yield "another's arrives with an edit", seen.count(_ON_EDIT) == 1
    for path, rule in _RULES.items():
        yield f"{path} arrives once", seen.count(rule.rpartition("\n")[2]) == 1
    yield "the superseded one does not", _SUPERSEDED not in seen
    yield "nothing of ours is escaped", "&lt;knowq" not in seen and "&gt; Fares" not in seen
    yield "an MCP note is digested at the end", _is_digested(knowq.project)

    seen = converse("Rename the helper and run the tests", [])
    yield "an instruction gets only the brief", seen.count("knowq-context") == 2 and _BRIEF in seen
    seen = converse("Go ahead", [driver.shell])
    yield "a shell read brings both sides", all(f"Reason: {each}" in seen for each in _SIDES)
    if knowq.env["KNOWQ_EMBEDDINGS"] != "off":
        seen = converse("Move the sessions out of Redis and into cookies", [])
        yield "an order brings what it goes against", "go against" in seen and _FINDING in seen
    if name == "claude":
        converse("/compact", [], "--continue")
        seen = converse("Carry on", [], "--continue")
        yield "the brief comes again after compaction", seen.count(_BRIEF) == 1
        moved = Call("mcp__knowq__note", NOTE | {"summary": "Noted after the move"})
        converse("Work in a worktree", [Call("EnterWorktree", {"name": "fix"}), moved])
        tree = knowq.project / ".claude/worktrees/fix"
        yield "a note follows into a worktree", _is_digested(tree, "Noted after the move")
        knowq("uninstall", name)
        (service := knowq.project / "service").mkdir()
        for command in (["init"], ["install", name]):
            knowq("-C", service, *command)
        converse("Take a note", [Call("mcp__knowq__note", NOTE)], folder=service)
        yield "installed in a monorepo's subfolder, the server loads", _is_digested(service)
    yield "no hook has failed", not (knowq.home / "logs/hooks.log").exists()


def _is_digested(project: Path, text: str = NOTE["summary"]) -> bool:
    wait_for_submitters(project)
    try:
        wait_until(lambda: text in increments(project), "the digest", timeout=20)
    except AssertionError:
        return False
    return True


def main(folder: str, *names: str) -> int:
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("This network namespace has more than loopback.")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    model, failures = ScriptedModel(), 0
    for name in names or DRIVERS:
        print(name)
        with harness.private_knowq(KNOWQ_EMBEDDINGS=os.getenv("KNOWQ_EMBEDDINGS", "off")) as knowq:
            program = Path(folder, "node_modules/.bin", name).absolute()
            for check, holds in _checks(name, program, knowq, model):
                print(f"  {'ok    ' if holds else 'FAILED'} {check}", flush=True)
                failures += not holds
    return failures


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    if sys.argv[1] == _INSIDE:
        sys.exit(1 if main(*sys.argv[2:]) else 0)
    again = [sys.executable, "-m", "benchmarks.clients", _INSIDE, *sys.argv[1:]]
    os.execvp("unshare", ["unshare", "--map-root-user", "--net", *again])
