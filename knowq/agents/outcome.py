"""What came of one chat message."""

from typing import NamedTuple

from knowq.agents.classifier import Intent
from knowq.search.results import Found
from knowq.system.errors import KnowqError


class Outcome(NamedTuple):
    intent: Intent
    vault: str | None = None
    """The vault whose rules match."""
    items: tuple[Found, ...] = ()
    template: str | None = None
    """Set exactly when a save is on offer."""
    known: Found | None = None
    """The item that already says what would have been offered."""
    failure: KnowqError | None = None
    """Why the vault could not be searched."""
