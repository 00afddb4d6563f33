"""Hand context to an agent, in the shape that it reads."""

import json
import os

from producers.hooks.payload import Payload

# The agent's names for each event that can add context. The first serves when it gives none.
_NESTED = {
    "session-start": ("SessionStart",),
    "prompt": ("UserPromptSubmit", "BeforeAgent"),
    "tool": ("PostToolUse", "PreToolUse", "AfterTool"),
}
_CURSORS = ("sessionStart", "postToolUse")
_GEMINIS = ("BeforeAgent", "AfterTool")
_WITHOUT_CONTEXT = ("preToolUse", "BeforeTool")


def can_take_context(payload: Payload) -> bool:
    """If not, nothing may be counted as given."""
    return payload.event not in _WITHOUT_CONTEXT


def reply(event: str, payload: Payload, context: str) -> str:
    """It holds context and nothing else, so it can neither grant nor refuse a permission."""
    if payload.event in _CURSORS or (payload.is_from_cursor and not payload.event):
        return json.dumps({"additional_context": context})
    if payload.event in _GEMINIS or "GEMINI_PROJECT_DIR" in os.environ:
        from knowq.agents.context import without_angle_brackets

        context = without_angle_brackets(context)
    name = payload.event if payload.event in _NESTED[event] else _NESTED[event][0]
    # Agents silently ignore `additionalContext` anywhere but in this nesting.
    return json.dumps({"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}})
