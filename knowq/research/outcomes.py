"""What reading a source gives: its text, or one of the pipeline's reasons why not."""

from dataclasses import dataclass
from typing import Literal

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
