"""Read notes one by one out of the buffer, an increment or a compiled file."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

from knowq.increments import buffer
from knowq.increments.entry import (
    UNTYPED,
    VERIFICATION,
    Entry,
    Field,
    confidence,
    has_content,
    stated,
)
from knowq.increments.increment import ENTRY_MARK, LIST_ITEM
from knowq.increments.mentions import mentioned_paths, stated_files, superseded_ids
from knowq.search.documents import Claims, Document
from knowq.search.sources.claims import beyond, from_root, role_of, tidy
from knowq.system import clock
from knowq.system.errors import KnowqError
from knowq.text.credentials import redact
from knowq.text.decoding import decode, first_unreadable, read_bytes, read_text, to_lf
from knowq.text.lines import closes, is_rule, split_fence

_TITLE_CHARACTERS = 300
_HEADING = re.compile(r"(#{1,3})[ \t]++(.*)")
_BULLET = re.compile(r"(?:[-*+]|\d{1,6}[.)])[^\S\n]++")
_BOOKKEEPING = re.compile(r"meta|affected files|evidence", re.IGNORECASE)
_COMMIT_CHANGE = re.compile(
    rf"{LIST_ITEM}`[^`]+`: (?:added|modified|deleted|renamed|changed)\b.{{0,300}}"
)
_CONFLICT_MARKER = re.compile(r"[<=>|]{7}(?: .*)?")
_TYPES = ("decision", "constraint", "architecture", "external", "change", "workaround")
_TAG = re.compile(r"\[([A-Z][\w -]{0,39})\] ")
_TRACE = re.compile(
    rf"^[^\S\n]*+{LIST_ITEM}Trace: (.*?), (\d{{4}}-\d\d-\d\d) (\d\d:\d\d:\d\d),.*$", re.MULTILINE
)
_ADDED_BY_DIGEST = re.compile(
    rf"^[^\S\n]*+{LIST_ITEM}(?:Confidence: \w+|Trace: .*)$\n?", re.MULTILINE
)
_HOW_FOUND = re.compile(r" \((?:mentioned|changed in the commit)\)$", re.MULTILINE)
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")
_LORE_MARK = re.compile(r"\b(?:(Superseded)|Resolved)\W{0,4}[:：]\W{0,4}\d{4}-")
_META = re.compile(rf"^{LIST_ITEM}(author|confidence): *+(.+)$", re.MULTILINE)
_UNCONFIRMED = re.compile("pending verification|待验证", re.IGNORECASE)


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
            is_guess = confidence(entry.fields()) == "low"
            yield _note(root, entry, entry.id, entry.type, written, name, Claims(is_guess=is_guess))


def of_file(root: Path, name: str) -> Iterator[Document]:
    return _in_file(root, name, read_text(root / name, buffer.LIMIT))


def in_version(root: Path, name: str, data: bytes) -> Iterator[Document]:
    """The notes in a file as some commit has it."""
    with suppress(KnowqError):
        yield from _in_file(root, name, to_lf(decode(data, root / name).text))


def _in_file(root: Path, name: str, text: str) -> Iterator[Document]:
    """Of an increment or a compiled file."""
    file_day = _DAY.search(f"{Path(name).name} {text[:500]}")
    meta = dict(_META.findall(text[:1000]))
    for block, mark, category, entry in _entries(text):
        if trace := _TRACE.search(entry.text):
            time = f"{trace[2]}T{trace[3]}Z"
        else:
            time = day[0] if (day := _DAY.search(block.heading) or file_day) else ""
        level = mark[2] if mark else confidence(entry.fields(), meta.get("confidence", "medium"))
        is_guess = level == "low" or bool(_UNCONFIRMED.search(block.section))
        claims = Claims(author=trace[1] if trace else meta.get("author", ""), is_guess=is_guess)
        yield _note(root, entry, mark[1] if mark else entry.id, category, time, name, claims)


def ids_in(text: str) -> Iterator[str]:
    """Of the notes in an increment or a compiled file."""
    return (mark[1] if mark else entry.id for _, mark, _, entry in _entries(text))


def _entries(text: str) -> Iterator[tuple[_Block, re.Match[str] | None, str, Entry]]:
    for block in _blocks(text):
        written = "\n".join(block.lines).strip("\n")
        mark = ENTRY_MARK.search(written)
        is_bookkeeping = _BOOKKEEPING.fullmatch(block.section) or _COMMIT_CHANGE.fullmatch(written)
        if not has_content(written) or (is_bookkeeping and not mark):
            continue
        yield block, mark, *_entry(block, ENTRY_MARK.sub("", written))


def _entry(block: _Block, written: str) -> tuple[str, Entry]:
    category = next((each for each in _TYPES if each in block.section.lower()), UNTYPED)
    if bullet := not block.heading and _BULLET.match(written):
        written = written[bullet.end() :]
        if category == UNTYPED and (tag := _TAG.match(written)):
            category, written = tag[1], written[tag.end() :]
    else:
        written = f"{block.heading or block.section}\n{written}"
    return category, Entry.of(written, 0, has_head=False)


def _note(
    root: Path, entry: Entry, note_id: str, category: str, time: str, path: str, claims: Claims
) -> Document:
    fields, mark = entry.fields(), _LORE_MARK.search(entry.text)
    # An entry with a credential waits in the buffer; the index must not become a second copy.
    safe = str if redact(entry.text) == entry.text else redact

    def own(written: str) -> str:
        return from_root(root, safe(written))

    is_stated = not _HOW_FOUND.search(stated(fields, "files"))
    files = tidy(map(own, stated_files(fields))) if is_stated else []
    prose = _without(entry.body, (each for each in fields if each.name != "source"))
    mentions = beyond(files, map(own, mentioned_paths(f"{entry.summary}\n{prose}")))
    verifies = stated(fields, "verifies").strip("`")
    if verifies and (moment := _MOMENT.search(entry.summary)):
        time, category = moment[0], VERIFICATION
    older, beside = superseded_ids(fields), [*filter(None, [stated(fields, "beside").strip("`")])]
    claims = claims._replace(
        supersedes=[*map(safe, older)],
        beside=beside,
        mentions=() if verifies else mentions,
        role=("verdict" if older or beside else "verification") if verifies else role_of(category),
        author=safe(stated(fields, "verifier") or claims.author),
        verifies=verifies,
        verified_at=stated(fields, "commit"),
    )
    said = _without(entry.body, (each for each in fields if each.name == "supersedes"))
    body = dedent(_HOW_FOUND.sub("", said)).strip("\n")
    return Document(
        note_id,
        safe(entry.summary)[:_TITLE_CHARACTERS],
        safe(f"{entry.summary}\n{body}".strip()),
        category=category.capitalize(),
        source=safe(stated(fields, "source")),
        created=time,
        updated=time,
        status="current" if not mark else "superseded" if mark[1] else "deprecated",
        path=path,
        files=() if verifies else (*files, *mentions),
        claims=claims,
    )


def _without(body: list[str], fields: Iterable[Field]) -> str:
    """Without these fields, and without the lines that a digest adds."""
    taken = {each.position for each in fields}
    lines = (line for position, line in enumerate(body) if position not in taken)
    return _ADDED_BY_DIGEST.sub("", "\n".join(lines))


def _blocks(text: str) -> Iterator[_Block]:
    """What stands under a `###` heading is one block. Elsewhere, each item of a list is."""
    block, fence = _Block("", "", []), ""
    for line in map(str.rstrip, text.replace("\xa0", " ").split("\n")):
        found = split_fence(line) if line[:1] in "`~" else None
        if fence or found:
            fence = "" if fence and found and closes(fence, line) else fence or line[:3]
        elif heading := _HEADING.match(line):
            yield block
            level, name = len(heading[1]), heading[2].strip()
            block = _Block(block.section, name, []) if level == 3 else _Block(name, "", [])
            continue
        elif is_rule(line) or _CONFLICT_MARKER.fullmatch(line) or line.startswith("<!-- knowq inc"):
            continue
        elif line.startswith(">") and not block.heading and not block.lines:
            continue  # The notice under a compiled file's title.
        elif not block.heading and _BULLET.match(line):
            yield block
            block = block._replace(lines=[])
        if line or block.lines:
            block.lines.append(line)
    yield block
