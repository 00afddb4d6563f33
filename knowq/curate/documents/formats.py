"""From a file's bytes to its text, title and date, with any credential masked."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import PurePath

from knowq.curate.documents.asciidoc import read_asciidoc
from knowq.curate.documents.markdown import Converted, opening_line, read_markdown, read_mdx
from knowq.curate.documents.prose import without_markup
from knowq.curate.documents.rst import has_header, read_rst
from knowq.curate.documents.word import read_word
from knowq.curate.fetch.charsets import decode_page
from knowq.curate.fetch.content import extract
from knowq.research.formats import one_line
from knowq.research.outcomes import MAX_CHARACTERS, Document, Unavailable
from knowq.text.credentials import mask_credentials
from knowq.text.decoding import to_lf

VERSION = 2
"""Raise it when a reader's result changes, and every file is read again."""
NAMES = "Markdown, MDX, reStructuredText, AsciiDoc, text, HTML, PDF and Word (.docx)"


def _read_text(text: str) -> Converted:
    if has_header(text):
        return read_rst(text)
    read = read_markdown(text)  # Here an underlined line further down is only a section.
    return read._replace(title=opening_line(text) or read.title)


_TEXT: dict[str, Callable[[str], Converted]] = {
    **dict.fromkeys((".md", ".markdown"), read_markdown),
    **dict.fromkeys((".txt", ".text"), _read_text),
    **dict.fromkeys((".rst", ".rest"), read_rst),
    **dict.fromkeys((".adoc", ".asciidoc", ".asc"), read_asciidoc),
    ".mdx": read_mdx,
}
_MEDIA_TYPES = {
    **dict.fromkeys((".html", ".htm", ".xhtml"), "text/html"),
    ".pdf": "application/pdf",
}
SLOW = (*_MEDIA_TYPES, ".docx")
SUFFIXES = (*_TEXT, *SLOW)


@dataclass(frozen=True)
class LocalDocument(Document):
    date: str = ""
    """As YYYY-MM-DD, if the document gives one."""


def read_document(data: bytes, name: str) -> LocalDocument:
    """Raises Unavailable for what is not readable."""
    path = PurePath(re.sub(r"(?i)(?<=\.rst)\.txt$", "", name))  # As Sphinx publishes its sources.
    if (suffix := path.suffix.lower()) in _MEDIA_TYPES:
        document = LocalDocument(**vars(extract(data, _MEDIA_TYPES[suffix])))
    else:
        text, title, date = read_word(data) if suffix == ".docx" else _TEXT[suffix](_decoded(data))
        document = LocalDocument(text[:MAX_CHARACTERS], without_markup(title[:1000]), date=date)
    if not document.text.strip():
        raise Unavailable("webfetch_empty_body", "it has no text")
    title = one_line(document.title) or one_line(re.sub("[-_]", " ", path.stem))
    return replace(document, text=mask_credentials(document.text), title=mask_credentials(title))


def _decoded(data: bytes) -> str:
    text = to_lf(decode_page(data))[:MAX_CHARACTERS]
    if "\0" in text or text.startswith("-----BEGIN PGP"):  # Signatures are .asc files too.
        raise Unavailable("webfetch_refused", "it is not text")
    return text
