"""What a provider is asked and what it answers: hits, a true empty list, or a failure."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import NamedTuple, Protocol

from knowq.jobs.messages import Message
from knowq.system.errors import KnowqError


class Query(Message):
    text: str
    language: str
    site: str = ""
    since: date | None = None

    @property
    def with_site(self) -> str:
        return f"site:{self.site} {self.text}".strip() if self.site else self.text


@dataclass(frozen=True)
class Hit:
    url: str
    title: str
    snippet: str
    provider: str
    published: date | None = None
    match: float | None = None
    """Relevance from 0 to 1, from a provider that has read the whole text."""
    file: Path | None = None
    """Set only by the `folder:` provider. No other hit can make us read a file."""


class Answer(NamedTuple):
    hits: list[Hit]
    cost_usd: float = 0
    warning: str = ""


class SearchFailed(KnowqError):
    """The provider gave no answer, which is not the same as finding nothing."""


class Provider(Protocol):
    async def search(self, query: Query) -> Answer: ...

    def unanswered_seconds(self) -> float:
        """How long it has owed a good reply. Waiting for its turn does not count."""
