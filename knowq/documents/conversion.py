"""Write Markdown, which is what the readers of the other formats turn them into."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

MOST_COLUMNS = 63
"""Word's own limit. It bounds what a merged cell can claim to span."""

_REPEATED_CHARACTERS = 200
_MARKUP = re.compile(
    r"`|\*(?!\s)|(?<!\S)_(?=\S)|(?<=_)_|<(?=[A-Za-z/!?])|~(?=~)|&(?=#?\w+;)|\\(?=\W)"
)
_BLOCK_START = re.compile(r"^(?=[#>|]|[-=]+$)", re.MULTILINE)
_ROMAN = (
    *((1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l")),
    *((40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")),
)


class Converted(NamedTuple):
    text: str
    properties: Mapping[str, str]
    """What the file holds beside its text, under the keys that front matter has for it."""


class Cell(NamedTuple):
    text: str
    columns: int = 1
    rows: int = 1


def escaped(text: str) -> str:
    """So that Markdown takes none of it for inline markup."""
    return _MARKUP.sub(r"\\\g<0>", text)


def paragraph(text: str) -> str:
    """So that Markdown takes none of its lines for the start of another block."""
    return _BLOCK_START.sub(r"\\", "\n".join(filter(None, map(str.strip, text.split("\n")))))


def heading(level: int, text: str) -> str:
    return f"{'#' * min(level, 6)} {' '.join(text.split())}"


def roman(number: int) -> str:
    text = ""
    for worth, letters in _ROMAN:
        times, number = divmod(number, worth)
        text += letters * times
    return text


def code_span(text: str) -> str:
    text = " ".join(text.split())
    return f"`` {text} ``" if "`" in text else f"`{text}`"


def fenced(code: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("```+", code))])
    return f"{fence}\n{code.strip(chr(10))}\n{fence}" if code.strip() else ""


def table(rows: Iterable[Sequence[Cell]]) -> str:
    """A merged cell is repeated in each place that it covers, so every row stands on its own."""
    grid: list[list[str]] = []
    above: dict[int, tuple[str, int]] = {}  # By column: a text, and the last row that it covers.
    for number, row in enumerate(rows):
        line: list[str] = []
        for cell in [*row, None]:
            while above.get(len(line), ("", -1))[1] >= number:
                line.append(above[len(line)][0])
            if cell is None:
                break
            text = " ".join(cell.text.split()).replace("|", "\\|")
            again = text if len(text) <= _REPEATED_CHARACTERS else "(the same)"
            is_caption = len(row) == 1 and not line
            span = min(max(cell.columns, 1), MOST_COLUMNS)
            for column in range(len(line), min(len(line) + span, MOST_COLUMNS)):
                above[column] = again, number + cell.rows - 1
            line += [text, *["" if is_caption else again] * (span - 1)]
        if any(line):
            grid.append(line)
    if not grid:
        return ""
    grid[0] += [""] * (max(map(len, grid)) - len(grid[0]))
    grid.insert(1, ["---"] * len(grid[0]))
    return "\n".join(f"| {' | '.join(line)} |" for line in grid)


def document(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(str.strip, blocks)) + "\n"
