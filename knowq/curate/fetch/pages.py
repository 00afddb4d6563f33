"""Fetched pages on their way, through Redis, from a web curator to the knowledge base's cache."""

import hashlib
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from redis.client import NEVER_DECODE

from knowq.curate.publishers import publisher_of
from knowq.jobs import keys
from knowq.jobs.messages import Message
from knowq.jobs.store import DAY, JobNotes
from knowq.research.cache import NOT_REQUESTED, CacheEntry, FetchCache, Unavailable
from knowq.research.urls import cache_key, is_web_url
from knowq.system.clock import now, timestamp
from knowq.system.errors import KnowqError, Outage, explained, is_disk_full
from knowq.text.decoding import MB

PAGE_LIMIT = 2 * MB
JOB_LIMIT = 200 * MB
"""Both count compressed bytes. An article has about 3 kB."""

_UNPACKED_LIMIT = 8 * MB
_THIN_WORDS = 1500


class Fetched(Message):
    """What one job knows of a source, beyond its entry in the cache."""

    url: str
    """Where the cache has it."""
    rewritten_from: str = ""
    problem: str = ""
    is_cached: bool = False
    pdf_pages: int | None = None
    truncated: bool = False

    def as_stored(self, entry: CacheEntry, *, is_primary: bool) -> dict[str, Any]:
        """The candidate's `fetch` object."""
        is_web, is_new = is_web_url(self.url), not self.is_cached
        if entry.status != "ok":
            return {
                "status": "unavailable",
                "reason": entry.reason,
                "attempted_at": entry.fetched_at,
                "fallback_attempted": entry.reason == "pdf_render_unavailable" and is_new,
                "from_cache": self.is_cached,
                "cobrowse_eligible": str(entry.reason).startswith("webfetch_") and is_web,
            }
        fields: dict[str, Any] = {
            "status": "ok",
            "cache_key": cache_key(self.url),
            "content_hash": entry.content_hash,
            "fetch_method": entry.fetch_method,
            "fetched_at": entry.fetched_at,
            "from_cache": self.is_cached,
        }
        if self.pdf_pages is not None:
            fields["pdf_pages_read"] = self.pdf_pages
            fields |= {"pdf_truncated": True} if self.truncated else {}
            fields["pdf_text_extracted"] = True
        elif is_primary and is_web and is_new and (words := len(entry.body.split())) < _THIN_WORDS:
            fields |= {"cobrowse_topup_eligible": True, "body_words": words}
        return fields | ({"rewritten_from": self.rewritten_from} if self.rewritten_from else {})


class Page(Message):
    entry: CacheEntry
    """Without its body, if only the cache has that."""
    fetched: Fetched
    job: str = ""

    @classmethod
    def of(cls, url: str, **fields: Any) -> "Page":
        entry = CacheEntry(
            url=url, fetched_at=timestamp(now()), publisher=publisher_of(url), **fields
        )
        return cls(entry=entry, fetched=Fetched(url=url))

    @classmethod
    def unavailable(cls, url: str, problem: Unavailable) -> "Page":
        fields = {"http_status": problem.http_status, "reason": problem.reason}
        return cls.of(url, status="unavailable", **fields).noting(problem=problem.detail)

    @classmethod
    def unstored(cls, url: str, why: str) -> "Page":
        """It is never fresh, so the next curate fetches it again."""
        return cls.unavailable(url, Unavailable("cache_write_failed", why, NOT_REQUESTED))

    @property
    def ok(self) -> bool:
        return self.entry.status == "ok"

    def noting(self, **facts: Any) -> "Page":
        return self.model_copy(update={"fetched": self.fetched.model_copy(update=facts)})

    def store_in(self, cache: FetchCache) -> "Page":
        """Returns itself, or the failure to store it. A failure never replaces a good text."""
        entry, old = self.entry, cache.read(self.entry.url)
        if old and old.status == "ok" and not entry.body:
            entry = old.model_copy(update={"fetched_at": entry.fetched_at}) if self.ok else old
        try:
            cache.write(entry)
        except (OSError, KnowqError) as error:
            failure = explained(error)
            if isinstance(error, OSError) and is_disk_full(error):
                raise Outage(failure.cause, failure.fix) from None
            if self.ok:
                return self.unstored(entry.url, failure.cause)
        return self


class PageStore:
    """One for each knowledge base, so that jobs which overlap share their fetches too."""

    def __init__(self, redis: Any, knowledge_root: Path, job: str) -> None:
        self.name = hashlib.sha256(bytes(knowledge_root)).hexdigest()[:16]
        self.job = job
        self._redis, self._notes = redis, JobNotes(redis, job)
        self._pages, self._headers = keys.pages(self.name), keys.cached(self.name)

    def announce(self, cache: FetchCache) -> None:
        """Tell the web curators what the cache holds, without the texts."""
        found = {cache_key(each.url): _header(each) for each in cache.web_entries()}
        with self._redis.pipeline() as changes:
            changes.delete(self._headers)
            if found:
                changes.hset(self._headers, mapping=found).expire(self._headers, DAY)
            changes.execute()

    def forget_cache(self) -> None:
        self._redis.delete(self._headers)

    def get(self, url: str) -> Page | None:
        """One that is on its way, else one that the cache holds."""
        if page := self._unpacked(key := cache_key(url)):
            return page.noting(url=url)
        if header := self._redis.hget(self._headers, key):
            return Page(entry=CacheEntry.model_validate_json(header), fetched=Fetched(url=url))
        return None

    def put(self, page: Page) -> Page:
        """Returns itself, or the failure that takes its place if it is over a limit."""
        url, packed = page.fetched.url, self._packed(page)
        if len(packed) > PAGE_LIMIT:
            page = Page.unstored(url, f"its text packs to over {PAGE_LIMIT // MB} MB")
        elif page.entry.body and self._notes.add("bytes", len(packed)) > JOB_LIMIT:
            page = Page.unstored(url, f"this job's pages pass {JOB_LIMIT // MB} MB; curate again")
        packed = packed if page.ok else self._packed(page)
        changes = self._redis.pipeline().hset(self._pages, cache_key(url), packed)
        changes.expire(self._pages, DAY).execute()
        return page

    def unload(self, cache: FetchCache) -> Iterator[Page]:
        """Move each page into the cache, under a name that only its web address decides."""
        changes = self._redis.pipeline()  # One change for all, since Redis syncs each to disk.
        for key in self._redis.hkeys(self._pages):
            if page := self._unpacked(key):
                yield (page := page.store_in(cache))
                if page.entry.reason != "cache_write_failed":
                    changes.hset(self._headers, key, _header(page.entry))
            changes.hdel(self._pages, key)
        changes.expire(self._headers, DAY).execute()

    def _packed(self, page: Page) -> bytes:
        return zlib.compress(page.model_copy(update={"job": self.job}).model_dump_json().encode())

    def _unpacked(self, key: str) -> Page | None:
        packed = self._redis.execute_command("HGET", self._pages, key, **{NEVER_DECODE: True})
        with suppress(ValueError, zlib.error):
            page = Page.model_validate_json(
                zlib.decompressobj().decompress(packed or b"", _UNPACKED_LIMIT)
            )
            if is_web_url(page.entry.url) and cache_key(page.entry.url) == key:
                return page
        return None


def _header(entry: CacheEntry) -> str:
    return entry.model_dump_json(exclude={"body"})
