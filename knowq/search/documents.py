"""What recall searches, and what it needs from the places that hold it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from knowq.vaults.base import Item

Kind = Literal["item", "note", "rule", "source", "commit"]

KEPT_SOURCE = "Kept source: "
"""Starts the title of an item whose text is from outside the team. Every vault keeps a title."""

BINDING_ROLES = ("constraint", "decision")
"""The roles of records that say what must be done, the strongest first."""


class Claims(NamedTuple):
    """What a record says of its own standing, and of other records."""

    supersedes: Sequence[str] = ()
    superseded_by: Sequence[str] = ()
    is_partly_superseded: bool = False
    mentions: Sequence[str] = ()
    """Those of its files that only its text names. They may be no files at all."""
    role: str = ""
    """`constraint`, `decision`, `verification`, `verdict`, or none of them."""
    author: str = ""
    is_guess: bool = False
    verifies: str = ""
    verified_at: str = ""
    status_word: str = ""
    """Its own word for a status that is `unknown`."""
    beside: Sequence[str] = ()
    """Of a verdict: the records that hold as well as the one that it verifies."""


class Document(NamedTuple):
    id: str
    title: str
    text: str
    category: str = ""
    source: str = ""
    created: str = ""
    updated: str = ""
    status: str = "current"
    path: str | None = None
    """Of its file, from the project's root."""
    files: tuple[str, ...] = ()
    """The files and folders that it is about."""
    key: str = ""
    """Of the capture that made it. Items with one key and one text are shown once."""
    names: tuple[str, ...] = ()
    """What else it is found by, as by its title: its file's name, aliases, tags and description."""
    claims: Claims = Claims()

    @property
    def is_kept_source(self) -> bool:
        return self.title.startswith(KEPT_SOURCE)

    @property
    def stated_files(self) -> list[str]:
        """Without those that only its text names."""
        return [path for path in self.files if path not in self.claims.mentions]

    @property
    def is_note(self) -> bool:
        return (self.path or "").startswith(".ai-context/")

    @classmethod
    def of(cls, item: Item, key: str = "") -> "Document":
        return cls(
            id=item.id,
            title=item.title,
            text=item.content,
            category=item.category,
            source=item.source,
            created=item.created,
            updated=item.updated,
            status=item.status,
            path=item.path,
            files=item.files,
            key=key,
        )


class Changes(NamedTuple):
    cursor: str
    """Handed back at the next look. Empty if the source had no time to see everything."""
    stamps: Mapping[str, str]
    """For each origin, a value that differs whenever its content does."""
    is_complete: bool = True
    """Whether an origin that `stamps` lacks is gone."""


class Source(Protocol):
    """An origin is what is read in one go: a file, or a row. It may hold many documents."""

    def changes(self, cursor: str) -> Changes | None:
        """None if nothing has changed since `cursor`, which is empty at first."""

    def read(self, origin: str) -> Iterable[Document]:
        """A KnowqError or an OSError leaves out this origin alone; an Outage, the whole source."""

    def close(self) -> None:
        return None  # Most keep nothing open.


class Filter(NamedTuple):
    category: str | None = None
    file: str | None = None
    """From the project's root. A document passes if it names this or a folder above it."""
    ids: tuple[str, ...] | None = None
    """`Knowledge` turns `file` into these, since only git knows a file's earlier names."""
    since: str | None = None
    """A day, as 2026-03-02. A document passes if it was written or changed then or later."""
    status: str | None = None
    """Or `stale`, or `contested`. `Knowledge` turns this into `ids` too."""

    @property
    def is_by_date(self) -> bool:
        """Whether it asks for nothing else."""
        return self._replace(since=None) == EVERYTHING


EVERYTHING = Filter()
