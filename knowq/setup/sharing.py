"""`init --shared`: the default vault becomes a folder for git, and its items move there."""

from pathlib import Path

from knowq.git.repository import GitError, NoRepository, Repository
from knowq.project.root import Project
from knowq.setup.messages import Initialised, KeptPrivate, Published
from knowq.setup.vaults import require_apart
from knowq.system.errors import KnowqError
from knowq.system.files import write_atomically
from knowq.text.decoding import CONFIG_LIMIT, decode, read_bytes
from knowq.text.structured import read_toml
from knowq.vaults.folder.migration import move_items
from knowq.vaults.folder.place import Folder
from knowq.vaults.library import Library
from knowq.vaults.vault_edits import replace_id
from knowq.vaults.vault_file import FOLDER_PREFIX, VaultEntry, load_vaults

SHARED = f"{FOLDER_PREFIX}knowledge"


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
            "published": [Published(**each._asdict()) for each in moves if not each.why_not],
            "private": [
                KeptPrivate(id=each.id, title=each.title, reason=each.why_not)
                for each in moves
                if each.why_not
            ],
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
