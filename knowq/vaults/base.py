"""What every vault offers its readers."""

from collections.abc import Iterator
from typing import Literal, NamedTuple, Protocol

Status = Literal["current", "superseded", "deprecated", "rejected", "proposed"]


class Item(NamedTuple):
    id: str
    title: str
    content: str
    category: str = ""
    source: str = ""
    created: str = ""
    updated: str = ""
    status: Status = "current"
    path: str | None = None
    """Of its file, from the project's root."""
    files: tuple[str, ...] = ()
    """The files and folders that it is about."""


class Listing(NamedTuple):
    id: str
    title: str
    updated: str


class Receipt(NamedTuple):
    """One finished use of an Idempotency Key."""

    fingerprint: str
    stamp: str
    item_id: str | None
    job: str = ""


class Vault(Protocol):
    def get(self, item_id: str) -> Item | None: ...

    def listings(self, limit: int | None) -> Iterator[Listing]:
        """Newest first."""

    def close(self) -> None: ...
