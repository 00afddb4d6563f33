"""Check the user's settings, and the project's own options and files."""

import difflib
import os
from collections.abc import Iterator
from contextlib import closing

from knowq.capture.delivery import dispatch_log
from knowq.capture.queue.files import Queue
from knowq.increments.config import read_thresholds
from knowq.project.root import Project
from knowq.project.settings import (
    Settings,
    config_file,
    ignored_options,
    load_options,
    load_settings,
    variable_for,
)
from knowq.restore.missing import count_missing
from knowq.restore.upgrade import states_kept_apart
from knowq.text.decoding import counted
from producers.doctor.findings import Finding, failed, guarded, ok, warning


def check_configuration(project: Project) -> Iterator[Finding]:
    yield from guarded(_settings(project))
    yield from _unknown_variables()
    yield from guarded(_options(project))
    read_thresholds(project)


def _settings(project: Project) -> Iterator[Finding]:
    load_settings(project.root)
    stored = f" and in {config_file()}" if config_file().exists() else ""
    yield ok(f"The settings in the environment{stored} are valid.")


def _unknown_variables() -> Iterator[Finding]:
    known = {"KNOWQ_HOME", *map(variable_for, Settings.model_fields)}
    ours = {name for name in os.environ if name.startswith(("KNOWQ_", "KNOWZ_"))}
    for name in sorted(ours - known):
        close = difflib.get_close_matches(name, known, n=1, cutoff=0.8)
        if close or name.startswith("KNOWQ_"):  # Knowz's own tools have other variables.
            yield warning(
                f"{name} is set, but is no setting.",
                f"Did you mean {close[0]}?" if close else "Unset it.",
            )


def _options(project: Project) -> Iterator[Finding]:
    if not project.options_file.exists():
        return
    load_options(project)
    if ignored := ignored_options(project):
        yield warning(
            f"These keys of {project.options_file} are ignored: {', '.join(ignored)}.",
            f"Only routing, digest and search belong there. Settings go in {config_file()}.",
        )
    else:
        yield ok(f"{project.options_file} is valid.")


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
