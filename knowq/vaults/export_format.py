"""The files of `export`: an item with all that `import` needs to restore it."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from knowq.system.errors import KnowqError
from knowq.text.decoding import decode, to_lf
from knowq.text.front_matter import FrontMatter, flow, split_front_matter
from knowq.vaults.base import Item
from knowq.vaults.folder.parser import FIELDS, OWN_KEYS, portable_id
from knowq.vaults.names import content_digest, slug
from knowq.vaults.versions import Version, packed

_CHECKSUM, _VERSIONS = "knowq_checksum", "knowq_versions"


class Exported(NamedTuple):
    item: Item
    vault: str
    checksum: str
    """The item's content digest when it was written. The first release wrote none."""
    versions: tuple[Version, ...]

    @property
    def is_unedited(self) -> bool:
        return self.checksum == content_digest(self.item)


def export_name(item: Item) -> str:
    """It stays the same from one export to the next, and so does its ending after a retitling."""
    return f"{slug(item.title)}-{hashlib.sha256(item.id.encode()).hexdigest()[:8]}.md"


def render_export(item: Item, vault: str, versions: Sequence[Item]) -> bytes:
    """`versions` are oldest first. People's own keys follow the checksum."""
    fields = {name: getattr(item, name) for name in FIELDS}
    fields["vault"] = "" if FrontMatter.parse(item.front).raw("vault") else vault
    front = "".join(f"{name}: {flow(value)}\n" for name, value in fields.items() if value)
    if versions:
        lines = (f"  - {flow(asdict(each))}\n" for each in packed(versions, item))
        front += f"{_VERSIONS}:\n{''.join(lines)}"
    front += f"{_CHECKSUM}: {flow(content_digest(item))}\n{item.front}"
    return f"---\n{front}---\n\n{item.content}".encode(errors="replace")


def parse_export(path: Path, data: bytes) -> Exported | None:
    """None if `export` did not write it."""
    text = decode(data, path).text
    # Its text is exact, carriage returns too, unless its line ends were converted since.
    front, body = split_front_matter(text if text.startswith("---\n") else to_lf(text))
    if front is None or front.raw("knowq") or not (item_id := portable_id(front.text("id"))):
        return None
    if front.raw(_CHECKSUM):
        ours = FrontMatter(tuple(takewhile(lambda each: each[0] != _CHECKSUM, front.entries)))
    elif not (ours := front).raw("vault"):
        return None
    vault = ours.text("vault")
    theirs = front.without({*OWN_KEYS, _CHECKSUM, _VERSIONS, *["vault"] * bool(vault)})
    title, category, source, created, updated = map(front.text, FIELDS[1:])
    item = Item(item_id, title, body.removeprefix("\n"), category, source, created, updated)
    versions = _versions(front.raw(_VERSIONS))
    return Exported(item._replace(front=theirs.lines), vault, front.text(_CHECKSUM), versions)


def _versions(lines: str) -> tuple[Version, ...]:
    if not lines:
        return ()
    import yaml
    from pydantic import TypeAdapter, ValidationError

    adapter = TypeAdapter(tuple[Version, ...])
    with suppress(ValidationError):
        listed = ",".join(line.removeprefix("  - ") for line in lines.split("\n")[1:] if line)
        return adapter.validate_json(f"[{listed}]")
    try:  # A formatter has been over it.
        return adapter.validate_python(yaml.safe_load(lines)[_VERSIONS])
    except (yaml.YAMLError, ValueError, RecursionError, TypeError, KeyError):
        raise KnowqError(f"its {_VERSIONS} are damaged. Delete them, or export it again.") from None
