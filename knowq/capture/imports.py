"""Queue documents as items. One that cannot be taken is named, and hides no other."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from knowq.capture.intake import append_blocks, checked_block, default_target, flush_request
from knowq.capture.messages import ImportResult, Skipped
from knowq.capture.mutation import IMPORT_PREFIX, Imported, Mutation
from knowq.documents.header import NAME_KEY, first_heading
from knowq.jobs.messages import JobRunner
from knowq.project.root import Project
from knowq.system import clock
from knowq.system.errors import KnowqError, adding_to_errors, explained
from knowq.text.credentials import find_credential, redact
from knowq.text.decoding import MB, encodable, read_bytes
from knowq.text.front_matter import FrontMatter, scalar
from knowq.vaults.base import OwnVault, UnreadableItem, short_hash
from knowq.vaults.export import Exported, parse_export
from knowq.vaults.folder.parser import CONVERTED, FILE_LIMIT, SUFFIXES, parse_file
from knowq.vaults.folder.place import folders_of, walk_markdown
from knowq.vaults.library import Library
from knowq.vaults.vault_file import PRIVATE, VaultEntry, fold

MOST_FILES = 50_000
MOST_BYTES = 100 * MB  # Half of what the queue may hold.


class Import:
    def __init__(
        self, project: Project, *, vault: str | None, category: str | None, allow_secret: bool
    ) -> None:
        self._project, self._library = project, Library(project)
        self._vault = self._library.resolve(vault).name if vault else None
        self._category, self._allow_secret = category or "", allow_secret
        self._stamp = clock.block_stamp()
        self._opened = ExitStack()
        self._origins: dict[str, tuple[str, str]] = {}
        self.skipped: list[Skipped] = []

    def run(self, paths: Sequence[Path], runner: JobRunner) -> ImportResult:
        self.queue(paths)
        safe = f"The files are queued in {self._project.queue_file}; `knowq flush` goes on."
        with adding_to_errors(safe):
            result = runner.run(flush_request(self._project), ImportResult)
        return result.model_copy(update={"skipped": self.skipped})

    def queue(self, paths: Sequence[Path]) -> None:
        blocks, size = [], 0
        with self._opened:
            for path in self._files(paths):
                name = self._name(path)
                try:
                    blocks.append(self._block(path, name))
                except (KnowqError, OSError) as error:
                    cause = explained(error).cause.removeprefix(name).lstrip(":, ")
                    self.skipped.append(
                        Skipped(path=encodable(name), cause=encodable(redact(cause)))
                    )
                    continue
                if (size := size + len(blocks[-1].encode())) > MOST_BYTES:
                    raise _too_much(f"{MOST_BYTES // MB} MB")
        if any(blocks):
            append_blocks(self._project, "".join(blocks))

    def _files(self, paths: Sequence[Path]) -> list[Path]:
        files: dict[Path, None] = {}
        for given in paths:
            if not given.exists():
                raise KnowqError(f"There is no file or folder {given}.", "Nothing was imported.")
            for path in self._below(given.resolve()):
                files[path] = None
                if len(files) > MOST_FILES:
                    raise _too_much(f"{MOST_FILES:,} files")
        if not files:
            raise KnowqError("There is no document there.", f"They end in {', '.join(SUFFIXES)}.")
        return sorted(files)

    def _below(self, top: Path) -> Iterator[Path]:
        project = self._project
        own = (project.queue_file, project.legacy_queue_file, project.find_vaults_file())
        walked = (top / name for name, _ in walk_markdown(top))
        return (path for path in walked if path not in own) if top.is_dir() else iter([top])

    def _name(self, path: Path) -> str:
        """From the project's root if it is inside, so that every clone knows it alike."""
        root = self._project.root
        return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()

    def _block(self, path: Path, name: str) -> str:
        """Empty for a file that says nothing new."""
        if path.is_symlink():
            raise KnowqError("It is a link. Name it on the command line to import it.")
        (item, vault, checksum, versions), stated = _read(path, name)
        if not item.content.strip():
            raise KnowqError("It has no text.")
        texts = (each.content for each in versions if isinstance(each.content, str))
        whole = "\n".join([item.title, item.content, item.front, item.source, *texts])
        if not self._allow_secret and (kind := find_credential(whole)):
            raise KnowqError(
                f"It seems to hold a credential ({kind}). If that is harmless, pass --allow-secret."
            )
        target = self._vault or self._holder(item.id) or self._exported_from(vault)
        if self._is_read_in_place(path, target):
            raise KnowqError(f"It is an item of {target} already, where it is.")
        origin = (
            short_hash("id", item.id or stated) if item.id or stated else short_hash("path", name)
        )
        mutation = Mutation(
            key="",
            operation="create",
            target=target,
            title=" ".join(item.title.strip().splitlines()) or path.stem,
            payload=item.content,
            category=" ".join((item.category or self._category).split()),
            source=" ".join(item.source.split()) or ("" if item.id else "knowq-import"),
            stamp=self._stamp,
            imported=Imported(
                origin[:20], item.id, item.created, item.updated, item.front, checksum, versions
            ),
        )
        mutation = _with_earlier_title(mutation)
        first, content = self._origins.setdefault(origin, (name, mutation.fingerprint))
        if first != name:
            if content == mutation.fingerprint:
                return ""
            raise KnowqError(f"It repeats the id of {first}. Delete its `id` line to import both.")
        key = f"{IMPORT_PREFIX}{origin[:20]}:{short_hash(fold(target), content)[:12]}"
        return checked_block(replace(mutation, key=key), self._allow_secret)

    def _holder(self, item_id: str) -> str | None:
        for entry, vault in self._own_vaults if item_id else ():
            try:
                if vault.get(item_id):
                    return entry.name
            except UnreadableItem:
                return entry.name
        return None

    def _is_read_in_place(self, path: Path, target: str) -> bool:
        return target in self._folders and path.is_relative_to(self._folders[target])

    @cached_property
    def _folders(self) -> dict[str, Path]:
        folders = folders_of(self._project, self._library.table)
        return {entry.name: folder.path for entry, folder in folders}

    def _exported_from(self, vault: str) -> str:
        """What was private must not be published for lack of its vault: it is held instead."""
        names = (fold(each.name) for each in self._library.table.usable)
        return vault if fold(vault) in names or vault.endswith(PRIVATE) else self._default

    @cached_property
    def _default(self) -> str:
        return default_target(self._project)

    @cached_property
    def _own_vaults(self) -> list[tuple[VaultEntry, OwnVault]]:
        vaults = []
        for entry in self._library.table.usable:
            with suppress(KnowqError):
                if vault := self._opened.enter_context(self._library.opened(entry)):
                    vaults.append((entry, vault))
        return vaults


def _read(path: Path, name: str) -> tuple[Exported, str]:
    """The file as an item, and the id that its front matter states."""
    if path.is_dir():
        os.scandir(path).close()  # The walk could not enter it; this says why.
    data = read_bytes(path, FILE_LIMIT)
    file = parse_file(encodable(name), data)
    exported = None if name.lower().endswith(CONVERTED) else parse_export(Path(name), data)
    if file.problem and not (exported and exported.is_unedited):
        raise KnowqError(file.problem)
    item = file.item._replace(id="") if file.item.id == file.item.path else file.item
    if not (file.is_ours or FrontMatter.parse(item.front).raw(NAME_KEY)):
        item = item._replace(front=f"{item.front}{NAME_KEY}: {scalar(encodable(path.name))}\n")
    return exported or Exported(item, "", "", ()), file.front.text("id") if file.front else ""


def _with_earlier_title(mutation: Mutation) -> Mutation:
    """An import used to take any first heading for the title, and its receipt must still count."""
    heading = first_heading(mutation.payload)
    if not mutation.imported or heading in ("", mutation.title):
        return mutation
    digest = replace(mutation, title=heading).fingerprint
    return replace(mutation, imported=replace(mutation.imported, earlier_digest=digest))


def _too_much(limit: str) -> KnowqError:
    return KnowqError(
        f"That is over the limit of {limit} for one import, so nothing was imported.",
        "Import it a folder at a time.",
    )
