"""Help that names what to type. Typer's own shows Python's types, as in `--json <bool>`."""

from typing import Any

from typer.core import TyperCommand, TyperGroup


class _PlainHelp:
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
