"""The JSON that an agent sends a hook, and reads back. Agents differ, so any field is optional."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from knowq.agents.hooks import Event
from knowq.system.errors import KnowqError

_LIMIT_MB = 32
_CHUNK = 1024 * 1024
_FIX = "A hook expects one JSON object from the agent."
# The agent's names for each event that can add context. The first serves when it gives none.
_NESTED = {
    "session-start": ("SessionStart",),
    "prompt": ("UserPromptSubmit", "BeforeAgent"),
    "tool": ("PostToolUse", "PreToolUse", "AfterTool"),
}
_CURSORS = ("sessionStart", "postToolUse")
_GEMINIS = ("BeforeAgent", "AfterTool")
_WITHOUT_CONTEXT = ("preToolUse", "BeforeTool")


class Payload(NamedTuple):
    event: str = ""
    """The agent's own name for it."""
    folders: tuple[Path, ...] = ()
    """Where the agent is working, which need not be where it runs its hooks."""
    conversation: str = ""
    """A subagent has one of its own, since it sees nothing of its parent's."""
    is_of_subagent: bool = False
    agent: str = "claude"
    source: str = ""
    """What started the session, or who sent the prompt."""
    prompt: str = ""
    tool: str = ""
    arguments: dict[str, Any] = {}


def read_payload() -> Payload:
    fields = _read_json()
    if not isinstance(fields, dict):
        raise KnowqError("The hook's input is not a JSON object.", _FIX)

    def text(*names: str) -> str:
        return next((each for each in map(fields.get, names) if isinstance(each, str) and each), "")

    roots, arguments = fields.get("workspace_roots"), fields.get("tool_input")
    if isinstance(arguments, str):
        with suppress(ValueError, RecursionError):
            arguments = json.loads(arguments)
    session = text("conversation_id", "session_id", "sessionId", "transcript_path")
    return Payload(
        event=text("hook_event_name", "hookEventName"),
        folders=existing_folders([fields.get("cwd"), *(roots if isinstance(roots, list) else [])]),
        conversation=session and session + text("agent_id"),
        is_of_subagent=bool(text("agent_id")),
        agent=_agent_of(fields),
        source=text("source"),
        prompt=text("prompt"),
        tool=text("tool_name", "toolName"),
        arguments=arguments if isinstance(arguments, dict) else {},
    )


def event_of(name: str, payload: Payload, root: Path) -> Event:
    folder = next(iter(payload.folders), root)
    event = Event(payload.conversation, agent=payload.agent, folder=folder.resolve())
    if name == "tool":
        from producers.hooks.tool_files import files_in

        return event._replace(files=files_in(folder, payload.tool, payload.arguments))
    # Cursor runs Claude Code's prompt hook too, but may drop what it prints: nothing is counted.
    if name == "prompt" and payload.agent == "cursor":
        event = event._replace(conversation="")
    return event._replace(source=payload.source, prompt=payload.prompt)


def can_take_context(payload: Payload) -> bool:
    """If not, nothing may be counted as given."""
    return payload.event not in _WITHOUT_CONTEXT


def reply(event: str, payload: Payload, context: str) -> str:
    """It holds context and nothing else, so it can neither grant nor refuse a permission."""
    if payload.event in _CURSORS or (payload.agent == "cursor" and not payload.event):
        return json.dumps({"additional_context": context})
    if payload.agent == "gemini":
        from knowq.agents.context import without_angle_brackets

        context = without_angle_brackets(context)
    name = payload.event if payload.event in _NESTED[event] else _NESTED[event][0]
    # Agents silently ignore `additionalContext` anywhere but in this nesting.
    return json.dumps({"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}})


def existing_folders(candidates: list[Any]) -> tuple[Path, ...]:
    named = (each for each in candidates if isinstance(each, str))
    return tuple(map(Path, filter(os.path.isdir, named)))


def _agent_of(fields: dict[str, Any]) -> str:
    """By what only that agent sends. Cursor and VS Code also run Claude Code's hooks."""
    event = fields.get("hook_event_name")
    if "workspace_roots" in fields or event in _CURSORS:
        return "cursor"
    if event in _GEMINIS or "GEMINI_PROJECT_DIR" in os.environ:
        return "gemini"
    if "turn_id" in fields or fields.get("tool_name") == "apply_patch":
        return "codex"
    return "copilot" if "timestamp" in fields else "claude"


def _read_json() -> object:
    if sys.stdin is None or sys.stdin.isatty():
        return {}
    data = bytearray()
    while chunk := sys.stdin.buffer.read1(_CHUNK):  # type: ignore[union-attr]
        data += chunk
        if len(data) > _LIMIT_MB * _CHUNK:
            raise KnowqError(f"The hook's input is over the limit of {_LIMIT_MB} MB.", _FIX)
        if chunk.rstrip().endswith(b"}"):  # Not every caller closes the pipe.
            with suppress(KnowqError):
                return _parse(data)
    return _parse(data) if data.strip() else {}


def _parse(data: bytearray) -> object:
    try:
        return json.loads(data.decode(json.detect_encoding(data), "replace"), strict=False)
    except (ValueError, RecursionError):
        raise KnowqError("The hook's input is not valid JSON.", _FIX) from None
