"""What is remembered of each file, and which files to serve when several are one item."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from knowq.vaults.folder.reading import ItemFile
from knowq.vaults.folder.writing import file_name, id_for, name_digits
from knowq.vaults.naming import content_digest, short_hash
from knowq.vaults.vault_file import fold


class Card(NamedTuple):
    """It holds digests, and none of the item's text."""

    stamp: str
    """Of the file's status when it was read."""
    clues: list[str]
    """What it can be looked up by."""
    id: str
    content: str
    origin: str
    """The key and the change that made it."""
    made: str
    """Tells apart two blocks with one origin."""
    is_as_made: bool
    is_plain: bool
    """Whether the file's name gives every clue."""
    problem: str


class Served(NamedTuple):
    ids: dict[str, str]
    """The files to show, each with the id that it goes by."""
    problems: dict[str, str]
    """The files that are left out, and why."""
    remarks: list[str]
    """About files that are served, but could use a person's attention."""
    hidden: set[str]
    """The files that only repeat another."""


def title_clue(title: str) -> str:
    return short_hash(fold(title))[:12]


def card_of(file: ItemFile, stamp: str = "") -> Card:
    item, first = file.item, file.marks[0] if file.marks and file.is_ours else None
    names = {item.id.lower(), (item.path or "").lower(), title_clue(item.title)}
    is_as_made = first is not None and item.id == id_for(item, first)
    is_as_named = (item.path or "").endswith(f"/{file_name(item)}")
    return Card(
        stamp=stamp,
        clues=[*names, *{mark.key for mark in file.marks}],
        id=item.id,
        content=content_digest(item)[:16],
        origin=f"{first.key}{first.change}" if first else "",
        made="".join(first.stamps[:1]) if first else "",
        is_as_made=is_as_made,
        is_plain=is_as_made and is_as_named and len(file.marks) == 1,
        problem=file.problem,
    )


def claim_on(item_id: str, path: str) -> tuple[bool, int, str]:
    """Of the files with one id, the least has it: a copy gets a longer name, or another one."""
    return not PurePosixPath(path).stem.endswith(name_digits(item_id)), len(path), path


def sort_out(cards: dict[str, Card]) -> Served:
    problems = {path: card.problem for path, card in cards.items() if card.problem}
    ids, remarks = {path: card.id for path, card in cards.items()}, []
    for item_id, paths in _groups(cards, lambda path: cards[path].id):
        owner, *copies = sorted(paths, key=lambda path: claim_on(item_id, path))
        for path in copies:
            remarks.append(f"{path} repeats the id of {owner}. Delete it, or its `id` line.")
            ids[path] = path
            if cards[path].content == cards[owner].content:
                del ids[path]
    owners = [path for path, item_id in ids.items() if item_id == cards[path].id]
    for _, twins in _groups(owners, lambda path: cards[path].origin):
        for path in _redundant({path: cards[path] for path in sorted(twins)}):
            del ids[path]
    remarks += [
        f"{' and '.join(sorted(paths))} differ only in case, so a clone on macOS or Windows "
        "gets only one. Rename one."
        for _, paths in _groups(cards, str.casefold)
    ]
    shown = {path: item_id for path, item_id in ids.items() if path not in problems}
    return Served(shown, problems, sorted(remarks), cards.keys() - ids.keys() - problems.keys())


def _redundant(twins: dict[str, Card]) -> Iterable[str]:
    """One capture, saved in two clones. Once one has been changed, the other is out of date."""
    changed = {card.made for card in twins.values() if not card.is_as_made}
    seen = set()
    for path, card in twins.items():
        if card.content in seen or (card.is_as_made and changed - {card.made}):
            yield path
        else:
            seen.add(card.content)


def _groups(paths: Iterable[str], key: Callable[[str], str]) -> list[tuple[str, list[str]]]:
    """Those of two or more."""
    groups = defaultdict(list)
    for path in paths:
        groups[key(path)].append(path)
    return [(name, group) for name, group in groups.items() if name and len(group) > 1]
