"""Change a folder vault. One rename commits a file's text and its receipts together."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import PurePosixPath

from knowq.git.repository import head_of
from knowq.project.root import Project
from knowq.system.errors import KnowqError, Outage, explained
from knowq.system.files import write_together
from knowq.text.decoding import MB
from knowq.vaults.base import Item, Receipt
from knowq.vaults.folder.copies import release_committed, remove_leftovers
from knowq.vaults.folder.ledger import Copy, Use
from knowq.vaults.folder.place import failed_read
from knowq.vaults.folder.reading import ItemFile, Mark, parse_file
from knowq.vaults.folder.vault import FolderVault
from knowq.vaults.folder.writing import file_name, id_for, mark_of, render
from knowq.vaults.naming import short_hash

ITEM_LIMIT = 4 * MB  # However it is escaped or encoded, its file can then be read.
_RELEASED = 20  # More than a batch adds, so that copies do not pile up.


class FolderEditor(FolderVault):
    """Lookups see the changes so far. Nothing is written outside `editing()`."""

    def __init__(self, project: Project, vault_id: str, *, may_cache: bool = True) -> None:
        super().__init__(project, vault_id, may_cache=may_cache)
        self._files: dict[str, ItemFile | None] = {}
        self._originals: dict[str, bytes] = {}
        self._changed: dict[str, ItemFile] = {}
        self._uses: list[Use] = []
        self._versions: list[tuple[str, str, Sequence[Item]]] = []

    @contextmanager
    def editing(self, last_check: Callable[[], None] = lambda: None) -> Iterator[None]:
        with self.ledger.lock():
            remove_leftovers(self)
            yield
            last_check()
            head = head_of(self.folder.root) or ""
            self._commit(head)
            release_committed(self, head, len(self._changed) + _RELEASED)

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
        mark, path = mark_of(key, receipt), file.item.path or ""
        file = self._files[path] = self._changed[path] = file._replace(marks=(*file.marks, mark))
        self.catalog.add(file)
        self._uses.append(Use(key, receipt._replace(item_id=file.item.id), path))
        self._versions.append((file.item.id, str(mark), replaced))

    def note(self, use: Use) -> None:
        """Remember a use of a key that needs no write."""
        self._uses.append(use)

    def _commit(self, head: str) -> None:
        ledger = self.ledger
        data = {p: render(file, self._originals.get(p)) for p, file in self._changed.items()}
        copies = [_copy_of(self._changed[path], data[path]) for path in data]
        if data:
            if self.folder.path.resolve() != self.folder.path:
                raise Outage(f"{self.folder.name} has become a link.", "Flush again.")
            with ledger.transaction():
                for use in self._uses:
                    ledger.record(use._replace(is_done=False))
                for item_id, mark, versions in self._versions:
                    ledger.add_versions(item_id, mark, versions)
                for copy in copies:
                    ledger.add_copy(copy, absent_from=head)
            kept = {ledger.place_of(copy): data[copy.path] for copy in copies}
            write_together(kept)
            self._write_files(data)
        with ledger.transaction():
            for use in self._uses:
                ledger.record(use)
            for copy in copies:
                ledger.remove_copies(self._outdated_by(copy))
                ledger.revive(copy.item_id)

    def _write_files(self, data: dict[str, bytes]) -> None:
        names = {self.folder.root / path: path for path in data}
        files = {place: data[path] for place, path in names.items()}
        write_together(files, lambda place: self._require_unchanged(names[place]))

    def _outdated_by(self, copy: Copy) -> Iterator[Copy]:
        """The item's earlier copies, except those of changes that its file has lost."""
        file = self._changed[copy.path]
        for each in self.ledger.copies(copy.item_id):
            if each.name != copy.name and (
                each.mark in map(str, file.marks) or self._text_of(each) == file.item.content
            ):
                yield each

    def _text_of(self, copy: Copy) -> str | None:
        with suppress(OSError):
            return parse_file(copy.path, self.ledger.place_of(copy).read_bytes()).item.content
        return None

    def _require_unchanged(self, name: str) -> None:
        try:
            found: bytes | None = self.folder.load(name)
        except FileNotFoundError:
            found = None
        except OSError as error:
            raise explained(error) from None
        if found != self._originals.get(name):
            raise Outage(f"{name} changed while knowq was writing it.", "Flush again.")


def _copy_of(file: ItemFile, data: bytes) -> Copy:
    path = file.item.path or ""
    name = f"{PurePosixPath(path).stem[:50]}.{short_hash(path, data.decode('latin-1'))[:12]}.md"
    return Copy(name, file.item.id, path, str(file.marks[-1]))
