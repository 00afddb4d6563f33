"""An item as a file. Pure, so that two clones that apply one block write the same bytes."""

import re
import uuid
from pathlib import Path

from knowq.text.decoding import TextFile, decode, to_lf
from knowq.text.front_matter import FrontMatter, entry, split_front_matter
from knowq.text.lines import CONFLICT_MARKER
from knowq.vaults.base import UUID, Item, Receipt, content_digest, short_hash, slug
from knowq.vaults.folder.parser import (
    CONVERTED,
    FIELDS,
    FORMAT,
    OWN_KEYS,
    ItemFile,
    Mark,
    parse_file,
)

_MOST_STAMPS = 50
# Git and editors would change a carriage return, and a NUL makes the file binary.
_UNSAFE = re.compile(f"[\r\0]|(?={CONFLICT_MARKER.pattern})[<>]", re.MULTILINE)
_ESCAPED = re.compile(rf"&(?=#\d\d?;)|{_UNSAFE.pattern}", re.MULTILINE)


def key_digest(key: str) -> str:
    return short_hash(key)[:12]


def stamp_digest(stamp: str) -> str:
    return short_hash(stamp)[:6]


def mark_of(key: str, receipt: Receipt) -> Mark:
    stamps = list(dict.fromkeys(filter(None, receipt.stamp.split("\n"))))[-_MOST_STAMPS:]
    return Mark(key_digest(key), receipt.fingerprint[:12], tuple(map(stamp_digest, stamps)))


def id_for(item: Item, mark: Mark) -> str:
    """The same in every clone and every release, for one block."""
    rest = short_hash(str(mark._replace(stamps=mark.stamps[:1])), content_digest(item), item.source)
    return str(uuid.UUID((mark.key[:4] + rest)[:32], version=4))


def name_digits(item_id: str) -> str:
    return (
        item_id.lower().replace("-", "")[:12]
        if UUID.fullmatch(item_id)
        else short_hash(item_id)[:12]
    )


def file_name(item: Item) -> str:
    return f"{slug(item.title.casefold())}-{name_digits(item.id)}.md"


def render(file: ItemFile, original: bytes | None) -> bytes:
    """The file's new bytes. All that has not changed stays as `original` has it."""
    if original is None:
        return _as_ours(file, ItemFile(Item("", "", ""))).encode()
    path = file.path
    assert not path.lower().endswith(CONVERTED)
    before, saved = parse_file(path, original), decode(original, Path(path))
    if not before.is_ours:
        data = _encoded(_as_theirs(file, to_lf(saved.text)), saved)
        after = parse_file(path, data)
        if not after.problem and _essence(after) == _essence(file):
            return data
    return _encoded(_as_ours(file, before), saved)


def _as_theirs(file: ItemFile, text: str) -> str:
    """Other tools may need a document's first line to stay its title, so receipts go last."""
    front, body = split_front_matter(text)
    head = text[: len(text) - len(body.removeprefix("\n") if front else body)]
    return f"{head}{file.item.content}\n<!-- knowq receipts: {' '.join(map(str, file.marks))} -->\n"


def _as_ours(file: ItemFile, before: ItemFile) -> str:
    item, front = file.item, before.front or FrontMatter()
    values = {name: getattr(item, name) for name in FIELDS}
    changes = {
        name: entry(name, value)
        for name, value in values.items()
        if value != getattr(before.item, name)
        or (name in ("title", "created") and not before.is_ours and not front.raw(name))
    }
    if item.updated == item.created:
        changes.pop("updated", None)
    front = front.replacing(changes)
    if item.front != before.item.front:
        own = tuple(each for each in front.entries if each[0] in OWN_KEYS)
        front = FrontMatter(own + FrontMatter.parse(item.front).entries)

    body, ours = item.content, f"knowq:\n  format: {FORMAT}\n"
    if _UNSAFE.search(body):
        body = _ESCAPED.sub(lambda found: f"&#{ord(found[0])};", body)
        ours += "  escaped: true\n"
    if body.endswith("\n"):
        body = body[:-1]
        ours += "  final_newline: true\n"
    ours += "  receipts:\n" + "".join(f"    - {mark}\n" for mark in file.marks)
    return f"---\n{front.without(['knowq']).lines}{ours}---\n\n{body}\n"


def _essence(file: ItemFile) -> tuple[object, ...]:
    return *file.item[:4], file.item.front, file.marks


def _encoded(text: str, saved: TextFile) -> bytes:
    return saved.encode(text.replace("\n", saved.newline))
