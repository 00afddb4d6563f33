"""What reading a source gives, and the fetch cache, in the format that the later phases read."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Literal

from knowq.jobs.messages import Message
from knowq.research.formats import DATA_LIMIT, SCHEMA_VERSION, write_json
from knowq.research.layout import KnowledgeBase
from knowq.research.urls import cache_key, is_web_url
from knowq.system.clock import TIMESTAMP
from knowq.system.errors import KnowqError
from knowq.text.decoding import to_lf
from knowq.text.structured import read_json

MAX_BYTES = 25 * 1024 * 1024
MAX_CHARACTERS = 1_000_000

Reason = Literal[
    "webfetch_timeout",
    "webfetch_4xx",
    "webfetch_5xx",
    "webfetch_blocked",
    "webfetch_refused",
    "webfetch_empty_body",
    "pdf_extraction_failed",
    "pdf_render_unavailable",
    "cobrowse_unavailable",
    "cobrowse_failed",
    "cache_write_failed",
]
NOT_REQUESTED = 0
"""The `http_status` of an address that our own rules kept us from."""
_TRANSIENT_LIFE = timedelta(minutes=30)
_CONTAMINATION = re.compile(
    r"\b(?:sq-\d\d|this (?:curator|session|same session|sub-question))\b", re.IGNORECASE
)


@dataclass(frozen=True)
class Document:
    text: str
    title: str = ""
    pdf_pages: int | None = None
    truncated: bool = False


class Unavailable(Exception):
    def __init__(
        self, reason: Reason, detail: str, http_status: int | None = None, retry_after: float = 0
    ) -> None:
        super().__init__(detail)
        self.reason = reason
        self.detail = detail
        self.http_status = http_status
        self.retry_after = retry_after


def is_transient(reason: str | None, http_status: int | None) -> bool:
    return (
        reason in ("webfetch_timeout", "webfetch_5xx", "cache_write_failed")
        or (reason == "webfetch_refused" and http_status is None)
        or (reason == "webfetch_4xx" and http_status in (408, 425, 429))
    )


class CacheEntry(Message):
    url: str
    fetched_at: str
    fetch_method: str = "webfetch"
    status: Literal["ok", "unavailable"]
    body: str = ""
    publisher: str | None = ""
    http_status: int | None = None
    etag: str | None = ""
    last_modified: str | None = ""
    reason: Reason | None = None

    @property
    def content_hash(self) -> str:
        body = to_lf(self.body).encode(errors="replace")
        return f"sha256:{hashlib.sha256(body).hexdigest()}" if body else ""

    def is_fresh(self, max_age_days: float | None, moment: datetime) -> bool:
        if self.http_status == NOT_REQUESTED:  # The rules may have changed, and asking is free.
            return False
        try:
            age = moment - datetime.strptime(self.fetched_at, TIMESTAMP).replace(tzinfo=UTC)
        except ValueError:
            return True  # As for the other phases, a time in another format never expires.
        if is_transient(self.reason, self.http_status) and age > _TRANSIENT_LIFE:
            return False
        return max_age_days is None or age / timedelta(days=1) <= max_age_days

    def stored(self) -> dict[str, Any]:
        contamination = _CONTAMINATION.search(self.body)
        return {
            "schema_version": SCHEMA_VERSION,
            "url": self.url,
            "fetched_at": self.fetched_at,
            "content_hash": self.content_hash,
            "fetch_method": self.fetch_method,
            "status": self.status,
            "body": to_lf(self.body),
            **self.model_dump(include={"publisher", "http_status", "etag", "last_modified"}),
            "contamination_suspected": bool(contamination),
            "contamination_match": contamination[0] if contamination else "",
            **({"reason": self.reason} if self.reason else {}),
        }


class FetchCache:
    def __init__(self, base: KnowledgeBase) -> None:
        self._confine = base.confine
        self.folder = base.fetch_cache

    def read(self, url: str) -> CacheEntry | None:
        with suppress(ValueError):  # A malformed URL has no key.
            return self._read(self._path(url))
        return None

    def web_entries(self) -> Iterator[CacheEntry]:
        for path in self.folder.glob("*.json"):
            if (entry := self._read(path)) and is_web_url(entry.url):
                yield entry

    def write(self, entry: CacheEntry) -> None:
        self.folder.mkdir(exist_ok=True)
        # No fsync for each page: an entry that a power cut damages is fetched again.
        write_json(self._confine(self._path(entry.url)), entry.stored(), durable=False)

    def _read(self, path: Path) -> CacheEntry | None:
        """An entry that is damaged or unreadable is a miss."""
        try:
            entry = CacheEntry.model_validate(read_json(self._confine(path), DATA_LIMIT))
        except (OSError, KnowqError, ValueError):
            return None
        return entry if (entry.body.strip() if entry.status == "ok" else entry.reason) else None

    def _path(self, url: str) -> Path:
        return self.folder / f"{cache_key(url)}.json"
