"""The prompt hook. Most messages end at the classifier, before anything heavy is imported."""

from knowq.auto.classifier import classify
from knowq.project.root import Project
from producers.hooks.payload import Payload

_NOT_TYPED = ("system", "loop_wakeup", "schedule_wakeup", "poll_event")


def answer(project: Project, payload: Payload) -> str | None:
    prompt = payload.prompt
    if payload.source in _NOT_TYPED:
        return None
    if not project.find_vaults_file() or (intent := classify(prompt)) == "none":
        return None

    from knowq.auto.context import context_for
    from knowq.auto.trigger import consider

    outcome = consider(project, prompt, intent)
    if outcome.failure:
        raise outcome.failure
    return context_for(outcome)
