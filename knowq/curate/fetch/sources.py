"""Read one source, from the web or a folder, into a cache entry and its `fetch` object."""

import asyncio
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from knowq.curate.fetch.client import Reply
from knowq.curate.fetch.content import extract, normalize_pdf_text
from knowq.curate.fetch.download import Downloader
from knowq.curate.fetch.error_pages import check_text
from knowq.curate.folders.files import LocalFiles
from knowq.curate.publishers import publisher_of
from knowq.jobs.messages import Message
from knowq.research.cache import CacheEntry
from knowq.research.outcomes import Document, Unavailable
from knowq.research.urls import cache_key, has_pdf_suffix
from knowq.system.clock import now, timestamp
from knowq.system.errors import KnowqError

_THIN_WORDS = 1500


class Fetched(Message):
    url: str
    """Where the cache has it, which differs from the hit's URL after a rewrite."""
    fields: dict[str, Any]
    problem: str = ""
    web_page_words: int | None = None
    """Only for a page that this job downloaded, and not for a PDF."""

    @property
    def ok(self) -> bool:
        return bool(self.fields["status"] == "ok")

    def as_stored(self, *, is_primary: bool) -> dict[str, Any]:
        words = self.web_page_words
        if is_primary and words is not None and words < _THIN_WORDS:
            return self.fields | {"cobrowse_topup_eligible": True, "body_words": words}
        return self.fields


Result = tuple[CacheEntry, Fetched]


def from_cache(url: str, entry: CacheEntry) -> Fetched:
    return Fetched(url=url, fields=_fields(url, entry, is_cached=True))


def _from_document(entry: CacheEntry, document: Document) -> Fetched:
    fields = _fields(entry.url, entry, is_cached=False)
    if document.pdf_pages is None:
        words = len(entry.body.split()) if entry.fetch_method == "webfetch" else None
        return Fetched(url=entry.url, fields=fields, web_page_words=words)
    fields["pdf_pages_read"] = document.pdf_pages
    if document.truncated:
        fields["pdf_truncated"] = True
    return Fetched(url=entry.url, fields=fields | {"pdf_text_extracted": True})


def _fields(url: str, entry: CacheEntry, *, is_cached: bool) -> dict[str, Any]:
    if entry.status == "ok":
        return {
            "status": "ok",
            "cache_key": cache_key(url),
            "content_hash": entry.content_hash,
            "fetch_method": entry.fetch_method,
            "fetched_at": entry.fetched_at,
            "from_cache": is_cached,
        }
    return {
        "status": "unavailable",
        "reason": entry.reason,
        "attempted_at": entry.fetched_at,
        "fallback_attempted": entry.reason == "pdf_render_unavailable" and not is_cached,
        "from_cache": is_cached,
        "cobrowse_eligible": str(entry.reason).startswith("webfetch_") and entry.url[:5] != "file:",
    }


@dataclass(frozen=True)
class SourceReader:
    downloader: Downloader
    files: LocalFiles
    normalize_pdf_body: bool = False

    async def from_web(self, url: str, stale: CacheEntry | None) -> Result:
        reply = await self.downloader.download(url, _conditions(stale))
        if reply.status == 304 and stale:
            entry = stale.model_copy(update={"fetched_at": timestamp(now())})
            return entry, from_cache(url, entry)
        return self._result(
            url,
            await _text_of(reply, url),
            http_status=reply.status,
            etag=reply.headers.get("etag", ""),
            last_modified=reply.headers.get("last-modified", ""),
        )

    async def from_folder(self, url: str, path: Path) -> Result:
        try:
            stamp = self.files.stamp(path)
            document = await asyncio.to_thread(self.files.read, path)
        except (KnowqError, OSError) as error:
            raise Unavailable("webfetch_refused", str(error)) from None
        if not document.text.strip():
            raise Unavailable("webfetch_empty_body", "the file has no text")
        return self._result(url, document, fetch_method="direct", etag=stamp)

    def _result(self, url: str, document: Document, **fields: Any) -> Result:
        normalize = self.normalize_pdf_body and document.pdf_pages
        entry = CacheEntry(
            url=url,
            fetched_at=timestamp(now()),
            status="ok",
            body=normalize_pdf_text(document.text) if normalize else document.text,
            publisher=publisher_of(url),
            **fields,
        )
        return entry, _from_document(entry, document)


def failure(url: str, problem: Unavailable) -> Result:
    entry = CacheEntry(
        url=url,
        fetched_at=timestamp(now()),
        status="unavailable",
        publisher=publisher_of(url),
        http_status=problem.http_status,
        reason=problem.reason,
    )
    fields = _fields(url, entry, is_cached=False)
    return entry, Fetched(url=url, fields=fields, problem=problem.detail)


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
