"""A document, with where and how it was found."""

from typing import NamedTuple

from knowq.search.documents import Document, Kind
from knowq.search.ranking import Evidence


class Found(NamedTuple):
    document: Document
    kind: Kind
    vault: str
    snippet: str = ""
    evidence: Evidence | None = None
    """Of a hit in our own ranking; a server gives none."""
    superseded_by: tuple[str, ...] = ()
    """The ids of what stands in its place today."""

    @property
    def id(self) -> str:
        return self.document.id

    @property
    def title(self) -> str:
        return self.document.title
