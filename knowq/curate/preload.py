"""What each curator's process would load on first use. Its pool imports this before it forks."""

from importlib import import_module

from knowq.system.imports import import_without


def _load() -> None:
    import_without("httpx", "httpx._main")  # Its command line, which would load Rich.
    for module in ("httpcore", "httpcore._backends.anyio", "anyio._backends._asyncio"):
        import_module(module)

    from knowq.curate.fetch.fetcher import FetchNote
    from knowq.curate.fetch.results import Fetched
    from knowq.curate.http import tls_context
    from knowq.research.cache import CacheEntry
    from knowq.research.details import CuratorDetails, SearchDetails

    tls_context()
    for model in (CacheEntry, Fetched, FetchNote, SearchDetails, CuratorDetails):
        model.model_rebuild()


_load()
