"""A project's root and where its files are. Hooks import this, so it stays light."""

from pathlib import Path
from typing import NamedTuple

from knowq.git.checkout import Checkout
from knowq.project.state import state_folder
from knowq.system.errors import KnowqError

_MARKERS = ("knowz-vaults.md", ".ai-context", ".git")


class Project(NamedTuple):
    root: Path
    caches: Path | None = None
    """Stands in for the state folder of a project that is seen from outside."""

    @classmethod
    def find(cls, start: Path | None = None) -> "Project":
        """The nearest folder, from `start` upwards, that looks like a project; else `start`.

        A submodule belongs to its parent's project, unless it has knowq's files itself.
        """
        start = (start or Path.cwd()).resolve()
        for folder in (start, *start.parents):
            is_marked = any((folder / marker).exists() for marker in _MARKERS)
            if is_marked and not (_is_submodule(folder) and not cls(folder).has_own_files):
                return cls(folder)
        return cls(start)

    @classmethod
    def at(cls, folder: Path) -> "Project":
        """Exactly this folder, as `-C` names it."""
        if not folder.is_dir():
            raise KnowqError(f"{folder} is not a folder.", "Name an existing project folder.")
        return cls(folder.resolve())

    @property
    def has_own_files(self) -> bool:
        """Whether knowq has been set up or used here."""
        files = (self.vaults_file, self.context_dir, self.legacy_vaults_file, self.options_file)
        return any(map(Path.exists, (*files, self.queue_file, self.legacy_queue_file)))

    @property
    def queue_file(self) -> Path:
        return self.root / "knowz-pending.md"

    @property
    def legacy_queue_file(self) -> Path:
        return self.root / "knowzcode" / "pending_captures.md"

    @property
    def vaults_file(self) -> Path:
        return self.root / "knowz-vaults.md"

    @property
    def legacy_vaults_file(self) -> Path:
        return self.root / "knowzcode" / "knowzcode_vaults.md"

    def find_vaults_file(self) -> Path | None:
        """The current file hides the legacy one."""
        return next(filter(Path.exists, (self.vaults_file, self.legacy_vaults_file)), None)

    @property
    def options_file(self) -> Path:
        return self.root / "knowq.toml"

    @property
    def context_dir(self) -> Path:
        return self.root / ".ai-context"

    @property
    def buffer_file(self) -> Path:
        return self.context_dir / "buffer.md"

    @property
    def last_flush_file(self) -> Path:
        return self.context_dir / ".last-flush-time"

    @property
    def outbox_files(self) -> tuple[Path, ...]:
        """Those that agents append to, and knowq drains."""
        return self.queue_file, self.legacy_queue_file, self.buffer_file

    @property
    def scratch_files(self) -> tuple[Path, ...]:
        """Those that stay out of git."""
        return *self.outbox_files, self.last_flush_file

    @property
    def checkout(self) -> Checkout | None:
        """The one that holds this project, also in a monorepo."""
        return Checkout.around(self.root)

    @property
    def checkout_name(self) -> str:
        """Tells apart the worktrees that share a state folder."""
        return checkout.name if (checkout := self.checkout) else ""

    def is_worktree_beside(self, other: "Project") -> bool:
        """Whether the two lie in different checkouts of one repository."""
        ours, theirs = self.checkout, other.checkout
        return bool(ours and theirs and ours != theirs and ours.common_dir == theirs.common_dir)

    def in_each_worktree(self) -> dict[str, "Project"]:
        """This project in each checkout that exists, by the checkout's name."""
        if (checkout := self.checkout) is None:
            return {"": self}
        path = self.root.relative_to(checkout.top)
        return {name: Project(top / path) for name, top in checkout.worktrees().items()}

    @property
    def state_dir(self) -> Path:
        """Home of the local vaults, the receipts, the copies of accepted text and the index."""
        return self.caches or state_folder(self.root)

    def ensure_state_dir(self) -> Path:
        from knowq.system.files import make_ignored_folder

        return make_ignored_folder(self.state_dir)

    @property
    def copies_dir(self) -> Path:
        return self.state_dir / "copies-1"

    def copies_dir_of(self, checkout_name: str) -> Path:
        return self.copies_dir / "checkouts" / f"@{checkout_name}"


def _is_submodule(folder: Path) -> bool:
    return Checkout(folder, folder / ".git").is_submodule()
