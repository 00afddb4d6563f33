"""Change a folder vault. One rename commits a file's text and its receipts together."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from knowq.git.repository import GitError, Repository
from knowq.git.stage import withdraw
from knowq.project.copies import Copies
from knowq.project.root import Project
from knowq.system.errors import KnowqError, Outage, explained
from knowq.system.files import sync_folder, write_together
from knowq.text.decoding import MB
from knowq.vaults.base import AMENDED, Erased, Item, Receipt, with_references
from knowq.vaults.folder.catalog import summary_of
from knowq.vaults.folder.copies import ITEMS, copies_of
from knowq.vaults.folder.ledger import Use
from knowq.vaults.folder.parser import ItemFile, Mark, parse_file
from knowq.vaults.folder.place import failed_read
from knowq.vaults.folder.renderer import file_name, id_for, mark_of, render
from knowq.vaults.folder.vault import FolderVault

ITEM_LIMIT = 4 * MB  # However it is escaped or encoded, its file can then be read.

IN_HISTORY = (
    "If it was ever committed, git's history keeps a copy, as do other branches and clones. "
    "Commit the deletion, and replace any credential that it held."
)


class FolderEditor(FolderVault):
    """Lookups see the changes so far. Nothing is written outside `editing()`."""

    def __init__(self, project: Project, vault_id: str, *, may_cache: bool = True) -> None:
        super().__init__(project, vault_id, may_cache=may_cache)
        self._files: dict[str, ItemFile | None] = {}
        self._originals: dict[str, bytes] = {}
        self._changed: dict[str, ItemFile] = {}
        self._whole: dict[str, bytes] = {}
        self._uses: list[Use] = []
        self._versions: list[tuple[str, str, Sequence[Item]]] = []

    @contextmanager
    def editing(self, last_check: Callable[[], None] = lambda: None) -> Iterator[None]:
        with self.ledger.lock():
            self.remove_leftovers()
            yield
            last_check()
            self._commit()

    def read(self, path: str) -> ItemFile | None:
        if path not in self._files:
            try:
                self._originals[path] = self.folder.load(path)
                self._files[path] = self.folder.parse(path, self._originals[path])
            except (KnowqError, OSError) as error:
                self._files[path] = failed_read(path, error)
        return self._files[path]

    def new_file(self, item: Item, mark: Mark) -> ItemFile:
        """What `write` takes to create the item. Without an id, it gets one from its mark."""
        item = item._replace(id=item.id or id_for(item, mark))
        return ItemFile(item._replace(path=f"{self.folder.name}/{file_name(item)}"))

    def write(self, file: ItemFile, key: str, receipt: Receipt, replaced: Sequence[Item]) -> None:
        """Give the file this receipt. `replaced` are the texts that it will no longer hold."""
        mark, path = mark_of(key, receipt), file.path
        file = self._files[path] = self._changed[path] = file._replace(marks=(*file.marks, mark))
        self.catalog.add(file)
        self._uses.append(Use(key, receipt._replace(item_id=file.item.id), path))
        self._versions.append((file.item.id, str(mark), replaced))

    def note(self, use: Use) -> None:
        """Remember a use of a key that needs no write."""
        self._uses.append(use)

    def put_back(self, path: str, data: bytes) -> None:
        """Give the vault what this copy has and it lacks. What the item has gained since stays."""
        copy = parse_file(path, data)
        if not (present := self.with_id(copy.item.id)):
            if self.read(path):
                raise KnowqError(f"{path} is in the way.", "Move it, and restore the item again.")
            self._whole[path] = data
            return
        if (file := present[0]).problem:
            raise KnowqError(file.problem, "Mend that, and restore the item again.")
        known, updates = {mark[:2] for mark in file.marks}, self.ledger.versions(copy.item.id)
        lacking = [mark for mark in copy.marks if mark[:2] not in known]
        item = copy.item._replace(path=file.item.path)
        if update := next((mark for mark in lacking if str(mark) in updates), None):
            if file.item.content not in (each.content for each in updates[str(update)]):
                self._versions.append((item.id, str(update), [*updates[str(update)], file.item]))
        else:
            item = _with_amendments(file.item, copy.item)
        path = file.path
        file = file._replace(item=item, marks=(*file.marks, *lacking))
        self._files[path] = self._changed[path] = file

    def _commit(self) -> None:
        ledger = self.ledger
        data = {p: render(file, self._originals.get(p)) for p, file in self._changed.items()}
        if data := data | self._whole:
            if self.folder.path.resolve() != self.folder.path:
                raise Outage(f"{self.folder.name} has become a link.", "Flush again.")
            with ledger.transaction():
                for use in self._uses:
                    ledger.record(use._replace(is_done=False))
                for item_id, mark, versions in self._versions:
                    ledger.add_versions(item_id, mark, versions)
            Copies(self.project).keep(data, ITEMS)
            self._write_files(data)
        with ledger.transaction():
            for use in self._uses:
                ledger.record(use)
            for file in self._changed.values():
                ledger.revive(file.item.id)

    def _write_files(self, data: dict[str, bytes]) -> None:
        names = {self.folder.root / path: path for path in data}
        files = {place: data[path] for place, path in names.items()}
        write_together(files, lambda place: self._require_unchanged(names[place]))

    def _require_unchanged(self, name: str) -> None:
        try:
            found: bytes | None = self.folder.load(name)
        except FileNotFoundError:
            found = None
        except OSError as error:
            raise explained(error) from None
        if found != self._originals.get(name):
            raise Outage(f"{name} changed while knowq was writing it.", "Flush again.")


def _with_amendments(item: Item, amended: Item) -> Item:
    """With the amendments, files and predecessors that only the other version has."""
    sections = (AMENDED + each for each in amended.content.split(AMENDED)[1:])
    added = "".join(each for each in sections if each.rstrip() not in item.content)
    content = item.content.removesuffix("\n") if item.id == item.path else item.content
    item = item._replace(content=content + added, updated=max(item.updated, amended.updated))
    return with_references(item, amended.files, amended.supersedes)


def erase(vault: FolderVault, item_id: str) -> Erased | None:
    present = vault.with_id(item_id)[:1]
    if not (file := present[0] if present else _remembered(vault, item_id)):
        return None
    item, ledger = file.item, vault.ledger
    if present and item.id == item.path:
        raise KnowqError(
            f"{item.path} is a document of your own, which knowq does not delete.",
            "Delete the file, and it leaves the vault.",
        )
    is_copy = present and vault.with_id(item.id)[:1] != present
    related = [] if is_copy else list(_related(vault, file))
    same = [*present, *(each for each in related if _says_no_more(each, file))]
    others = [each for each in related if each not in same]
    ids = {item.path or ""} if is_copy else {item.id, *(each.item.id for each in same)}
    if file.marks and not is_copy:  # It may have been saved before, and removed by git.
        ids |= ledger.ids_made_by(file.marks[0].change) - {each.item.id for each in others}
    with ledger.lock():
        vault.remove_leftovers()
        # The files go last, so that a killed `forget` can be run again.
        with ledger.transaction():
            for each_id in ids:
                ledger.erase(each_id)
        for catalog in ledger.folder.glob("*catalog-*"):
            catalog.unlink(missing_ok=True)
        for each in same:
            (path := vault.folder.root / each.path).unlink(missing_ok=True)
            sync_folder(path.parent)
    with suppress(GitError):
        root = vault.folder.root
        withdraw(Repository.holding(root), (root / each.path for each in same or [file]))
    left = (f"{each.item.path} began as the same item, and stays." for each in others)
    return Erased(item, tuple(ids), (IN_HISTORY, *left))


def _remembered(vault: FolderVault, item_id: str) -> ItemFile | None:
    """An item whose file is gone already."""
    for copy in copies_of(vault.project, item_id):
        if copy.name.startswith(f"{vault.folder.name}/"):
            return parse_file(copy.name, copy.data)
    return ItemFile(Item(item_id, "", "")) if vault.ledger.knows(item_id) else None


def _related(vault: FolderVault, file: ItemFile) -> Iterator[ItemFile]:
    """The other files with its id, or made by the same capture."""
    origin = summary_of(file).origin
    twins = vault.with_key(file.marks[0].key) if origin else []
    found = [*vault.with_id(file.item.id), *(t for t in twins if summary_of(t).origin == origin)]
    by_path = {each.item.path: each for each in found}
    return (each for path, each in by_path.items() if path != file.item.path)


def _says_no_more(other: ItemFile, file: ItemFile) -> bool:
    theirs, ours = summary_of(other), summary_of(file)
    return theirs.content == ours.content or (theirs.is_as_made and theirs.made != ours.made)
