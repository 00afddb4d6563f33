"""Check that a flush could read and change the project's own files."""

import os
from collections.abc import Iterator
from contextlib import closing

from knowq.capture.delivery import dispatch_log
from knowq.capture.queue.files import Queue
from knowq.project.root import Project
from knowq.restore.missing import count_missing
from knowq.restore.upgrade import states_kept_apart
from knowq.text.decoding import counted
from producers.doctor.findings import Finding, failed, ok, warning


def check_files(project: Project) -> Iterator[Finding]:
    state = project.state_dir
    paths = (project.root, state, project.queue_file, project.context_dir, project.buffer_file)
    for path in paths:
        if path.exists() and not os.access(path, os.R_OK | os.W_OK):
            yield failed(f"You cannot both read and change {path}.", "Correct its permissions.")
    if missing := count_missing(project):
        yield warning(
            f"No checkout, commit or vault has {counted(missing, 'text')} that knowq accepted.",
            "`knowq restore` lists them, and brings them back.",
        )
    for remark in states_kept_apart(project):
        yield warning(
            remark,
            "To have its items, move it into the project that should have them, as `.knowq`. "
            "Otherwise delete it.",
        )
    for remark in Queue(project).read().warnings:
        yield warning(remark, "If it is a block, take it out of the fence.")
    if (log := dispatch_log.log_path(project)).exists():
        with closing(dispatch_log.open_log(log)) as opened:
            opened.check()
    yield ok("The queue and the project's state can be read.")
