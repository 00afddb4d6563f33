"""A search's result: a document, with where it was found and how well it answers."""

from typing import NamedTuple

from knowq.search.documents import Document, Kind


class WordMatch(NamedTuple):
    score: float
    """BM25, from 0 to 1, where 1 is the bound that endless repeats of every word approach."""
    coverage: float
    """The share of the query that the document holds, with rare words counting for more."""
    title_coverage: float
    has_every_word: bool


class Evidence(NamedTuple):
    """How well a document answers, whatever else was found."""

    words: WordMatch
    cosine: float | None
    """Of its closest passage. None without a model, or until it is embedded."""
    judged: float | None = None
    """The judge's logit, if it was asked."""


class Found(NamedTuple):
    document: Document
    kind: Kind
    vault: str
    snippet: str = ""
    evidence: Evidence | None = None
    """Of a hit in our own ranking; a server gives none."""
    superseded_by: tuple[str, ...] = ()
    """The ids of what stands in its place today."""
    contested_by: tuple[str, ...] = ()
    """This and the next two are known once `Knowledge.with_standing` has seen it."""
    stale: bool = False
    commits_since: int | None = None
    project: str | None = None
    """The name of the linked project that it is from."""

    @property
    def id(self) -> str:
        return self.document.id

    @property
    def is_binding(self) -> bool:
        """A rule, a constraint or a decision; or an item that was saved without a category."""
        document = self.document
        is_unsorted = self.kind == "item" and not document.category and self.id != document.path
        is_rule = self.kind == "rule" or bool(document.claims.role) or is_unsorted
        return is_rule and not document.is_kept_source

    @property
    def title(self) -> str:
        return self.document.title
