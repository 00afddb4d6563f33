"""Which commits HEAD holds, and which merge brought each. Commits go by their numbers."""

from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple


class Arrival(NamedTuple):
    """0 stands for none."""

    merge: int
    request: int
    """The nearest merge above it that is a pull request's."""


def arrivals(
    head: int, parents: Mapping[int, Sequence[int]], requests: Set[int]
) -> dict[int, Arrival]:
    """For each commit that `head` holds. A merge brought what its first parent lacks."""
    found: dict[int, Arrival] = {}
    waiting = [(head, Arrival(0, 0))]
    while waiting:
        commit, arrival = waiting.pop()
        # Down one branch to its fork. Its oldest merge is then on top, and so is taken first.
        while commit and commit not in found:
            found[commit] = arrival
            first, *others = parents[commit] or [0]
            for other in others:
                request = commit if commit in requests else arrival.request
                waiting.append((other, Arrival(commit, request)))
            commit = first
    return found
