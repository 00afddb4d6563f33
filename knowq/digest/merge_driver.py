"""Git's merge driver for the buffer: `python -m knowq.digest.merge_driver BASE OURS THEIRS`.

Clones have this module's name in their git config. It merges whole notes, not lines.
"""

import sys
from pathlib import Path

from knowq.increments.buffer import LIMIT, Buffer, parse
from knowq.increments.entry import UNTYPED, Entry
from knowq.text.decoding import decode, read_bytes


def merged(base: Buffer, ours: Buffer, theirs: Buffer) -> str:
    """The notes of both sides, without those that either side has digested or deleted."""
    before, mine, other = ({entry.id for entry in side.entries} for side in (base, ours, theirs))
    entries = [entry for entry in ours.entries if entry.id in other or entry.id not in before]
    entries += [
        entry for entry in theirs.entries if entry.id not in mine and entry.id not in before
    ]
    texts = (_standing_alone(entry, is_first=not n) for n, entry in enumerate(entries))
    header = ours.header or (theirs.header if not base.header else "")
    return (header.rstrip("\n") + "\n\n" if header else "") + "".join(texts)


def _standing_alone(entry: Entry, *, is_first: bool) -> str:
    text = entry.text if entry.text.endswith("\n") else f"{entry.text}\n"
    if entry.has_head or is_first:
        return text
    # Or it would join the note above. Its id stays the same.
    return f"[{UNTYPED}] " + text.lstrip("\ufeff").lstrip()


def main(*paths: Path) -> None:
    base, ours, theirs = (decode(read_bytes(path, LIMIT), path) for path in paths)
    text = merged(parse(base.text), parse(ours.text), parse(theirs.text))
    style = ours if ours.text else theirs
    paths[1].write_bytes(style.bom + style.encode_addition(text) if text else b"")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
