"""What `knowq init` did, and what to do next."""

import shlex
from collections.abc import Iterator
from contextlib import suppress

from knowq.api.teams import Initialised
from knowq.project.root import Project
from knowq.system.errors import KnowqError
from knowq.text.decoding import counted
from knowq.vaults.folder.place import folders_of
from knowq.vaults.vault_file import VaultTable, load_vaults


def describe_init(project: Project, outcome: Initialised) -> Iterator[str]:
    changes = {"Created": outcome.created, "Kept": outcome.kept, "Updated": outcome.updated}
    yield f"Set up knowq in {project.root}:"
    for verb, paths in changes.items():
        yield from (f"  {verb} {path.relative_to(project.root)}" for path in paths)
    if outcome.published:
        yield f"\nPublished {counted(len(outcome.published), 'item')}. Read before you commit:"
        yield from (f"  {each.path}  {each.title}" for each in outcome.published)
    if outcome.private:
        yield f"\nKept {counted(len(outcome.private), 'item')} private, in this clone:"
        yield from (f"  {each.id}  {each.reason}" for each in outcome.private)
    yield ""
    yield from _advice(project, has_named_private=bool(outcome.private))
    yield from outcome.warnings
    for folder in outcome.documents:
        command = f"knowq vaults add {shlex.quote(folder)}"
        yield f"{folder} looks like decision records. `{command}` makes them searchable."
    yield '\nNext: knowq save "A decision" --body "…", or knowq install claude'


def _advice(project: Project, *, has_named_private: bool) -> Iterator[str]:
    table = VaultTable()
    with suppress(KnowqError, OSError):  # The first save will explain it.
        table = load_vaults(project)
    yield "Commit these files. Notes will go to .ai-context/, which is for the team too."
    shared = [folder for entry, folder in folders_of(project, table) if entry == table.default]
    if not shared:
        yield f"Local vaults live in {project.state_dir}, which git does not track."
        yield "They are private to this clone. `knowq init --shared` shares one through git."
        return
    yield f"Each item that you save is a file in {shared[0].name}/, which a pull brings to others."
    yield "Teammates who have knowq's first release must upgrade, since it cannot read those."
    if any(entry.is_private for entry in table.vaults) and not has_named_private:
        yield "This clone has private items left. `knowq init --shared` publishes them."
