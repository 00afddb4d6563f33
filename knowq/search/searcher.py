"""Search, list and look up a project's collections as one. Needs neither Redis nor a worker."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice, zip_longest
from typing import Self

from knowq.documents.rules import place_of
from knowq.search.collections import (
    NOTES,
    SOURCES,
    Collection,
    collections_of,
    rule_collections,
)
from knowq.search.documents import EVERYTHING, Document, Filter, Kind
from knowq.search.embeddings.model import configured_model, missing_library, why_unusable
from knowq.search.index import Index
from knowq.search.ranking import Ranked, rank
from knowq.search.results import Compare, Compared, Found, Scope
from knowq.search.snippets import snippet
from knowq.system.errors import KnowqError, UsageError
from knowq.text.words import english
from knowq.vaults.library import Library
from knowq.vaults.vault_file import VaultEntry

SHORTEST_PREFIX = 4
_MODEL_SECONDS = 10
_NAMED_CHOICES = 5

_SHARED_WORDS = 0.5
_SHARED_TITLE_WORDS = 0.8
# Among a long text's many passages, one is often close to anything on the same subject.
_SAME_MEANING, _SAME_MEANING_IF_LONG, _LONG_CHARACTERS = 0.66, 0.85, 700
_READ_CHARACTERS = 4_000
_LOOKED_UP_WORDS = 12
_CANDIDATES = 10


class KindNotInVault(UsageError):
    def __init__(self, kind: str) -> None:
        super().__init__(f"A vault holds no {kind}s.", "Leave out --vault or --kind.")
        self.kind = kind


class Searcher:
    """Use it in a `with`, for one operation: it sees each source as it first found it."""

    def __init__(
        self, library: Library, *, patience: float = math.inf, may_load_model: bool = True
    ) -> None:
        """After `patience` seconds it stops catching up, and answers from what it has."""
        self.library = library
        self.remarks: list[str] = []
        """Files that were left out, and why meanings were. Whole vaults are in the library's."""
        self._deadline = time.monotonic() + patience
        self._may_load_model = may_load_model
        self._indexes: dict[Collection, Index] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for index in self._indexes.values():
            index.close()

    def select(self, vault: str | None = None, kind: Kind | None = None) -> list[Collection]:
        """One vault, or one kind; else all, with notes and rules. A missing one gets a warning."""
        if vault and kind not in (None, "item"):
            raise KindNotInVault(str(kind))
        if kind in ("source", "rule", "commit"):
            return self.rules if kind == "rule" else [SOURCES] * (kind == "source")
        project, wants_notes = self.library.project, kind == "note" or not (vault or kind)
        absent = self.absences([NOTES] * wants_notes)
        has_notes = kind == "note" or (
            wants_notes and (bool(absent) or project.context_dir.is_dir())
        )
        is_notes_only = kind == "note" or (has_notes and not self.library.table.usable)
        entries = [] if is_notes_only else self.library.entries(vault)
        vaults = [Collection("item", each) for each in entries]
        self.library.warnings += [*self.absences(vaults), *absent]
        return [*vaults, *[NOTES] * has_notes, *(() if vault or kind else self.rules)]

    @cached_property
    def rules(self) -> list[Collection]:
        return rule_collections(self.library.project)

    def absences(self, among: Iterable[Collection]) -> list[str]:
        return [str(error) for each in among if (error := each.absence(self.library.project))]

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    @property
    def is_caught_up(self) -> bool:
        """Whether its patience has sufficed for all that it has opened."""
        return all(index.is_current for index in self._indexes.values())

    def search(
        self,
        query: str,
        limit: int,
        within: Sequence[Collection],
        *,
        only: Filter = EVERYTHING,
        exact: bool = False,
    ) -> list[Found]:
        """Best first. With `exact`, only what holds every word."""

        def read(collection: Collection) -> Index | list[Found]:
            if not collection.is_on_server:
                return self._index(collection)
            # A server gives neither categories nor files with its results.
            found = self._remote(query, limit, collection.vault) if only.is_by_date else []
            return [each for each in found if each.document.updated >= (only.since or "")]

        opened = self.library.from_each(within, read, lambda each: each.vault.name)
        indexes = {index: each for each, index in opened.items() if isinstance(index, Index)}
        ranking = rank(
            list(indexes), query, limit, compare=self.comparer(indexes), only=only, exact=exact
        )

        def found(hit: Ranked) -> Found:
            text = snippet(hit.document, ranking.shares, hit.found_in.analyzer, hit.passage)
            where = indexes[hit.found_in]
            place = (where.kind, where.vault.name)
            return Found(hit.document, *place, text, hit.evidence, project=where.project)

        hits = (each for each in ranking.results if not each.document.claims.verifies)
        own = list(islice(_once_each(map(found, hits)), limit))
        # A server's scores cannot be compared with ours, so their hits take turns.
        lists = [own, *(each for each in opened.values() if isinstance(each, list))]
        return [each for each in chain.from_iterable(zip_longest(*lists)) if each][:limit]

    def judge(self, question: str, passages: Sequence[str]) -> list[float] | None:
        """A logit for each passage. None if the judge is not here, or has no time left."""
        from knowq.search.embeddings import warm

        model, seconds = configured_model(self.library.project.root), self._model_seconds()
        return warm.judge(model, question, passages, seconds=seconds, may_load=self._may_load_model)

    def cosines(self, text: str, passages: Sequence[str]) -> list[float] | None:
        from knowq.search.embeddings import warm

        model, seconds = configured_model(self.library.project.root), self._model_seconds()
        return warm.cosines(model, text, passages, seconds=seconds, may_load=self._may_load_model)

    def documents_searched(self) -> int:
        """So far, and apart from those on servers."""
        return sum(index.totals()[0] for index in self._indexes.values())

    def rules_searched(self) -> int:
        """How many of those are rules."""
        return sum(self._indexes[each].totals()[0] for each in self._indexes if each.kind == "rule")

    def lacks_vectors(self) -> bool:
        """Whether `knowq index` would embed some of what has been searched."""
        from knowq.search.embeddings.store import unembedded

        model = configured_model(self.library.project.root)
        if model is None or missing_library() or not self.documents_searched():
            return False
        if why_unusable(model):
            return not model.is_here
        return any(unembedded(each, model) for each in self._indexes.values())

    def newest(self, within: Sequence[Collection], only: Filter, limit: int | None) -> list[Found]:
        def read(each: Collection) -> list[Found]:
            documents: list[Document] = []
            if not each.is_on_server:
                documents = self._index(each).newest(only, limit and 2 * limit)  # Some repeat.
            elif only.is_by_date:
                listings = self.library.listings(each.vault, limit)
                documents = [Document(id, title, "", updated=time) for id, title, time in listings]
                documents = [each for each in documents if each.updated >= (only.since or "")]
            else:
                self.remarks.append(f"{each.vault.name} was left out: its server cannot filter.")
            return [Found(document, each.kind, each.vault.name) for document in documents]

        lists = self.library.from_each(within, read, lambda each: each.vault.name).values()
        # An interrupted `init --shared` leaves an item in both of its vaults.
        in_files = {each.id for each in chain(*lists) if each.document.path}
        listed = (each for each in chain(*lists) if each.document.path or each.id not in in_files)
        found = sorted(listed, key=lambda each: each.document.updated, reverse=True)
        return list(islice(_once_each(found), limit))

    def with_id(self, given: str) -> Found | None:
        """What has this id, or else alone has an id that starts so. Servers are not asked."""
        found: dict[str, Found] = {}
        rules = self.rules if place_of(given) else []
        for each in (*collections_of(self.library.table), *rules):
            try:
                documents = self._index(each).with_id_prefix(given, _NAMED_CHOICES + 1)
            except KnowqError as error:
                self.library.warnings.append(f"{each.vault.name} was left out. {error}")
                continue
            for document in documents:
                found.setdefault(document.id, Found(document, each.kind, each.vault.name))
            if given in found:
                return found[given]
        if len(given) < SHORTEST_PREFIX:
            return None
        if len(found) > 1:
            choices = [f"  {each.id}  {each.title}" for each in found.values()]
            more = ["  …"] * (len(choices) > _NAMED_CHOICES)
            raise KnowqError(
                f"Several ids start with {given}.",
                "\n".join(
                    ["Give more of the one that you mean:", *choices[:_NAMED_CHOICES], *more]
                ),
            )
        return next(iter(found.values()), None)

    def similar(self, title: str, text: str, own_id: str | None) -> list[Found]:
        """The vault items that say much the same, apart from the item itself."""
        vaults = [each for each in collections_of(self.library.table) if each.kind == "item"]
        opened = self.library.from_each(vaults, self._index, lambda each: each.vault.name)
        names = {index: each.vault.name for each, index in opened.items()}
        hits = _near_duplicates(list(names), title, text, own_id, self.comparer(names))
        return list(_once_each(Found(hit.document, "item", names[hit.found_in]) for hit in hits))

    def _index(self, collection: Collection) -> Index:
        if collection not in self._indexes:
            index = collection.open(self.library.project, self._deadline)
            try:
                index.update(self.seconds_left)
            except KnowqError:
                index.close()
                raise
            self._indexes[collection] = index
            self.remarks += index.problems()
        return self._indexes[collection]

    def _remote(self, query: str, limit: int, vault: VaultEntry) -> list[Found]:
        shares = english().query(query).weights
        documents = (Document.of(item) for item in self.library.ask_server(vault, query, limit))
        return [
            Found(each, "item", vault.name, snippet(each, shares, english())) for each in documents
        ]

    def comparer(self, indexes: Iterable[Index]) -> Compare | None:
        """None if they have no vectors, or there is no model."""
        if not any(index.rows("SELECT 1 FROM vectors LIMIT 1") for index in indexes):
            return None
        model = configured_model(self.library.project.root)
        if model is None or not model.is_here:
            return None
        from knowq.search.embeddings import warm

        def compare(text: str, scopes: Sequence[Scope], count: int) -> Compared | None:
            seconds, may_load = self._model_seconds(), self._may_load_model
            try:
                return warm.compare(model, text, scopes, count, seconds=seconds, may_load=may_load)
            except (KnowqError, OSError, ImportError) as error:
                self.remarks.append(f"Only words were compared. {error}")
                return None

        return compare

    def _model_seconds(self) -> float:
        return min(self.seconds_left, _MODEL_SECONDS)


def _once_each(results: Iterable[Found]) -> Iterator[Found]:
    """A note may stand in the buffer and in several increments, and an item in two vaults."""
    seen: set[tuple[str, str]] = set()
    for each in results:
        document = each.document
        is_saved = each.kind == "item" and each.id != document.path
        text = document.text if is_saved else each.project or ""
        names = {(name, text) for name in (document.id, document.key) if name}
        if seen.isdisjoint(names):
            seen |= names
            yield each


def _near_duplicates(
    indexes: Sequence[Index], title: str, text: str, own_id: str | None, compare: Compare | None
) -> Iterator[Ranked]:
    whole = f"{title}\n{text[:_READ_CHARACTERS]}"
    in_title, in_whole = _topics(title), _topics(whole)
    # A duplicate has most of the words, so a few find it. The long ones tend to be the rare ones.
    longest = sorted(dict.fromkeys(text[:_READ_CHARACTERS].split()), key=len, reverse=True)
    keywords = " ".join([title, *longest[:_LOOKED_UP_WORDS]])
    ranking = rank(indexes, whole, _CANDIDATES, keywords=keywords, compare=compare)
    for hit in islice(ranking.results, _CANDIDATES):
        stored = hit.document
        same = _SAME_MEANING_IF_LONG if len(stored.text) > _LONG_CHARACTERS else _SAME_MEANING
        if stored.id != own_id and (
            (hit.evidence.cosine or 0) >= same
            or _overlap(in_title, stored.title) >= _SHARED_TITLE_WORDS
            or _overlap(in_whole, f"{stored.title}\n{stored.text}") >= _SHARED_WORDS
        ):
            yield hit


def _topics(text: str) -> set[str]:
    return english().topics(text[:_READ_CHARACTERS])


def _overlap(ours: set[str], other: str) -> float:
    theirs = _topics(other)
    return 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)
