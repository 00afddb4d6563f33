"""What each curator's process would load on first use. Its pool imports this before it forks."""

from importlib import import_module

from knowq.curate.fetch.fetcher import FetchNote
from knowq.curate.fetch.sources import Fetched
from knowq.curate.http import tls_context
from knowq.documents.html import load_extractor
from knowq.research.cache import CacheEntry
from knowq.research.details import CuratorDetails, SearchDetails

for module in ("httpcore2._backends.anyio", "anyio._backends._asyncio"):
    import_module(module)
load_extractor()
tls_context()
for model in (CacheEntry, Fetched, FetchNote, SearchDetails, CuratorDetails):
    model.model_rebuild()
