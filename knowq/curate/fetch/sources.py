"""Read one source, from the web or from the user's folder, into a cache entry."""

import asyncio
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from knowq.curate.fetch import results
from knowq.curate.fetch.content import extract, normalize_pdf_text
from knowq.curate.fetch.download import Downloader
from knowq.curate.fetch.results import Fetched
from knowq.curate.fetch.walls import check_text
from knowq.curate.fetch.wire import Reply
from knowq.curate.local_files import LocalFiles
from knowq.curate.publishers import publisher_of
from knowq.research.cache import CacheEntry
from knowq.research.outcomes import Document, Unavailable
from knowq.research.urls import has_pdf_suffix
from knowq.system.clock import now, timestamp
from knowq.system.errors import KnowqError

Reading = tuple[CacheEntry, Fetched]


@dataclass(frozen=True)
class Sources:
    downloader: Downloader
    files: LocalFiles
    normalize_pdf_body: bool = False

    async def from_web(self, url: str, stale: CacheEntry | None) -> Reading:
        reply = await self.downloader.download(url, _conditions(stale))
        if reply.status == 304 and stale:
            entry = stale.model_copy(update={"fetched_at": timestamp(now())})
            return entry, results.from_cache(url, entry)
        return self._reading(
            url,
            await _text_of(reply, url),
            http_status=reply.status,
            etag=reply.headers.get("etag", ""),
            last_modified=reply.headers.get("last-modified", ""),
        )

    async def from_folder(self, url: str, path: Path) -> Reading:
        try:
            stamp = self.files.stamp(path)
            document = await asyncio.to_thread(self.files.read, path)
        except (KnowqError, OSError) as error:
            raise Unavailable("webfetch_refused", str(error)) from None
        if not document.text.strip():
            raise Unavailable("webfetch_empty_body", "the file has no text")
        return self._reading(url, document, fetch_method="direct", etag=stamp)

    def _reading(self, url: str, document: Document, **fields: Any) -> Reading:
        normalize = self.normalize_pdf_body and document.pdf_pages
        entry = CacheEntry(
            url=url,
            fetched_at=timestamp(now()),
            status="ok",
            body=normalize_pdf_text(document.text) if normalize else document.text,
            publisher=publisher_of(url),
            **fields,
        )
        return entry, results.from_document(entry, document)


def failed_reading(url: str, problem: Unavailable) -> Reading:
    entry = CacheEntry(
        url=url,
        fetched_at=timestamp(now()),
        status="unavailable",
        publisher=publisher_of(url),
        http_status=problem.http_status,
        reason=problem.reason,
    )
    return entry, results.from_failure(entry, problem.detail)


def _conditions(stale: CacheEntry | None) -> dict[str, str]:
    if stale is None or stale.status != "ok":
        return {}
    known = {"If-None-Match": stale.etag, "If-Modified-Since": stale.last_modified}
    return {name: v for name, v in known.items() if v and v.isascii() and v.isprintable()}


async def _text_of(reply: Reply, url: str) -> Document:
    content_type = reply.headers.get("content-type", "")
    try:
        document = await asyncio.to_thread(extract, reply.body, content_type, url)
        check_text(document, reply.body, pdf_promised=has_pdf_suffix(url))
    except Unavailable as problem:
        problem.http_status = reply.status
        if has_pdf_suffix(url) and problem.reason in ("webfetch_empty_body", "webfetch_refused"):
            problem.reason = "pdf_extraction_failed"
        raise
    return document
