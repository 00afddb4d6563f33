"""List a project's vaults, add a folder of documents as one, and point out such folders."""

import os
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

from knowq.project.links import links_of
from knowq.project.root import Project
from knowq.search.collections import Collection
from knowq.setup.links import listed_link
from knowq.setup.messages import ListedVault, Vaults
from knowq.system.errors import KnowqError, explained
from knowq.system.files import write_atomically
from knowq.vaults.folder.place import Folder, folders_of, walk_markdown
from knowq.vaults.library import Library
from knowq.vaults.routing import is_token
from knowq.vaults.vault_edits import add_unrouted
from knowq.vaults.vault_file import FOLDER_PREFIX, VaultEntry, fold, load_vaults

_DECISIONS = re.compile(
    r"(?i)(?:.+[-_ ])?(?:adr|rfc|decision|guide|guideline|how-?to"
    r"|(?:run|play|hand)book|convention)s?(?:[-_ ](?:records?|log))?"
)
_NOT_OURS = ("node_modules", "vendor", "venv", "site-packages", "third_party")
_MOST_FOLDERS = 5000

_VAULTS = """\
# Knowz Vaults

## Vaults

### Team Knowledge
- **ID**: local:default
- **Description**: The team's decisions, conventions, patterns and lessons.
- **When to query**:
  - Any question about the team's past decisions, conventions or work
- **When to save**:
  - Anything worth remembering: decisions, conventions, workarounds, lessons
- **Content template**:
  ```
  [CONTEXT] {what led to this}
  [INSIGHT] {what the team should know}
  [RATIONALE] {why}
  [TAGS] {keywords, with commas between them}
  ```

## Defaults

- **Default vault**: Team Knowledge
"""


def ensure_vaults_file(project: Project) -> bool:
    """Whether it had to be created."""
    if is_new := project.find_vaults_file() is None:
        write_atomically(project.vaults_file, _VAULTS.encode())
    return is_new


def list_vaults(project: Project) -> Vaults:
    library = Library(project)
    vaults = [_listed(library, entry) for entry in library.table.vaults]
    return Vaults(vaults=vaults, links=[*map(listed_link, links_of(project))])


def add_vault(project: Project, path: Path) -> Vaults:
    folder = Folder.of(project, FOLDER_PREFIX + os.path.relpath(path, project.root))
    if not folder.path.is_dir():
        raise KnowqError(f"There is no folder {path}.", "Name a folder of Markdown files.")
    folders = folders_of(project, load_vaults(project))
    if (vault_id := next((entry.id for entry, other in folders if other == folder), None)) is None:
        require_apart(project, folder)
        ensure_vaults_file(project)
        names = {fold(entry.name) for entry in load_vaults(project).vaults}
        is_taken = is_token(folder.name) or fold(folder.name) in names
        vault_id = FOLDER_PREFIX + folder.name
        add_unrouted(project, folder.name + "/" * is_taken, vault_id)
    library = Library(project)
    return Vaults(vaults=[_listed(library, library.entries(vault_id)[0])])


def require_apart(project: Project, folder: Folder) -> None:
    for vault, other in folders_of(project, load_vaults(project)):
        if folder.path.is_relative_to(other.path) or other.path.is_relative_to(folder.path):
            raise KnowqError(
                f"{folder.name} overlaps the vault {vault.name} ({vault.id}).",
                "A file can be in only one vault. Take that one out of the vault file first.",
            )


def unread_decisions(project: Project, taken: list[Path]) -> list[str]:
    """The folders that look like decision records or guides, and are in no vault."""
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


def _listed(library: Library, entry: VaultEntry) -> ListedVault:
    listed = ListedVault(
        name=entry.name,
        id=entry.id,
        items=0 if entry.id and not entry.is_remote else None,
        default=entry == library.table.default,
        private=entry.is_private,
    )
    try:
        with library.opened(entry) as vault:
            if absence := Collection("item", entry).absence(library.project):
                raise absence
            if vault is None:
                return listed
            listed = listed.model_copy(update={"items": vault.count()})
            found: dict[str, object] = {"problems": vault.problems(), "remarks": vault.remarks()}
    except (KnowqError, OSError) as error:
        found = {"items": None, "problems": [str(explained(error))]}
    return listed.model_copy(update=found)
