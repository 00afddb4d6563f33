"""Remember why the vaults held blocks in the last flush, for `pending` and `status`."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from knowq.capture.messages import Hold
from knowq.files import write_atomically
from knowq.project import Project


def holds_file(project: Project) -> Path:
    return project.state_dir / f"holds{project.checkout_name and '.'}{project.checkout_name}.json"


def save_holds(project: Project, holds: Mapping[str, Hold]) -> None:
    with suppress(OSError):  # Only an explanation is lost, and the next flush gives it again.
        if holds:
            document = json.dumps({"version": 1, "holds": holds})
            write_atomically(holds_file(project), document.encode(), durable=False)
        else:
            holds_file(project).unlink(missing_ok=True)


def load_holds(project: Project) -> dict[str, Hold]:
    """By the mutation's identity."""
    try:
        stored = json.loads(holds_file(project).read_bytes())["holds"]
        return {identity: Hold(*hold) for identity, hold in stored.items()}
    except (OSError, ValueError, KeyError, TypeError):
        return {}
