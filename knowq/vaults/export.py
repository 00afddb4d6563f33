"""Write vault items out as Markdown files."""

import hashlib
import json
import re
import unicodedata
from pathlib import Path

from knowq.system.files import write_atomically
from knowq.vaults.base import Item

_NAME_BYTES = 80


def export_item(folder: Path, vault_name: str, item: Item) -> Path:
    """One file an item, under a name that stays the same from one export to the next."""
    suffix = hashlib.sha256(item.id.encode()).hexdigest()[:8]
    path = folder / _slug(vault_name) / f"{_slug(item.title)}-{suffix}.md"
    fields = dict(zip(item._fields, map(str, item[:7]), strict=False), vault=vault_name)
    # A JSON string is valid YAML, whatever the title holds.
    front = "".join(
        f"{name}: {_quoted(value)}\n"
        for name, value in fields.items()
        if value and name != "content"
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    text = f"---\n{front}---\n\n{item.content}"
    write_atomically(path, text.encode(errors="replace"), durable=False)
    return path


def _quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=not value.isprintable())


def _slug(text: str) -> str:
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", text).lower())
    return "-".join(words).encode()[:_NAME_BYTES].decode(errors="ignore").strip("-") or "untitled"
