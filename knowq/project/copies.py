"""The copies of accepted text, in the state folder, where git cannot destroy them.

`checkouts/<name>/<path>` is a file as knowq last wrote or saw it. What then leaves that file
without knowq's doing is kept in `displaced/<time>/<path>`.
"""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import AbstractContextManager, suppress
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from knowq.project.root import Project
from knowq.system.errors import KnowqError
from knowq.system.files import locked, make_ignored_folder, remove_drafts, write_together
from knowq.text.credentials import find_credential, redact
from knowq.text.decoding import decode, to_lf

POSITION = ".position"
"""Beside a checkout's copies: where its HEAD stood when they were last looked for there."""

_NEAREST = 20  # An edit keeps a record near its place, so pairing them up stays linear.
_ALIKE = 0.6


class Accepted(NamedTuple):
    id: str
    kind: Literal["block", "note", "item"]
    title: str
    text: str
    """Empty if its writer has withdrawn it."""
    marks: frozenset[str]
    """A file that has all of these has it."""
    gist: str = ""
    """What its writer said, if an edit would change its marks."""


class Format(ABC):
    """How one type of file holds accepted text."""

    @abstractmethod
    def read(self, name: str, text: str) -> list[Accepted]: ...

    def marks_in(self, text: str) -> set[str]:
        return {mark for each in self.read("", text) for mark in each.marks}

    def only(self, text: str, kept: Sequence[Accepted]) -> str:
        return "".join(each.text for each in kept)


class Copy(NamedTuple):
    name: str
    """Of the file that it is a copy of, from the project's root."""
    place: Path

    @property
    def data(self) -> bytes:
        return _bytes_of(self.place) or b""

    @property
    def text(self) -> str:
        return text_of(self.data)


class Copies:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.folder = project.copies_dir
        self._own = project.copies_dir_of(project.checkout_name)
        self._displaced = self.folder / "displaced"

    def own(self) -> list[Copy]:
        """Of this checkout's files."""
        return _copies_in([self._own])

    def displaced(self) -> list[Copy]:
        """Oldest first."""
        return _copies_in(sorted(self._displaced.glob("*")))

    def followed(self) -> list[Copy]:
        """Of every checkout's files."""
        return _copies_in(sorted(self._own.parent.glob("*")))

    def all(self) -> list[Copy]:
        return [*self.displaced(), *self.followed()]

    def read(self, name: str) -> bytes | None:
        return _bytes_of(self._own / name)

    def keep(
        self,
        files: Mapping[str, bytes],
        format: Format,
        was_edited: Callable[[], bool] = lambda: False,
    ) -> None:
        """Make these the copies. `was_edited` says that only a person can have changed a file."""
        with self._lock():
            earlier, now = list(self._displaced.glob("*")), self._displaced / str(time.time_ns())
            changed = {n: new for n, new in files.items() if new != self.read(n)}
            left = {
                now / name: _vanished(name, self.read(name), new, format, was_edited)
                for name, new in changed.items()
            }
            self._write({place: data for place, data in left.items() if data})
            self._write({self._own / name: data for name, data in changed.items()})
            for name, data in changed.items():
                if back := [Copy(name, at / name) for at in earlier if (at / name).exists()]:
                    self._drop(back, format, among(format.marks_in(text_of(data))))

    def replace(self, name: str, data: bytes) -> None:
        """For a change of knowq's own, which takes out only what is confirmed or discarded."""
        with self._lock():
            self._write({self._own / name: data})

    def drop(
        self, copies: Iterable[Copy], format: Format, which: Callable[[Accepted], bool]
    ) -> None:
        if copies := list(copies):
            with self._lock():
                self._drop(copies, format, which)

    def remove(self, copies: Mapping[Copy, bytes]) -> None:
        """Each goes whole, unless it has changed from these bytes."""
        with self._lock():
            self._remove([c.place for c, data in copies.items() if _bytes_of(c.place) == data])

    def displace_all_but(self, checkouts: Collection[str]) -> None:
        """The copies of a worktree that is gone have no file to follow any more."""
        live = {self._project.copies_dir_of(name) for name in checkouts}
        self._displace(set(self._own.parent.glob("*")) - live)

    def take_over(self, folder: Path) -> None:
        """Those of another state folder."""
        self._displace([*sorted(folder.glob("displaced/*")), *folder.glob("checkouts/*")])

    def _displace(self, folders: Iterable[Path]) -> None:
        for folder in folders:
            with self._lock(), suppress(FileNotFoundError):
                self._displaced.mkdir(mode=0o700, exist_ok=True)
                (folder / POSITION).unlink(missing_ok=True)
                folder.rename(self._displaced / str(time.time_ns()))

    def _drop(self, copies: list[Copy], format: Format, which: Callable[[Accepted], bool]) -> None:
        for copy in copies:
            (name, place), text = copy, copy.text
            records = format.read(name, text)
            if not (kept := [each for each in records if not which(each)]):
                self._remove([place])
            elif len(kept) < len(records):
                self._write({place: _encoded(format.only(text, kept))})

    def _write(self, files: Mapping[Path, bytes]) -> None:
        for folder in {place.parent for place in files}:
            remove_drafts(folder, "*")
        write_together(files, mode=0o600)

    def _remove(self, places: Sequence[Path]) -> None:
        for place in places:
            place.unlink(missing_ok=True)
        folders = {place.parent for place in places}
        for folder in sorted(folders.union(*(each.parents for each in folders)), reverse=True):
            if self.folder in folder.parents:
                with suppress(OSError):  # It has other copies.
                    folder.rmdir()

    def _lock(self) -> AbstractContextManager[None]:
        self._project.ensure_state_dir()
        return locked(make_ignored_folder(self.folder) / "lock")


def among(marks: Set[str]) -> Callable[[Accepted], bool]:
    return lambda accepted: accepted.marks <= marks


def text_of(data: bytes) -> str:
    """With LF line ends. Text in a mixture of encodings is worth keeping too."""
    try:
        return to_lf(decode(data, Path()).text)
    except KnowqError:
        return to_lf(data.decode(errors="surrogateescape"))


def _vanished(
    name: str, old: bytes | None, new: bytes, format: Format, was_edited: Callable[[], bool]
) -> bytes:
    """A file with what `old` has and `new` lacks, even as an edited version."""
    if not old or new.startswith(old):
        return b""
    before, after = text_of(old), text_of(new)
    had, has = format.marks_in(before), format.marks_in(after)
    if had <= has:
        return b""
    records = format.read(name, before)
    gone = [each for each in records if each.text and not each.marks <= has]
    if come := [each for each in format.read(name, after) if each.gist and not each.marks <= had]:
        gone = list(_unedited(gone, come, was_edited()))
    if len(gone) == len(records) and not records[0].gist:
        return old
    return _encoded(format.only(before, gone)) if gone else b""


def _unedited(gone: list[Accepted], come: list[Accepted], by_hand: bool) -> Iterator[Accepted]:
    """If git may have emptied the file, a similar record may be a new one. Then both are kept."""
    unpaired = dict(enumerate(come))
    for old in gone:
        may_be_edited = by_hand or find_credential(old.text)
        nearest = islice(unpaired.items(), _NEAREST) if may_be_edited else ()
        likeness = {at: _likeness(old, new) for at, new in nearest}
        if likeness and max(likeness.values()) >= _ALIKE:
            del unpaired[max(likeness, key=likeness.__getitem__)]
        else:
            yield old


def _likeness(one: Accepted, other: Accepted) -> float:
    """The share of their runs of three letters that they have in common, from 0 to 1."""
    if one.id == other.id or (one.kind == "note" and one.title == other.title):
        return 1
    first, second = (
        {gist[at : at + 3] for at in range(len(gist))}
        for gist in (redact(each.gist[:4000]).casefold() for each in (one, other))
    )
    return 2 * len(first & second) / (len(first) + len(second))


def _copies_in(tops: Iterable[Path]) -> list[Copy]:
    return [
        Copy(f"{folder}/{name}"[len(str(top)) + 1 :], Path(folder, name))
        for top in tops
        for folder, _, names in os.walk(top)
        for name in sorted(names)
        if not name.startswith(".")
    ]


def _bytes_of(place: Path) -> bytes | None:
    try:
        return place.read_bytes()
    except FileNotFoundError:
        return None


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
