"""A record beside the code: where its files are, and how often they have changed since."""

import math
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from knowq.aging.heads import read_written
from knowq.aging.origins import Origins
from knowq.aging.places import Place, Places
from knowq.aging.records import Records
from knowq.aging.verdicts import alias_of
from knowq.git.history import Event
from knowq.project.root import Project
from knowq.search.results import Found

WITH_CHANGES = "with uncommitted changes"


class Moment(NamedTuple):
    """When a record was written or verified."""

    commit: int | None = None
    """The position of the last commit that its writer had."""
    time: float = math.inf
    own: int | None = None
    """Of a commit that has both the record and the changes that it speaks of."""


class Ages:
    def __init__(self, project: Project, records: Records, places: Places) -> None:
        self._project = project
        self._records = records
        self._places = places
        self._log = places.log
        self.origins = Origins(project, places.log)
        self._moments: dict[str, Moment] = {}

    def places(self, found: Found) -> list[Place]:
        def is_later(event: Event) -> bool:
            # What its own commit removes is what the record is about, and does not outdate it.
            moment = self._written(found)
            return self._is_after(event, moment) and event.position != moment.own

        return self._places.of(found.document, is_later)

    def has_uncommitted_changes(self, found: Found) -> bool:
        return any(place.path in self._places.tree.changed for place in self.places(found))

    def is_stale(self, found: Found) -> bool:
        """Whether every file that it names is gone, and nobody has verified it since."""
        document, has_file = found.document, self._places.tree.has_file
        if not document.files or any(map(has_file, document.stated_files)):
            return False
        places = self.places(found)
        if not places or not all(map(self._places.is_gone, places)):
            return False
        removals = [each.removal for each in places if each.removal]
        return all(self._missed(removals, each) for each in self.verifications(found))

    def commits_since(self, found: Found) -> int:
        """Those that changed its files after it was written and after each verification."""
        names = {name for place in self.places(found) for name in place.names}
        events = [e for name in names for e in self._log.at(name) or self._log.below(name)]
        if not events:
            return 0
        moments = [self._written(found), *map(self.verified, self.verifications(found))]
        return len(
            {
                event.position
                for event in events
                if all(self._is_after(event, m) and event.position != m.own for m in moments)
            }
        )

    def verifications(self, found: Found) -> list[Found]:
        """Newest first."""
        return self._verifications.get(alias_of(found.id), [])

    def verified(self, verification: Found) -> Moment:
        """A rebase or a squash replaces the commit that it names. Then its own commit stands in."""
        named, _, remark = verification.document.claims.verified_at.partition(" ")
        position, origin = self._log.graph.positions.get(named), self.origins.of(verification)
        if position is None:
            return self._written(verification)
        return Moment(position, own=origin.position if origin and WITH_CHANGES in remark else None)

    def _missed(self, removals: list[Event], verification: Found) -> bool:
        """Whether a file was removed after this verification."""
        moment = self.verified(verification)
        saw_changes = WITH_CHANGES in verification.document.claims.verified_at
        return any(
            self._is_after(each, moment)
            and each.position != moment.own
            and not (saw_changes and each.time == math.inf)
            for each in removals
        )

    def _written(self, found: Found) -> Moment:
        if found.id not in self._moments:
            self._moments[found.id] = self._moment(found)
        return self._moments[found.id]

    def _moment(self, found: Found) -> Moment:
        time = _exact_time(found)
        if origin := self.origins.of(found):
            # An item may have been private, or uncommitted, for a while.
            return Moment(origin.position, time, own=origin.position)
        if (position := self._log.graph.positions.get(self._heads.get(found.id, ""))) is not None:
            return Moment(position)
        with suppress(OSError):
            if time == math.inf and found.document.path:
                time = (self._project.root / found.document.path).stat().st_mtime
        return Moment(time=time)

    def _is_after(self, event: Event, moment: Moment) -> bool:
        if event.time == math.inf:
            return True
        is_unseen = moment.commit is not None and not self._log.graph.holds(
            moment.commit, event.position
        )
        return is_unseen or (event.time > moment.time and event.change.status != "A")

    @cached_property
    def _heads(self) -> dict[str, str]:
        return read_written(self._project)

    @cached_property
    def _verifications(self) -> dict[str, list[Found]]:
        notes = self._records.labelled("role", ["verification"])
        notes.sort(key=lambda each: (each.document.created, each.document.text), reverse=True)
        named = self._records.named((n.document.claims.verifies, n.document) for n in notes)
        found: dict[str, list[Found]] = {}
        for note, record in zip(notes, named, strict=True):
            key = record.id if record else note.document.claims.verifies
            found.setdefault(alias_of(key), []).append(note)
        return found


def _exact_time(found: Found) -> float:
    """Only a saved item has one: an ADR gives a day, and an increment no time zone."""
    with suppress(ValueError):
        if found.kind == "item" and found.document.created[10:] not in ("", "T00:00:00Z"):
            return datetime.fromisoformat(found.document.created).timestamp()
    return math.inf
