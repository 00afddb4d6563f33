"""The one way to fill a template. Every value is escaped, and control characters are shown."""

from collections.abc import Iterable
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from knowq.research.formats import one_line
from knowq.text.decoding import counted, printable

_FOLDER = Path(__file__).parent


def environment_with(*folders: Path) -> Environment:
    """It has the shared templates, and those in `folders`."""
    environment = Environment(
        loader=FileSystemLoader([*folders, _FOLDER / "templates"]),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": counted,
        "exact": _exact,
        "marked": _marked,
        "with_code": _with_code,
    }
    return environment


def assets(*names: str) -> str:
    return "\n".join((_FOLDER / "assets" / name).read_text("utf-8") for name in names)


def _exact(text: str) -> Markup:
    """With its spaces and line ends, for a form's field or a block of plain text."""
    return escape(printable(text))


def _as_text(value: object) -> object:
    """Applied to every value, before it is escaped."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(one_line(value))
    return value


def _marked(pieces: Iterable[tuple[str, bool]]) -> Markup:
    return Markup().join(
        Markup("<mark>{}</mark>" if is_marked else "{}").format(printable(piece))
        for piece, is_marked in pieces
    )


def _with_code(advice: str) -> Markup:
    """Our own messages put commands between backticks."""
    return Markup().join(
        Markup("<code>{}</code>" if number % 2 else "{}").format(piece)
        for number, piece in enumerate(advice.split("`"))
    )
