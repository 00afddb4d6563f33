"""Bytes to title, date, status and blocks, for every format. Start at `reader`.

Here is only what a hook needs of it, since a hook must start quickly.
"""

from typing import Literal

Status = Literal[
    "current", "proposed", "superseded", "deprecated", "rejected", "reverted", "unknown"
]


def worded(status: str, word: str) -> str:
    """For people and agents. A status that knowq cannot place is quoted as its record has it."""
    return f'status unknown: "{word}"' if status == "unknown" else status
