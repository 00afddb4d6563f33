"""Where a folder vault is, and which files it has. Its ID arrives with a clone: trust nothing."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from knowq.project.root import Project
from knowq.system.errors import KnowqError, explained
from knowq.text.decoding import read_bytes
from knowq.vaults.base import RefusedVault
from knowq.vaults.folder.parser import (
    CONFLICT,
    FILE_LIMIT,
    SUFFIXES,
    ItemFile,
    parse_file,
    unreadable,
)
from knowq.vaults.vault_file import FOLDER_PREFIX, VaultEntry, VaultTable

MOST_FILES = 200_000

_SAVED_NAME = re.compile(r"-[0-9a-f]{12}\.md")


class Folder(NamedTuple):
    root: Path
    """The project's."""
    name: str
    """The folder's real path from there."""

    @classmethod
    def of(cls, project: Project, vault_id: str) -> "Folder":
        """Raises unless the folder, which need not exist, is really below the project's root."""
        written = vault_id[len(FOLDER_PREFIX) :].strip().replace("\\", "/")
        root = project.root.resolve()
        real = Path(os.path.realpath(root / written.replace("\0", "")))
        if written.startswith("~") or not real.is_relative_to(root):
            cause = "leaves the project"
        elif real == root:
            cause = "is the whole project"
        elif {".git", ".knowq"} & {part.lower() for part in real.relative_to(root).parts}:
            cause = "is inside git's or knowq's own folder"
        elif os.path.lexists(real) and not real.is_dir():
            cause = "is not a folder"
        else:
            return cls(root, real.relative_to(root).as_posix())
        raise RefusedVault(
            f"The vault {vault_id} {cause}, so it is neither read nor written.",
            "Name a folder inside the project, with no link that leads out of it.",
        )

    @property
    def path(self) -> Path:
        return self.root / self.name

    def walk(self) -> Iterator[tuple[str, os.DirEntry[str]]]:
        """Each Markdown file by its path from the root, and what `read` will have to explain."""
        for count, (name, found) in enumerate(walk_markdown(self.path)):
            if count == MOST_FILES:
                raise KnowqError(
                    f"{self.name} has over {MOST_FILES:,} Markdown files, the limit for a vault.",
                    "Split it into several vaults.",
                )
            text = name if name.isascii() else os.fsencode(name).decode(errors="replace")
            yield f"{self.name}/{text}", found

    def load(self, name: str) -> bytes:
        path = self.root / name
        is_at_top = name.rpartition("/")[0] == self.name  # Which is known to be no link.
        if path.is_symlink() or not (is_at_top or os.path.realpath(path) == str(path)):
            raise KnowqError(f"{name} is a link, which a vault does not follow.")
        return read_bytes(path, FILE_LIMIT)

    def parse(self, name: str, data: bytes) -> ItemFile:
        """Markers in a document's code fence are an example, unless git says that it put them."""
        file = parse_file(name, data)
        content = file.item.content
        if not (file.is_ours or file.problem) and "<<<<<<<" in content and self._is_unmerged(name):
            return file._replace(problem=f"{name}: {CONFLICT}")
        return file

    def _is_unmerged(self, name: str) -> bool:
        from knowq.git.contents import is_unmerged

        return is_unmerged(self.root, name)

    def read(self, name: str) -> ItemFile | None:
        """None if the file is gone."""
        try:
            return self.parse(name, self.load(name))
        except (KnowqError, OSError) as error:
            return failed_read(name, error)


def failed_read(name: str, error: KnowqError | OSError) -> ItemFile | None:
    """None if the file is gone."""
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        return unreadable(name, str(explained(error)))
    problem = f"{name}: its name is not UTF-8. Rename it."
    return unreadable(name, problem) if "\ufffd" in name else None


def folders_of(project: Project, table: VaultTable) -> Iterator[tuple[VaultEntry, Folder]]:
    """The folder vaults that are where a vault may be."""
    for entry in table.usable:
        if entry.storage == "folder":
            with suppress(RefusedVault):
                yield entry, Folder.of(project, entry.id or "")


def walk_markdown(top: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Documents by their path from `top`, but none that is hidden, behind a link or ignored by git.

    Also a folder that cannot be listed, and a link to a folder or a document that lies elsewhere.
    """
    folders: list[tuple[str, os.DirEntry[str] | None]] = [("", None)]
    ignored: set[str] | None = None
    while folders:
        prefix, folder = folders.pop()
        try:
            listing = os.scandir(folder or top)
        except FileNotFoundError:
            continue
        except OSError:
            if folder is None:
                raise
            yield prefix[:-1], folder
            continue
        with listing:
            entries = list(listing)
        if ignored is not None and prefix and any(found.name == ".git" for found in entries):
            ignored |= _ignored_in(top / prefix)
        for found in entries:
            name = found.name
            if name.startswith((".", "~$")):  # Word keeps the second beside an open document.
                continue
            if (
                not prefix
                and _SAVED_NAME.fullmatch(name[-16:])
                and found.is_file(follow_symlinks=False)
            ):
                yield name, found  # What knowq has saved must be found, whatever git thinks of it.
                continue
            ignored = _ignored_in(top) if ignored is None else ignored
            if found.path in ignored:
                continue
            if found.is_file(follow_symlinks=False):
                if name.lower().endswith(SUFFIXES):
                    yield prefix + name, found
            elif found.is_dir(follow_symlinks=False):
                if name != "node_modules":
                    folders.append((f"{prefix}{name}/", found))
            elif _leads_elsewhere(Path(found.path), top):
                yield prefix + name, found


def _ignored_in(folder: Path) -> set[str]:
    from knowq.git.tree import ignored_in  # A vault of saved items needs no git.

    return ignored_in(folder)


def _leads_elsewhere(link: Path, top: Path) -> bool:
    is_wanted = link.name.lower().endswith(SUFFIXES) or os.path.isdir(link)  # noqa: PTH112
    return is_wanted and not Path(os.path.realpath(link)).is_relative_to(top)
