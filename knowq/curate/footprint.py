"""Keep a pool of curators small: load libraries before it forks."""

from importlib import import_module

from knowq.curate.fetch.results import Fetched
from knowq.curate.http import tls_context
from knowq.curate.publishers import publisher_of
from knowq.research.cache import CacheEntry
from knowq.research.details import CuratorDetails, SearchDetails


def load_libraries() -> None:
    """What libraries load on first use would otherwise be loaded by every process."""
    for module in ("httpcore", "httpcore._backends.anyio", "anyio._backends._asyncio"):
        import_module(module)
    tls_context()
    publisher_of("https://example.org")
    for model in (CacheEntry, Fetched, SearchDetails, CuratorDetails):
        model.model_rebuild()
