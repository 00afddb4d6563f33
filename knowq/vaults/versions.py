"""An item's earlier versions, written down so that a run of amends takes little room."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from knowq.vaults.base import Item


@dataclass(frozen=True, slots=True)
class Version:
    title: str
    updated: str
    content: str | int
    """A number means so many characters from the start of the next version."""


def packed(versions: Sequence[Item], item: Item) -> list[Version]:
    return [
        Version(
            each.title,
            each.updated,
            len(each.content) if later.content.startswith(each.content) else each.content,
        )
        for each, later in pairwise([*versions, item])
    ]


def unpacked(versions: Sequence[Version], content: str) -> list[Item]:
    """Oldest first. `content` is the item's own."""
    items = []
    for each in reversed(versions):
        content = content[: each.content] if isinstance(each.content, int) else each.content
        items.append(Item("", each.title, content, updated=each.updated))
    return items[::-1]
