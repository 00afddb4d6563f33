"""What each event of a conversation tells the agent.

Every prompt and every file comes through here, and most get silence. So an import waits until
there may be something to say.
"""

import time
import zlib
from pathlib import Path
from typing import NamedTuple

from knowq.project.links import links_of
from knowq.project.root import Project
from knowq.restore.watch import watch_outboxes

_BRIEF_SECONDS, _PROMPT_SECONDS = 1.5, 2.2
_BRIEF = "the brief"
_EMPTIED_BY = ("compact", "clear")
_NOT_TYPED = ("system", "loop_wakeup", "schedule_wakeup", "poll_event")


class Event(NamedTuple):
    conversation: str = ""
    """A subagent has one of its own, since it sees nothing of its parent's."""
    source: str = ""
    """What started the session, or who sent the prompt."""
    prompt: str = ""
    files: tuple[Path, ...] = ()
    """Those that a tool has just read or edited."""
    agent: str = "claude"
    folder: Path | None = None
    """Where the agent works."""


def on_start(project: Project, event: Event) -> str | None:
    """The brief, at a conversation's start and after its compaction."""
    from knowq.agents.conversation import Conversation, forget_old_conversations

    conversation = Conversation(event.conversation, project)
    if event.source in _EMPTIED_BY:  # The agent has lost what it was given.
        conversation.forget()
    if not project.has_own_files:
        return None
    forget_old_conversations()

    from knowq.agents.context import enclosed
    from knowq.aging.brief import brief_of

    brief = brief_of(project, patience=_BRIEF_SECONDS)
    if not brief.text or _BRIEF not in conversation.claim([_BRIEF]):
        return None
    conversation.claim(brief.given)
    # A fork has a new id, but starts with its parent's history, and so with the brief.
    return None if event.source == "fork" else enclosed([brief.text])


def on_prompt(project: Project, event: Event) -> str | None:
    """What answers a question or bears on an order, or an offer to save a statement."""
    deadline = time.monotonic() + _PROMPT_SECONDS
    if event.source in _NOT_TYPED or not (project.has_own_files or links_of(project)):
        return None

    from knowq.agents.classifier import shipped_model
    from knowq.agents.questions import has_subject, question_in
    from knowq.agents.speech import speech_in

    speech = speech_in(event.prompt)
    intent = shipped_model().classify(speech)
    question = question_in(speech, intent)
    if not (question or intent == "save" or (has_subject(speech) and _has_judge(project))):
        return None

    from knowq.agents import context
    from knowq.agents.conversation import Conversation
    from knowq.agents.rules import Agent
    from knowq.agents.trigger import consider

    outcome = consider(project, event.prompt, intent, Agent(event.agent, event.folder))
    if outcome.failure:
        raise outcome.failure
    conversation = Conversation(event.conversation, project)
    if outcome.vault and outcome.template is not None:
        key = f"offer {zlib.crc32(speech.text.lower().encode(errors='replace'))}"
        is_new = conversation.claim([key])
        return context.offer(outcome.vault, outcome.template, outcome.items) if is_new else None
    new = conversation.claim(each.id for each in outcome.items)
    items = [each for each in outcome.items if each.id in new]
    records = context.findings(outcome.vault or "", items, is_order=not question)
    if not (question and _has_judge(project)):
        return records
    from knowq.agents.commits import commits_for

    commits = commits_for(project, question, conversation, deadline)
    return "\n".join(filter(None, [records, commits])) or None


def _has_judge(project: Project) -> bool:
    from knowq.search.embeddings.model import has_judge

    return has_judge(project.root)


def on_tool(project: Project, event: Event) -> str | None:
    """The records and the rules on the files in hand."""
    from knowq.agents.files import by_project, news_on
    from knowq.agents.rules import Agent, rules_on

    owned = by_project(project, event.files).items()
    for subproject in dict(owned).keys() - {project}:
        watch_outboxes(subproject)
    news = [news_on(*each, event.conversation) for each in owned]
    rules = rules_on(project, dict(owned), Agent(event.agent, event.folder), event.conversation)
    return "\n".join(filter(None, [*news, rules]))


def has_chores(name: str, project: Project) -> bool:
    """A quick look, before a process is started for `chores.py`."""
    return _may_lack_vectors(project) if name == "session-start" else _has_text(name, project)


def _may_lack_vectors(project: Project) -> bool:
    """A pull may have brought texts. Nothing that a hook sets off downloads the model."""
    from knowq.search.collections import has_own_knowledge
    from knowq.search.embeddings.model import configured_model, why_unusable

    model = configured_model(project.root)
    return bool(model and not why_unusable(model) and has_own_knowledge(project))


def _has_text(name: str, project: Project) -> bool:
    from knowq.capture.queue.outboxes import queue_outboxes
    from knowq.increments.buffer import outbox_of

    outboxes = [outbox_of(project), *(queue_outboxes(project) if name != "post-commit" else [])]
    return any(
        (each.path.is_file() and each.path.stat().st_size > 0) or each.has_late_writes()
        for each in outboxes
    )
