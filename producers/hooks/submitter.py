"""The short-lived process that submits what a hook found waiting. It does not wait for jobs."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from knowq.project.root import Project
from knowq.system.files import LockTimeout, locked
from producers.hooks.entry import start_watchdog
from producers.hooks.failures import record_failure

_DEADLINE_SECONDS = 90.0  # Enough to replace the embedded stack on a busy machine.


def main(event: str, root: str, commit: str | None = None) -> None:
    start_watchdog(event, _DEADLINE_SECONDS)
    project = Project(Path(root))
    try:
        with _turn(project, event) as is_needed:
            if is_needed:
                _submit(event, project, commit)
    except Exception as error:
        record_failure(event, error)


def _submit(event: str, project: Project, commit: str | None) -> None:
    # Not at the top: a submitter that is not needed should leave at once.
    from knowq.agents.chores import chores_for
    from knowq.client.jobs import JobClient

    client = JobClient(project.root)  # The stack starts only if there is a job.
    for chore in chores_for(event, project, client.settings, commit):
        try:
            if request := chore():
                client.submit(request)
        except Exception as error:  # A broken buffer must not hold up the queue.
            record_failure(event, error)


@contextmanager
def _turn(project: Project, event: str) -> Iterator[bool]:
    """One submitter works and one waits, however fast hooks fire and however slow Redis is.

    A third is not needed: the one that waits has yet to read the files, so it will see all.
    """
    folder, checkout = project.ensure_state_dir(), project.checkout_name
    with ExitStack() as waiting:
        try:
            if event != "post-commit":  # Each of those speaks for a commit of its own.
                waiting.enter_context(locked(folder / f"next-{event}.{checkout}.lock", wait=0))
        except LockTimeout:
            yield False
            return
        with locked(folder / f"submitter.{checkout}.lock", wait=_DEADLINE_SECONDS):
            waiting.close()
            yield True


if __name__ == "__main__":
    main(*sys.argv[1:])
