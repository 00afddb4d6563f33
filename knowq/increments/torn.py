"""Put together the notes that a merge by lines has torn.

Where both sides added the same line, git keeps it once. So one note ends up without it, and
notes that begin alike run together. Earlier versions of the buffer still have them whole.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from knowq.increments.entry import Entry, significant_lines

_NEAREST = 30  # Of equal lines, so that a buffer full of them costs no more than another.


class Mending(NamedTuple):
    originals: dict[str, list[Entry]]
    """By the id of the entry that is left of them."""

    @property
    def restored(self) -> set[str]:
        return {entry.id for entries in self.originals.values() for entry in entries}

    def applied_to(self, entries: list[Entry]) -> list[Entry]:
        if not self.originals:
            return entries
        return [whole for entry in entries for whole in self.originals.get(entry.id, [entry])]


class _Lines:
    """The buffer's lines, numbered, with the entry that each is in."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.owners: list[Entry] = []
        self.places: dict[str, list[int]] = {}
        self.heads: dict[str, list[range]] = {}
        for entry in entries:
            lines, start = _lines(entry), len(self.owners)
            self.heads.setdefault(lines[0], []).append(range(start, start + len(lines)))
            for line in lines:
                self.places.setdefault(line, []).append(len(self.owners))
                self.owners.append(entry)

    def ids_by_head(self, notes: Iterable[Entry]) -> set[str]:
        """The entries that these notes have become, where the head leaves no doubt."""
        matches = (self.heads.get(_lines(note)[0], []) for note in notes)
        return {self.owners[spans[0].start].id for spans in matches if len(spans) == 1}

    def trace(self, note: Entry, span: range, company: set[str]) -> frozenset[int] | None:
        """Where the note's lines stand, in order from the head of `span`, if they all do.

        A line of a note that stood beside it all along is that note's own.
        """
        found = [span.start]
        for line in _lines(note)[1:]:
            places = self.places.get(line, [])
            first = bisect_right(places, found[-1])
            nearest = places[first : first + _NEAREST]
            later = (at for at in nearest if at in span or self.owners[at].id not in company)
            if (at := next(later, None)) is None:
                return None
            found.append(at)
        return frozenset(found)

    def lacks(self, note: Entry, remnant: Entry, company: set[str]) -> bool:
        """Whether the rest of the note is nowhere here. Then a person cut it, and no merge."""
        spans = self.heads.get(_lines(note)[0], [])[:_NEAREST]
        own = (span for span in spans if self.owners[span.start].id == remnant.id)
        return not any(self.trace(note, span, company) for span in own)


def find_torn(entries: Sequence[Entry], versions: Sequence[Sequence[Entry]]) -> Mending:
    """An entry is replaced only by notes that have all of its lines, so no text can be lost."""
    if not versions:
        return Mending({})
    buffer, present = _Lines(entries), {entry.id for entry in entries}
    ids = [{entry.id for entry in version} for version in versions]
    lines_of = cache(lambda number: _Lines(versions[number]))
    traced: dict[range, dict[frozenset[int], Entry]] = {}
    for version, own_ids in zip(versions, ids, strict=True):
        company = own_ids | buffer.ids_by_head(version)
        for note in (note for note in version if note.id not in present):
            for span in buffer.heads.get(_lines(note)[0], [])[:_NEAREST]:
                remnant = buffer.owners[span.start]
                places = None if remnant.id in own_ids else buffer.trace(note, span, company)
                if places and not any(
                    lines_of(number).lacks(note, remnant, company)
                    for number in _already_short(remnant, places, buffer, ids)
                ):
                    traced.setdefault(span, {}).setdefault(places, note._replace(line=remnant.line))
    # A note that stays torn is written as it stands, so only the others vouch for a line.
    while doubted := _unexplained(traced):
        for span in doubted:
            del traced[span]
    originals: dict[str, list[Entry]] = {}
    for span, notes in traced.items():
        # A note may have grown from one version to the next.
        fullest = [note for places, note in notes.items() if not any(places < p for p in notes)]
        originals.setdefault(buffer.owners[span.start].id, []).extend(map(_ended, fullest))
    return Mending(originals)


def _already_short(
    remnant: Entry, places: Iterable[int], buffer: _Lines, versions: Iterable[set[str]]
) -> list[int]:
    """The versions in which it was this short before the notes came that now have the rest."""
    others = {buffer.owners[at].id for at in places} - {remnant.id}
    return [
        number
        for number, ids in enumerate(versions)
        if others and remnant.id in ids and others.isdisjoint(ids)
    ]


def _unexplained(traced: dict[range, dict[frozenset[int], Entry]]) -> list[range]:
    explained = {at for notes in traced.values() for places in notes for at in places}
    return [span for span in traced if not explained.issuperset(span)]


def _ended(note: Entry) -> Entry:
    return Entry.of(note.text.rstrip("\n") + "\n\n", note.line, has_head=note.has_head)


def _lines(entry: Entry) -> list[str]:
    return list(significant_lines(entry.text))
