"""`knowq auto`, `hook` and `mcp`: the commands that agents call."""

from typing import Annotated

import typer

from producers.cli.command import Commands
from producers.cli.invocation import Invocation

commands = Commands()


@commands.command("hook", "hook prompt < event.json", "hook post-commit")
def hook(
    cli: Invocation,
    event: Annotated[str, typer.Argument(help="prompt, stop, session-end or post-commit.")],
) -> None:
    """Handle an agent's event (JSON on stdin) or a commit. Always exits 0; see `doctor`."""
    from producers.hooks.entry import run_hook

    run_hook([event, "-C", str(cli.directory)] if cli.directory else [event])
