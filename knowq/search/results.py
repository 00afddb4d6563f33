"""A search's result: a document, with where it was found and how well it answers."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from knowq.search.documents import Document, Kind


class Scope(NamedTuple):
    """The documents of one index, by their numbers."""

    path: str
    wanted: list[int]
    """To be compared however far off they are."""
    among: list[int] | None
    """Those that may be named as the closest; None for all."""
    hidden: list[int]
    """Those that may not."""


class Closeness(NamedTuple):
    """Of a document's closest passage."""

    cosine: float
    contrast: float
    """The cosine without what all the passages have in common, such as the project's subject."""
    passage: int


Compared = list[dict[int, Closeness]]
Compare = Callable[[str, Sequence[Scope], int], Compared | None]
"""For a text, in each scope: the wanted documents and so many of the closest. None if unknown."""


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
