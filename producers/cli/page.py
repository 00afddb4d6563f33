"""`knowq serve`."""

from typing import Annotated

import typer

from producers.cli.command import Commands
from producers.cli.invocation import Invocation
from producers.cli.options import Port

commands = Commands()


@commands.command("serve", "serve", "serve --port 8420 --no-open")
def serve(
    cli: Invocation,
    port: Port = 0,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the address.")] = False,
) -> None:
    """Search, read and review the team's knowledge in your browser."""
    from producers.web.server import serve

    def announce(url: str) -> None:
        lines = [f"The page is at {url}", "That address logs you in. Ctrl-C stops it."]
        cli.emit_line({"url": url}, lines)

    serve(cli.project.root, port, announce, opens=not no_open)
