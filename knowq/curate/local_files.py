"""The user's own documents: which there are, and the text of each."""

import hashlib
import os
import random
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from knowq.curate.coverage import front_matter
from knowq.curate.fetch.charsets import decode_page
from knowq.curate.fetch.content import extract
from knowq.jobs.messages import Message
from knowq.jobs.workspaces import require_visible
from knowq.research.formats import DATA_LIMIT, one_line, write_json
from knowq.research.layout import REPORT_NAME, KnowledgeBase
from knowq.research.outcomes import MAX_BYTES, MAX_CHARACTERS, Document, Unavailable
from knowq.system.errors import KnowqError, explained
from knowq.system.files import make_ignored_folder
from knowq.text.decoding import read_bytes, to_lf
from knowq.text.structured import read_json, validated

MAX_FILES = 100_000
_PLAIN = (".md", ".markdown", ".txt", ".text")
_CONVERTED = {
    ".html": "text/html",
    ".htm": "text/html",
    ".xhtml": "text/html",
    ".pdf": "application/pdf",
}


class _Conversion(Message):
    version: Literal[1] = 1
    stamp: str
    outcome: Document | str
    """The text, or why there is none."""


class LocalFiles:
    def __init__(self, base: KnowledgeBase) -> None:
        self._base = base

    def files_in(self, folder: Path) -> tuple[list[Path], list[str]]:
        """The documents under `folder`, hidden ones aside, and why any were left out."""
        folder = self._base.confine(folder)
        require_visible(folder)
        files, skipped = set(), []
        unlisted: list[OSError] = []
        for parent, folders, names in os.walk(folder, onerror=unlisted.append):
            folders[:] = [name for name in folders if name[0] != "." and name != "node_modules"]
            for name in names:
                if not _is_document(name):
                    continue
                path = Path(parent, name)
                real = Path(os.path.realpath(path)) if path.is_symlink() else path
                if real.is_relative_to(folder):
                    files.add(real)
                else:
                    skipped.append(f"{path} leads outside the folder.")
            if len(files) > MAX_FILES:
                raise KnowqError(
                    f"{folder} holds more than {MAX_FILES:,} documents.", "Name a smaller folder."
                )
        if unlisted and not files:
            raise explained(unlisted[0])
        # Curators that go in different orders share the work of converting.
        shuffled = random.sample(list(files), len(files))
        return shuffled, skipped + [explained(error).cause for error in unlisted]

    def stamp(self, path: Path) -> str:
        """Changes whenever the file does."""
        status = self._base.confine(path).stat()
        return f"{status.st_size}-{status.st_mtime_ns}"

    def read(self, path: Path) -> Document:
        try:
            if media_type := _CONVERTED.get(path.suffix.lower()):
                document = self._converted(path, media_type)
            else:
                document = _plain(self._bytes(path), path)
        except OSError as error:
            raise explained(error) from None
        title = one_line(document.title) or one_line(re.sub("[-_]", " ", path.stem))
        return replace(document, title=title)

    def _bytes(self, path: Path) -> bytes:
        return read_bytes(self._base.confine(path), MAX_BYTES)

    def _converted(self, path: Path, media_type: str) -> Document:
        """HTML and PDF are slow to read, so the outcome is kept until the file changes."""
        stamp, folder = self.stamp(path), self._base.folder_cache
        kept = self._base.confine(folder / f"{hashlib.sha256(bytes(path)).hexdigest()}.json")
        conversion = None
        with suppress(OSError, KnowqError):
            conversion = validated(_Conversion, read_json(kept, DATA_LIMIT), kept)
        if conversion is None or conversion.stamp != stamp:
            try:
                conversion = _Conversion(
                    stamp=stamp, outcome=extract(self._bytes(path), media_type)
                )
            except Unavailable as problem:
                conversion = _Conversion(stamp=stamp, outcome=problem.detail)
            with suppress(OSError):
                make_ignored_folder(folder)
                write_json(kept, conversion.model_dump(), durable=False)
        if isinstance(conversion.outcome, str):
            raise KnowqError(f"{path}: {conversion.outcome}.")
        return conversion.outcome


def _is_document(name: str) -> bool:
    # Our own report quotes every question, so it would be each one's best source.
    return name[0] != "." and name != REPORT_NAME and name.lower().endswith((*_PLAIN, *_CONVERTED))


def _plain(data: bytes, path: Path) -> Document:
    text = to_lf(decode_page(data))[:MAX_CHARACTERS]
    if "\0" in text:
        raise KnowqError(f"{path} is not text.")
    header = front_matter.front_matter(text[:5000])
    lines = text[:5000].split("\n")[len(header) + 2 if header else 0 :]
    first = next((line for line in lines if line.strip()), "")
    heading = first.strip("# \t") if len(first) <= 300 else ""
    return Document(text, front_matter.value(header, "title") or heading)
