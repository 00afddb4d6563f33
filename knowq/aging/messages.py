"""What `search`, `list`, `show`, `check`, `verify` and `brief` answer."""

from typing import Self

from pydantic import Field

from knowq.aging.standing import standing_of
from knowq.jobs.messages import Message
from knowq.search.documents import Kind
from knowq.search.results import Found
from knowq.search.snippets import day_of
from knowq.system.errors import KnowqError
from knowq.vaults.vault_file import PRIVATE


class MissingVault(KnowqError):
    """What was asked for may be in a vault whose files this checkout lacks."""


class Warned(Message):
    warnings: list[str] = []
    """What was left out, and why."""
    lacks_a_vault: bool = Field(False, exclude=True)
    """Whether a whole vault could not be read, or is not in this checkout."""


class Record(Message):
    id: str
    title: str
    vault: str
    """`Notes` for a note, `Sources` for a source, and `Commits` for a commit."""
    kind: Kind
    path: str | None
    """Of its file, from the project's root."""
    date: str
    status: str
    status_word: str = ""
    """The record's own, if its status is `unknown`."""
    private: bool
    """Whether this clone saved it before its vault was shared, and has not published it."""
    superseded_by: list[str] = []
    """The ids of what stands in its place today."""
    contested_by: list[str] = []
    """The ids of current records that may say otherwise."""
    stale: bool = False
    """Whether all its files are gone."""
    commits_since: int | None = None
    """That changed its files, since it was written or last verified. None without either."""
    standing: str = "current"
    """All of that in words."""
    project: str | None = None
    """The name of the linked project that it is from."""

    @classmethod
    def of(cls, found: Found, **more: object) -> Self:
        fields = found.document._asdict() | {"content": found.document.text} | found._asdict()
        derived = {"date": day_of(found.document), "private": found.vault.endswith(PRIVATE)}
        derived |= {
            "status_word": found.document.claims.status_word,
            "standing": standing_of(found),
        }
        return cls.model_validate(fields | derived | more)


class FoundItem(Record):
    category: str = ""
    snippet: str
    url: str | None = None
    """A source's address, as `candidates keep` takes it."""
    author: str | None = None
    """A commit's."""

    @classmethod
    def of(cls, found: Found, **more: object) -> Self:
        url = found.document.source if found.kind == "source" else None
        author = found.document.claims.author if found.kind == "commit" else None
        return super().of(found, url=url, author=author, **more)


class SearchResult(Warned):
    items: list[FoundItem]
    commits: list[FoundItem] = []
    """Each has its hash as its `id`."""
    weak: bool = False
    """Whether nothing here is likely to answer."""
    only_commits_answer: bool = Field(False, exclude=True)
    awaits_meanings: bool = Field(False, exclude=True)
    """Whether it found nothing, but might once `index` has run."""
    categories: list[str] = Field([], exclude=True)
    """All that this project's records have, for a filter to offer."""


class Commit(Message):
    id: str
    title: str
    content: str
    date: str
    author: str
    status: str
    superseded_by: list[str] = []
    """Its revert."""

    @classmethod
    def of(cls, found: Found) -> Self:
        commit = found.document
        own = {"content": commit.text or commit.title, "date": commit.created[:10]}
        fields = commit._asdict() | commit.claims._asdict() | found._asdict()
        return cls.model_validate(fields | own)


class WhyResult(Warned):
    path: str
    records: list[FoundItem]
    commits: list[Commit]


class Folder(WhyResult):
    entries: dict[str, int]
    """By name, how many current records are on each or below it. A folder's ends in a slash."""


class ListedItem(Record):
    updated: str


class ListResult(Warned):
    items: list[ListedItem]


class Version(Message):
    title: str
    content: str
    updated: str


class Related(Message):
    id: str
    title: str
    status: str
    date: str

    @classmethod
    def of(cls, found: Found) -> Self:
        document = found.document
        return cls(id=found.id, title=found.title, status=document.status, date=day_of(document))


class Verification(Message):
    by: str
    at: str


class ShownItem(Warned, Record):
    content: str
    category: str
    source: str
    created: str
    updated: str
    versions: list[Version] | None = None
    """Oldest first, if they were asked for."""
    files: list[str]
    """By today's names."""
    renamed: dict[str, str] = {}
    """Today's name, by the one that the record has."""
    gone: list[str] = []
    author: str | None = None
    verified: Verification | None = None
    supersedes: list[str] = []
    related: list[Related] = []
    """What it supersedes, what superseded it, what stands in its place today, and its rivals."""
    lineage: list[list[Related]] = Field([], exclude=True)
    """Two steps of what it replaced, itself, and every step of what replaced it."""


class Checked(Record):
    content: str = Field("", exclude=True)
    category: str
    snippet: str
    files: list[str]
    """By today's names."""

    @classmethod
    def of(cls, found: Found, **more: object) -> Self:
        category = found.document.category or found.document.claims.role.capitalize()
        return super().of(found, category=category, **more)


class Touched(Checked):
    changed: list[str]
    verified: bool
    """Whether someone has verified it on this branch since these changes."""


class Stale(Checked):
    unsure: bool
    """Whether its files may only have been renamed, before this clone's history starts."""


class Conflict(Message):
    id: str
    """The same in every clone."""
    records: list[str]
    """The two ids, the older first."""
    sides: list[Checked]


class CheckResult(Warned):
    base: str | None
    """None if no files could be compared."""
    touched: list[Touched]
    stale: list[Stale]
    conflicts: list[Conflict]
    removed: list[Checked]
    """The records that the branch deletes."""
    problems: list[str]
    """Cycles and forks among the records that supersede each other."""
    needs_attention: bool = Field(False, exclude=True)
    """Whether `--strict` fails."""


class Verified(Message):
    verified: str
    title: str
    by: str
    at: str


class BriefResult(Warned):
    text: str
