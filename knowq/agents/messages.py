"""`auto`: what the prompt hook would make of a chat message."""

from typing import Self

from knowq.agents.classifier import classify
from knowq.agents.commits import answering
from knowq.agents.questions import question_in
from knowq.agents.speech import speech_in
from knowq.agents.trigger import consider
from knowq.aging.messages import FoundItem, Warned
from knowq.project.root import Project
from knowq.search.embeddings.model import has_judge

_COMMIT_SECONDS = 5


class AutoResult(Warned):
    intent: str
    """The classifier's verdict: `query`, `save` or `none`. An order counts as `none`."""
    vault: str | None
    items: list[FoundItem]
    commits: list[FoundItem] = []
    template: str | None
    known: FoundItem | None = None
    """The item that already says it, in which case nothing is offered."""

    @classmethod
    def of(cls, project: Project, message: str) -> Self:
        outcome = consider(project, message, intent := classify(message))
        question = has_judge(project.root) and question_in(speech_in(message), intent)
        commits = answering(project, question, _COMMIT_SECONDS) if question else []
        return cls(
            intent=outcome.intent,
            vault=outcome.vault,
            items=[FoundItem.of(each) for each in outcome.items],
            commits=[*map(FoundItem.of, commits)],
            template=outcome.template,
            known=FoundItem.of(outcome.known) if outcome.known else None,
            warnings=[str(outcome.failure)] if outcome.failure else [],
        )
