"""What each curator's process would load on first use. Its pool imports this before it forks."""

from importlib import import_module

from knowq.curate.fetch.pages import Fetched, Page
from knowq.curate.http import tls_context
from knowq.curate.scores.batch import Found
from knowq.curate.scores.passages import outline_of
from knowq.curate.scores.relevance import Finding
from knowq.documents.html import load_extractor
from knowq.documents.reader import read_markdown
from knowq.research.cache import CacheEntry
from knowq.research.details import CuratorDetails, SearchDetails

for module in ("httpcore2._backends.anyio", "anyio._backends._asyncio"):
    import_module(module)
load_extractor()
tls_context()
outline_of(read_markdown("Status: *accepted*").text)
for model in (CacheEntry, Fetched, Page, Finding, Found, SearchDetails, CuratorDetails):
    model.model_rebuild()
