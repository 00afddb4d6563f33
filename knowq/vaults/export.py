"""Export vaults to a folder, in files with all that `import` needs to restore their items."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from pydantic import Field, TypeAdapter, ValidationError

from knowq.jobs.messages import Message
from knowq.project.root import Project
from knowq.system.errors import KnowqError
from knowq.system.files import write_atomically
from knowq.text.decoding import decode, read_bytes, to_lf
from knowq.text.front_matter import FrontMatter, flow, split_front_matter
from knowq.vaults.absence import absence
from knowq.vaults.base import Item, content_digest, short_hash, slug
from knowq.vaults.folder.parser import FIELDS, FILE_LIMIT, OWN_KEYS, portable_id
from knowq.vaults.folder.place import folders_of
from knowq.vaults.library import Library
from knowq.vaults.vault_file import PRIVATE, VaultEntry
from knowq.vaults.versions import Version, packed

_CHECKSUM, _VERSIONS = "knowq_checksum", "knowq_versions"


class Exported(NamedTuple):
    item: Item
    vault: str
    checksum: str
    """The item's content digest when it was written. The first release wrote none."""
    versions: tuple[Version, ...]

    @property
    def is_unedited(self) -> bool:
        return self.checksum == content_digest(self.item)


def _export_name(item: Item) -> str:
    """It stays the same from one export to the next, and so does its ending after a retitling."""
    return f"{slug(item.title)}-{hashlib.sha256(item.id.encode()).hexdigest()[:8]}.md"


def _render_export(item: Item, vault: str, versions: Sequence[Item]) -> bytes:
    """`versions` are oldest first. People's own keys follow the checksum."""
    fields = {name: getattr(item, name) for name in FIELDS}
    fields["vault"] = "" if FrontMatter.parse(item.front).raw("vault") else vault
    front = "".join(f"{name}: {flow(value)}\n" for name, value in fields.items() if value)
    if versions:
        lines = (f"  - {flow(asdict(each))}\n" for each in packed(versions, item))
        front += f"{_VERSIONS}:\n{''.join(lines)}"
    front += f"{_CHECKSUM}: {flow(content_digest(item))}\n{item.front}"
    return f"---\n{front}---\n\n{item.content}".encode(errors="replace")


def parse_export(path: Path, data: bytes) -> Exported | None:
    """None if `export` did not write it."""
    text = decode(data, path).text
    # Its text is exact, carriage returns too, unless its line ends were converted since.
    front, body = split_front_matter(text if text.startswith("---\n") else to_lf(text))
    if front is None or front.raw("knowq") or not (item_id := portable_id(front.text("id"))):
        return None
    if front.raw(_CHECKSUM):
        ours = FrontMatter(tuple(takewhile(lambda each: each[0] != _CHECKSUM, front.entries)))
    elif not (ours := front).raw("vault"):
        return None
    vault = ours.text("vault")
    theirs = front.without({*OWN_KEYS, _CHECKSUM, _VERSIONS, *["vault"] * bool(vault)})
    title, category, source, created, updated = map(front.text, FIELDS[1:])
    item = Item(item_id, title, body.removeprefix("\n"), category, source, created, updated)
    versions = _versions(front.raw(_VERSIONS))
    return Exported(item._replace(front=theirs.lines), vault, front.text(_CHECKSUM), versions)


def _versions(lines: str) -> tuple[Version, ...]:
    if not lines:
        return ()
    import yaml

    adapter = TypeAdapter(tuple[Version, ...])
    with suppress(ValidationError):
        listed = ",".join(line.removeprefix("  - ") for line in lines.split("\n")[1:] if line)
        return adapter.validate_json(f"[{listed}]")
    try:  # A formatter has been over it.
        return adapter.validate_python(yaml.safe_load(lines)[_VERSIONS])
    except (yaml.YAMLError, ValueError, RecursionError, TypeError, KeyError):
        raise KnowqError(f"its {_VERSIONS} are damaged. Delete them, or export it again.") from None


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
        project, chosen = self._library.project, self._library.entries(vault)
        for entry, folder in folders_of(project, self._library.table):
            if entry in chosen and (error := absence(project, folder.name, entry)):
                self._library.warnings.append(str(error))
        self._library.for_each_item(self._write, vault=vault)
        names = (v.name + ending for v in chosen for ending in ("", PRIVATE))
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
        path = self._folder / slug(vault.name) / _export_name(item)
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
        write_atomically(path, _render_export(item, vault.name, versions), durable=False)
        self.written.add(path)

    def _remove(self, path: Path, file: Exported, why: str) -> None:
        if path.name != _export_name(file.item) and file.is_unedited:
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
