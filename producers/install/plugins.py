"""Find plugins that already do a hook's job: two digesters would race for one buffer."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from knowq.project.root import Project
from knowq.system.errors import KnowqError
from knowq.text.credentials import redact
from producers.install.agents import LAYOUTS, claude_settings_files
from producers.install.registration import hooks_program
from producers.install.settings_file import SettingsFile


class _Plugin(NamedTuple):
    command: re.Pattern[str]
    hooks: dict[str, str]
    """Each of our events that it may cover, to the agent's event on which it would."""
    when_enabled: tuple[str, ...]
    """What it covers as an enabled plugin, whose hooks and skills the settings do not show."""


_ENDINGS = {"stop": "stop", "session-end": "sessionend"}
_PLUGINS = {
    "Knowz": _Plugin(
        re.compile(r"\bknowz(?![a-z])", re.IGNORECASE),
        hooks={"prompt": "userpromptsubmit", **_ENDINGS},
        when_enabled=("prompt",),
    ),
    "Lore": _Plugin(
        re.compile(r"\blore[-/]hooks|stop-flush\.sh|post-commit-digest\.sh", re.IGNORECASE),
        hooks={"post-commit": "posttooluse", **_ENDINGS},
        when_enabled=("post-commit", *_ENDINGS),
    ),
}


class Overlap(NamedTuple):
    plugin: str
    how_to_remove: str

    def explain(self, event: str, again: str) -> str:
        return (
            f"Skipped the {event} hook: the {self.plugin} plugin already does that job. "
            f"To switch over, {self.how_to_remove}, then run `{again}` again."
        )


def overlaps(project: Project, agent: str) -> dict[str, Overlap]:
    """Our events that another plugin already handles."""
    files = [] if agent in ("codex", "gemini") else claude_settings_files(project)
    if agent not in ("claude", "git"):  # Cursor runs the hooks in Claude Code's settings, too.
        files += [LAYOUTS[agent](project, shared=shared).hooks_file for shared in (False, True)]
    found: dict[str, Overlap] = {}
    enabled: dict[str, tuple[object, Path]] = {}
    for path in files:
        with suppress(KnowqError, OSError):  # The agent cannot read that file either.
            file = SettingsFile(path, allows_comments=True)
            found.update(_registered_hooks(file))
            switches = file.expect(file.get("enabledPlugins"), dict)
            enabled |= {name: (is_on, path) for name, is_on in switches.items()}
    for name, (is_on, path) in enabled.items():
        plugin = name.partition("@")[0].capitalize()
        if is_on and plugin in _PLUGINS and agent != "cursor":
            overlap = Overlap(plugin, f"disable `{name}` under `enabledPlugins` in {path}")
            found |= dict.fromkeys(_PLUGINS[plugin].when_enabled, overlap)
    return found


def _registered_hooks(file: SettingsFile) -> Iterator[tuple[str, Overlap]]:
    hooks = file.expect(file.get("hooks"), dict)
    by_event = {name.lower(): entries for name, entries in hooks.items()}
    for name, plugin in _PLUGINS.items():
        for ours, theirs in plugin.hooks.items():
            for command in filter(plugin.command.search, _commands(by_event.get(theirs))):
                yield ours, Overlap(name, f"remove `{redact(command)}` from {file.path}")


def _commands(entries: object) -> Iterator[str]:
    if isinstance(entries, list):
        for entry in entries:
            yield from _commands(entry)
    elif isinstance(entries, dict):
        if isinstance(entries.get("command"), str) and not hooks_program(entries):
            yield entries["command"]
        yield from _commands(entries.get("hooks"))
