"""One file as an item. Pure: bytes in, an item or a named problem out."""

import re
from typing import TYPE_CHECKING, NamedTuple

from knowq.system.errors import KnowqError
from knowq.text.decoding import MB, decode, require_readable, to_lf
from knowq.text.front_matter import FrontMatter, split_front_matter
from knowq.text.lines import CONFLICT_MARKER
from knowq.vaults.base import UUID, Item

if TYPE_CHECKING:  # A hook seldom finds a file changed, and must start quickly.
    from knowq.documents.reader import Document

FORMAT = 1
FILE_LIMIT = 25 * MB
SUFFIXES = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".asciidoc", ".docx")
"""What teams write records in. Text, HTML and PDF files in a repository seldom are any."""
CONVERTED = (".rst", ".rest", ".adoc", ".asciidoc", ".docx", ".html", ".htm", ".xhtml", ".pdf")
"""Their items hold Markdown, which cannot be written back."""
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
    def path(self) -> str:
        return self.item.path or ""

    @property
    def is_ours(self) -> bool:
        return self.front is not None and bool(self.front.raw("knowq"))

    @property
    def origin(self) -> str:
        """The key and the change that made it."""
        return self.marks[0].key + self.marks[0].change if self.marks and self.is_ours else ""


def parse_file(path: str, data: bytes) -> ItemFile:
    """`path` is the file's, from the project's root."""
    try:
        if path.lower().endswith(CONVERTED):
            return _converted(path, data)
        text = to_lf(decode(data, path).text)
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


def _converted(path: str, data: bytes) -> ItemFile:
    from knowq.documents.reader import read_document

    if found := re.search(rb"^<{7} .*+\n(?:(?!<{7} ).*+\n)*?>{7} ", data, re.MULTILINE):
        line = data.count(b"\n", 0, found.start()) + 1
        return unreadable(path, f"{path}, line {line}: {CONFLICT}")
    return ItemFile(_item_of(read_document(data, path), path, path))


def _item(path: str, front: FrontMatter, content: str, *, is_ours: bool) -> Item:
    from knowq.documents.header import saved_status
    from knowq.documents.reader import Document, read_markdown
    from knowq.text.dates import read_date

    stated = front.text("id")
    item_id = (portable_id(stated) if is_ours or UUID.fullmatch(stated) else "") or path
    if not (is_ours and (title := front.text("title"))):
        return _item_of(read_markdown(content, path, front), item_id, path)
    created = read_date(front.text("created", "date"))
    updated = read_date(front.text("updated")) or created
    is_saved = UUID.fullmatch(item_id)  # Else it began as a document, whose text states its status.
    status = (
        saved_status(front, content) if is_saved else read_markdown(content, path, front).status
    )
    return _item_of(Document(content, front, title, created, updated, status), item_id, path)


def _item_of(document: "Document", item_id: str, path: str) -> Item:
    front = document.front
    return Item(
        id=item_id,
        title=document.title,
        content=document.text,
        category=next(iter(front.texts("category")), ""),
        source=front.text("source"),
        created=document.date,
        updated=document.updated,
        status=document.status or "current",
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
        require_readable(text, path)
    except KnowqError as error:
        return str(error)
    if (stated := re.search(r"format\W+(\d{1,9})", ours)) and int(stated[1]) > FORMAT:
        return f"{path} was written by a newer knowq (format {stated[1]}). Upgrade knowq."
    return ""


def _conflict_line(text: str, *, may_be_quoted: bool) -> int | None:
    if "<<<<<<<" not in text and ">>>>>>>" not in text:
        return None
    from knowq.documents.markdown import fenced_lines

    quoted = fenced_lines(text) if may_be_quoted else set()
    lines = enumerate(text.split("\n"))
    marked = (at for at, line in lines if CONFLICT_MARKER.match(line) and line != ">>>>>>>")
    return next((at + 1 for at in marked if at not in quoted), None)
