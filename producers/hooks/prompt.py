"""The prompt hook. Most messages end at the classifier, before anything heavy is imported."""

from knowq.agents.classifier import shipped_model
from knowq.agents.message import speech_in
from knowq.agents.questions import question_in
from knowq.project.root import Project
from producers.hooks.payload import Payload

_NOT_TYPED = ("system", "loop_wakeup", "schedule_wakeup", "poll_event")


def answer(project: Project, payload: Payload) -> str | None:
    if payload.source in _NOT_TYPED or not project.has_own_files:
        return None
    speech = speech_in(payload.prompt)
    intent = shipped_model().classify(speech)
    if intent != "save" and not question_in(speech, intent):
        return None

    import zlib

    from knowq.agents.context import context_for
    from knowq.agents.trigger import consider
    from producers.hooks.conversation import Conversation

    outcome = consider(project, payload.prompt, intent)
    if outcome.failure:
        raise outcome.failure
    # Cursor runs Claude Code's hooks too, but may drop what this one prints.
    conversation = Conversation("" if payload.is_from_cursor else payload.conversation, project)
    if outcome.template is not None:
        offer = f"offer {zlib.crc32(speech.text.lower().encode(errors='replace'))}"
        return context_for(outcome) if conversation.claim([offer]) else None
    new = conversation.claim(each.id for each in outcome.items)
    return context_for(outcome._replace(items=tuple(e for e in outcome.items if e.id in new)))
