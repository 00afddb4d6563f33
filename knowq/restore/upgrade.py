"""Take in a state that has arrived from elsewhere, and the copies of earlier releases."""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from knowq.capture.delivery.dispatch_log import log_path, open_log
from knowq.git import changes
from knowq.harvest import proposals
from knowq.increments.increment import INCREMENTS
from knowq.project.copies import Copies, text_of
from knowq.project.root import Project
from knowq.project.state import ARRIVALS, EARLIER_COPIES, EARLIER_JOURNALS, OUTSIDE_GIT, Subprojects
from knowq.restore.formats import format_of
from knowq.system.errors import KnowqError
from knowq.system.files import locked, write_atomically
from knowq.vaults.base import short_hash
from knowq.vaults.folder.copies import ITEMS
from knowq.vaults.folder.ledger import Ledger
from knowq.vaults.local import LocalVault

_UNMERGED = "unmerged"
_WHY = "why.txt"


def upgrade(project: Project) -> None:
    state = project.state_dir
    with locked(state / "upgrade.lock"):
        for arrived in sorted((state / ARRIVALS).glob("[0-9]*")):
            try:
                _merge(project, arrived)
            except KnowqError as error:
                write_atomically(arrived / _WHY, error.cause.encode())
                (state / _UNMERGED).mkdir(mode=0o700, exist_ok=True)
                arrived.rename(state / _UNMERGED / arrived.name)
        shutil.rmtree(state / ARRIVALS, ignore_errors=True)
        _adopt_item_copies(project)
        _adopt_increments(project)


def projects_with_a_state_in_the_tree(project: Project) -> Iterator[Project]:
    """Those of this project's checkout, where an earlier release left it."""
    if checkout := project.checkout:
        wanted = (f"--exclude={OUTSIDE_GIT}", "--others", "--ignored", "--exclude-standard")
        for name in changes.listed(checkout.top, *wanted, "--directory"):
            if (path := checkout.top / name).name == OUTSIDE_GIT and path.is_dir():
                yield Project(path.parent)


def states_kept_apart(project: Project) -> Iterator[str]:
    """A sentence on each state that is on disk, and that no project here uses."""
    for folder in sorted((project.state_dir / _UNMERGED).glob("*")):
        why = (folder / _WHY).read_text()
        yield f"A second state of this project could not be merged, and is kept in {folder}. {why}"
    if checkout := project.checkout:
        for path, folder in Subprojects(checkout).left_behind().items():
            yield f"{path} is no project in this checkout, and its state is kept in {folder}."


def _merge(project: Project, arrived: Path) -> None:
    """Merging twice changes nothing, so it can be killed. Of caches and locks, ours stay."""
    state = project.state_dir
    for path in arrived.glob("vaults/[!.]*.db"):
        with closing(LocalVault(state / path.relative_to(arrived))) as vault:
            vault.absorb(path)
    if (path := arrived / "folders" / "ledger.db").exists():
        with closing(Ledger(project, "")) as ledger:
            ledger.absorb(path)
    if (path := arrived / log_path(project).name).exists():
        with closing(open_log(log_path(project))) as log:
            log.absorb(path)
    if (path := arrived / proposals.FILE).exists():
        with closing(proposals.Proposals(project)) as own:
            own.absorb(path)
    Copies(project).take_over(arrived / project.copies_dir.name)
    for folder in (EARLIER_COPIES, "retired", "spool"):
        for path in filter(Path.is_file, list((arrived / folder).rglob("*"))):
            if not (target := state / path.relative_to(arrived)).exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                path.rename(target)
    shutil.rmtree(arrived.rename(arrived.with_name(f"merged-{arrived.name}")))


def _adopt_item_copies(project: Project) -> None:
    """Each was named by a hash of its file's path and its bytes. The ledger has the paths."""
    folder, copies = project.state_dir / EARLIER_COPIES, Copies(project)
    if not folder.exists():
        return
    by_stem: dict[str, list[str]] = {}
    with closing(Ledger(project, "")) as ledger:
        for path in ledger.paths():
            by_stem.setdefault(Path(path).stem[:50], []).append(path)
    batch: dict[str, bytes] = {}
    for file in sorted(folder.glob("[!.]*.md"), key=os.path.getmtime):
        (stem, _, digest), data = file.stem.rpartition("."), file.read_bytes()
        paths = by_stem.get(stem, [])
        own = (path for path in paths if short_hash(path, data.decode("latin-1"))[:12] == digest)
        if (name := next(own, f"knowledge/{stem}.md")) in batch:
            copies.keep(batch, ITEMS)
            batch = {}
        batch[name] = data
    copies.keep(batch, ITEMS)
    shutil.rmtree(folder)


def _adopt_increments(project: Project) -> None:
    """Those that an earlier release wrote had no copy. Its journals show that there are some."""
    for each in project.in_each_worktree().values():
        with suppress(KnowqError):
            names = (n for n in changes.uncommitted(each.root) if format_of(n) is INCREMENTS)
            files = {n: path.read_bytes() for n in names if (path := each.root / n).is_file()}
            ours = {
                name: data for name, data in files.items() if INCREMENTS.marks_in(text_of(data))
            }
            Copies(each).keep(ours, INCREMENTS)
    for journal in project.state_dir.glob(EARLIER_JOURNALS):
        journal.rename(journal.with_name(journal.name.replace("digest", "journal", 1)))
