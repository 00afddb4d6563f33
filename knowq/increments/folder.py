"""The increments on disk: which entries they hold, and which one today's digest adds to."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from knowq.increments.increment import (
    ENTRY_MARK,
    INCREMENTS,
    OWNER_MARK,
    UNNAMED,
    Batch,
    extended,
    new_increment,
)
from knowq.project.copies import Copies, text_of
from knowq.project.root import Project
from knowq.system.errors import Outage
from knowq.system.files import staged_write, sync_folder
from knowq.text.decoding import MB, TextFile, decode, read_bytes, sniff, to_lf

_LIMIT = 2048 * MB
_FULL = 5 * MB  # Adding to an increment rewrites it, so a large one is left alone.
_MARK_BYTES = re.compile(ENTRY_MARK.pattern.encode())


class Draft(NamedTuple):
    path: Path
    before: bytes | None
    after: Iterable[bytes]
    """Made as it is read, and so only once."""


@dataclass(frozen=True)
class IncrementFolder:
    project: Project
    confine: Callable[[Path], Path] = Path

    @property
    def path(self) -> Path:
        return self.project.context_dir / "increments"

    def entry_ids(self) -> set[str]:
        """Of every increment, including the archived ones and those of modules."""
        ids: set[str] = set()
        for path in self.files():
            with suppress(FileNotFoundError):
                ids.update(_marks_in(read_bytes(self.confine(path), _LIMIT), path))
        return ids

    def draft(self, batch: Batch, branch: str | None, clone: str = "") -> Draft:
        """Today's increment with the batch in it.

        Each author, branch and clone has its own, so that merges never meet in one file. Failing
        that, one without a clone or an owner will do. With no `branch`, the file is always new.
        """
        owners = [_hashed(f"{batch.author}\n{branch}{each}") for each in (clone, "")]
        owner = owners[0]
        day = f"{batch.time:%Y-%m-%d}"
        self.confine(self.path)
        by_owner: dict[str | None, tuple[Path, TextFile]] = {}
        for path in sorted(self.path.glob(f"{day}_*.md")):
            if path.is_file() and not path.is_symlink() and path.stat().st_size < _FULL:
                file = decode(read_bytes(path, _LIMIT), path)
                mark = OWNER_MARK.search(file.text)
                if not self._has_lost_notes(path, file):
                    by_owner[mark[1] if mark else None] = path, file
        found = next((by_owner[each] for each in (*owners, None) if each in by_owner), None)
        if found and branch is not None:
            path, file = found
            after = map(file.encode_addition, extended(to_lf(file.text), batch, owner))
            return Draft(path, file.encode(file.text), chain([file.bom], after))
        # The suffix keeps the name apart from other branches' and from archived files.
        slug = f"{batch.slug}-{_hashed(owner + batch.first_entries[0].id)}"
        while os.path.lexists(path := self.path / f"{day}_{slug}.md"):
            slug = f"{batch.slug}-{_hashed(slug)}"
        return Draft(path, None, map(str.encode, new_increment(batch, slug, owner)))

    def write(self, draft: Draft, last_check: Callable[[], None] = lambda: None) -> None:
        data = b"".join(draft.after)
        draft.path.parent.mkdir(parents=True, exist_ok=True)
        sync_folder(self.path.parent)
        Copies(self.project).keep({self.name_of(draft.path): data}, INCREMENTS)
        with staged_write(draft.path, data):
            last_check()
            if (draft.path.read_bytes() if draft.path.exists() else None) != draft.before:
                raise Outage(f"{draft.path} was edited or moved meanwhile.", "Try again.")

    def unused_path_beside(self, path: Path) -> Path:
        """Of the same day, and with none of a note's words."""
        return path.with_name(f"{path.name[:10]}_{UNNAMED}-{os.urandom(3).hex()}.md")

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.project.root).as_posix()

    def _has_lost_notes(self, path: Path, file: TextFile) -> bool:
        """A stash may have them, and would conflict with whatever is added to the file now."""
        copy = text_of(Copies(self.project).read(self.name_of(path)) or b"")
        return not INCREMENTS.marks_in(copy) <= INCREMENTS.marks_in(file.text)

    def files(self) -> Iterator[Path]:
        context = self.project.context_dir
        # Walking follows no links, so the folders that people do link are named.
        tops = (context, self.path, self.path / "archive", context / "archive")
        for top in (top for top in tops if top is context or top.is_symlink()):
            self.confine(top)
            for folder, _, names in os.walk(top, onerror=_unless_missing):
                if {"increments", "archive"} & set(Path(folder).relative_to(context).parts):
                    paths = (Path(folder, name) for name in names if name.endswith(".md"))
                    yield from (path for path in paths if path.is_file())


def _marks_in(data: bytes, path: Path) -> Iterator[str]:
    """The ids of the entries that an increment has."""
    if sniff(data)[1] != "utf-8":
        data = decode(data, path).text.encode(errors="replace")
    return (found[1].decode() for found in _MARK_BYTES.finditer(data))


def _unless_missing(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:6]
