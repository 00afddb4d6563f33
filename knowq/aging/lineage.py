"""What supersedes what. The newer record says so, or the older one does; nothing is rewritten."""

import re
from collections.abc import Callable, Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import combinations, islice, starmap

from knowq.aging.records import Records
from knowq.aging.verdicts import alias_of, is_alias
from knowq.search.documents import Document
from knowq.search.results import Found
from knowq.search.snippets import opening
from knowq.vaults.base import UUID

# A record replaces nothing unless it was accepted, and not taken back.
_WITHOUT_EFFECT = ("proposed", "rejected", "reverted", "unknown")
_LORE_MARK = re.compile(r"\W*(?:Superseded|Resolved)\W{0,4}[:：]\W{0,4}(\d{4}-\d\d-\d\d).*", re.I)
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_COMPILED = ("/snapshot.md", "/constraints.md", "/knowledge.md", "/decisions-history.md")
_MOST_CYCLES = _MOST_UNKNOWN = 20


class Lineage:
    def __init__(self, records: Records) -> None:
        self._records: dict[str, Found] = {}
        self._newer: dict[str, dict[str, None]] = {}
        """Each id's direct successors. All ids here are in lower case."""
        self._unknown: list[tuple[Found, str]] = []
        linked = [
            each for each in records.labelled("standing") if not each.document.claims.verifies
        ]
        stated = [
            (each, reference, is_newer)
            for each in linked
            for is_newer, references in enumerate(_references(each.document))
            for reference in references
        ]
        named = records.named((reference, each.document) for each, reference, _ in stated)
        self._records = {each.id.lower(): each for each in (*filter(None, named), *linked)}
        for (each, reference, is_newer), other in zip(stated, named, strict=True):
            own, others = each.id.lower(), (other.id if other else reference).lower()
            if is_newer and not (other or UUID.fullmatch(reference) or is_alias(reference)):
                self._unknown.append((each, reference))
            if is_newer and not (other and _outlives(other.document, each.document)):
                self._link(others, own)  # One that is not known here may be on a server.
            elif other and not is_newer:
                self._link(own, others)
        self._compatible: set[frozenset[str]] = set()
        for holds, rival, both_hold in records.verdicts():
            self._records |= {
                each.id.lower(): each for each in records.having("id", [holds, rival])
            }
            if both_hold:
                self._compatible.add(frozenset((holds, rival)))
            else:
                self._link(rival.lower(), holds.lower())
        self._outdated_notes = {
            (_subject(each.title), is_compiled(each.document)): each
            for key, each in self._records.items()
            if each.kind == "note" and (key in self._newer or each.document.status != "current")
        }

    def applied(self, found: Found) -> Found:
        """With the status that it has among the others."""
        original = self._original(found)
        status = "superseded" if original.id.lower() in self._newer else original.document.status
        if status == "current":
            return found
        latest = tuple(each.id for each in self.latest(found))
        return found._replace(document=found.document._replace(status=status), superseded_by=latest)

    def current(self, records: Iterable[Found]) -> Iterator[Found]:
        return filter(self.is_current, records)

    def is_current(self, found: Found) -> bool:
        return self.applied(found).document.status == "current"

    def may_both_hold(self, one: Found, other: Found) -> bool:
        return frozenset((one.id, other.id)) in self._compatible

    def in_cycles(self) -> list[Found]:
        return [self._records[key] for cycle in self._cycles(set(self._newer)) for key in cycle]

    def forks(self) -> dict[str, list[Found]]:
        """The rival successors of each record that has some."""
        forks = {}
        for key in sorted(key for key, newer in self._newer.items() if len(newer) > 1):
            ends = [({each} | self._after(each)) - self._newer.keys() for each in self._newer[key]]
            last = [self._records[each] for each in sorted(set().union(*ends))]
            # A record that names its own successors was split on purpose.
            split = self._records[key].document.claims.superseded_by if key in self._records else ()
            is_open = not all(starmap(self.may_both_hold, combinations(last, 2)))
            if len(last) > max(len(split), *map(len, ends)) and is_open:
                forks[key] = last
        return forks

    def successors(self, found: Found) -> list[Found]:
        return [self._records[each] for each in self._newer.get(found.id.lower(), ())]

    def predecessors(self, found: Found) -> list[Found]:
        older = (key for key, newer in self._newer.items() if found.id.lower() in newer)
        return [self._records[key] for key in older if key in self._records]

    def generations(self, found: Found) -> list[list[Found]]:
        """What it replaced, itself, and what replaced it, step by step from the oldest."""
        seen = {found.id}

        def steps(onwards: Callable[[Found], list[Found]]) -> Iterator[list[Found]]:
            last = [found]
            while new := {e.id: e for each in last for e in onwards(each) if e.id not in seen}:
                seen.update(new)
                yield (last := [*new.values()])

        return [*[*islice(steps(self.predecessors), 2)][::-1], [found], *steps(self.successors)]

    def latest(self, found: Found) -> list[Found]:
        """Where its chain ends. There are several after a fork, and none in a cycle."""
        ends = (self._records[key] for key in self._after(self._original(found).id.lower()))
        return sorted(
            (each for each in ends if each.id.lower() not in self._newer),
            key=lambda each: (each.document.updated, each.id),
            reverse=True,
        )

    def with_successors(self, results: Iterable[Found]) -> Iterator[Found]:
        """Each with its status, below what replaced it.

        A successor answers whatever its predecessor did, so it takes over that one's evidence.
        """
        listed = [self.applied(each) for each in results]
        hits = {each.id: each for each in listed}
        brought: set[str] = set()
        for each in listed:
            for newer in self.latest(each) if each.superseded_by else ():
                if newer.id not in brought:
                    brought.add(newer.id)
                    hit = hits.get(newer.id)
                    hit = hit or self.applied(newer)._replace(snippet=opening(newer.document))
                    yield hit._replace(evidence=each.evidence)
            if each.id not in brought or each is not hits[each.id] or each.superseded_by:
                yield each
            brought.add(each.id)

    def problems(self, about: Iterable[Found] | None = None) -> list[str]:
        """Cycles and forks: all of them, or those in the chains of these records."""
        keys = set(self._newer)
        if about is not None:
            own = {each.id.lower() for each in about}
            forks = {key for key in keys if len(self._newer[key]) > 1}
            keys &= own.union(*map(self._after, own), (k for k in forks if own & self._after(k)))
        cycles = (
            f"A cycle: {self._named(members)} supersede each other, so none is current. "
            "Remove one of the links from its file."
            for members in self._cycles(keys)
        )
        rivals = (
            f"{self._named([key])} has {len(last)} successors: "
            f"{self._named([e.id.lower() for e in last])}. Choose one with `knowq review`."
            for key, last in self.forks().items()
            if key in keys
        )
        return [*cycles, *rivals]

    def unknown(self) -> list[str]:
        """A slip in what a record supersedes leaves the old one standing."""
        return [
            f'{self._named([each.id.lower()])} supersedes "{reference}", which is not the id of '
            f"one record here. If that record still exists, put its id in {each.document.path}."
            for each, reference in self._unknown[:_MOST_UNKNOWN]
            if each.document.path
        ]

    def _link(self, older: str, newer: str) -> None:
        self._newer.setdefault(older, {})[newer] = None

    def _after(self, key: str) -> set[str]:
        seen: set[str] = set()
        waiting = [key]
        while waiting:
            new = self._newer.get(waiting.pop(), {}).keys() - seen
            seen |= new
            waiting += new
        return seen

    def _original(self, found: Found) -> Found:
        """Lore compiles a note into a copy. If either of the two is outdated, both are."""
        document = found.document
        if found.kind != "note" or not self._outdated_notes or found.id.lower() in self._records:
            return found
        other = self._outdated_notes.get((_subject(found.title), not is_compiled(document)))
        mark = _LORE_MARK.search(other.document.text) if other else None
        return other if other and (not mark or document.created[:10] < mark[1]) else found

    def _cycles(self, keys: set[str]) -> Iterator[list[str]]:
        graph = {key: self._newer[key] for key in sorted(keys)}
        for _ in range(_MOST_CYCLES):
            try:
                return TopologicalSorter(graph).prepare()
            except CycleError as error:
                members = sorted(set(error.args[1]))
            graph = {key: newer for key, newer in graph.items() if key not in members}
            yield members

    def _named(self, keys: list[str]) -> str:
        """One that is not here may be private, and these words may be shared."""
        found = map(self._records.get, keys)
        return " and ".join(f'"{f.title}" ({f.id})' if f else "A record elsewhere" for f in found)


def _references(document: Document) -> tuple[Iterable[str], Iterable[str]]:
    """To the records that are newer than it, and to those that are older."""
    claims = document.claims
    return claims.superseded_by, () if document.status in _WITHOUT_EFFECT else claims.supersedes


def _outlives(older: Document, newer: Document) -> bool:
    """Between two ADRs, the older one's word that a part of it stands is the more exact."""
    is_exact = not {older.id, alias_of(older.id)}.isdisjoint(newer.claims.supersedes)
    return older.id == newer.id or (older.claims.is_partly_superseded and not is_exact)


def is_compiled(document: Document) -> bool:
    return (document.path or "").endswith(_COMPILED)


def _subject(title: str) -> str:
    return " ".join(re.findall(r"\w+", _DAY.sub("", _LORE_MARK.sub("", title)).casefold()))
