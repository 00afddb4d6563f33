"""`knowq init` and `run`."""

import shlex
from collections.abc import Iterator
from typing import Annotated

import typer

from knowq.client.sweep import RunResult
from knowq.jobs.messages import describe_result
from knowq.project.root import Project
from knowq.setup.messages import Initialised, Known
from knowq.text.decoding import counted
from producers.cli.command import (
    Commands,
    NoWait,
    Timeout,
)
from producers.cli.invocation import NEEDS_ATTENTION, Invocation

commands = Commands()


@commands.command("init", "init", "init --shared")
def init(
    cli: Invocation,
    shared: Annotated[
        bool,
        typer.Option("--shared", help="Move the vault to knowledge/, for git."),
    ] = False,
) -> None:
    """Give this project a vault and a place for notes. Keeps what exists."""
    outcome = cli.knowq.init(shared=shared)
    if outcome.known.commits:
        cli.fetch_model()
    cli.emit(outcome, _describe_init(cli.project, outcome))


@commands.command("run", "run", "run --web")
def run(
    cli: Invocation,
    web: Annotated[bool, typer.Option("--web", help="Also run plans that search the web.")] = False,
    no_wait: NoWait = False,
    timeout: Timeout = None,
) -> None:
    """Flush, digest and curate whatever is waiting in this project."""
    result = cli.knowq.run(web=web, no_wait=no_wait, timeout=timeout)
    if no_wait:
        emit_submitted_run(cli, result)
    else:
        cli.emit(result, _describe_run(result), needs_attention=result.needs_attention)
    for _, ended in result.results[:1]:
        cli.fetch_model_after(ended)


def _describe_init(project: Project, outcome: Initialised) -> Iterator[str]:
    changes = {"Created": outcome.created, "Kept": outcome.kept, "Updated": outcome.updated}
    yield f"Set up knowq in {project.root}:"
    for verb, paths in changes.items():
        yield from (f"  {verb} {path.relative_to(project.root)}" for path in paths)
    if outcome.published:
        yield f"\nPublished {counted(len(outcome.published), 'item')}. Read before you commit:"
        yield from (f"  {each.path}  {each.title}" for each in outcome.published)
    if outcome.private:
        yield f"\nKept {counted(len(outcome.private), 'item')} private, in this clone:"
        yield from (f"  {each.id}  {each.reason}" for each in outcome.private)
    yield ""
    yield from _advice(project, outcome)
    yield from outcome.warnings
    for folder in outcome.documents:
        command = f"knowq vaults add {shlex.quote(folder)}"
        yield f"{folder} looks like the team's knowledge. `{command}` makes it searchable."
    yield "\n`note` keeps one line about the code; `save` keeps a title with some explanation."
    yield 'Next: knowq save "A decision" --body "…", or knowq install claude'
    yield from _describe_known(outcome.known)


def _describe_known(known: Known) -> Iterator[str]:
    counts = {"commit": known.commits, "record": known.records, "rule file": known.rule_files}
    if not (listed := [counted(count, noun) for noun, count in counts.items() if count]):
        yield "\nknowq knows nothing here yet."
        return
    names = " and ".join(filter(None, [", ".join(listed[:-1]), listed[-1]]))
    older = f", and is reading {counted(known.unread_commits, 'older commit')}"
    yield f"\nknowq already knows {names} here{older * bool(known.unread_commits)}. Ask it:"
    yield f"  {known.ask}"


def _advice(project: Project, outcome: Initialised) -> Iterator[str]:
    yield "Commit these files. Notes will go to .ai-context/, which is for the team too."
    if not (folder := outcome.shared_folder):
        yield f"Local vaults live in {project.state_dir}, which git does not track."
        yield "They are private to this clone. `knowq init --shared` shares one through git."
        return
    yield f"Each item that you save is a file in {folder}/, which a pull brings to others."
    if outcome.has_private and not outcome.private:
        yield "This clone has private items left. `knowq init --shared` publishes them."


def _describe_run(result: RunResult) -> Iterator[str]:
    sections = [list(describe_result(kind, ended)) for kind, ended in result.results]
    sections.append(list(left_undone(result)))
    yield "\n\n".join("\n".join(lines) for lines in sections if lines) or "Nothing is waiting."


def left_undone(result: RunResult) -> Iterator[str]:
    for plan in result.web_plans:
        yield (
            f"{plan.project_path} would search the web for {', '.join(plan.sub_question_ids)}; "
            "`knowq run --web` does that."
        )
    yield from result.errors


def emit_submitted_run(cli: Invocation, result: RunResult) -> None:
    """For `--no-wait`."""
    cli.notice(*left_undone(result))
    cli.emit_submitted(*result.job_ids)
    cli.exit_status = NEEDS_ATTENTION if result.errors else 0
