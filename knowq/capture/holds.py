"""Remember why the vaults last held blocks, for `pending` and `status`."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from knowq.capture.messages import Hold
from knowq.jobs.messages import Message
from knowq.project.root import Project
from knowq.system.files import write_atomically


class _Stored(Message):
    version: int = 1
    holds: dict[str, Hold]


def holds_file(project: Project) -> Path:
    return project.state_dir / f"holds{project.checkout_name and '.'}{project.checkout_name}.json"


def save_holds(project: Project, new: Mapping[str, Hold], waiting: Iterable[str]) -> None:
    """A waiting block that this flush never saw keeps the reason that another one gave."""
    known = {**load_holds(project), **new}
    holds = {identity: known[identity] for identity in waiting if identity in known}
    with suppress(OSError):  # Only an explanation is lost, and the next flush gives it again.
        if holds:
            document = _Stored(holds=holds).model_dump_json()
            write_atomically(holds_file(project), document.encode(), durable=False)
        else:
            holds_file(project).unlink(missing_ok=True)


def load_holds(project: Project) -> dict[str, Hold]:
    """By the mutation's identity."""
    try:
        return _Stored.model_validate_json(holds_file(project).read_bytes()).holds
    except (OSError, ValidationError):
        return {}
