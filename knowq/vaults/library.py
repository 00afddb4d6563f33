"""Read all of a project's vaults as one. Needs neither Redis nor a worker."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from knowq.project.root import Project
from knowq.system.errors import KnowqError, adding_to_errors
from knowq.vaults.base import Item, Listing, OwnVault, RefusedVault
from knowq.vaults.local import LocalVault, vault_path
from knowq.vaults.vault_file import VaultEntry, load_vaults, resolve_target

if TYPE_CHECKING:
    from knowq.project.settings import Settings
    from knowq.vaults.knowz.vault import KnowzVault

Place = TypeVar("Place")
Value = TypeVar("Value")


class NoSuchItem(KnowqError):
    """Every vault was asked, and none has it."""


class Shown(NamedTuple):
    item: Item
    vault: VaultEntry
    earlier_versions: list[Item]
    """Oldest first, if they were asked for."""


class Library:
    def __init__(self, project: Project, settings: "Settings | None" = None) -> None:
        """Without `settings`, they are loaded only if a Knowz vault is read."""
        self.project = project
        self.table = load_vaults(project)
        self.warnings: list[str] = []
        """The vaults that could not be read while others could."""
        self._settings = settings

    def ask_server(self, vault: VaultEntry, query: str, limit: int) -> list[Item]:
        """A Knowz vault's own results, best first."""
        with closing(self._open_knowz(vault)) as opened:
            return opened.search(query, limit)

    def listings(self, vault: VaultEntry, limit: int | None) -> list[Listing]:
        """Newest first."""
        with closing(self._open_knowz(vault)) if vault.is_remote else self.opened(vault) as opened:
            return list(opened.listings(limit)) if opened else []

    def for_each_item(
        self, visit: Callable[[VaultEntry, Item, list[Item]], None], *, vault: str | None = None
    ) -> None:
        """Each comes with its earlier versions, oldest first."""

        def read(entry: VaultEntry) -> None:
            if entry.is_remote:
                with closing(self._open_knowz(entry)) as server:
                    for listing in server.listings(None):
                        if item := server.get(listing.id):
                            visit(entry, item, [])
            with self.opened(entry) as own:
                if own:
                    self.warnings += (f"Left out: {problem}" for problem in own.problems())
                    for item in own.items():
                        visit(entry, item, list(own.earlier_versions(item))[::-1])

        self.from_each(self.entries(vault), read, lambda entry: entry.name)

    def forgotten_among(self, ids: Collection[str]) -> set[str]:
        """Those that were forgotten in this clone, as opposed to merely absent."""
        formers = filter(None, map(self.table.former_id, self.table.usable))
        forgotten: set[str] = set()
        for _, vault in self.own_vaults(VaultEntry("", each) for each in formers) if ids else ():
            forgotten.update(filter(vault.is_forgotten, ids))
        return forgotten

    def show(self, item_id: str, *, versions: bool = False) -> Shown:
        if shown := self.find_own(item_id, versions=versions):
            return shown
        # An id is unique on a server, so any one of its vaults will find it.
        if remote := [entry for entry in self.table.usable if entry.is_remote]:
            with closing(self._open_knowz(remote[0])) as opened:
                item, vault_ids = opened.fetch(item_id)
            if item:
                holders = (entry for entry in remote if (entry.id or "").lower() in vault_ids)
                return Shown(item, next(holders, remote[0]), [])
        raise NoSuchItem(
            f"There is no item {item_id}.", "`knowq search` and `knowq list` show ids."
        )

    def find_own(self, item_id: str, *, versions: bool = False) -> Shown | None:
        """No server is asked. A vault that cannot be opened hides no other."""
        for entry, opened in self.own_vaults():
            with adding_to_errors("", vault=entry.name):
                item = opened.get(item_id)
            if item:
                earlier = list(opened.earlier_versions(item)) if versions else []
                return Shown(item, entry, earlier[::-1])
        return None

    def own_vaults(self, also: Iterable[VaultEntry] = ()) -> Iterator[tuple[VaultEntry, OwnVault]]:
        """Each that the project keeps itself, open until the next is taken."""
        for entry in chain(self.table.usable, also):
            with suppress(RefusedVault), self.opened(entry) as opened:
                if opened:
                    yield entry, opened

    @contextmanager
    def opened(self, entry: VaultEntry) -> Iterator[OwnVault | None]:
        """None for a server's, and until something has been saved: reading creates nothing."""
        vault: OwnVault | None = None
        if entry.storage == "folder":
            from knowq.vaults.folder.vault import FolderVault

            vault = FolderVault(self.project, entry.id or "")
        elif entry.is_local and (path := vault_path(self.project, entry.id or "")).exists():
            vault = LocalVault(path)
        with closing(vault) if vault else nullcontext():
            yield vault

    def resolve(self, target: str) -> VaultEntry:
        from knowq.project.settings import load_options

        entry = resolve_target(target, self.table, load_options(self.project).routing)
        if isinstance(entry, str):
            names = ", ".join(vault.name for vault in self.table.usable)
            raise KnowqError(entry, f"Choose from: {names}." if names else "")
        return entry

    def entries(self, vault: str | None) -> list[VaultEntry]:
        if vault:
            exact = [entry for entry in self.table.usable if entry.id == vault]
            return exact[:1] or [self.resolve(vault)]
        if not self.table.usable:
            raise KnowqError(
                f"No vault is configured in {self.project.vaults_file}.",
                "`knowq init` sets up a local one.",
            )
        return list({entry.id: entry for entry in self.table.usable}.values())

    def from_each(
        self, places: Iterable[Place], read: Callable[[Place], Value], name: Callable[[Place], str]
    ) -> dict[Place, Value]:
        """One that cannot be read becomes a warning, unless none can."""
        results: dict[Place, Value] = {}
        failures = []
        for place in places:
            try:
                results[place] = read(place)
            except KnowqError as error:
                failures.append(error)
                self.warnings.append(f"{name(place)} was left out. {error}")
        if failures and not results:
            raise failures[0]
        return results

    def _open_knowz(self, entry: VaultEntry) -> "KnowzVault":
        from knowq.project.settings import load_settings
        from knowq.vaults.knowz.client import KnowzClient
        from knowq.vaults.knowz.endpoint import Endpoint, not_connected, read_brand
        from knowq.vaults.knowz.vault import KnowzVault

        endpoint = Endpoint.configured(self._settings or load_settings(self.project.root))
        if not endpoint.api_key:
            raise KnowqError(not_connected(read_brand(self.project)[0]))
        return KnowzVault(KnowzClient(endpoint, patient=False), entry.id or "")
