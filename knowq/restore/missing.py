"""Find the accepted text that is in no checkout, stash, commit or vault."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from knowq.capture.survey import confirmed_among
from knowq.git import contents
from knowq.git.repository import Repository
from knowq.project.copies import Accepted, Copies, Copy, among, text_of
from knowq.project.root import Project
from knowq.restore.formats import format_of, is_outbox, marks_in
from knowq.restore.watch import watch
from knowq.system.errors import KnowqError
from knowq.text.decoding import MB, read_bytes
from knowq.vaults.folder.place import folders_of
from knowq.vaults.vault_file import load_vaults

_LIMIT = 200 * MB
_SUFFIXES = (".md", ".markdown", ".mdx")


class Missing(NamedTuple):
    accepted: Accepted
    copy: Copy


def find_missing(project: Project) -> list[Missing]:
    """Oldest first. The copies of what turns out to be committed or confirmed are let go."""
    copies, worktrees = Copies(project), project.in_each_worktree()
    roots = [each.root for each in worktrees.values()]
    for each in worktrees.values():
        watch(each)
    copies.displace_all_but(worktrees)
    absent = [*copies.displaced(), *(c for c in copies.followed() if not _is_in_place(c, roots))]
    found = [
        Missing(a, c) for c in absent for a in format_of(c.name).read(c.name, c.text) if a.text
    ]
    settled, elsewhere = _whereabouts(project, roots, found) if found else (set(), set())
    for copy in absent:
        copies.drop([copy], format_of(copy.name), among(settled))
    safe = settled | elsewhere
    # Of two copies of one thing, the later stays, in the earlier's place.
    return list({e.accepted.marks: e for e in found if not e.accepted.marks <= safe}.values())


def count_missing(project: Project) -> int:
    return len({(each.accepted.kind, each.accepted.id) for each in find_missing(project)})


def _whereabouts(
    project: Project, roots: Sequence[Path], found: Sequence[Missing]
) -> tuple[set[str], set[str]]:
    """The marks that a commit or a vault has, and those that only a checkout or a stash has."""
    places = _places(project, (each.copy for each in found))
    settled, elsewhere = set[str](), set[str]()
    for root in roots:
        elsewhere |= _marks_of(_files(root / place for place in places), root)
    if checkout := project.checkout:
        repository, paths = Repository(*checkout), [project.root / place for place in places]
        settled = _marks_of(contents.in_history(repository, paths), project.root)
        elsewhere |= _marks_of(contents.in_stashes(repository, paths), project.root)
    blocks = "".join(each.accepted.text for each in found if each.accepted.kind == "block")
    settled |= confirmed_among(project, blocks) if blocks else set()
    return settled, elsewhere


def _is_in_place(copy: Copy, roots: Sequence[Path]) -> bool:
    data = copy.data
    for _, live in _files(root / copy.name for root in roots) if data else ():
        if live == data or marks_in(copy.name, copy.text) <= marks_in(copy.name, text_of(live)):
            return True
    return not data


def _places(project: Project, absent: Iterable[Copy]) -> list[str]:
    """Where their text may have gone: a note to an increment, or an item to another name."""
    places = {copy.name if is_outbox(copy.name) else copy.name.partition("/")[0] for copy in absent}
    places |= {path.relative_to(project.root).as_posix() for path in project.outbox_files}
    with suppress(KnowqError, OSError):
        places |= {folder.name for _, folder in folders_of(project, load_vaults(project))}
    return sorted({*places, project.context_dir.name})


def _files(tops: Iterable[Path]) -> contents.Files:
    for top in tops:
        below = (Path(folder, name) for folder, _, names in os.walk(top) for name in names)
        for path in below if top.is_dir() else [top]:
            if path.name.lower().endswith(_SUFFIXES):
                with suppress(OSError, KnowqError):
                    yield path, read_bytes(path, _LIMIT)


def _marks_of(files: contents.Files, root: Path) -> set[str]:
    names = ((path.relative_to(root).as_posix(), data) for path, data in files)
    wanted = ((name, data) for name, data in names if name.lower().endswith(_SUFFIXES))
    return {mark for name, data in wanted for mark in marks_in(name, text_of(data))}


def by_id(missing: Iterable[Missing], given: str) -> Iterator[Missing]:
    """Those with this id or, if none has it, with the one id that starts so."""
    starting = [each for each in missing if each.accepted.id.startswith(given)]
    ids = {each.accepted.id for each in starting}
    if given not in ids and (len(ids) > 1 or len(given) < 4):
        return iter(())
    return (each for each in starting if each.accepted.id == given or given not in ids)
