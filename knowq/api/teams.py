"""`init`, `vaults`, `vaults add` and `import`."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from knowq.api.base import Base, PathLike, operation
from knowq.capture.messages import ImportResult
from knowq.jobs.messages import Message
from knowq.system.errors import KnowqError, adding_to_errors, explained

if TYPE_CHECKING:
    from knowq.vaults.library import Library
    from knowq.vaults.vault_file import VaultEntry


class Published(Message):
    id: str
    title: str
    path: str


class KeptPrivate(Message):
    id: str
    title: str
    """Empty if the item may hold a credential."""
    reason: str


class Initialised(Message):
    created: list[Path]
    kept: list[Path]
    updated: list[Path]
    published: list[Published] = []
    """The local items that `shared` has moved to the folder."""
    private: list[KeptPrivate] = []
    documents: list[str] = []
    """Folders of decision records that `add_vault` could read."""
    warnings: list[str] = []


class ListedVault(Message):
    name: str
    id: str | None
    items: int | None
    """None if it is on a server, or cannot be read."""
    default: bool
    private: bool
    """Whether it holds what this clone saved before the vault was shared."""
    problems: list[str] = []
    """Why it, or some of its files, cannot be read."""
    remarks: list[str] = []


class Vaults(Message):
    vaults: list[ListedVault]


class Teams(Base):
    @operation
    def init(self, *, shared: bool = False) -> Initialised:
        """Give the project a vault and a place for notes. Keeps what exists.

        With `shared`, the default vault becomes a folder for git, and its items move there.
        """
        from knowq.api.setup import initialise
        from knowq.api.sharing import share, unread_decisions

        outcome = Initialised.model_validate(initialise(self._project))
        outcome = share(self._project, outcome) if shared else outcome
        return outcome.model_copy(update={"documents": unread_decisions(self._project)})

    @operation
    def vaults(self) -> Vaults:
        """The project's vaults, and what is wrong with any of their files. No server is asked."""
        from knowq.vaults.library import Library

        library = Library(self._project)
        return Vaults(vaults=[listed_vault(library, entry) for entry in library.table.vaults])

    @operation
    def add_vault(self, path: PathLike) -> Vaults:
        """Read a folder of Markdown files in place, as a vault. Gives that vault alone."""
        from knowq.api.setup import ensure_vaults_file
        from knowq.api.sharing import require_apart
        from knowq.vaults.folder.place import Folder, folders_of
        from knowq.vaults.library import Library
        from knowq.vaults.routing import is_token
        from knowq.vaults.vault_edits import add_unrouted
        from knowq.vaults.vault_file import FOLDER_PREFIX, fold, load_vaults

        project, given = self._project, self._here / path
        folder = Folder.of(project, FOLDER_PREFIX + os.path.relpath(given, self.root))
        if not folder.path.is_dir():
            raise KnowqError(f"There is no folder {given}.", "Name a folder of Markdown files.")
        table = load_vaults(project)
        known = (entry.id for entry, other in folders_of(project, table) if other == folder)
        if (vault_id := next(known, None)) is None:
            require_apart(project, folder)
            ensure_vaults_file(project)
            names = {fold(entry.name) for entry in load_vaults(project).vaults}
            is_taken = is_token(folder.name) or fold(folder.name) in names
            vault_id = FOLDER_PREFIX + folder.name
            add_unrouted(project, folder.name + "/" * is_taken, vault_id)
        library = Library(project)
        return Vaults(vaults=[listed_vault(library, library.entries(vault_id)[0])])

    @operation
    def import_(
        self,
        paths: PathLike | Iterable[PathLike],
        *,
        vault: str | None = None,
        category: str | None = None,
        allow_secret: bool = False,
        no_wait: bool = False,
        timeout: float | None = None,
    ) -> ImportResult:
        """Queue Markdown files as items, then flush. A changed file updates its item."""
        from knowq.capture.import_intake import Import
        from knowq.capture.intake import flush_request

        given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
        files = Import(self._project, vault=vault, category=category, allow_secret=allow_secret)
        files.queue([self._here / each for each in given])
        with adding_to_errors(
            f"The files are queued in {self._project.queue_file}; `knowq flush` goes on."
        ):
            result = self._run(flush_request(self._project), ImportResult, no_wait, timeout)
        return result.model_copy(update={"skipped": files.skipped})


def listed_vault(library: "Library", entry: "VaultEntry") -> ListedVault:
    from knowq.search.collections import Collection

    listed = ListedVault(
        name=entry.name,
        id=entry.id,
        items=0 if entry.id and not entry.is_remote else None,
        default=entry == library.table.default,
        private=entry.is_private,
    )
    try:
        with library.opened(entry) as vault:
            if absence := Collection("item", entry).absence(library.project):
                raise absence
            if vault is None:
                return listed
            listed = listed.model_copy(update={"items": vault.count()})
            found: dict[str, object] = {"problems": vault.problems(), "remarks": vault.remarks()}
    except (KnowqError, OSError) as error:
        found = {"items": None, "problems": [str(explained(error))]}
    return listed.model_copy(update=found)
