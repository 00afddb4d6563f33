"""Read a folder vault: its files are the truth, whoever last wrote them."""

import os
from collections.abc import Iterator

from knowq.project.root import Project
from knowq.system.files import remove_drafts
from knowq.vaults.base import AMENDED, Erased, Item, Listing, UnreadableItem, short_hash
from knowq.vaults.folder.catalog import Catalog, claim_on, title_alias
from knowq.vaults.folder.ledger import Ledger
from knowq.vaults.folder.parser import ItemFile
from knowq.vaults.folder.place import Folder
from knowq.vaults.vault_file import fold


class FolderVault:
    """It lists the folder once, so open it anew for each operation."""

    def __init__(self, project: Project, vault_id: str, *, may_cache: bool = True) -> None:
        self.project = project
        self.folder = Folder.of(project, vault_id)
        self.ledger = Ledger(project, self.folder.name)
        cache = f"catalog-{short_hash(self.folder.name, project.checkout_name)[:16]}.json"
        self.catalog = Catalog(self.folder, self.ledger.folder / cache, may_write=may_cache)

    def close(self) -> None:
        self.ledger.close()

    def get(self, item_id: str) -> Item | None:
        """Raises for an item whose file cannot be served."""
        if not (files := self.with_id(item_id)):
            return None
        if problem := files[0].problem:
            raise UnreadableItem(problem)
        item = files[0].item
        is_copy = item.id.lower() != item_id.lower() and self.with_id(item.id)[:1] != files[:1]
        return item._replace(id=item.path or "") if is_copy else item

    def items(self) -> Iterator[Item]:
        for path, item_id in self.catalog.served().ids.items():
            if (file := self.read(path)) and not file.problem:
                yield file.item._replace(id=item_id)

    def listings(self, limit: int | None) -> Iterator[Listing]:
        listings = (Listing(item.id, item.title, item.updated) for item in self.items())
        return iter(sorted(listings, key=lambda each: each.updated, reverse=True)[:limit])

    def count(self) -> int:
        return len(self.catalog.served().ids)

    def check(self) -> None:
        self.ledger.check()

    def problems(self) -> list[str]:
        return sorted(self.catalog.served().problems.values())

    def remarks(self) -> list[str]:
        return self.catalog.served().remarks

    def earlier_versions(self, item: Item) -> Iterator[Item]:
        """Newest first. A text that a teammate replaced is only in git."""
        if (file := self.read(item.path or "")) is None:
            return
        stored = self.ledger.versions(file.item.id)
        made_it = file.marks[:1] if file.item.id != item.path else ()
        for mark in reversed(file.marks):
            before, is_amended, _ = item.content.rpartition(AMENDED)
            if str(mark) in stored:
                yield from reversed(stored[str(mark)])
                item = stored[str(mark)][0]
            elif is_amended and mark not in made_it:
                day = before.rpartition(AMENDED)[2][:10] if AMENDED in before else item.created
                yield (item := item._replace(content=before, updated=day))

    def forget(self, item_id: str) -> Erased | None:
        from knowq.vaults.folder.editor import erase

        return erase(self, item_id)

    def is_forgotten(self, item_id: str) -> bool:
        return self.ledger.is_forgotten(item_id)

    def remove_leftovers(self) -> None:
        """A killed write leaves its drafts, and `git add` would take them. Needs the lock."""
        for folder in {(self.folder.root / path).parent for path in self.ledger.unfinished_paths()}:
            if os.path.realpath(folder) == str(folder):
                remove_drafts(folder, "*")

    # Lookups, which also find the files that cannot be served

    def with_id(self, item_id: str) -> list[ItemFile]:
        """By id or by path. If several files have it, its owner comes first."""
        files = self._read_all(item_id.lower())
        found = (
            [each for each in files if each.item.path == item_id]
            or [each for each in files if each.item.id == item_id]
            or [each for each in files if each.item.id.lower() == item_id.lower()]
        )
        return sorted(found, key=lambda each: claim_on(item_id, each.path))

    def with_key(self, digest: str) -> list[ItemFile]:
        """The files that have a receipt of the key with this digest."""
        files = self._read_all(digest)
        return [each for each in files if any(mark.key == digest for mark in each.marks)]

    def titled(self, title: str) -> list[Item]:
        """One for each text."""
        items = (each.item for each in self._read_all(title_alias(title)))
        return list({i.content: i for i in items if fold(i.title) == fold(title)}.values())

    def read(self, path: str) -> ItemFile | None:
        return self.folder.read(path)

    def _read_all(self, alias: str) -> list[ItemFile]:
        return list(filter(None, map(self.read, self.catalog.paths(alias))))
