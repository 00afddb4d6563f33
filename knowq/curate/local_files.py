"""Read the user's own documents, and keep the text of those that are slow to read."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

from knowq.curate.documents import formats
from knowq.curate.documents.formats import LocalDocument
from knowq.jobs.messages import Message
from knowq.research.formats import DATA_LIMIT, write_json
from knowq.research.layout import KnowledgeBase
from knowq.research.outcomes import MAX_BYTES, Unavailable
from knowq.system.errors import KnowqError, explained
from knowq.system.files import make_ignored_folder, status_stamp
from knowq.text.decoding import read_bytes
from knowq.text.structured import read_json, validated


class _Conversion(Message):
    version: Literal[1] = 1
    stamp: str
    outcome: LocalDocument | str
    """The text, or why there is none."""


class LocalFiles:
    def __init__(self, base: KnowledgeBase) -> None:
        self.base = base

    def stamp(self, path: Path) -> str:
        """Changes whenever the file does, or the way in which it is read."""
        status = self.base.confine(path).stat()
        return f"{status_stamp(status, time.time_ns())} {formats.VERSION}"

    def read(self, path: Path) -> LocalDocument:
        try:
            outcome = self._kept(path) if path.suffix.lower() in formats.SLOW else self._read(path)
        except OSError as error:
            raise explained(error) from None
        except KnowqError as error:  # Its advice is for files that knowq changes.
            raise KnowqError(error.cause) from None
        if isinstance(outcome, str):
            raise KnowqError(f"{path}: {outcome}.")
        return outcome

    def _read(self, path: Path) -> LocalDocument | str:
        try:
            return formats.read_document(read_bytes(self.base.confine(path), MAX_BYTES), path.name)
        except Unavailable as problem:
            return problem.detail

    def _kept(self, path: Path) -> LocalDocument | str:
        stamp, folder = self.stamp(path), self.base.folder_cache
        kept = self.base.confine(folder / f"{hashlib.sha256(bytes(path)).hexdigest()}.json")
        conversion = None
        with suppress(OSError, KnowqError):
            conversion = validated(_Conversion, read_json(kept, DATA_LIMIT), kept)
        if conversion is None or conversion.stamp != stamp:
            conversion = _Conversion(stamp=stamp, outcome=self._read(path))
            with suppress(OSError):
                make_ignored_folder(folder)
                write_json(kept, conversion.model_dump(), durable=False)
        return conversion.outcome
