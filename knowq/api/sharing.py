"""What `init` does for a team: share the default vault, and point out existing documents."""

import os
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

from knowq.api.teams import Initialised, KeptPrivate, Published
from knowq.digest.labels import choose_english_labels
from knowq.git.repository import GitError, NoRepository, Repository
from knowq.project.root import Project
from knowq.system.errors import KnowqError
from knowq.vaults.folder.moving import move_items
from knowq.vaults.folder.place import Folder, folders_of, walk_markdown
from knowq.vaults.library import Library
from knowq.vaults.vault_edits import replace_id
from knowq.vaults.vault_file import FOLDER_PREFIX, VaultEntry, load_vaults

SHARED = f"{FOLDER_PREFIX}knowledge"

_DECISIONS = re.compile(r"adrs?|rfcs?|(?:.+[-_ ])?decisions?(?:[-_ ](?:records?|log))?", re.I)
_NOT_OURS = ("node_modules", "vendor", "venv", "site-packages", "third_party")
_MOST_FOLDERS = 5000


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
            "warnings": why_unshared(folder),
        }
    )


def require_apart(project: Project, folder: Folder) -> None:
    for vault, other in folders_of(project, load_vaults(project)):
        if folder.path.is_relative_to(other.path) or other.path.is_relative_to(folder.path):
            raise KnowqError(
                f"{folder.name} overlaps the vault {vault.name} ({vault.id}).",
                "A file can be in only one vault. Take that one out of the vault file first.",
            )


def why_unshared(folder: Folder) -> list[str]:
    try:
        repository = Repository.holding(folder.root)
        if repository.ignores(repository.name_of(folder.path / "item.md") or ""):
            return [f"git ignores {folder.name}/, so nobody else will get it. See .gitignore."]
    except NoRepository:
        return [f"This is no git repository yet, so {folder.name}/ is only a folder."]
    except GitError:
        pass
    return []


def unread_decisions(project: Project) -> list[str]:
    """The folders that look like decision records, and are in no vault. Shallow ones first."""
    taken: list[Path] = []
    with suppress(KnowqError, OSError):
        taken = [folder.path for _, folder in folders_of(project, load_vaults(project))]
    found, folders = [], [project.root]
    for folder in islice(folders, _MOST_FOLDERS):
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in sorted(entries, key=lambda each: each.name):
                path = Path(entry.path)
                is_skipped = entry.name[0] == "." or entry.name in _NOT_OURS or path in taken
                if is_skipped or not entry.is_dir(follow_symlinks=False):
                    continue
                overlaps = any(each.is_relative_to(path) for each in taken)
                if _DECISIONS.fullmatch(entry.name) and not overlaps and any(walk_markdown(path)):
                    found.append(path.relative_to(project.root).as_posix())
                else:
                    folders.append(path)
    return found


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
