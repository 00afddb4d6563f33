"""The paths that a caller gives, which count from where they stand."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from knowq.project.root import Project

PathLike = str | os.PathLike[str]


class Place(NamedTuple):
    project: Project
    here: Path

    def paths(self, given: PathLike | Iterable[PathLike]) -> list[Path]:
        several = [given] if isinstance(given, str | os.PathLike) else given
        return [self.here / each for each in several]

    def from_root(self, files: str | Iterable[str]) -> tuple[str, ...]:
        """A full path means nothing in a teammate's clone, nor does one from a subfolder."""
        written = (each.strip().strip("`") for each in as_tuple(files))
        return tuple(map(self._name, filter(None, written)))

    def record_id(self, given: str) -> str:
        """A document's id is its path, which a shell completes from wherever the user stands."""
        if not os.path.isfile(self.here / given) or "." not in given:  # noqa: PTH113
            return given
        return os.path.normpath(self.from_root(given)[0])

    def record_ids(self, given: str | Iterable[str]) -> tuple[str, ...]:
        return tuple(map(self.record_id, as_tuple(given)))

    def _name(self, written: str) -> str:
        with suppress(ValueError, OSError):  # Outside the project, or no path at all.
            path, root = self.here / written, self.project.root
            if Path(written).is_absolute() or (self.here != root and path.exists()):
                real = os.path.normpath(Path(os.path.realpath(path.parent), path.name))
                return str(Path(real).relative_to(root))
        return written


def as_tuple(given: str | Iterable[str]) -> tuple[str, ...]:
    """One string is one value, not a sequence of letters."""
    return (given,) if isinstance(given, str) else tuple(given)
