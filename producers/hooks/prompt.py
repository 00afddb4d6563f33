"""The prompt hook. Most messages end at the classifier, before anything heavy is imported."""

import json

from knowq.auto.classifier import classify
from knowq.project.root import Project


def answer(project: Project, prompt: str) -> str | None:
    """What to print for the agent, if anything."""
    if not project.find_vaults_file() or (intent := classify(prompt)) == "none":
        return None

    from knowq.auto.context import context_for
    from knowq.auto.trigger import consider

    outcome = consider(project, prompt, intent)
    if outcome.failure:
        raise outcome.failure
    if not (context := context_for(outcome)):
        return None
    # Agents silently ignore `additionalContext` anywhere but in this nesting.
    output = {"hookEventName": "UserPromptSubmit", "additionalContext": context}
    return json.dumps({"hookSpecificOutput": output})
