"""Export vaults to a folder, and clear out the files of ours that are known to be out of date."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from unicodedata import normalize

from pydantic import Field

from knowq.jobs.messages import Message
from knowq.project.root import Project
from knowq.system.errors import KnowqError
from knowq.system.files import write_atomically
from knowq.text.decoding import read_bytes
from knowq.vaults.base import Item
from knowq.vaults.export_format import Exported, export_name, parse_export, render_export
from knowq.vaults.folder.parser import FILE_LIMIT
from knowq.vaults.folder.place import folders_of
from knowq.vaults.library import Library
from knowq.vaults.names import content_digest, short_hash, slug
from knowq.vaults.vault_file import PRIVATE, VaultEntry


class ExportResult(Message):
    exported: int
    directory: Path
    removed: list[Path] = []
    """Its own earlier files, of items that have been retitled or forgotten."""
    warnings: list[str] = []
    lacks_a_vault: bool = Field(False, exclude=True)


class Export:
    def __init__(self, project: Project, folder: Path) -> None:
        self._library, self._folder = Library(project), folder
        self.written: set[Path] = set()
        self.removed: list[Path] = []
        self.remarks: list[str] = []
        self._texts: dict[str, set[str]] = {}
        """By id, a digest of each title and text that an exported item has had."""

    def run(self, vault: str | None) -> ExportResult:
        self._require_outside_the_vaults()
        self._library.for_each_item(self._write, vault=vault)
        names = (v.name + ending for v in self._library.entries(vault) for ending in ("", PRIVATE))
        others = dict(self._other_files({self._folder / slug(name) for name in names}))
        absent = {each.item.id for each in others.values()} - self._texts.keys()
        forgotten = self._library.forgotten_among(absent)
        for path, file in sorted(others.items()):
            if file.item.id in forgotten or file.item.id in self._texts:
                self._remove(path, file, "forgotten" if file.item.id in forgotten else "retitled")
        return ExportResult(
            exported=len(self.written),
            removed=self.removed,
            directory=self._folder.resolve(),
            warnings=[*self._library.warnings, *self.remarks],
            lacks_a_vault=bool(self._library.warnings),
        )

    def _write(self, vault: VaultEntry, item: Item, versions: Sequence[Item]) -> None:
        path = self._folder / slug(vault.name) / export_name(item)
        self._texts[item.id] = {_text_digest(each) for each in (item, *versions)}
        old = _read(path)
        if (
            old
            and old.checksum
            and not old.is_unedited
            and content_digest(old.item) != content_digest(item)
        ):
            aside = path.with_name(f"{path.name}.edited-{content_digest(old.item)[:6]}")
            self.remarks.append(f"{path} had been edited, so it is kept as {aside.name}.")
            path.replace(aside)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, render_export(item, vault.name, versions), durable=False)
        self.written.add(path)

    def _remove(self, path: Path, file: Exported, why: str) -> None:
        if path.name != export_name(file.item) and file.is_unedited:
            return  # Somebody's own copy.
        if self._is_ours(file) and (file.checksum or why == "retitled"):
            path.unlink()
            self.removed.append(path)
        else:
            self.remarks.append(f"{path} stays, as it may have been edited. Its item was {why}.")

    def _is_ours(self, file: Exported) -> bool:
        if file.checksum:
            return file.is_unedited
        return not file.item.front and _text_digest(file.item) in self._texts.get(file.item.id, ())

    def _other_files(self, folders: set[Path]) -> Iterator[tuple[Path, Exported]]:
        for folder in folders:
            for path in set(folder.glob("*.md")) - self.written:
                # A file system may respell the name that it was given.
                if path.with_name(normalize("NFC", path.name)) in self.written:
                    continue
                if file := _read(path):
                    yield path, file

    def _require_outside_the_vaults(self) -> None:
        table = self._library.table
        places = [(self._folder / slug(each.name)).resolve() for each in table.usable]
        for entry, folder in folders_of(self._library.project, table):
            if any(place.is_relative_to(folder.path) for place in places):
                raise KnowqError(
                    f"That would write into the vault {entry.name}, and double its items.",
                    "Export to another folder.",
                )


def _read(path: Path) -> Exported | None:
    with suppress(OSError, KnowqError):
        return parse_export(path, read_bytes(path, FILE_LIMIT))
    return None


def _text_digest(item: Item) -> str:
    return short_hash(item.title, item.content)
