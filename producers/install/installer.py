"""`install` and `uninstall`, for an agent or git. Each returns the lines that say what it did."""

from contextlib import suppress
from pathlib import Path

from knowq.git.repository import Repository
from knowq.project.root import Project
from knowq.system.errors import KnowqError, UsageError
from producers.install import git
from producers.install.agents import LAYOUTS, Layout
from producers.install.guidance import remove_guidance, write_guidance
from producers.install.plugins import overlaps
from producers.install.registration import Registration, program_for, require_working

_PRIVATE = 0o600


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

    if repository and not shared:
        git.keep_out(repository, list(filter(None, [layout.hooks_file, layout.guidance_file])))
    has_new_hooks, has_new_server = registration.save(0o666 if shared else _PRIVATE)
    lines = []
    if has_new_hooks:
        lines.append(f"Set knowq's hooks ({', '.join(events) or 'none'}) in {layout.hooks_file}.")
    if has_new_server:
        lines.append(f"Registered the MCP server in {layout.servers_file}.")
    lines += (f"Told the agent when to take notes, in {path}." for path in write_guidance(layout))
    lines.append("Restart the agent to load them." if lines else "Already installed.")
    lines += filter(None, [layout.consent])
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
    others = _others_served(project) if agent == "claude" and not shared else []
    if not others:
        registration.remove_server()

    had_hooks, had_server = registration.save()
    lines = []
    if had_hooks:
        lines.append(f"Removed knowq's hooks from {layout.hooks_file}.")
    if had_server:
        lines.append(f"Removed the MCP server from {layout.servers_file}.")
    lines += (f"Removed knowq's guidance from {path}." for path in remove_guidance(layout))
    if others and registration.server_program():
        lines.append(f"Kept the MCP server, since its entry also serves {others[0]}.")
    if not lines and not shared and _programs(LAYOUTS[agent](project, shared=True)):
        return [f"knowq is only in the shared settings: run `knowq uninstall {agent} --shared`."]
    return lines or ["Nothing to remove."]


def _others_served(project: Project) -> list[Path]:
    """The repository's other worktrees and projects in which Claude Code has our hooks."""
    if (repository := Repository.around(project.root)) is None:
        return []
    tables = repository.files_matching(f"*{project.vaults_file.name}")
    folders = {Path(), *(Path(name).parent for name in tables)}
    roots = {top / folder for top in repository.worktrees() for folder in folders} - {project.root}
    served = []
    for root in sorted(filter(Path.is_dir, roots)):
        with suppress(KnowqError, OSError):
            if Registration(LAYOUTS["claude"](Project(root), shared=False)).hooked_events():
                served.append(root)
    return served


def _programs(layout: Layout) -> set[str]:
    return Registration(layout).programs()


def _is_elsewhere(project: Project, layout: Layout, program: str) -> bool:
    """The agent merges both levels, and runs a hook once only if its command is the same."""
    with suppress(KnowqError, OSError):  # The agent cannot read that file either.
        return bool(_programs(LAYOUTS[layout.agent](project, shared=not layout.shared)) - {program})
    return False
