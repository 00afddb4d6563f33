"""What is remembered of each file, and which files to serve when several are one item."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from knowq.vaults.folder.parser import ItemFile
from knowq.vaults.folder.renderer import id_for, name_digits
from knowq.vaults.names import content_digest, short_hash
from knowq.vaults.vault_file import fold


class FileSummary(NamedTuple):
    """It holds digests, and none of the item's text."""

    stamp: str
    """Of the file's status when it was read."""
    aliases: list[str]
    """What it can be looked up by."""
    id: str
    content: str
    origin: str
    """The key and the change that made it."""
    made: str
    """Tells apart two blocks with one origin."""
    is_as_made: bool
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


def title_alias(title: str) -> str:
    return short_hash(fold(title))[:12]


def aliases_of(file: ItemFile) -> list[str]:
    names = {file.item.id.lower(), (file.item.path or "").lower(), title_alias(file.item.title)}
    return [*names, *{mark.key for mark in file.marks}]


def summary_of(file: ItemFile, stamp: str = "") -> FileSummary:
    item, first = file.item, file.marks[0] if file.marks and file.is_ours else None
    is_as_made = first is not None and item.id == id_for(item, first)
    return FileSummary(
        stamp=stamp,
        aliases=aliases_of(file),
        id=item.id,
        content=content_digest(item)[:16],
        origin=file.origin,
        made="".join(first.stamps[:1]) if first else "",
        is_as_made=is_as_made,
        problem=file.problem,
    )


def claim_on(item_id: str, path: str) -> tuple[bool, int, str]:
    """Sorts the files with one id, its owner first. A copy has a longer name, or another one."""
    return not PurePosixPath(path).stem.endswith(name_digits(item_id)), len(path), path


def sort_out(files: dict[str, FileSummary]) -> Served:
    problems = {path: summary.problem for path, summary in files.items() if summary.problem}
    ids, remarks = {path: summary.id for path, summary in files.items()}, []
    for item_id, paths in _groups(files, lambda path: files[path].id):
        owner, *copies = sorted(paths, key=lambda path: claim_on(item_id, path))
        for path in copies:
            remarks.append(f"{path} repeats the id of {owner}. Delete it, or its `id` line.")
            ids[path] = path
            if files[path].content == files[owner].content:
                del ids[path]
    owners = [path for path, item_id in ids.items() if item_id == files[path].id]
    for _, twins in _groups(owners, lambda path: files[path].origin):
        for path in _redundant({path: files[path] for path in sorted(twins)}):
            del ids[path]
    remarks += [
        f"{' and '.join(sorted(paths))} differ only in case, so a clone on macOS or Windows "
        "gets only one. Rename one."
        for _, paths in _groups(files, str.casefold)
    ]
    shown = {path: item_id for path, item_id in ids.items() if path not in problems}
    return Served(shown, problems, sorted(remarks), files.keys() - ids.keys() - problems.keys())


def _redundant(twins: dict[str, FileSummary]) -> Iterable[str]:
    """One capture, saved in two clones. Once one has been changed, the other is out of date."""
    changed = {summary.made for summary in twins.values() if not summary.is_as_made}
    seen = set()
    for path, summary in twins.items():
        if summary.content in seen or (summary.is_as_made and changed - {summary.made}):
            yield path
        else:
            seen.add(summary.content)


def _groups(paths: Iterable[str], key: Callable[[str], str]) -> list[tuple[str, list[str]]]:
    """Those of two or more."""
    groups = defaultdict(list)
    for path in paths:
        groups[key(path)].append(path)
    return [(name, group) for name, group in groups.items() if name and len(group) > 1]
