"""`knowq auto`, `hook` and `mcp`, which agents call, `install`, `uninstall` and `harvest`."""

import os
from collections.abc import Iterator
from typing import Annotated, Literal

import typer

from knowq.agents import worktrees
from knowq.agents.context import save_command
from knowq.agents.messages import AutoResult
from knowq.project.root import Project
from producers.cli.command import Commands, NoWait, Timeout
from producers.cli.invocation import Invocation
from producers.cli.recall import describe_found
from producers.hooks.entry import DEADLINES, run_hook
from producers.hooks.protocol import existing_folders

commands = Commands()

# An agent may start its servers anywhere, and names the project in one of these.
_PROJECT_VARIABLES = ("CLAUDE_PROJECT_DIR", "CURSOR_PROJECT_DIR")

Target = Annotated[
    Literal["claude", "codex", "cursor", "gemini", "git"],
    typer.Argument(metavar="TARGET", help="claude, codex, cursor, gemini or git."),
]
Shared = Annotated[
    bool,
    typer.Option("--shared", help="Use the settings that the team commits, not your own."),
]


@commands.command("harvest", "harvest")
def harvest(cli: Invocation, no_wait: NoWait = False, timeout: Timeout = None) -> None:
    """Turn what Claude Code remembers of this project into proposals. Shares nothing."""
    from knowq.harvest.job import describe

    cli.emit_result(cli.knowq.harvest(no_wait=no_wait, timeout=timeout), describe)


@commands.command(
    "auto", 'auto "Why did we choose Postgres?"', 'auto "We decided to drop IE" --json'
)
def auto(
    cli: Invocation,
    message: Annotated[list[str], typer.Argument(metavar="MESSAGE", help="A chat message.")],
) -> None:
    """Classify a chat message and route it, as the prompt hook does. Never saves."""
    outcome = cli.knowq.auto(" ".join(message))
    cli.notice(*outcome.warnings)
    cli.emit(outcome, _describe(outcome, cli.project))


@commands.command("hook", "hook prompt < event.json", "hook post-commit")
def hook(
    cli: Invocation,
    event: Annotated[str, typer.Argument(help=f"One of {', '.join(DEADLINES)}.")],
) -> None:
    """Handle an agent's event (JSON on stdin) or a commit. Always exits 0; see `doctor`."""
    run_hook([event, "-C", str(cli.directory)] if cli.directory else [event])


@commands.command("mcp", "mcp")
def mcp(cli: Invocation) -> None:
    """Serve knowq's tools to an agent, over MCP on stdin and stdout."""
    from producers.mcp_server.server import serve

    project = cli.project if cli.directory else _agents_project()
    serve(lambda: project if cli.directory else worktrees.current(project))


@commands.command("install", "install claude", "install cursor --shared", "install git")
def install(cli: Invocation, target: Target, shared: Shared = False) -> None:
    """Register knowq's hooks and MCP server with an agent, or its post-commit hook with git."""
    from producers.install import installer

    lines = installer.install(cli.project, target, shared=shared)
    cli.emit({"target": target, "messages": lines}, lines)


@commands.command("uninstall", "uninstall claude", "uninstall git")
def uninstall(cli: Invocation, target: Target, shared: Shared = False) -> None:
    """Remove what `install` added, and nothing else."""
    from producers.install import installer

    lines = installer.uninstall(cli.project, target, shared=shared)
    cli.emit({"target": target, "messages": lines}, lines)


def _agents_project() -> Project:
    named = existing_folders([os.environ.get(name) for name in _PROJECT_VARIABLES])
    here = Project.find()
    start = Project.find(named[0]) if named else here
    # After a move into a worktree, the variable still names the checkout that the agent left.
    return here if here.checkout_name and here.is_worktree_beside(start) else start


def _describe(outcome: AutoResult, project: Project) -> Iterator[str]:
    if outcome.items or not outcome.commits:
        yield from _describe_records(outcome, project)
    yield from ["These commits may answer it:"] * bool(outcome.commits)
    yield from map(describe_found, outcome.commits)


def _describe_records(outcome: AutoResult, project: Project) -> Iterator[str]:
    if outcome.intent == "none" and outcome.vault is None:
        yield "Neither a question about the team's past nor knowledge to save."
    elif outcome.vault is None:
        sort = "A question" if outcome.intent == "query" else "Worth saving"
        if project.find_vaults_file():
            yield f'{sort}, but no "When to {outcome.intent}" rule in knowz-vaults.md matches.'
        else:
            yield f"{sort}, but this project has no knowz-vaults.md. `knowq init` writes one."
    elif outcome.items and outcome.template is None:
        is_question = outcome.intent == "query"
        yield f"{'A question for' if is_question else 'This may bear on it, in'} {outcome.vault}:"
        yield from map(describe_found, outcome.items)
    elif outcome.intent != "save":
        yield f"A question for {outcome.vault}; nothing found."
    elif outcome.known:
        yield "Already saved, so nothing is offered:"
        yield describe_found(outcome.known)
    elif outcome.template is None:
        yield "Worth saving, but it seems to hold a credential. Take that out first."
    else:
        yield f"Worth saving to {outcome.vault}. Nothing was saved; to save it, run"
        yield f"  {save_command(outcome.vault)}\nwith the text in this form:"
        yield from (f"  {line}" for line in outcome.template.splitlines())
        yield from ["If it reverses one of these, add --supersedes ID:"] * bool(outcome.items)
        yield from map(describe_found, outcome.items)
