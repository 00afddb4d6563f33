"""A candidate's `fetch` object, as the later phases expect it."""

from typing import Any

from knowq.jobs.messages import Message
from knowq.research.cache import CacheEntry
from knowq.research.outcomes import Document
from knowq.research.urls import cache_key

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


def from_cache(url: str, entry: CacheEntry) -> Fetched:
    return Fetched(url=url, fields=_fields(url, entry, is_cached=True))


def from_document(entry: CacheEntry, document: Document) -> Fetched:
    fields = _fields(entry.url, entry, is_cached=False)
    if document.pdf_pages is None:
        words = len(entry.body.split()) if entry.fetch_method == "webfetch" else None
        return Fetched(url=entry.url, fields=fields, web_page_words=words)
    fields["pdf_pages_read"] = document.pdf_pages
    if document.truncated:
        fields["pdf_truncated"] = True
    return Fetched(url=entry.url, fields=fields | {"pdf_text_extracted": True})


def from_failure(entry: CacheEntry, problem: str) -> Fetched:
    return Fetched(
        url=entry.url, fields=_fields(entry.url, entry, is_cached=False), problem=problem
    )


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
