"""Assemble the command line, importing only the module of the command that was called."""

import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from knowq import __version__
from knowq.system.errors import UsageError
from producers.cli.command import Directory, Group
from producers.cli.invocation import Invocation

# Help panel, module in this package, and the commands that its `commands` group defines.
_MODULES = (
    ("Start here", "demo", ("demo",)),
    ("Start here", "project", ("init", "run")),
    ("Capture", "capture", ("save", "amend", "update", "import", "flush")),
    ("Capture", "pending", ("pending",)),
    ("Capture", "restore", ("restore", "forget")),
    ("Recall", "recall", ("search", "why", "list", "index", "show", "export", "serve")),
    ("Recall", "vaults", ("vaults",)),
    ("Keep it true", "aging", ("check", "verify", "brief")),
    ("Keep it true", "review", ("review",)),
    ("Digest", "digest", ("note", "digest")),
    ("Curate", "curate", ("plan", "curate")),
    ("Curate", "candidates", ("candidates",)),
    ("Agents", "agents", ("auto", "hook", "mcp", "harvest", "install", "uninstall")),
    ("Operate", "jobs", ("jobs",)),
    ("Operate", "stack", ("up", "down", "status", "worker", "doctor", "flower")),
)

_HELP = """\
Keep what your team learns, and bring it back to everyone and their coding agents.

What knowq accepted is never lost and never applied twice; what it cannot decide, it keeps \
and explains. Try `knowq demo` first.

Exit status: 0 done, 1 could not run, 2 wrong usage, 3 something is held or a part failed.
"""


def run(arguments: list[str]) -> int:
    app = build(_command_named(arguments))
    try:
        # Typer words a usage error itself, but not as JSON.
        in_words = "--json" not in arguments
        return int(app(args=arguments, prog_name="knowq", standalone_mode=in_words) or 0)
    except SystemExit as ending:
        return int(ending.code or 0)
    except typer.TyperException as error:
        Invocation(None, as_json=True).fail(UsageError(error.format_message(), "See --help."), 2)
        return 2
    except typer.Abort:
        return 1
    finally:
        _flush_output()


def build(only: str | None = None) -> typer.Typer:
    app = typer.Typer(
        cls=Group,
        help=_HELP,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_global_options)
    for panel, module, names in _MODULES:
        if only is None or only in names:
            import_module(f"producers.cli.{module}").commands.add_to(app, panel)
    return app


def command_names() -> list[str]:
    return [name for _, _, names in _MODULES for name in names]


def _command_named(arguments: list[str]) -> str | None:
    first = arguments[2:3] if arguments[:1] == ["-C"] else arguments[:1]
    return next((name for name in first if name in command_names()), None)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"knowq {__version__}")
        raise typer.Exit


def _global_options(
    context: typer.Context,
    directory: Directory = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    context.obj = directory


def _flush_output() -> None:
    try:
        sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
