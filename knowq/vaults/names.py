"""Ids, file names and digests for items."""

import hashlib
import re
import unicodedata

from knowq.vaults.base import Item

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)

_NAME_BYTES = 80
# What an imported file was called is no part of what it says.
_FILE_NAME = re.compile(r"^knowq_name:.*\n?", re.MULTILINE)


def slug(text: str) -> str:
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", text).lower())
    return "-".join(words).encode()[:_NAME_BYTES].decode(errors="ignore").strip("-") or "untitled"


def short_hash(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="surrogatepass")).hexdigest()[:32]


def trimmed(text: str) -> str:
    """Text without the differences that an editor makes: line ends and trailing spaces."""
    return "\n".join(line.rstrip() for line in text.strip().splitlines())


def content_digest(item: Item) -> str:
    """Differs once a person or a change has edited what the item says."""
    front = _FILE_NAME.sub("", item.front)
    return short_hash(item.title, trimmed(item.content), item.category, trimmed(front))
