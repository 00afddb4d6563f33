"""Which cached bodies today's reader made.

knowq's first reader dropped exponents and the like, so that 10⁶ became 106. A cache entry's format
is another project's and cannot say who wrote it, so an empty file beside the cache does.
"""

from contextlib import suppress
from pathlib import Path

from knowq.research.cache import CacheEntry
from knowq.research.layout import KnowledgeBase
from knowq.research.urls import has_pdf_suffix
from knowq.system.errors import KnowqError
from knowq.system.files import make_ignored_folder

_EDITION = 2
EARLIER_TEXT = (
    "Some cached pages were stored by an earlier knowq, another tool or another clone. Their text "
    "may lack exponents, footnote marks and struck-out words, so check figures against the page. "
    "To renew them, run once with --fresh and fetch_cache_max_age_days at 0 in binding.json."
)


class Editions:
    def __init__(self, base: KnowledgeBase) -> None:
        self._confine = base.confine
        self._folder = base.editions

    def record(self, entry: CacheEntry) -> None:
        with suppress(OSError, KnowqError):  # At worst, the page is read once more.
            make_ignored_folder(self._folder)
            self._mark(entry).touch()

    def is_earlier(self, entry: CacheEntry) -> bool:
        """Whether the body may have come from markup through another reader."""
        from_markup = entry.fetch_method == "webfetch" and not has_pdf_suffix(entry.url)
        return entry.status == "ok" and from_markup and not self._mark(entry).exists()

    def _mark(self, entry: CacheEntry) -> Path:
        digest = entry.content_hash.removeprefix("sha256:")
        return self._confine(self._folder / f"{_EDITION}-{digest}")
