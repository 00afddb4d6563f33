"""`knowq install` and `knowq uninstall`."""

from typing import Annotated, Literal

import typer

from producers.cli.command import Commands
from producers.cli.invocation import Invocation
from producers.install import installer

commands = Commands()

Target = Annotated[
    Literal["claude", "codex", "cursor", "gemini", "git"],
    typer.Argument(metavar="TARGET", help="claude, codex, cursor, gemini or git."),
]
Shared = Annotated[
    bool,
    typer.Option("--shared", help="Use the settings that the team commits, not your own."),
]


@commands.command("install", "install claude", "install cursor --shared", "install git")
def install(cli: Invocation, target: Target, shared: Shared = False) -> None:
    """Register knowq's hooks and MCP server with an agent, or its post-commit hook with git."""
    lines = installer.install(cli.project, target, shared=shared)
    cli.emit({"target": target, "messages": lines}, lines)


@commands.command("uninstall", "uninstall claude", "uninstall git")
def uninstall(cli: Invocation, target: Target, shared: Shared = False) -> None:
    """Remove what `install` added, and nothing else."""
    lines = installer.uninstall(cli.project, target, shared=shared)
    cli.emit({"target": target, "messages": lines}, lines)
