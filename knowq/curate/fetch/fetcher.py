"""Fetch each URL once, across curators and workers, and whatever is killed on the way."""

import asyncio
import logging
from dataclasses import dataclass

from redis import Redis, RedisError

from knowq.curate.fetch.client import Reply
from knowq.curate.fetch.content import check_text, extract, stored_text
from knowq.curate.fetch.downloader import Downloader
from knowq.curate.fetch.pages import Page, PageStore
from knowq.curate.publishers import celex_url, is_eli
from knowq.jobs.semaphore import Semaphore
from knowq.research.cache import CacheEntry, Document, Unavailable
from knowq.research.urls import cache_key, has_pdf_suffix
from knowq.system.clock import now

log = logging.getLogger(__name__)

_WAIT_SECONDS = 900  # The holder's own waits and deadlines end well before this.


@dataclass(frozen=True)
class Fetcher:
    downloader: Downloader
    pages: PageStore
    redis: Redis
    max_age_days: float
    market: str
    normalize_pdf_body: bool = False

    async def fetch(self, url: str) -> Page:
        if known := self._at_hand(self.pages.get(url)):
            return known
        rewritten = is_eli(url) and celex_url(url, self.market)
        if rewritten and (page := await self.fetch(rewritten)).ok:
            return page.noting(rewritten_from=url)
        claim = Semaphore(self.redis, f"page:{self.pages.name}:{cache_key(url)}", 1)
        async with claim.acquired(_WAIT_SECONDS):
            if known := self._at_hand(stale := self.pages.get(url)):
                return known
            good = stale if stale and stale.ok else None
            page = await self._attempt(url, good.entry if good else None)
            if good and not page.ok:
                problem = f"{page.fetched.problem}; an earlier copy is used"
                page = good.noting(is_cached=True, problem=problem)
            return self.pages.put(page)

    def _at_hand(self, page: Page | None) -> Page | None:
        """A curator that comes second, or again after a crash, reports what the first did."""
        if page is None or page.job == self.pages.job:
            return page
        if not page.entry.is_fresh(self.max_age_days, now()):
            return None
        return page.noting(is_cached=True, problem="", pdf_pages=None)

    async def _attempt(self, url: str, good: CacheEntry | None) -> Page:
        try:
            return await self._read(url, good)
        except Unavailable as problem:
            return Page.unavailable(url, problem)
        except RedisError:
            raise
        except Exception as error:  # One bad page costs only that candidate.
            log.exception("could not read a source")
            detail = f"reading it failed ({type(error).__name__})"
            return Page.unavailable(url, Unavailable("webfetch_refused", detail))

    async def _read(self, url: str, good: CacheEntry | None) -> Page:
        if is_eli(url):
            raise Unavailable("webfetch_empty_body", "EUR-Lex gives no text for it")
        reply = await self.downloader.download(url, _conditions(good))
        if reply.status == 304 and good:
            same = good.model_dump(exclude={"url", "fetched_at", "publisher"})
            return Page.of(url, **same).noting(is_cached=True)
        document = await asyncio.to_thread(_text_of, reply, url)
        return Page.of(
            url,
            status="ok",
            body=stored_text(document, self.normalize_pdf_body),
            http_status=reply.status,
            etag=reply.headers.get("etag", ""),
            last_modified=reply.headers.get("last-modified", ""),
        ).noting(pdf_pages=document.pdf_pages, truncated=document.truncated)


def _conditions(good: CacheEntry | None) -> dict[str, str]:
    known = {"If-None-Match": good.etag, "If-Modified-Since": good.last_modified} if good else {}
    return {name: v for name, v in known.items() if v and v.isascii() and v.isprintable()}


def _text_of(reply: Reply, url: str) -> Document:
    try:
        document = extract(reply.body, reply.headers.get("content-type", ""), url)
        check_text(document, reply.body, pdf_promised=has_pdf_suffix(url))
    except Unavailable as problem:
        problem.http_status = reply.status
        if has_pdf_suffix(url) and problem.reason in ("webfetch_empty_body", "webfetch_refused"):
            problem.reason = "pdf_extraction_failed"
        raise
    return document
