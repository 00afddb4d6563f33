"""What the ranking asks about meanings, whether the model is in this process or in another."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

LONGEST_TEXT = 4_000
"""In characters. The models read less than this of any text."""


class Scope(NamedTuple):
    """The documents of one index, by their numbers."""

    path: str
    wanted: list[int]
    """To be compared however far off they are."""
    among: list[int] | None
    """Those that may be named as the closest; None for all."""
    hidden: list[int]
    """Those that may not."""


class Closeness(NamedTuple):
    """Of a document's closest passage."""

    cosine: float
    contrast: float
    """The cosine without what all the passages have in common, such as the project's subject."""
    passage: int


Compared = list[dict[int, Closeness]]
Compare = Callable[[str, Sequence[Scope], int], Compared | None]
"""For a text, in each scope: the wanted documents and so many of the closest. None if unknown."""
