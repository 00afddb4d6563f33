"""List and change a project's vaults and links. An edit of the vault file keeps its layout."""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from knowq.aging.links import LinkedKnowledge
from knowq.project.links import Link, add_link, links_of, remove_link
from knowq.project.root import Project
from knowq.search.collections import Collection
from knowq.setup.messages import ListedLink, ListedVault, Vaults
from knowq.system.errors import KnowqError, explained
from knowq.system.files import locked, write_atomically
from knowq.text.decoding import CONFIG_LIMIT, TextFile, decode, read_bytes, to_lf
from knowq.text.lines import split_field, without_comment
from knowq.vaults.folder.place import Folder, folders_of, walk_markdown
from knowq.vaults.library import Library
from knowq.vaults.vault_file import (
    FIRST_LOCAL,
    FOLDER_PREFIX,
    VaultEntry,
    VaultTable,
    fold,
    is_token,
    load_vaults,
    parse_vaults,
)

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
        _add_unrouted(project, folder.name + "/" * is_taken, vault_id)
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


def _add_unrouted(project: Project, name: str, vault_id: str) -> None:
    entry = f"### {name}\n- **ID**: {vault_id}\n- **Routing**: none\n"
    wanted = VaultEntry(name, vault_id, is_routed=False)

    def candidates(file: TextFile) -> Iterator[str]:
        text = file.text
        for section in re.finditer(r"(?<![^\r\n])## ", text):
            addition = f"{entry}\n".replace("\n", file.newline)
            yield text[: section.start()] + addition + text[section.start() :]
        for heading in ("", "## Vaults\n\n"):
            gap = "\n" if text.endswith(("\n", "\r")) else "\n\n"
            yield text + f"{gap}{heading}{entry}".replace("\n", file.newline)

    def is_right(before: VaultTable, after: VaultTable) -> bool:
        return after == before._replace(vaults=(*before.vaults, wanted))

    _edit(project, candidates, is_right, f"Add these lines under `## Vaults`:\n{entry}")


def replace_id(project: Project, old: str, new: str) -> None:
    """The file remembers the old ID, since every clone may have items left under it."""
    formerly = "" if old == FIRST_LOCAL else f"- **Formerly**: {old}"

    def candidates(file: TextFile) -> Iterator[str]:
        def edited(found: re.Match[str]) -> str:
            label, value, _ = split_field(line := found[0]) or ("", "", False)
            if label not in ("id", "defaultvault") or without_comment(value.strip("* ")) != old:
                return line
            addition = file.newline + formerly if formerly and label == "id" else ""
            return line.replace(old, new, 1) + addition

        yield re.sub(r"[^\r\n]+", edited, file.text)

    def is_right(before: VaultTable, after: VaultTable) -> bool:
        return after.default is not None and after.default.id == new

    _edit(project, candidates, is_right, f"Change the default vault's ID to {new}.")


def _edit(
    project: Project,
    candidates: Callable[[TextFile], Iterator[str]],
    is_right: Callable[[VaultTable, VaultTable], bool],
    by_hand: str,
) -> None:
    """Write the first candidate that reads as it should."""
    path: Path = project.find_vaults_file() or project.vaults_file
    with locked(project.ensure_state_dir() / "vaults.lock"):
        file = decode(read_bytes(path, CONFIG_LIMIT), path)
        before = parse_vaults(to_lf(file.text))
        for text in candidates(file):
            if is_right(before, parse_vaults(to_lf(text))):
                write_atomically(path, file.encode(text))
                return
    raise KnowqError(f"knowq cannot see how to write that into {path}.", by_hand)


def link(project: Project, path: Path) -> ListedLink:
    other = Project.find(Project.at(path).root)
    if other in project.in_each_worktree().values():
        raise KnowqError(f"{path} is part of this project.", "Name another repository.")
    if not other.has_own_files:
        raise KnowqError(
            f"{other.root} has no records for knowq.",
            "Run `knowq init --shared` or `knowq vaults add docs/adr` there first.",
        )
    return listed_link(add_link(project, other.root))


def unlink(project: Project, given: str, here: Path) -> ListedLink:
    """By its name or its path, whether or not it is still there."""
    links, path = links_of(project), (here / given).resolve()
    roots = (path, Project.find(path).root if path.is_dir() else path)
    meant = [each for each in links if each.name == given]
    meant += (each for each in links if each.project.root in roots)
    if not meant:
        raise KnowqError(f"{given} is not linked.", "`knowq vaults` lists the links.")
    remove_link(project, meant[0].name)
    shutil.rmtree(meant[0].project.state_dir, ignore_errors=True)  # Our index of it.
    return ListedLink(name=meant[0].name, path=str(meant[0].project.root), records=None)


def listed_link(link: Link) -> ListedLink:
    try:
        with LinkedKnowledge.of(link) as knowledge:
            count, problems = knowledge.records.count(), [*knowledge.unread, *knowledge.absent]
    except (KnowqError, OSError) as error:
        count, problems = None, [str(explained(error))]
    return ListedLink(name=link.name, path=str(link.project.root), records=count, problems=problems)
