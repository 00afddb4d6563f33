"""Read notes one by one out of the buffer, an increment or a compiled file."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

from knowq.increments import buffer
from knowq.increments.entry import UNTYPED, Entry, has_content
from knowq.increments.increment import ENTRY_MARK
from knowq.increments.mentions import mentioned_files, stated_files
from knowq.recall.documents import Document
from knowq.system import clock
from knowq.text.credentials import redact
from knowq.text.decoding import decode, first_unreadable, read_bytes, read_text, to_lf
from knowq.text.markdown import closes, is_rule, split_fence

_TITLE_CHARACTERS = 300
_HEADING = re.compile(r"(#{1,3})[ \t]++(.*)")
_BULLET = re.compile(r"(?:[-*+]|\d{1,6}[.)])[ \t]++")
_BOOKKEEPING = re.compile(r"meta|affected files|evidence", re.IGNORECASE)
_COMMIT_CHANGE = re.compile(r"- `[^`]+`: (?:added|modified|deleted|renamed|changed)\b.{0,300}")
_CONFLICT_MARKER = re.compile(r"[<=>|]{7}(?: .*)?")
_TYPES = ("decision", "constraint", "architecture", "external", "change")
_TAG = re.compile(r"\[([A-Z][\w -]{0,39})\] ")
_TRACE = re.compile(r"^\s*- Trace: (.*?), (\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d),.*$", re.MULTILINE)
_ADDED_BY_DIGEST = re.compile(r"^\s*- (?:Confidence: \w+|Trace: .*)$\n?", re.MULTILINE)
_HOW_FOUND = re.compile(r" \((?:mentioned|changed in the commit)\)$", re.MULTILINE)
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_SUPERSEDED = re.compile(r"\bSuperseded\W{0,4}[:：]\W{0,4}\d{4}-")


class _Block(NamedTuple):
    section: str
    """The `##` heading above it."""
    heading: str
    """Its own `###` heading, if it has one."""
    lines: list[str]


def of_buffer(root: Path, name: str) -> Iterator[Document]:
    path = root / name
    text = to_lf(decode(read_bytes(path, buffer.LIMIT), path).text)
    written = clock.timestamp(datetime.fromtimestamp(path.stat().st_mtime, UTC))
    for entry in buffer.parse(text).entries:
        if first_unreadable(entry.text) is None:
            yield _note(entry, entry.id, entry.type, written, name)


def of_file(root: Path, name: str) -> Iterator[Document]:
    text = read_text(root / name, buffer.LIMIT)
    file_day = _DAY.search(f"{Path(name).name} {text[:500]}")
    for block in _blocks(text):
        written = "\n".join(block.lines).strip("\n")
        mark = ENTRY_MARK.search(written)
        is_bookkeeping = _BOOKKEEPING.fullmatch(block.section) or _COMMIT_CHANGE.fullmatch(written)
        if not has_content(written) or (is_bookkeeping and not mark):
            continue
        category, entry = _entry(block, ENTRY_MARK.sub("", written))
        if trace := _TRACE.search(entry.text):
            time = f"{trace[2]}T{trace[3]}Z"
        else:
            time = day[0] if (day := _DAY.search(block.heading) or file_day) else ""
        yield _note(entry, mark[1] if mark else entry.id, category, time, name)


def _entry(block: _Block, written: str) -> tuple[str, Entry]:
    category = next((each for each in _TYPES if each in block.section.lower()), UNTYPED)
    if bullet := not block.heading and _BULLET.match(written):
        written = written[bullet.end() :]
        if category == UNTYPED and (tag := _TAG.match(written)):
            category, written = tag[1], written[tag.end() :]
    else:
        written = f"{block.heading or block.section}\n{written}"
    return category, Entry.of(written, 0, has_head=False)


def _note(entry: Entry, note_id: str, category: str, time: str, path: str) -> Document:
    fields = entry.fields()
    body = dedent(_HOW_FOUND.sub("", _ADDED_BY_DIGEST.sub("", "\n".join(entry.body)))).strip("\n")
    # An entry with a credential waits in the buffer; the index must not become a second copy.
    return Document(
        note_id,
        redact(entry.summary)[:_TITLE_CHARACTERS],
        redact(f"{entry.summary}\n{body}".strip()),
        category=category.capitalize(),
        source=redact(next((field.value for field in fields if field.name == "source"), "")),
        created=time,
        updated=time,
        status="superseded" if _SUPERSEDED.search(entry.text) else "current",
        path=path,
        files=tuple(map(redact, stated_files(fields) or mentioned_files(entry.text))),
    )


def _blocks(text: str) -> Iterator[_Block]:
    """What stands under a `###` heading is one block. Elsewhere, each item of a list is."""
    block, fence = _Block("", "", []), ""
    for line in map(str.rstrip, text.replace("\xa0", " ").split("\n")):
        found = split_fence(line) if line[:1] in "`~" else None
        if fence or found:
            fence = "" if fence and found and closes(fence, found) else fence or line[:3]
        elif heading := _HEADING.match(line):
            yield block
            level, name = len(heading[1]), heading[2].strip()
            block = _Block(block.section, name, []) if level == 3 else _Block(name, "", [])
            continue
        elif is_rule(line) or _CONFLICT_MARKER.fullmatch(line) or line.startswith("<!-- knowq inc"):
            continue
        elif line.startswith(">") and not block.heading and not any(block.lines):
            continue  # The notice under a compiled file's title.
        elif not block.heading and _BULLET.match(line):
            yield block
            block = block._replace(lines=[])
        block.lines.append(line)
    yield block
