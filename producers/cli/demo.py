"""`knowq demo`: run the three jobs on an example project, then ask it a question."""

import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from knowq.aging.messages import FoundItem, WhyResult
from knowq.client.sweep import RunResult
from knowq.jobs.messages import Message, describe_result
from knowq.project.root import Project
from knowq.project.settings import load_settings
from knowq.research.layout import ResearchProject
from knowq.setup.project import copy_example
from knowq.vaults.local import vault_path
from knowq.vaults.vault_file import load_vaults
from producers.cli.command import (
    Commands,
    NoWait,
    Timeout,
)
from producers.cli.invocation import Invocation
from producers.cli.project import emit_submitted_run, left_undone
from producers.cli.recall import describe_found, describe_why

commands = Commands()

# It shares enough with its answer to be found by words, since the demo downloads no model.
_QUESTION = "Why would a reservation not expire over a holiday?"
_FILE, _LINE = "loans/reminders.py", 3
_HEADINGS = {
    "capture": "Capture: a decision and other lessons that agents had queued go into the vault.",
    "digest": "Digest: the notes from a coding session become one dated file.",
    "curate": "Curate: workers find and score sources for a research plan.",
}


class Recalled(Message):
    question: str
    items: list[FoundItem]
    context: str | None
    """What the prompt hook gives an agent for that question."""
    why: WhyResult


@commands.command("demo", "demo", "demo ~/knowq-demo")
def demo(
    cli: Invocation,
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="A new folder; default: a temporary one.")
    ] = None,
    no_wait: NoWait = False,
    timeout: Timeout = None,
) -> None:
    """See knowledge go in and come back, in a copy of an example project. Works offline."""
    project = copy_example(folder and (cli.directory or Path()) / folder)
    example = cli.knowq_at(project.root)
    if not (settings := load_settings(project.root)).redis_url:
        from knowq.client.stack import ensure_running

        ensure_running(settings)  # There is work for certain, so the workers can load meanwhile.
    # Named here, so that the user's own KNOWQ_SEARCH cannot take the demo to the web.
    result = example.run(search="folder:library", no_wait=no_wait, timeout=timeout)
    if no_wait:
        emit_submitted_run(cli, result)
        return

    from knowq.agents.hooks import Event, on_prompt

    recalled = Recalled(
        question=_QUESTION,
        items=example.search(_QUESTION, limit=1).items,
        context=on_prompt(project, Event(prompt=_QUESTION)),
        why=example.why(f"{_FILE}:{_LINE}" if project.checkout else _FILE),
    )
    lines = [*_jobs(result), *_written(project, result), *_recall(recalled), *_next_steps(project)]
    fields = result.model_dump(mode="json") | {"recall": recalled}
    cli.emit(fields, lines, needs_attention=result.needs_attention)


def _jobs(result: RunResult) -> Iterator[str]:
    yield f"Copied the example project to {result.project} and ran it."
    for kind, ended in result.results:
        yield f"\n== {_HEADINGS.get(kind, kind)}"
        yield from describe_result(kind, ended)
    yield from left_undone(result)


def _written(project: Project, result: RunResult) -> Iterator[str]:
    written = {
        "vault": [vault_path(project, vault.id or "") for vault in load_vaults(project).usable],
        "increment": [result.digest.increment] if result.digest.increment else [],
        "candidates": [ResearchProject(each.project_path).candidates for each in result.curate],
    }
    yield "\n== The three jobs have written these files."
    for label, paths in written.items():
        yield from (f"  {label:<11}{path.relative_to(project.root)}" for path in paths)


def _recall(recalled: Recalled) -> Iterator[str]:
    yield "\n== Recall: later, a teammate asks about that decision in their own words."
    yield f'$ knowq search --limit 1 "{recalled.question}"'
    yield from [*map(describe_found, recalled.items)] or ["Nothing found."]
    yield "\n== If they ask their coding agent instead, knowq's prompt hook hands it this."
    yield recalled.context or "Nothing."
    yield "\n== History: before they change a line, they ask why it is as it is."
    yield f"$ knowq why {_FILE}:{_LINE}"
    yield from describe_why(recalled.why)


def _next_steps(project: Project) -> Iterator[str]:
    command = "knowq" if shutil.which("knowq") else shlex.quote(str(Path(sys.argv[0]).absolute()))
    yield f"\nTry next:\n  cd {shlex.quote(str(project.root))}"
    for arguments in (
        'save "Renewals stop at three" --body "More kept popular titles out for months."',
        'search "When do renewals stop?"',
        'search "Did overdue fines fall?"',
        "brief",
        "candidates report",
        "down",
    ):
        yield f"  {command} {arguments}"
