"""Fetch each URL once: across curators and workers, and whatever is killed on the way."""

import hashlib
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from redis import Redis, RedisError

from knowq.curate.fetch import eurlex
from knowq.curate.fetch.sources import Fetched, Result, SourceReader, failure, from_cache
from knowq.curate.notes import JobNotes
from knowq.jobs.messages import Message
from knowq.jobs.semaphore import Semaphore
from knowq.research.cache import CacheEntry, FetchCache
from knowq.research.outcomes import Unavailable
from knowq.research.urls import cache_key
from knowq.system.clock import now
from knowq.system.errors import KnowqError, explained, is_disk_full

log = logging.getLogger(__name__)

Read = Callable[[CacheEntry | None], Awaitable[Result]]
_WAIT_SECONDS = 900  # The holder's own waits and deadlines end well before this.


class FetchNote(Message):
    """This job's result for a URL. It counts while the cache holds the entry it speaks of.

    With it, a curator that comes second, or again after a crash, reports what the first did.
    """

    entry: tuple[str, str]
    fetched: Fetched


@dataclass(frozen=True)
class Fetcher:
    sources: SourceReader
    cache: FetchCache
    redis: Redis
    notes: JobNotes
    max_age_days: float
    market: str

    async def fetch_page(self, url: str) -> Fetched:
        if eurlex.is_eli(url):
            return await self._fetch_act(url)
        return await self._once(url, self._is_fresh, partial(self.sources.from_web, url))

    async def fetch_file(self, url: str, path: Path) -> Fetched:
        def is_current(entry: CacheEntry) -> bool:
            with suppress(OSError, KnowqError):
                return entry.etag == self.sources.files.stamp(path)
            return False

        return await self._once(url, is_current, lambda _: self.sources.from_folder(url, path))

    async def _fetch_act(self, url: str) -> Fetched:
        async def give_up(_: CacheEntry | None) -> Result:
            raise Unavailable("webfetch_empty_body", "EUR-Lex gives no text for it")

        if known := self._at_hand(url, self.cache.read(url), self._is_fresh):
            return known
        if rewritten := eurlex.celex_url(url, self.market):
            fetched = await self.fetch_page(rewritten)
            if fetched.ok:
                fields = fetched.fields | {"rewritten_from": url}
                return fetched.model_copy(update={"fields": fields})
        return await self._once(url, self._is_fresh, give_up)

    async def _once(self, url: str, is_fresh: Callable[[CacheEntry], bool], read: Read) -> Fetched:
        if known := self._at_hand(url, self.cache.read(url), is_fresh):
            return known
        place = hashlib.sha256(bytes(self.cache.folder / cache_key(url))).hexdigest()[:32]
        async with Semaphore(self.redis, f"page:{place}", 1).acquired(_WAIT_SECONDS):
            if known := self._at_hand(url, stale := self.cache.read(url), is_fresh):
                return known
            return self._keep(*await _attempt(url, read, stale))

    def _at_hand(
        self, url: str, entry: CacheEntry | None, is_fresh: Callable[[CacheEntry], bool]
    ) -> Fetched | None:
        if entry is None:
            return None
        if stored := self.notes.recall(cache_key(url)):
            note = FetchNote.model_validate_json(stored)
            if note.entry == _identity(entry):
                return note.fetched.model_copy(update={"url": url})
        return from_cache(url, entry) if is_fresh(entry) else None

    def _keep(self, entry: CacheEntry, fetched: Fetched) -> Fetched:
        url = fetched.url
        good = None if fetched.ok else self.cache.read(url)
        if good and good.status == "ok":  # A failure never replaces a good body.
            problem = f"{fetched.problem}; an earlier copy is used"
            entry, fetched = good, from_cache(url, good)
            fetched = fetched.model_copy(update={"problem": problem})
        note = FetchNote(entry=_identity(entry), fetched=fetched)
        self.notes.remember(cache_key(url), note.model_dump_json())
        try:
            if entry is not good:
                self.cache.write(entry)
        except (OSError, KnowqError) as error:
            if isinstance(error, OSError) and is_disk_full(error):
                raise  # That may pass, and the curator is tried again.
            if fetched.ok:
                unstored = Unavailable("cache_write_failed", explained(error).cause)
                return failure(url, unstored)[1]
        return fetched

    def _is_fresh(self, entry: CacheEntry) -> bool:
        return entry.is_fresh(self.max_age_days, now())


async def _attempt(url: str, read: Read, stale: CacheEntry | None) -> Result:
    try:
        return await read(stale)
    except Unavailable as problem:
        return failure(url, problem)
    except RedisError:
        raise
    except Exception as error:  # One bad page costs only that candidate.
        log.exception("could not read a source")
        detail = f"reading it failed ({type(error).__name__})"
        return failure(url, Unavailable("webfetch_refused", detail))


def _identity(entry: CacheEntry) -> tuple[str, str]:
    return entry.fetched_at, entry.content_hash
