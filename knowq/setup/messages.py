"""What `init` and `vaults` answer."""

from pathlib import Path

from pydantic import Field

from knowq.jobs.messages import Message


class Published(Message):
    id: str
    title: str
    path: str


class KeptPrivate(Message):
    id: str
    title: str
    """Empty if the item may hold a credential."""
    reason: str


class Known(Message):
    records: int = 0
    rule_files: int = 0
    commits: int = 0
    unread_commits: int = 0
    """The index job reads them in the background."""
    ask: str | None = None
    """A command that will have an answer."""


class Initialised(Message):
    created: list[Path]
    kept: list[Path]
    updated: list[Path]
    published: list[Published] = []
    """The local items that `shared` has moved to the folder."""
    private: list[KeptPrivate] = []
    documents: list[str] = []
    """Folders of decision records that `add_vault` could read."""
    warnings: list[str] = []
    known: Known = Known()
    shared_folder: str | None = Field(None, exclude=True)
    """Where the default vault's files are, if it is a folder."""
    has_private: bool = Field(False, exclude=True)


class ListedVault(Message):
    name: str
    id: str | None
    items: int | None
    """None if it is on a server, or cannot be read."""
    default: bool
    private: bool
    """Whether it holds what this clone saved before the vault was shared."""
    problems: list[str] = []
    """Why it, or some of its files, cannot be read."""
    remarks: list[str] = []


class ListedLink(Message):
    name: str
    """What its results have as their `project`."""
    path: str
    records: int | None
    """How many it shares. None if it cannot be read."""
    problems: list[str] = []


class Vaults(Message):
    vaults: list[ListedVault]
    links: list[ListedLink] = []
