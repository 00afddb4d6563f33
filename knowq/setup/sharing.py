"""`init --shared`: the default vault becomes a folder for git, and its items move there."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from knowq.aging.verdicts import alias_of
from knowq.git.repository import GitError, NoRepository, Repository
from knowq.project.root import Project
from knowq.setup.messages import Initialised, KeptPrivate, Published
from knowq.setup.vaults import replace_id, require_apart
from knowq.system.errors import KnowqError
from knowq.system.files import write_atomically
from knowq.text.credentials import find_credential
from knowq.text.decoding import CONFIG_LIMIT, MB, decode, read_bytes
from knowq.text.structured import read_toml
from knowq.vaults.base import Item, Receipt, content_digest, with_references
from knowq.vaults.folder.editor import ITEM_LIMIT, FolderEditor
from knowq.vaults.folder.place import Folder
from knowq.vaults.folder.renderer import mark_of
from knowq.vaults.library import Library
from knowq.vaults.local import LocalVault, vault_path
from knowq.vaults.vault_file import FOLDER_PREFIX, VaultEntry, load_vaults

SHARED = f"{FOLDER_PREFIX}knowledge"

_BATCH = 250


def share(project: Project, outcome: Initialised) -> Initialised:
    """The vault file changes first, so that what is saved meanwhile goes to the folder."""
    vault = _default_vault(project)
    updated = list(outcome.updated)
    folder = Folder.of(project, vault.id if vault.id and vault.storage == "folder" else SHARED)
    if vault.storage != "folder":
        require_apart(project, folder)
        with Library(project).opened(vault) as local:
            if local:
                local.check()  # Items that cannot be moved must not lose their place in the file.
        replace_id(project, vault.id or "", SHARED)
        if (file := project.find_vaults_file()) and file not in outcome.created:
            updated.append(file)
        vault = _default_vault(project)
    created, had_options = list(outcome.created), project.options_file.exists()
    if options := choose_english_labels(project):
        (updated if had_options else created).append(options)
    former = load_vaults(project).former_id(vault)
    moves = list(move_items(project, former, vault.id or "")) if former else []
    return outcome.model_copy(
        update={
            "created": created,
            "kept": [path for path in outcome.kept if path not in updated],
            "updated": updated,
            "published": [each for each in moves if isinstance(each, Published) and each.path],
            "private": [each for each in moves if isinstance(each, KeptPrivate)],
            "warnings": _why_unshared(folder),
        }
    )


def _why_unshared(folder: Folder) -> list[str]:
    try:
        repository = Repository.holding(folder.root)
        if repository.ignores(repository.name_of(folder.path / "item.md") or ""):
            return [f"git ignores {folder.name}/, so nobody else will get it. See .gitignore."]
    except NoRepository:
        return [f"This is no git repository yet, so {folder.name}/ is only a folder."]
    except GitError:
        pass
    return []


def _default_vault(project: Project) -> VaultEntry:
    table = load_vaults(project)
    if (vault := table.default) is None:
        raise KnowqError(
            f"{table.file} has no default vault to share.",
            "Name one there, as `- **Default vault**: NAME`, and run the command again.",
        )
    if vault.is_remote:
        raise KnowqError(
            f"The default vault, {vault.name}, is on a Knowz server, which shares it already.",
            f"For a folder as well, add a vault with the ID {SHARED} to {table.file}.",
        )
    return vault


def choose_english_labels(project: Project) -> Path | None:
    """The file, if it was written. A choice that it has made stands, as does all else in it."""
    path = project.options_file
    if path.is_symlink():  # Never write through a link that came with a clone.
        return None
    options = read_toml(path)
    digest = options.setdefault("digest", {})
    if not isinstance(digest, dict) or "labels" in digest:
        return None
    from knowq.text.toml_edits import edited_toml  # Slow to load, and only `init` needs it.

    digest["labels"] = "en"
    file = decode(read_bytes(path, CONFIG_LIMIT) if path.exists() else b"", path)
    write_atomically(path, file.encode(edited_toml(file, options, path)))
    return path


def move_items(
    project: Project, local_id: str, folder_id: str
) -> Iterator[Published | KeptPrivate]:
    """An item leaves the local vault only once its file, and the copy of that, are on disk."""
    if not (path := vault_path(project, local_id)).exists():
        return
    with closing(LocalVault(path)) as local:
        ids = [each.id for each in local.listings(None)][::-1]
        for first in range(0, len(ids), _BATCH):
            batch = ids[first : first + _BATCH]
            with closing(FolderEditor(project, folder_id)) as folder, local.transaction():
                with folder.editing():
                    moves = [_move(local, folder, i) for i in map(local.get, batch) if i]
                for move in moves:
                    if isinstance(move, Published):
                        local.note_moved(move.id)
            yield from moves


def _move(local: LocalVault, folder: FolderEditor, item: Item) -> Published | KeptPrivate:
    moved = partial(Published, id=item.id, title=item.title)
    kept = partial(KeptPrivate, id=item.id, title=item.title)
    if kind := find_credential("\n".join([*item[:5], item.front])):
        return kept(title="", reason=f"It seems to hold a credential ({kind}).")
    if len(item.content.encode()) > ITEM_LIMIT:
        return kept(reason=f"It is over the limit of {ITEM_LIMIT // MB} MB.")
    key, receipt = f"knowq:move:{item.id}", Receipt(content_digest(item), "", item.id)
    mark = mark_of(key, receipt)
    for file in folder.with_id(item.id)[:1]:
        if mark in file.marks or content_digest(file.item) == receipt.fingerprint:
            return moved(path=file.path)
        return kept(reason=f"{file.item.path} has its id, but says something else.")
    if any(use.is_done and use.receipt == receipt for use in folder.ledger.uses(key)):
        return moved(path="")  # It had moved, and its file has been deleted since.
    marks = dict.fromkeys(mark_of(*each) for each in local.receipts_of(item.id))
    shared = _without_private_ids(local, folder, item)
    file = folder.new_file(shared, mark)._replace(marks=tuple(marks))
    if folder.read(file.path):
        return kept(reason=f"{file.item.path} is in the way.")
    folder.write(file, key, receipt, list(local.earlier_versions(item))[::-1])
    return moved(path=file.path)


def _without_private_ids(local: LocalVault, folder: FolderEditor, item: Item) -> Item:
    """A predecessor that has not moved before it may never do so."""
    older = tuple(
        alias_of(each) if local.get(each) and not folder.with_id(each) else each
        for each in item.supersedes
    )
    if older == item.supersedes:
        return item
    return with_references(item._replace(supersedes=()), (), older)
