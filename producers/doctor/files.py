"""Check that a flush could read and change the project's own files."""

import os
from collections.abc import Iterator
from contextlib import closing

from knowq.capture.delivery import dispatch_log
from knowq.capture.queue.files import Queue
from knowq.project.root import Project
from producers.doctor.findings import Finding, failed, ok, warning


def check_files(project: Project) -> Iterator[Finding]:
    state = project.state_dir
    paths = (project.root, state, project.queue_file, project.context_dir, project.buffer_file)
    for path in paths:
        if path.exists() and not os.access(path, os.R_OK | os.W_OK):
            yield failed(f"You cannot both read and change {path}.", "Correct its permissions.")
    hidden = project.root / ".git" / "knowq"
    if state != hidden and any(hidden.glob("vaults/*.db")):
        yield warning(
            f"{state} is in use, and hides the vaults in {hidden}.",
            f"Keep one of them: without {state}, knowq uses the other.",
        )
    for remark in Queue(project).read().warnings:
        yield warning(remark, "If it is a block, take it out of the fence.")
    if (log := dispatch_log.log_path(project)).exists():
        with closing(dispatch_log.open_log(log)) as opened:
            opened.check()
    yield ok("The queue and the project's state can be read.")
