"""The arguments and options that several commands take."""

import math
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer


def _seconds(given: str) -> float:
    with suppress(ValueError):
        if 0 <= (seconds := float(given)) < math.inf:
            return seconds
    raise typer.BadParameter(f"{given!r} is not a number of seconds.")


def whole_number(least: int = 1, most: int = 10**9) -> Callable[[str], int]:
    """A parser for an option. Typer's own ranges would be printed in the help."""

    def parse(given: str) -> int:
        with suppress(ValueError):
            if least <= (number := int(given)) <= most:
                return number
        raise typer.BadParameter(f"{given!r} is not a whole number from {least} to {most:,}.")

    return parse


Directory = Annotated[
    Path | None,
    typer.Option("-C", metavar="DIR", help="Use this project instead of the nearest one."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON value on stdout.")]
NoWait = Annotated[bool, typer.Option("--no-wait", help="Print the job's id and return at once.")]
Timeout = Annotated[
    float | None,
    typer.Option(
        metavar="SECONDS", parser=_seconds, help="Stop waiting after this long. The job goes on."
    ),
]
Supersedes = Annotated[
    list[str] | None,
    typer.Option(metavar="ID", help="An item, note or ADR that this replaces. Repeatable."),
]
Files = Annotated[
    list[str] | None, typer.Option(help="A file or folder that it is about. Repeatable.")
]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Say what would happen, and change nothing.")
]
Limit = Annotated[
    int, typer.Option(metavar="N", parser=whole_number(), help="Show at most this many.")
]
Port = Annotated[
    int, typer.Option(metavar="N", parser=whole_number(0, 65535), help="0 takes a free one.")
]
RecordId = Annotated[str, typer.Argument(metavar="ID", help="Its id, or the start of it.")]
Vault = Annotated[str | None, typer.Option(help="A vault's name or ID, or a routing token.")]
ProjectPath = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The research project. Default: the only one here."),
]
