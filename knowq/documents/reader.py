"""The one reader of documents: bytes to title, dates, status, front matter and blocks.

Each format's library is loaded only when a file of that format is met.
"""

import re
from itertools import groupby
from pathlib import Path, PurePath
from typing import NamedTuple

from knowq.documents import Status
from knowq.documents.conversion import Converted
from knowq.documents.header import names_of, opening_heading, statements, title_of, words_of
from knowq.documents.markdown import Block, blocks_of, fenced_lines, leaves_of, without_markup
from knowq.system.errors import KnowqError
from knowq.text.dates import read_date
from knowq.text.decoding import MB, text_of, to_lf
from knowq.text.front_matter import FrontMatter, entry, split_front_matter

VERSION = 6
"""Raise it when a reader's result changes, so that what was kept of a file is read again."""
FORMATS = {
    **dict.fromkeys((".md", ".markdown"), "Markdown"),
    ".mdx": "MDX",
    **dict.fromkeys((".rst", ".rest"), "reStructuredText"),
    **dict.fromkeys((".adoc", ".asciidoc", ".asc"), "AsciiDoc"),
    **dict.fromkeys((".txt", ".text"), "text"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "HTML"),
    ".pdf": "PDF",
    ".docx": "Word",
}

_LONGEST_MARKUP = 2 * MB  # Of reStructuredText, where docutils takes 4 s for a megabyte.
_LONGEST_TITLE = 300
_PROPOSAL_HEADER = re.compile(r"\s*+((?:[A-Za-z][\w-]*+:.*+\n(?:[ \t]++\S.*+\n)*+){2,}+)")
# In a text file, a line of tildes is no fence.
_UNDERLINED = re.compile(r"^(?:(\S.*+)\n)?([~^+*#])\2{2,}+[ \t]*+$", re.MULTILINE)

_SCRIPT = re.compile(r"^(?:import|export) (?=[\w{*'\"])(?:.++\n?)++", re.MULTILINE)
_SCRIPT_START = re.compile(
    r"import (?:[{*'\"]|[\w, ]++(?:\{|(?<=from )))|export (?:const|let|var|default|function|\{)"
)
_BRACES = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]{0,2000}+\}){0,2000}+\}){0,2000}+\}"
_JSX = re.compile(
    r"(?P<code>`[^`\n]{1,500}+`)|\{/\*(?:[^*{]|\*(?!/)){0,5000}+\*/\}|\{' '\}|^[ \t]*+:::+\w*+"
    r"|</?(?!su[bp]>|s>|del>)(?:[A-Za-z][\w.-]*+(?=[\s/>]))?(?P<attributes>"
    rf"(?:\s++[\w:-]++(?:=(?:\"[^\"]{{0,2000}}+\"|'[^']{{0,2000}}+'|{_BRACES}))?){{0,50}}+)\s*+/?>",
    re.MULTILINE,
)
_CAPTION = re.compile(r"\s(?:title|label)=[\"']([^\"'\n]++)")


class UnreadableDocument(KnowqError):
    def __init__(self, name: str, why: str) -> None:
        super().__init__(f"{name}: {why}.")
        self.why = why


class Document(NamedTuple):
    text: str
    """As Markdown, without the front matter."""
    front: FrontMatter
    """For a format that has none, it holds the file's properties."""
    title: str
    """Its file's name, if it gives none."""
    date: str
    updated: str
    """Each is empty, a day as YYYY-MM-DD, or a timestamp."""
    status: Status | None
    """None if it states none."""
    status_word: str = ""
    names: tuple[str, ...] = ()
    """Its file's name, aliases, tags and description."""

    @property
    def blocks(self) -> list[Block]:
        return blocks_of(self.text)


def format_of(name: str) -> str | None:
    return FORMATS.get(PurePath(_own_name(name)).suffix.lower())


def read_document(data: bytes, name: str) -> Document:
    """`name` gives the format, which is otherwise Markdown. An error names it and the cause."""
    kind = format_of(name) or "Markdown"
    if kind in ("Markdown", "MDX"):
        front, body = split_front_matter(text_of(data, Path(name)))
        return read_markdown(_without_components(body) if kind == "MDX" else body, name, front)
    from knowq.documents.isolation import Unreadable

    try:
        text, properties = _converted(kind, data, name)
    except Unreadable as problem:
        raise UnreadableDocument(name, str(problem)) from None
    front, body = split_front_matter(text) if kind == "text" else (None, text)
    front = front or FrontMatter.parse("".join(entry(*each) for each in properties.items()))
    title = front.text("title")
    if kind == "AsciiDoc":  # A chapter's file starts at a lower level.
        title = title or without_markup(opening_heading(leaves_of(body)))
    document = read_markdown(body, _own_name(name), front, opening_is_title=kind == "Word")
    return document._replace(title=" ".join(title.split()) or without_markup(document.title))


def read_markdown(
    body: str, name: str = "", front: FrontMatter | None = None, *, opening_is_title: bool = False
) -> Document:
    """`body` has LF line ends and no front matter. It stays as it is."""
    front, stem = front or FrontMatter(), PurePath(name).stem
    said, opening = statements(front, body), _opening_line(body) if opening_is_title else ""
    title = title_of(front, body, said, stem) or opening or words_of(stem) or stem
    date = next(filter(None, map(read_date, [*said.dates, *said.statuses[:1], stem])), "")
    updated = next(filter(None, map(read_date, said.updates)), date)
    status, word = said.stated or (None, "")
    return Document(body, front, title, date, updated, status, word, names_of(front, name))


def _converted(kind: str, data: bytes, name: str) -> Converted:
    from knowq.documents import isolation

    if kind == "Word":
        from knowq.documents.word import read_word

        return read_word(data)
    if kind == "PDF":
        pdf = isolation.pdf_text(data)
        return Converted(to_lf(pdf.text), {"title": pdf.title})
    if kind == "HTML":
        from knowq.documents.html import decode_page

        page = isolation.html_page(to_lf(decode_page(data)))
        return Converted(page.text, {"title": page.title})
    text = text_of(data, Path(name))
    if text.startswith("-----BEGIN PGP"):  # Signatures are .asc files too.
        raise isolation.Unreadable("it is not text")
    if kind == "AsciiDoc":
        from knowq.documents.asciidoc import read_asciidoc

        return read_asciidoc(text)
    text = text.replace("\xa0", " ")  # Pasted from a web page, it hides a field.
    header = _PROPOSAL_HEADER.match(text)
    has_header = bool(header and re.search("^Title:", header[1], re.MULTILINE))
    if kind == "text" and not has_header:
        text = _UNDERLINED.sub(lambda found: f"### {found[1]}" if found[1] else "", text)
        return Converted(text, {"title": _opening_line(text)})
    if len(data) > _LONGEST_MARKUP:
        raise isolation.Unreadable(f"it is over the limit of {_LONGEST_MARKUP // MB} MB")
    from knowq.documents.rst import read_rst

    return read_rst(text, has_header=has_header)


def _own_name(name: str) -> str:
    return re.sub(r"(?i)(?<=\.rst)\.txt$", "", name)  # As Sphinx publishes its sources.


def _opening_line(text: str) -> str:
    """If it could be a title."""
    first = text.lstrip().partition("\n")[0].strip("# \t")
    return first if first[:1].isalnum() and len(first) <= _LONGEST_TITLE else ""


def _without_components(body: str) -> str:
    # To Markdown, a fence right below a tag would be part of a block of HTML.
    code = fenced_lines(re.sub(r"^([ \t]*+)<", r"\1", body, flags=re.MULTILINE))
    runs = groupby(enumerate(body.split("\n")), lambda line: line[0] in code)
    parts = ((is_code, "".join(f"{line}\n" for _, line in run)) for is_code, run in runs)
    text = "".join(part if is_code else _without_script(part) for is_code, part in parts)
    return re.sub(r"\n(?:[ \t]*+\n){2,}+", "\n\n", text).strip() + "\n"


def _without_script(text: str) -> str:
    def kept(found: re.Match[str]) -> str:
        caption = _CAPTION.search(found["attributes"] or "")
        return found["code"] or (f"{caption[1]}\n\n" if caption else "")

    text = _SCRIPT.sub(lambda found: "" if _SCRIPT_START.match(found[0]) else found[0], text)
    return _JSX.sub(kept, text)
