"""Confine a deployed worker to the folders in `KNOWQ_WORKSPACES`."""

import os
import socket
from collections.abc import Sequence
from pathlib import Path

from knowq.system.errors import KnowqError


class OutsideWorkspaces(KnowqError):
    """A job named a path that its worker may not touch."""


def confine(path: Path, workspaces: Sequence[str]) -> Path:
    """`path` with its symlinks resolved, if that lies in a workspace. None set allows all."""
    real = Path(os.path.realpath(path))
    roots = [root for entry in workspaces for root in _folders(entry) if root]
    if roots and not any(real.is_relative_to(Path(root).expanduser().resolve()) for root in roots):
        leads = f" leads to {real}, which" if real != path else ""
        raise OutsideWorkspaces(
            f"{path}{leads} is outside this worker's KNOWQ_WORKSPACES ({', '.join(roots)}).",
            "Move it into a workspace, or add its folder to the workers' KNOWQ_WORKSPACES.",
        )
    return real


def require_visible(path: Path, *, is_embedded: bool = True) -> None:
    """An unmounted project must never pass for one with nothing to do."""
    if os.path.exists(path):  # noqa: PTH110 - unlike Path's, this survives a denied parent.
        return
    if is_embedded:  # Its workers see what their user sees.
        raise KnowqError(
            f"{path} was deleted or moved, or cannot be read.",
            "Put it back, or run the command again where it is now.",
        )
    raise KnowqError(
        f"The worker on {socket.gethostname()} cannot see {path}.",
        "If it still exists, mount the project there at the same path, readable for the worker.",
    )


def _folders(entry: str) -> list[str]:
    """People also separate them as in PATH; but a folder's own colon must not widen access."""
    parts = entry.split(os.pathsep)
    return parts if all(part.startswith(("/", "~")) for part in parts if part) else [entry]
