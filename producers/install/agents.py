"""Where each agent keeps its settings, and the shapes that it expects there."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from knowq.project.root import Project


@dataclass(frozen=True)
class Layout:
    """One agent's files, either the personal ones or those that the team shares."""

    agent: str
    shared: bool
    hooks_file: Path
    events: Mapping[str, str]
    """Our name for each event that the agent supports, to the agent's."""
    groups_hooks: bool
    """Whether handlers stand inside matcher groups."""
    servers_file: Path
    servers_keys: tuple[str, ...]
    guidance_file: Path
    guidance_header: str = ""
    hooks_header: Mapping[str, Any] = field(default_factory=dict)
    server_environment: Mapping[str, str] = field(default_factory=dict)


def claude(project: Project, *, shared: bool) -> Layout:
    folder = project.root / ".claude"
    personal_servers = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home()) / ".claude.json"
    return Layout(
        agent="claude",
        shared=shared,
        hooks_file=folder / ("settings.json" if shared else "settings.local.json"),
        events={"prompt": "UserPromptSubmit", "stop": "Stop", "session-end": "SessionEnd"},
        groups_hooks=True,
        servers_file=project.root / ".mcp.json" if shared else personal_servers,
        servers_keys=("mcpServers",) if shared else ("projects", str(project.root), "mcpServers"),
        guidance_file=folder / "rules" / ("knowq.md" if shared else "knowq.local.md"),
    )


def cursor(project: Project, *, shared: bool) -> Layout:
    folder = project.root / ".cursor"
    settings = folder if shared else Path.home() / ".cursor"
    return Layout(
        agent="cursor",
        shared=shared,
        hooks_file=settings / "hooks.json",
        # Cursor's prompt hook is not known to add context, so lookups go through MCP.
        events={"stop": "stop", "session-end": "sessionEnd"},
        groups_hooks=False,
        hooks_header={"version": 1},
        servers_file=settings / "mcp.json",
        servers_keys=("mcpServers",),
        server_environment={"CURSOR_PROJECT_DIR": "${workspaceFolder}"},
        guidance_file=folder / "rules" / ("knowq.mdc" if shared else "knowq.local.mdc"),
        guidance_header="---\ndescription: Team knowledge with knowq\nalwaysApply: true\n---\n",
    )


LAYOUTS = {"claude": claude, "cursor": cursor}


def claude_settings_files(project: Project) -> list[Path]:
    """Every level that Claude Code merges, the weakest first."""
    user = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    in_project = [claude(project, shared=shared).hooks_file for shared in (True, False)]
    return [user / "settings.json", *in_project]
