"""Keep a pool of curators small: load libraries before it forks."""

from importlib import import_module

from knowq.curate.fetch.html import read_html
from knowq.curate.http import tls_context
from knowq.curate.publishers import publisher_of


def load_libraries() -> None:
    """What libraries load on first use would otherwise be loaded by every process."""
    for module in ("httpcore", "httpcore._backends.anyio", "anyio._backends._asyncio"):
        import_module(module)
    tls_context()
    publisher_of("https://example.org")
    read_html("<html><body><p>Text</p></body></html>")
