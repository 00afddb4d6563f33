"""Check the user's settings, the project's options and files, git, and the installed hooks."""

import difflib
import os
import shutil
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from knowq.capture.delivery import dispatch_log
from knowq.capture.queue.files import Queue
from knowq.git.repository import GitError, Repository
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
from producers.doctor.findings import Finding, failed, guarded, ok, skipped, warning
from producers.hooks.failures import failure_log, recent_failures
from producers.install import git as git_hook
from producers.install.agents import LAYOUTS, Layout
from producers.install.guidance import is_guidance_hidden
from producers.install.plugins import overlaps
from producers.install.registration import Registration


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


def check_git(project: Project) -> Iterator[Finding]:
    if not any((folder / ".git").exists() for folder in (project.root, *project.root.parents)):
        yield skipped("The project is in no git repository, so digests are not staged.")
        return
    try:
        repository = Repository.holding(project.root)
    except GitError as error:
        yield failed(
            f"The repository cannot be used: {error.cause}.",
            f"Install git if need be, and make `git status` work in {project.root}.",
        )
        return
    if obstacle := repository.obstacle():
        yield warning(
            f"Digests are not staged while {obstacle}.", "Finish that, or switch to a branch."
        )
    else:
        yield ok(f"{repository.top} is a working repository.")


def check_hooks(project: Project) -> Iterator[Finding]:
    agents = (each for name in LAYOUTS for each in guarded(_agent(project, name)))
    installed = [*agents, *guarded(_post_commit(project))]
    yield from installed or [skipped("None is installed.", "See `knowq install --help`.")]
    # One fault fails a hook on every prompt, and is shown once.
    for failure in {each.message: each for each in recent_failures()}.values():
        yield warning(
            f"The {failure.event} hook failed at {failure.time.astimezone():%Y-%m-%d %H:%M}: "
            f"{failure.message}",
            f"Once that is mended, `knowq run` catches up. The log is {failure_log()}.",
        )


def _agent(project: Project, agent: str) -> Iterator[Finding]:
    layouts = [LAYOUTS[agent](project, shared=shared) for shared in (False, True)]
    levels = [Registration(each) for each in layouts if _may_hold_ours(each)]
    hooked = {event for level in levels for event in level.hooked_events()}
    has_server = any(level.server_program() for level in levels)
    for level in levels:
        layout = level.layout
        again = f"Run `knowq install {agent}{' --shared' * layout.shared}` again."
        for program in sorted(level.programs()):
            if shutil.which(program):
                yield ok(f"{agent} runs {program}. {layout.consent}".strip())
            elif layout.shared:
                yield failed(
                    f"{agent} runs `{program}`, which is not found.", "Put it on your PATH."
                )
            else:
                yield failed(f"{agent} runs {program}, which is gone.", again)
        if not level.hooked_events():
            continue  # A server alone may be meant, or belong to another worktree.
        covered = {*hooked, *overlaps(project, agent)}
        if missing := [event for event in layout.events if event not in covered]:
            yield warning(f"{agent} has no hook for {', '.join(missing)}.", again)
        if unmatched := level.unmatched_tools():
            yield warning(f"{agent} does not tell the hook of {', '.join(unmatched)}.", again)
        if is_guidance_hidden(layout):
            yield warning(f"{layout.guidance_override} hides knowq's guidance from {agent}.", again)
        if not has_server:
            yield warning(
                f"{agent} does not find knowq's MCP server in {layout.servers_file}.", again
            )
        for file, keys, when_off in (
            (level.hooks, ("disableAllHooks",), True),
            (level.hooks, ("hooksConfig", "enabled"), False),
            (level.servers, ("features", "hooks"), False),
        ):
            if file.get(*keys) is when_off:
                cause = f"{agent} runs no hook, because of `{'.'.join(keys)}` in {file.path}."
                yield warning(cause, "Remove that setting.")


def _may_hold_ours(layout: Layout) -> bool:
    """A damaged file of an agent that does not use knowq is no concern of ours."""
    files = filter(Path.is_file, (layout.hooks_file, layout.servers_file))
    return any(b"knowq" in path.read_bytes().replace(b"\0", b"") for path in files)


def _post_commit(project: Project) -> Iterator[Finding]:
    if not git_hook.is_installed(project):
        return
    hook = Repository.holding(project.root).own_path("hooks") / "post-commit"
    if os.access(hook, os.X_OK):
        yield ok("git asks for a digest after each commit.")
    else:
        yield failed(
            f"{hook} is not executable, so git skips it.", "Run `knowq install git` again."
        )
