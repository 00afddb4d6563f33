"""`install` and `uninstall`, for an agent or git. Each returns the lines that say what it did."""

import shutil
from contextlib import suppress
from typing import NamedTuple

from knowq.project.git import Repository
from knowq.project.root import Project
from knowq.system.errors import KnowqError, UsageError
from producers.install import git
from producers.install.agents import LAYOUTS, Layout
from producers.install.command import program_for, require_working
from producers.install.exclude import keep_out_of_git
from producers.install.guidance import remove_guidance, write_guidance
from producers.install.neighbours import overlaps
from producers.install.registration import Registration

_PRIVATE = 0o600


class InstalledAgent(NamedTuple):
    agent: str
    shared: bool
    program: str
    is_found: bool


def install(project: Project, target: str, *, shared: bool) -> list[str]:
    if target != "git":
        return _install_agent(project, target, shared=shared)
    _refuse_shared(shared)
    if overlap := overlaps(project, target).get("post-commit"):
        return [overlap.explain("post-commit", "knowq install git")]
    return git.install(project) or ["Already installed."]


def uninstall(project: Project, target: str, *, shared: bool) -> list[str]:
    if target != "git":
        return _uninstall_agent(project, target, shared=shared)
    _refuse_shared(shared)
    return git.uninstall(project) or ["Nothing to remove."]


def _refuse_shared(shared: bool) -> None:
    if shared:
        raise UsageError("Git's hooks belong to one clone.", "Leave out --shared.")


def _install_agent(project: Project, agent: str, *, shared: bool) -> list[str]:
    layout = LAYOUTS[agent](project, shared=shared)
    repository = Repository.around(project.root)
    # A personal file that somebody committed is shared all the same.
    for_hooks, for_server = (
        program_for(shared=shared or bool(repository and repository.tracks(path)))
        for path in (layout.hooks_file, layout.servers_file)
    )
    for program in {for_hooks, for_server}:
        require_working(program)

    covered = {e: o for e, o in overlaps(project, agent).items() if e in layout.events}
    events = [event for event in layout.events if event not in covered]
    registration = Registration(layout)
    registration.set_hooks(dict.fromkeys(events, for_hooks))
    registration.add_server(for_server)

    lines = []
    if repository and not shared:
        keep_out_of_git(repository, [layout.hooks_file, layout.guidance_file])
    if registration.hooks.save():
        lines.append(f"Set our hooks ({', '.join(events) or 'none'}) in {layout.hooks_file}.")
    if registration.servers.save(0o666 if shared else _PRIVATE):
        lines.append(f"Registered the MCP server in {layout.servers_file}.")
    if write_guidance(layout):
        lines.append(f"Told the agent when to take notes, in {layout.guidance_file}.")
    lines.append("Restart the agent to load them." if lines else "Already installed.")
    again = f"knowq install {agent}" + (" --shared" if shared else "")
    lines += [overlap.explain(event, again) for event, overlap in covered.items()]
    if "prompt" in events and _is_elsewhere(project, layout, for_hooks):
        lines.append(
            "knowq is in both the shared and your personal settings, so each prompt is looked up "
            f"twice. `knowq uninstall {agent}` removes the personal entries."
        )
    if not project.find_vaults_file():
        lines.append("This project has no vault yet: `knowq init` makes one.")
    return lines


def _uninstall_agent(project: Project, agent: str, *, shared: bool) -> list[str]:
    layout = LAYOUTS[agent](project, shared=shared)
    registration = Registration(layout)
    registration.set_hooks({})
    registration.remove_server()

    lines = []
    if registration.hooks.save():
        lines.append(f"Removed our hooks from {layout.hooks_file}.")
    if registration.servers.save():
        lines.append(f"Removed the MCP server from {layout.servers_file}.")
    if remove_guidance(layout):
        lines.append(f"Removed {layout.guidance_file}.")
        _remove_empty_folders(layout)
    if not lines and not shared and _programs(LAYOUTS[agent](project, shared=True)):
        return [f"knowq is only in the shared settings: run `knowq uninstall {agent} --shared`."]
    return lines or ["Nothing to remove."]


def installed_agents(project: Project) -> list[InstalledAgent]:
    """Where knowq is registered. Raises KnowqError for a settings file that cannot be read."""
    return [
        InstalledAgent(agent, shared, program, shutil.which(program) is not None)
        for agent, layout in LAYOUTS.items()
        for shared in (False, True)
        for program in sorted(_programs(layout(project, shared=shared)))
    ]


def _programs(layout: Layout) -> set[str]:
    return Registration(layout).programs()


def _is_elsewhere(project: Project, layout: Layout, program: str) -> bool:
    """The agent merges both levels, and runs a hook once only if its command is the same."""
    with suppress(KnowqError, OSError):  # The agent cannot read that file either.
        return bool(_programs(LAYOUTS[layout.agent](project, shared=not layout.shared)) - {program})
    return False


def _remove_empty_folders(layout: Layout) -> None:
    rules = layout.guidance_file.parent
    with suppress(OSError):
        rules.rmdir()
        rules.parent.rmdir()
