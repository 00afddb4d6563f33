"""What commands share: `--json`, `-C` and other options, error messages and exit statuses."""

import inspect
import math
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from typer.core import TyperCommand, TyperGroup

from knowq.system.errors import KnowqError, UsageError, explained
from producers.cli.invocation import Interrupted, Invocation

Handler = TypeVar("Handler", bound=Callable[..., None])


_INTERRUPTED = 130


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


class _PlainHelp:
    """Help that names what to type. Typer's own shows Python's types, as in `--json <bool>`."""

    def format_help(self: Any, context: Any, formatter: Any) -> None:
        for parameter in self.get_params(context):
            placeholder = _placeholder(parameter)
            parameter.display_type_rich = lambda ctx, shown=placeholder: shown
        super().format_help(context, formatter)  # type: ignore[misc]


class Command(_PlainHelp, TyperCommand):
    pass


class Group(_PlainHelp, TyperGroup):
    pass


def _placeholder(parameter: Any) -> str | None:
    if parameter.param_type_name == "argument" or parameter.is_flag:
        return None
    return str(parameter.metavar or parameter.name.upper())


class Commands:
    """A module's commands. Each handler takes an `Invocation`, then its own arguments."""

    def __init__(self, group: str | None = None, help: str = "") -> None:
        self._group = group
        self._help = help
        self._entries: list[tuple[str, Callable[..., None], str]] = []
        self._default: Callable[..., None] | None = None

    def command(
        self, name: str, *examples: str, default: bool = False
    ) -> Callable[[Handler], Handler]:
        """Register a handler. A group's `default` also runs when no subcommand is named."""

        def register(handler: Handler) -> Handler:
            epilog = "\n\n".join(["Examples:", *(f"`knowq {line}`" for line in examples)])
            self._entries.append((name, _adapted(handler), epilog if examples else ""))
            if default:
                self._default = _adapted(handler)
            return handler

        return register

    def add_to(self, app: typer.Typer, panel: str) -> None:
        if self._group is None:
            for name, handler, epilog in self._entries:
                app.command(name, cls=Command, epilog=epilog, rich_help_panel=panel)(handler)
            return
        group = typer.Typer(cls=Group, no_args_is_help=self._default is None)
        for name, handler, epilog in self._entries:
            group.command(name, cls=Command, epilog=epilog)(handler)
        if self._default:
            group.callback(invoke_without_command=True)(self._default)
        app.add_typer(group, name=self._group, help=self._help, rich_help_panel=panel)


def _adapted(handler: Callable[..., None]) -> Callable[..., None]:
    """Give Typer the handler's own parameters plus the shared ones."""

    def run(context: typer.Context, as_json: bool, directory: Path | None, **own: Any) -> None:
        directory = directory or context.obj
        if subcommand := context.invoked_subcommand:
            if any(value != defaults[name] for name, value in own.items()):
                raise typer.BadParameter(f"its options go after `{subcommand}`.")
            context.obj, context.meta["json"] = directory, as_json
            return
        cli = Invocation(directory, as_json or context.meta.get("json", False))
        try:
            handler(cli, **own)
        except BrokenPipeError:
            pass
        except OSError as error:
            cli.fail(explained(error), 1)
        except Interrupted as error:
            cli.fail(error, _INTERRUPTED)
        except KnowqError as error:
            cli.fail(error, 2 if isinstance(error, UsageError) else 1)
        raise typer.Exit(cli.exit_status)

    def keyword(name: str, annotation: object, default: object) -> inspect.Parameter:
        kind = inspect.Parameter.KEYWORD_ONLY
        return inspect.Parameter(name, kind, annotation=annotation, default=default)

    own = list(inspect.signature(handler).parameters.values())[1:]
    defaults = {each.name: each.default for each in own}
    parameters = [
        keyword("context", typer.Context, inspect.Parameter.empty),
        *(keyword(each.name, each.annotation, each.default) for each in own),
        keyword("as_json", Json, False),
        keyword("directory", Directory, None),
    ]
    run.__doc__ = handler.__doc__
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run
