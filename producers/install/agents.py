"""Where each agent keeps its settings, and the shapes that it expects there."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from knowq.git.repository import Repository
from knowq.project.root import Project
from knowq.project.settings import Settings, variable_for

_NESTED_EVENTS = {
    "session-start": "SessionStart",
    "prompt": "UserPromptSubmit",
    "tool": "PostToolUse",  # After the tool has run, a hook has no say in its permission.
    "stop": "Stop",
    "session-end": "SessionEnd",
}
_TIMEOUT_SECONDS = 5  # The agent's own limit; our hooks give up well before it.
_VARIABLES = ("KNOWQ_HOME", "XDG_DATA_HOME", *map(variable_for, Settings.model_fields))


@dataclass(frozen=True)
class Layout:
    """One agent's files, either the personal ones or those that the team shares."""

    agent: str
    shared: bool
    hooks_file: Path
    events: Mapping[str, str]
    """Our name for each event that the agent supports, to the agent's."""
    servers_file: Path
    server_fields: Mapping[str, Any]
    """What a new entry holds besides its command."""
    guidance_file: Path | None
    servers_keys: tuple[str, ...] = ("mcpServers",)
    tool_matcher: str | None = None
    timeouts: Mapping[str, int] = field(
        default_factory=lambda: dict.fromkeys(_NESTED_EVENTS, _TIMEOUT_SECONDS)
    )
    groups_hooks: bool = True
    """Whether handlers stand inside matcher groups."""
    allows_comments: bool = False
    shares_guidance_file: bool = False
    """Whether the file is the user's, and ours only a part of it."""
    guidance_override: Path | None = None
    """A file of the user's that the agent reads instead, if it holds anything."""
    guidance_header: str = ""
    hooks_header: Mapping[str, Any] = field(default_factory=dict)
    consent: str = ""
    """What the user has to do before the agent runs the hooks."""


def claude(project: Project, *, shared: bool) -> Layout:
    folder = project.root / ".claude"
    personal_servers = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home()) / ".claude.json"
    keys = () if shared else ("projects", str(_main_checkout(project)))
    return Layout(
        agent="claude",
        shared=shared,
        hooks_file=folder / ("settings.json" if shared else "settings.local.json"),
        events=_NESTED_EVENTS,
        # The last two tell the MCP server of a move at once.
        tool_matcher="Read|Edit|MultiEdit|Write|NotebookEdit|Bash|EnterWorktree|ExitWorktree",
        servers_file=project.root / ".mcp.json" if shared else personal_servers,
        servers_keys=(*keys, "mcpServers"),
        server_fields={"type": "stdio", "env": {}},
        guidance_file=folder / "rules" / ("knowq.md" if shared else "knowq.local.md"),
    )


def codex(project: Project, *, shared: bool) -> Layout:
    own = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    folder = project.root / ".codex" if shared else own
    return Layout(
        agent="codex",
        shared=shared,
        hooks_file=folder / "hooks.json",
        events=_NESTED_EVENTS,
        tool_matcher="apply_patch|Bash",
        timeouts=dict.fromkeys(_NESTED_EVENTS, _TIMEOUT_SECONDS) | {"session-end": 3},  # Its most.
        servers_file=folder / "config.toml",
        servers_keys=("mcp_servers",),
        # A server inherits only what is named. On a busy machine, 10 s is too little to start in.
        server_fields={"startup_timeout_sec": 30, "env_vars": list(_VARIABLES)},
        guidance_file=(project.root if shared else own) / "AGENTS.md",
        guidance_override=(project.root if shared else own) / "AGENTS.override.md",
        shares_guidance_file=True,
        consent="Codex skips a new or changed hook until you approve it in `/hooks`"
        + (", and reads .codex/ only in a project that you trust." if shared else "."),
    )


def cursor(project: Project, *, shared: bool) -> Layout:
    folder = project.root / ".cursor"
    settings = folder if shared else Path.home() / ".cursor"
    return Layout(
        agent="cursor",
        shared=shared,
        hooks_file=settings / "hooks.json",
        # Cursor's prompt hook cannot add context, so lookups go through MCP.
        events={
            "session-start": "sessionStart",
            "tool": "postToolUse",
            "stop": "stop",
            "session-end": "sessionEnd",
        },
        groups_hooks=False,
        allows_comments=True,
        hooks_header={"version": 1},
        servers_file=settings / "mcp.json",
        server_fields={"type": "stdio", "env": {"CURSOR_PROJECT_DIR": "${workspaceFolder}"}},
        guidance_file=folder / "rules" / ("knowq.mdc" if shared else "knowq.local.mdc"),
        guidance_header="---\ndescription: Team knowledge with knowq\nalwaysApply: true\n---\n",
    )


def gemini(project: Project, *, shared: bool) -> Layout:
    home = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home())
    settings = (project.root if shared else home) / ".gemini" / "settings.json"
    withheld = [name for name in _VARIABLES if name.endswith("_KEY")]
    return Layout(
        agent="gemini",
        shared=shared,
        hooks_file=settings,
        events=_NESTED_EVENTS
        | {"prompt": "BeforeAgent", "tool": "AfterTool", "stop": "AfterAgent"},
        tool_matcher="read_file|read_many_files|write_file|replace|run_shell_command",
        timeouts=dict.fromkeys(_NESTED_EVENTS, _TIMEOUT_SECONDS * 1000),
        allows_comments=True,
        servers_file=settings,
        server_fields={"env": {name: f"${name}" for name in withheld}},
        guidance_file=None,  # The MCP server's instructions join its system prompt.
        consent="Gemini CLI runs hooks and servers only in a folder that you trust.",
    )


LAYOUTS = {"claude": claude, "codex": codex, "cursor": cursor, "gemini": gemini}


def claude_settings_files(project: Project) -> list[Path]:
    """Every level that Claude Code merges, the weakest first."""
    user = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    in_project = [claude(project, shared=shared).hooks_file for shared in (True, False)]
    return [user / "settings.json", *in_project]


def _main_checkout(project: Project) -> Path:
    """Claude Code keeps one list of servers for a repository, with its subfolders and worktrees."""
    repository = Repository.around(project.root)
    if repository is None:
        return project.root
    return repository.worktrees()[0] if Project(repository.top).checkout_name else repository.top
