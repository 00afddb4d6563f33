"""Take copies of what has changed, before git can destroy it. Every hook and command does this.

A hook has no time to load much, so the usual case of no change is told from the files alone.
"""

import os
from contextlib import suppress
from pathlib import Path

from knowq.project.gitignore import ignore_in_clone
from knowq.project.root import Project
from knowq.project.state import ARRIVALS, EARLIER_COPIES, EARLIER_JOURNALS
from knowq.system.errors import KnowqError


def watch_outboxes(project: Project) -> None:
    """It never fails: whatever is wrong, the next flush or digest explains."""
    if _look_after(project):  # A `git clean` would not wait for knowq to run in the others.
        from knowq.restore.upgrade import projects_with_a_state_in_the_tree

        with suppress(OSError, KnowqError):
            for other in projects_with_a_state_in_the_tree(project):
                _look_after(other)


def _look_after(project: Project) -> bool:
    """Whether this release had never been used there."""
    is_first = False
    with suppress(OSError, KnowqError):
        state, checkout = project.state_dir, project.checkout
        if not (state.exists() or (checkout and project.has_own_files)):
            return False
        with suppress(OSError, KnowqError):
            is_first = checkout is not None and ignore_in_clone(project, checkout)
        if any(any(state.glob(name)) for name in (ARRIVALS, EARLIER_COPIES, EARLIER_JOURNALS)):
            from knowq.restore.upgrade import upgrade

            upgrade(project)
        copies = project.copies_dir_of(project.checkout_name)
        for path in project.outbox_files:
            with suppress(OSError, KnowqError):
                if _differs(path, copies / path.relative_to(project.root)):
                    from knowq.restore.formats import outboxes_of

                    outboxes_of(project)[path].copy()
    return is_first


def watch(project: Project) -> None:
    """Also follow the files that knowq has written, until they are committed."""
    watch_outboxes(project)
    with suppress(OSError, KnowqError):
        copies = project.copies_dir_of(project.checkout_name)
        outboxes = {path.name for path in project.outbox_files}
        names = (name for _, _, names in os.walk(copies) for name in names if name[0] != ".")
        if project.checkout and not outboxes.issuperset(names):
            from knowq.restore.written import follow

            follow(project)


def _differs(file: Path, copy: Path) -> bool:
    sizes = [path.stat().st_size if path.is_file() else 0 for path in (file, copy)]
    return sizes[0] != sizes[1] or (sizes[0] > 0 and file.read_bytes() != copy.read_bytes())
