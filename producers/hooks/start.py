"""The hook at a conversation's start, and after its compaction: the brief."""

from knowq.project.root import Project
from producers.hooks.conversation import Conversation, forget_old_conversations
from producers.hooks.payload import Payload

_PATIENCE_SECONDS = 1.5
_BRIEF = "the brief"
_EMPTIED_BY = ("compact", "clear")


def answer(project: Project, payload: Payload) -> str | None:
    conversation = Conversation(payload.conversation, project)
    if payload.source in _EMPTIED_BY:  # The agent has lost what it was given.
        conversation.forget()
    if not project.has_own_files:
        return None
    forget_old_conversations()

    from knowq.agents.context import enclosed
    from knowq.aging.brief import brief_of

    brief = brief_of(project, patience=_PATIENCE_SECONDS)
    if not brief.text or _BRIEF not in conversation.claim([_BRIEF]):
        return None
    conversation.claim(brief.given)
    return enclosed([brief.text])
