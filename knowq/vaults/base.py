"""An item, its names and digests, and what every vault offers its readers."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

from knowq.documents import Status
from knowq.system.errors import KnowqError

AMENDED = "\n\n**Amended "

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)

_NAME_BYTES = 80
# What an imported file was called is no part of what it says.
_FILE_NAME = re.compile(r"^knowq_name:.*\n?", re.MULTILINE)


class RefusedVault(KnowqError):
    """A vault's ID names a place where no vault may be."""


class UnreadableItem(KnowqError):
    """The item is there, but its file cannot be taken as the truth."""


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
    supersedes: tuple[str, ...] = ()
    front: str = ""
    """The front matter that gives those, and whatever else people have added, as YAML lines."""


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


class Erased(NamedTuple):
    item: Item
    ids: tuple[str, ...]
    """Its own, and those of its twins."""
    remarks: tuple[str, ...] = ()
    """Where its text may still be."""


class OwnVault(Protocol):
    """One that the project keeps itself, so that all of it can be read at any time."""

    def get(self, item_id: str) -> Item | None: ...

    def listings(self, limit: int | None) -> Iterator[Listing]:
        """Newest first."""

    def close(self) -> None: ...

    def items(self) -> Iterator[Item]: ...

    def count(self) -> int: ...

    def titled(self, title: str) -> list[Item]: ...

    def earlier_versions(self, item: Item) -> Iterator[Item]:
        """Newest first."""

    def check(self) -> None:
        """Raises if its database is damaged."""

    def problems(self) -> list[str]:
        """What is left out, and why."""

    def remarks(self) -> list[str]:
        """What works, but could use a person's attention."""

    def forget(self, item_id: str) -> Erased | None:
        """Its receipts stay, so that no replay brings it back."""

    def is_forgotten(self, item_id: str) -> bool: ...


def with_references(item: Item, files: Iterable[str], supersedes: Iterable[str]) -> Item:
    """The item with these files and predecessors besides its own."""
    all_files = tuple(dict.fromkeys([*item.files, *files]))
    older = tuple(
        each for each in dict.fromkeys([*item.supersedes, *supersedes]) if each != item.id
    )
    if set(all_files) <= set(item.files) and set(older) <= set(item.supersedes):
        return item
    from knowq.text.front_matter import FrontMatter, entry

    changes = {"files": entry("files", all_files), "supersedes": entry("supersedes", older)}
    front = FrontMatter.parse(item.front).replacing(changes).lines
    return item._replace(files=all_files, supersedes=older, front=front)


def slug(text: str) -> str:
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", text).lower())
    return "-".join(words).encode()[:_NAME_BYTES].decode(errors="ignore").strip("-") or "untitled"


def short_hash(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="surrogatepass")).hexdigest()[:32]


def trimmed(text: str) -> str:
    """Text without the differences that an editor makes: line ends and trailing spaces."""
    return "\n".join(map(str.rstrip, text.strip().splitlines()))


def content_digest(item: Item) -> str:
    """Differs once a person or a change has edited what the item says."""
    front = _FILE_NAME.sub("", item.front)
    return short_hash(item.title, trimmed(item.content), item.category, trimmed(front))
