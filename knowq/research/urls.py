"""A URL's identity, as the whole pipeline computes it."""

import hashlib
import os
from pathlib import Path
from urllib.parse import parse_qsl, unquote_to_bytes, urlencode, urlsplit, urlunsplit

_TRACKERS = frozenset({"ref", "fbclid", "gclid"})
_LONGEST_URL = 4000


def normalize(url: str) -> str:
    """An identity only: request the original. Raises ValueError on unbalanced brackets."""
    if not url.strip():
        return url
    parts = urlsplit(url.strip())
    path = parts.path if parts.path == "/" else parts.path.rstrip("/")
    kept = [
        (name, value)
        for name, value in parse_qsl(parts.query, keep_blank_values=True)
        if not name.startswith("utm_") and name not in _TRACKERS
    ]
    return urlunsplit((parts.scheme.lower(), parts.netloc.lower(), path, urlencode(kept), ""))


def cache_key(url: str) -> str:
    return hashlib.sha256(normalize(url).encode()).hexdigest()


def path_of(url: str) -> Path | None:
    """The file that a `file:` address names."""
    if not url.startswith("file:///"):
        return None
    return Path(os.fsdecode(unquote_to_bytes(url.removeprefix("file://"))))


def has_pdf_suffix(url: str) -> bool:
    return urlsplit(normalize(url)).path.lower().endswith(".pdf")


def is_web_url(url: str) -> bool:
    """A well-formed http(s) address that carries no login."""
    try:
        parts = urlsplit(url)
        return (
            parts.scheme in ("http", "https")
            and bool(parts.hostname)
            and parts.port != 0
            and "@" not in parts.netloc
            and url.isprintable()
            and len(url) <= _LONGEST_URL
        )
    except ValueError:
        return False


def host_of(url: str) -> str:
    return (urlsplit(url).hostname or "").rstrip(".")


def is_on_site(url: str, site: str) -> bool:
    """Whether `url` lies under a domain, which may carry a path: `ec.europa.eu/eurostat`."""
    domain, _, path = site.removeprefix("www.").partition("/")
    on_domain = f".{host_of(url)}".endswith(f".{domain}")
    return on_domain and (not path or f"{urlsplit(url).path.lower()}/".startswith(f"/{path}/"))


def as_site(written: str) -> str:
    """`https://WWW.Example.org/a/` and `site:example.org/a` both become `example.org/a`."""
    site = written.strip().lower().removeprefix("site:").rpartition("://")[2]
    words = site.lstrip("*. ").removeprefix("www.").split()
    return words[0].rstrip("/,;") if words and "." in words[0] else ""
