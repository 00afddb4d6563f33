"""The commits that lead to HEAD. Each has a position, which is above those of its ancestors."""

from collections.abc import Sequence
from functools import cached_property


class Graph:
    def __init__(self, lines: Sequence[str]) -> None:
        """Each line is a commit's id and its parents' ids. Parents come first."""
        self.lines = lines

    @cached_property
    def positions(self) -> dict[str, int]:
        return {line.partition(" ")[0]: position for position, line in enumerate(self.lines)}

    def holds(self, commit: int, other: int) -> bool:
        """Whether `other` is `commit` or one of its ancestors."""
        return other <= commit and not self._non_ancestors[commit] >> (commit - other) & 1

    @cached_property
    def _non_ancestors(self) -> list[int]:
        """For each commit, bit n is set if the one n positions below is not its ancestor.

        That is 0 along a straight history, and only as long as the way back to the last fork.
        """
        masks: list[int] = []
        for position, line in enumerate(self.lines):
            found = (self.positions.get(parent) for parent in line.split()[1:])
            bits = -1
            for parent in (each for each in found if each is not None):
                step = position - parent
                bits &= masks[parent] << step | (1 << step) - 2
            masks.append(bits if bits >= 0 else (2 << position) - 2)
        return masks
