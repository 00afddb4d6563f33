"""`knowq install` and `knowq uninstall`."""

from typing import Annotated, Literal

import typer

from knowq.errors import UsageError
from producers.cli.command import Commands
from producers.cli.invocation import Invocation
from producers.install import installer
from producers.install.neighbours import overlaps

commands = Commands()

Target = Annotated[Literal["claude", "cursor", "git"], typer.Argument(help="What to wire up.")]
Shared = Annotated[
    bool,
    typer.Option("--shared", help="Use the settings that the team commits, not your own."),
]


@commands.command("install", "install claude", "install cursor --shared", "install git")
def install(cli: Invocation, target: Target, shared: Shared = False) -> None:
    """Register knowq's hooks and MCP server with an agent, or its post-commit hook with git."""
    if target != "git":
        lines = installer.install(cli.project, target, shared=shared)
    else:
        from producers.install import git

        _refuse_shared(shared)
        overlap = overlaps(cli.project, target).get("post-commit")
        lines = (
            [overlap.explain("post-commit", "knowq install git")]
            if overlap
            else git.install(cli.project) or ["Already installed."]
        )
    cli.emit({"target": target, "messages": lines}, lines)


@commands.command("uninstall", "uninstall claude", "uninstall git")
def uninstall(cli: Invocation, target: Target, shared: Shared = False) -> None:
    """Remove what `install` added, and nothing else."""
    if target != "git":
        lines = installer.uninstall(cli.project, target, shared=shared)
    else:
        from producers.install import git

        _refuse_shared(shared)
        lines = git.uninstall(cli.project) or ["Nothing to remove."]
    cli.emit({"target": target, "messages": lines}, lines)


def _refuse_shared(shared: bool) -> None:
    if shared:
        raise UsageError("Git's hooks belong to one clone.", "Leave out --shared.")
