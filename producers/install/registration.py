"""Put our hooks and our MCP server into an agent's settings, or take them out."""

from collections.abc import Iterator, Mapping
from typing import Any

from knowq.system.errors import KnowqError
from producers.install.agents import Layout
from producers.install.command import NAME, hook_command, hooks_program, servers_program
from producers.install.settings_file import SettingsFile

_TIMEOUT_SECONDS = 5  # The agent's own limit; our hooks give up well before it.


class Registration:
    """Both files are read, and edited in memory, before either is written."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.hooks = SettingsFile(layout.hooks_file)
        self.servers = SettingsFile(layout.servers_file)
        self._server_keys = (*layout.servers_keys, NAME)

    def programs(self) -> set[str]:
        """What our entries run; empty if we are not registered here."""
        handlers = (h for event in self.layout.events.values() for h in self._handlers(event))
        found = {*map(hooks_program, handlers), servers_program(self._server())}
        return {program for program in found if program}

    def set_hooks(self, programs: Mapping[str, str]) -> None:
        """Register a program for each of these events, and ours for no other."""
        had_ours = bool(self.programs())
        for event, theirs in self.layout.events.items():
            wanted = [hook_command(programs[event], event)] if event in programs else []
            if wanted != [h["command"] for h in self._handlers(theirs) if hooks_program(h)]:
                entries = [*_without_ours(self._entries(theirs)), *map(self._entry, wanted)]
                self.hooks.put("hooks", theirs, value=entries)
        header = self.layout.hooks_header
        if programs:
            self.hooks.data = {**header, **self.hooks.data}
        elif had_ours and self.hooks.data == header:
            self.hooks.data = {}

    def add_server(self, program: str) -> None:
        present = self._server()
        if present and not servers_program(present):
            raise KnowqError(
                f"{self.servers.path} already has an MCP server called {NAME}, with a command "
                "that `knowq install` did not write.",
                "Nothing was changed. Rename or remove that entry and run the command again.",
            )
        fresh = {"type": "stdio", "command": program, "args": ["mcp"]}
        environment = {"env": dict(self.layout.server_environment)}
        entry = (present or fresh | environment) | {"command": program}
        self.servers.put(*self._server_keys, value=entry)

    def remove_server(self) -> None:
        if servers_program(self._server()):
            self.servers.put(*self._server_keys, value=None)

    def _server(self) -> Any:
        return self.servers.get(*self._server_keys)

    def _entries(self, event: str) -> list[Any]:
        return list(self.hooks.expect(self.hooks.get("hooks", event), list, "hooks", event))

    def _handlers(self, event: str) -> Iterator[Any]:
        for entry in self._entries(event):
            yield from entry["hooks"] if _is_group(entry) else [entry]

    def _entry(self, command: str) -> dict[str, Any]:
        handler = {"command": command, "timeout": _TIMEOUT_SECONDS}
        return {"hooks": [{"type": "command", **handler}]} if self.layout.groups_hooks else handler


def _without_ours(entries: list[Any]) -> Iterator[Any]:
    for entry in entries:
        if _is_group(entry) and any(map(hooks_program, entry["hooks"])):
            if others := list(_without_ours(entry["hooks"])):
                yield entry | {"hooks": others}
        elif not hooks_program(entry):
            yield entry


def _is_group(entry: object) -> bool:
    return isinstance(entry, dict) and isinstance(entry.get("hooks"), list)
