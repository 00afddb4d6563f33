"""Why a checkout lacks the files of a vault, or the notes. Hooks import this, so it stays light."""

import shlex
from contextlib import suppress

from knowq.project.root import Project
from knowq.system.errors import KnowqError
from knowq.text.decoding import counted
from knowq.vaults.vault_file import VaultEntry


def absence(
    project: Project, folder: str, vault: VaultEntry, *, of_notes: bool = False
) -> KnowqError | None:
    """One that never had any files lacks none."""
    if (sparse := left_out(project, folder, vault.name)) or (project.root / folder).is_dir():
        return sparse
    from knowq.git import tree
    from knowq.git.repository import GitError

    gone = f"{vault.name} is missing: there is no folder {folder}"
    moved = "If it has moved, change its ID in the vault file."
    with suppress(GitError):
        if tree.is_tracked(project.root, folder):
            fix = f"`git restore {shlex.quote(folder)}` brings it back."
            return KnowqError(f"{gone}, though git has it.", f"{fix} {moved}")
        if not of_notes and (commit := tree.last_commit_in(project.root, folder)):
            fix = "If it is meant to be empty, create the folder."
            return KnowqError(f"{gone}. Commit {commit[:10]} last changed it.", f"{moved} {fix}")
    # A vault for saving gets its folder with its first item. One that is only read had one.
    return None if of_notes or vault.is_routed else KnowqError(f"{gone}.", moved)


def left_out(project: Project, folder: str, name: str) -> KnowqError | None:
    """If a sparse checkout is the cause."""
    checkout = project.checkout
    if not (checkout and (checkout.git_dir / "info" / "sparse-checkout").exists()):
        return None
    from knowq.git import tree
    from knowq.git.repository import GitError

    with suppress(GitError):
        if count := tree.left_out_by_sparse_checkout(project.root, folder):
            state = "incomplete" if (project.root / folder).is_dir() else "missing"
            return KnowqError(
                f"{name} is {state}: this sparse checkout "
                f"leaves out {counted(count, 'file')} of {folder}.",
                f"Run `git sparse-checkout add {shlex.quote(folder)}` in the project's folder.",
            )
    return None
