"""Check git, and the hooks that `knowq install` put in place."""

import os
from collections.abc import Iterator

from knowq.project.git import GitError, Repository
from knowq.project.root import Project
from producers.doctor.findings import Finding, failed, guarded, ok, skipped, warning
from producers.hooks.failures import failure_log, recent_failures
from producers.install import git as git_hook
from producers.install.installer import installed_agents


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
    installed = [*guarded(_agents(project)), *guarded(_post_commit(project))]
    yield from installed or [
        skipped("None is installed.", "See `knowq install claude`, `cursor` or `git`.")
    ]
    # One fault fails a hook on every prompt, and is shown once.
    for failure in {each.message: each for each in recent_failures()}.values():
        yield warning(
            f"The {failure.event} hook failed at {failure.time.astimezone():%Y-%m-%d %H:%M}: "
            f"{failure.message}",
            f"Once that is mended, `knowq run` catches up. The log is {failure_log()}.",
        )


def _agents(project: Project) -> Iterator[Finding]:
    for agent, shared, program, is_found in installed_agents(project):
        if is_found:
            yield ok(f"{agent} runs {program}.")
        elif shared:
            yield failed(f"{agent} runs `{program}`, which is not found.", "Put it on your PATH.")
        else:
            yield failed(
                f"{agent} runs {program}, which is gone.", f"Run `knowq install {agent}` again."
            )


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
