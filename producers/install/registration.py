"""Put our hooks and our MCP server into an agent's settings, or take them out."""

import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from knowq.system.errors import KnowqError
from producers.install.agents import Layout
from producers.install.settings_file import SettingsFile, TomlFile

NAME = "knowq"
_CHECK_SECONDS = 30
_HOOK_WORDS = re.compile(r"hook (session-start|prompt|tool|stop|session-end)( \|\| true)?")


def program_for(*, shared: bool) -> str:
    """The bare name for a shared file. Else a full path, as editors start with a short PATH."""
    if shared:
        return NAME
    own, on_path = Path(sys.executable).with_name(NAME), shutil.which(NAME)
    if on_path and not (own.exists() and not own.samefile(on_path)):
        return str(Path(on_path).absolute())  # Often a link, which outlasts a reinstall.
    return str(own) if own.exists() else NAME


def require_working(program: str) -> None:
    """Run the program through a shell, as the agent will."""
    try:
        run = subprocess.run(
            f"{shlex.quote(program)} --version",
            shell=True,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_CHECK_SECONDS,
        )
        if run.returncode == 0 and run.stdout.startswith(f"{NAME} ".encode()):
            return
        trouble = "was not found" if run.returncode == 127 else "does not run as knowq"
    except subprocess.TimeoutExpired:
        trouble = "does not answer"
    raise KnowqError(
        f"The command `{program}` {trouble}, so the agent could not call it.",
        "Nothing was changed. Put a working knowq on your PATH (`make install`, `pipx ensurepath` "
        "or `uv tool update-shell`) and try again.",
    )


def _hook_command(program: str, event: str) -> str:
    # If knowq is removed one day, the stale hook must not get in the way of every prompt.
    return f"{shlex.quote(program)} hook {event} || true"


def hooks_program(handler: object) -> str | None:
    """The program of a handler that we registered; None for anybody else's."""
    command = handler.get("command") if isinstance(handler, dict) else None
    if isinstance(command, str):
        with suppress(ValueError):
            program, *words = shlex.split(command)
            if Path(program).name == NAME and _HOOK_WORDS.fullmatch(" ".join(words)):
                return program
    return None


def _servers_program(server: object) -> str | None:
    """The program of an MCP entry that runs `knowq mcp`; None for anybody else's."""
    if not isinstance(server, dict) or server.get("args") != ["mcp"]:
        return None
    program = server.get("command")
    return program if isinstance(program, str) and Path(program).name == NAME else None


class Registration:
    """Both files are read, and edited in memory, before either is written."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.hooks = self.servers = SettingsFile(layout.hooks_file, layout.allows_comments)
        if layout.servers_file != layout.hooks_file:
            kind = TomlFile if layout.servers_file.suffix == ".toml" else SettingsFile
            self.servers = kind(layout.servers_file, layout.allows_comments)
        self._server_keys = (*layout.servers_keys, NAME)

    def hooked_events(self) -> dict[str, str]:
        """Our events that have a hook, each with what it runs."""
        return {
            event: program
            for event, theirs in self.layout.events.items()
            for program in filter(None, map(hooks_program, self._handlers(theirs)))
        }

    def unmatched_tools(self) -> list[str]:
        """The tools that our hook should hear of, and that its matcher leaves out."""
        entries = filter(_is_group, self._entries(self.layout.events["tool"]))
        matchers = [e.get("matcher") for e in entries if any(map(hooks_program, e["hooks"]))]
        if not matchers or any(each in (None, "", "*", ".*") for each in matchers):
            return []
        matched = "|".join(map(str, matchers)).split("|")
        return [t for t in (self.layout.tool_matcher or "").split("|") if t and t not in matched]

    def server_program(self) -> str | None:
        return _servers_program(self._server())

    def programs(self) -> set[str]:
        """What our entries run; empty if we are not registered here."""
        return set(filter(None, [*self.hooked_events().values(), self.server_program()]))

    def set_hooks(self, programs: Mapping[str, str]) -> None:
        """Register a program for each of these events, and ours for no other."""
        had_ours = bool(self.programs())
        for event, theirs in self.layout.events.items():
            wanted = [_hook_command(programs[event], event)] if event in programs else []
            present = [h["command"] for h in self._handlers(theirs) if hooks_program(h)]
            if wanted != present or (event == "tool" and self.unmatched_tools()):
                ours = [self._entry(event, command) for command in wanted]
                self.hooks.put(
                    "hooks", theirs, value=[*_without_ours(self._entries(theirs)), *ours]
                )
        header = self.layout.hooks_header
        if programs:
            self.hooks.data = {**header, **self.hooks.data}
        elif had_ours and self.hooks.data == header:
            self.hooks.data = {}

    def add_server(self, program: str) -> None:
        present = self._server()
        if present and not _servers_program(present):
            raise KnowqError(
                f"{self.servers.path} already has an MCP server called {NAME}, with a command "
                "that `knowq install` did not write.",
                "Nothing was changed. Rename or remove that entry and run the command again.",
            )
        fresh = {"command": program, "args": ["mcp"], **self.layout.server_fields}
        self.servers.put(*self._server_keys, value=(present or fresh) | {"command": program})

    def remove_server(self) -> None:
        if self.server_program():
            self.servers.put(*self._server_keys, value=None)

    def save(self, servers_mode: int = 0o666) -> tuple[bool, bool]:
        """Whether the hooks' file changed, and whether the servers' did."""
        hooks, servers = self.hooks.new_text(), self.servers.new_text()
        if hooks is not None and self.hooks is not self.servers:
            self.hooks.write(hooks)
        if servers is not None:
            self.servers.write(servers, servers_mode)
        return hooks is not None, servers is not None

    def _server(self) -> Any:
        return self.servers.get(*self._server_keys)

    def _entries(self, event: str) -> list[Any]:
        return list(self.hooks.expect(self.hooks.get("hooks", event), list, "hooks", event))

    def _handlers(self, event: str) -> Iterator[Any]:
        for entry in self._entries(event):
            yield from entry["hooks"] if _is_group(entry) else [entry]

    def _entry(self, event: str, command: str) -> dict[str, Any]:
        handler = {"command": command, "timeout": self.layout.timeouts[event]}
        if not self.layout.groups_hooks:
            return handler
        matcher = {"matcher": self.layout.tool_matcher} if event == "tool" else {}
        return {**matcher, "hooks": [{"type": "command", **handler}]}


def _without_ours(entries: list[Any]) -> Iterator[Any]:
    for entry in entries:
        if _is_group(entry) and any(map(hooks_program, entry["hooks"])):
            if others := list(_without_ours(entry["hooks"])):
                yield entry | {"hooks": others}
        elif not hooks_program(entry):
            yield entry


def _is_group(entry: object) -> bool:
    return isinstance(entry, dict) and isinstance(entry.get("hooks"), list)
