"""One Markdown file as an item. Pure: bytes in, an item or a named problem out."""

import re
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from knowq.system.errors import KnowqError
from knowq.text.dates import read_date
from knowq.text.decoding import MB, decode, require_readable, to_lf
from knowq.text.front_matter import FrontMatter, split_front_matter
from knowq.text.markdown import CONFLICT_MARKER, closes, split_fence
from knowq.vaults.base import Item
from knowq.vaults.headers import read_header, status_of
from knowq.vaults.naming import UUID

FORMAT = 1
FILE_LIMIT = 25 * MB
SUFFIXES = (".md", ".markdown", ".mdx")
CONFLICT = "an unresolved git conflict. Resolve it in the file."
FIELDS = ("id", "title", "category", "source", "created", "updated")
OWN_KEYS = frozenset([*FIELDS, "knowq"])

_MARK = re.compile(r"\bk([0-9a-f]{12})-([0-9a-f]{12})((?:-[0-9a-f]{6})*)\b")
_MARK_COMMENT = re.compile(rf"\n<!-- knowq receipts:(?: {_MARK.pattern})+ -->[ \t]*(?:\n|\Z)")


class Mark(NamedTuple):
    """A receipt as a file carries it: digests of the key, the change and its timestamps."""

    key: str
    change: str
    stamps: tuple[str, ...] = ()

    def __str__(self) -> str:
        return "k" + "-".join([self.key, self.change, *self.stamps])


class ItemFile(NamedTuple):
    item: Item
    marks: tuple[Mark, ...] = ()
    """Oldest first."""
    front: FrontMatter | None = None
    problem: str = ""
    """Why the item must not be served. Its id and marks are still read as far as they can be."""

    @property
    def is_ours(self) -> bool:
        return self.front is not None and bool(self.front.raw("knowq"))


def parse_file(path: str, data: bytes) -> ItemFile:
    """`path` is the file's, from the project's root."""
    try:
        text = to_lf(decode(data, Path(path)).text)
    except KnowqError as error:
        return unreadable(path, str(error))
    front, body = split_front_matter(text)
    fields = front or FrontMatter()
    if ours := fields.raw("knowq"):
        marks, content = read_marks(ours), _saved_text(body, ours)
    else:
        marks = read_marks(" ".join(found[0] for found in _MARK_COMMENT.finditer(body)))
        content = _MARK_COMMENT.sub("", body.removeprefix("\n") if front else body)
    item = _item(path, fields, content, is_ours=bool(ours))
    return ItemFile(item, marks, front, _problem(path, text, ours))


def unreadable(path: str, problem: str) -> ItemFile:
    return ItemFile(Item(path, "", "", path=path), problem=problem)


def portable_id(stated: str) -> str:
    """A UUID, or a document's path. A site generator's `id` is unique only within its site."""
    is_path = "/" in stated and stated.lower().endswith(SUFFIXES)
    return stated.lower() if UUID.fullmatch(stated) else stated if is_path else ""


def read_marks(text: str) -> tuple[Mark, ...]:
    found = _MARK.findall(text)
    return tuple(Mark(key, change, tuple(stamps.split("-")[1:])) for key, change, stamps in found)


def _item(path: str, front: FrontMatter, content: str, *, is_ours: bool) -> Item:
    stem, stated = PurePosixPath(path).stem, front.text("id")
    if is_ours and (title := front.text("title")):
        created, status = read_date(front.text("created", "date")), status_of(front, content)
    else:
        title, created, status = read_header(front, content)
        created = created or read_date(stem)
    return Item(
        id=(portable_id(stated) if is_ours or UUID.fullmatch(stated) else "") or path,
        title=title or " ".join(re.split(r"[-_\s]+", stem)).strip() or stem,
        content=content,
        category=next(iter(front.texts("category")), ""),
        source=front.text("source"),
        created=created,
        updated=read_date(front.text("updated")) or created,
        status=status,
        path=path,
        files=front.texts("files"),
        supersedes=front.texts("supersedes"),
        front=front.without(OWN_KEYS).lines,
    )


def _saved_text(body: str, ours: str) -> str:
    text = body.removeprefix("\n")
    if not re.search(r"final_newline\W+true", ours):
        text = text.removesuffix("\n")
    if re.search(r"escaped\W+true", ours):
        text = re.sub(r"&#(\d\d?);", lambda found: chr(int(found[1])), text)
    return text


def _problem(path: str, text: str, ours: str) -> str:
    # knowq escapes the markers in a saved text, but other authors quote them in a fence.
    if line := _conflict_line(text, may_be_quoted=not ours):
        return f"{path}, line {line}: {CONFLICT}"
    try:
        require_readable(text, Path(path))
    except KnowqError as error:
        return str(error)
    if (stated := re.search(r"format\W+(\d{1,9})", ours)) and int(stated[1]) > FORMAT:
        return f"{path} was written by a newer knowq (format {stated[1]}). Upgrade knowq."
    return ""


def _conflict_line(text: str, *, may_be_quoted: bool) -> int | None:
    if not CONFLICT_MARKER.search(text):
        return None
    fence, first = "", None
    for number, line in enumerate(text.split("\n"), 1):
        if CONFLICT_MARKER.match(line) and line != ">>>>>>>":
            first = first or number
            if not (fence and may_be_quoted):
                return number
        elif fence and closes(fence, line):
            fence, first = "", None
        elif not fence and (opening := split_fence(line)):
            fence = opening[0]
    return first  # A fence that never closes quotes nothing.
