"""A file as a source, with any credential masked. The text of one that is slow to read is kept."""

import hashlib
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from knowq.curate.fetch.content import extract
from knowq.documents import Status, reader
from knowq.documents.markdown import without_markup
from knowq.jobs.messages import Message
from knowq.research.cache import MAX_BYTES, MAX_CHARACTERS, Document, Unavailable
from knowq.research.formats import DATA_LIMIT, one_line, write_json
from knowq.research.layout import KnowledgeBase
from knowq.system.errors import KnowqError, explained
from knowq.system.files import make_ignored_folder, status_stamp
from knowq.text.credentials import mask_credentials
from knowq.text.decoding import read_bytes
from knowq.text.structured import read_json, validated

_SLOW = tuple(
    suffix for suffix, kind in reader.FORMATS.items() if kind not in ("Markdown", "MDX", "AsciiDoc")
)


@dataclass(frozen=True)
class LocalDocument(Document):
    date: str = ""
    """As YYYY-MM-DD, if the document gives one."""
    status: Status | None = None
    status_word: str = ""
    names: tuple[str, ...] = ()


def read_document(data: bytes, name: str) -> LocalDocument:
    """Raises Unavailable for what is not readable."""
    kind, pages, is_cut = reader.format_of(name), None, False
    if kind == "PDF":  # As a fetched one, since the pipeline has its own words for a failure.
        pdf = extract(data, "application/pdf")
        read, pages, is_cut = reader.read_markdown(pdf.text, name), pdf.pdf_pages, pdf.truncated
        read = read._replace(title=pdf.title or read.title)
    else:
        try:
            read = reader.read_document(data, name)
        except reader.UnreadableDocument as error:
            raise Unavailable("webfetch_refused", error.why) from None
    text = read.text
    if kind == "Markdown" and read.front.entries:
        text = f"---\n{read.front.lines}---\n{text}"
    elif kind == "MDX":
        title, description = read.front.text("title"), read.front.text("description")
        text = "\n\n".join(filter(None, [title and f"# {title}", description, text]))
    if not text.strip():
        raise Unavailable("webfetch_empty_body", "it has no text")
    return LocalDocument(
        text=mask_credentials(text[:MAX_CHARACTERS]),
        title=mask_credentials(one_line(without_markup(read.title[:1000]) or read.title)),
        pdf_pages=pages,
        truncated=is_cut,
        date=read.updated[:10],
        status=read.status,
        status_word=mask_credentials(read.status_word),
        names=tuple(map(mask_credentials, read.names)),
    )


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
        return f"{status_stamp(status, time.time_ns())} {reader.VERSION}"

    def read(self, path: Path) -> LocalDocument:
        try:
            outcome = self._kept(path) if path.suffix.lower() in _SLOW else self._read(path)
        except OSError as error:
            raise explained(error) from None
        except KnowqError as error:  # Its advice is for files that knowq changes.
            raise KnowqError(error.cause) from None
        if isinstance(outcome, str):
            raise KnowqError(f"{path}: {outcome}.")
        return outcome

    def _read(self, path: Path) -> LocalDocument | str:
        try:
            return read_document(read_bytes(self.base.confine(path), MAX_BYTES), path.name)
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
