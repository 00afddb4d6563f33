"""Who published a source."""

from tldextract import TLDExtract

from knowq.research.urls import host_of

# The bundled suffix list only: no download, no cache on disk.
_split = TLDExtract(suffix_list_urls=(), cache_dir=None)


def publisher_of(url: str) -> str:
    """The registrable domain; `local` for the user's own files."""
    if url.startswith("file:"):
        return "local"
    host = host_of(url)
    parts = _split(host)
    if parts.ipv4 or ":" in host:
        return host
    return parts.top_domain_under_public_suffix or ".".join(host.split(".")[-2:])


def public_suffix(url: str) -> str:
    return _split(host_of(url)).suffix
