"""`auto`: what the prompt hook would make of a chat message."""

from knowq.aging.messages import FoundItem, Warned
from knowq.api.base import Base, operation


class AutoResult(Warned):
    intent: str
    """The classifier's verdict: `query`, `save` or `none`. Any question is looked up."""
    vault: str | None
    items: list[FoundItem]
    template: str | None
    known: FoundItem | None = None
    """The item that already says it, in which case nothing is offered."""


class Agents(Base):
    @operation
    def auto(self, message: str) -> AutoResult:
        """Classify a chat message and route it, as the prompt hook does. Never saves."""
        from knowq.agents.classifier import classify
        from knowq.agents.trigger import consider

        outcome = consider(self._project, message, classify(message))
        return AutoResult(
            intent=outcome.intent,
            vault=outcome.vault,
            items=[FoundItem.of(each) for each in outcome.items],
            template=outcome.template,
            known=FoundItem.of(outcome.known) if outcome.known else None,
            warnings=[str(outcome.failure)] if outcome.failure else [],
        )
