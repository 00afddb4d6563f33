"""From bytes to text, by what the bytes are rather than by what they are called."""

import re

from knowq.curate.fetch import isolated
from knowq.curate.fetch.charsets import decode_page
from knowq.curate.fetch.html import read_html
from knowq.research.outcomes import MAX_CHARACTERS, Document, Unavailable
from knowq.text.decoding import to_lf

_LEAST_PDF_CHARACTERS = 200
# Above these, reading can take seconds, so it runs where it can be stopped.
_INLINE_BYTES = 2_000_000
_INLINE_COUNTS = {b"<": 15_000, b"=": 20_000}
_UNREADABLE = "it is neither text, HTML nor PDF"
_MARKUP = re.compile(r"<(?:!doctype html|html|head|body|title|p|div|h1|article)[\s>]", re.I)
_TEXT_TYPES = re.compile(r"text/|(?!image/).*(?:json|xml|html)|application/(?:octet-stream|pdf)|$")


def is_pdf(data: bytes) -> bool:
    start = data.find(b"%PDF-", 0, 1024)
    return start >= 0 and (not data[:start].strip() or b"%%EOF" in data[-1024:])


def is_slow(data: bytes) -> bool:
    if is_pdf(data) or len(data) > _INLINE_BYTES:
        return True
    return any(data.count(mark) > most for mark, most in _INLINE_COUNTS.items())


def extract(data: bytes, content_type: str) -> Document:
    """The main text, which may be blank. Raises Unavailable for what is not readable."""
    if is_pdf(data):
        return _read_pdf(data)
    media_type = content_type[:200].partition(";")[0].strip().lower()
    if not _TEXT_TYPES.match(media_type):
        raise Unavailable("webfetch_refused", _UNREADABLE)
    text = to_lf(decode_page(data, content_type))
    start = text[:2000].lstrip()
    if "html" in media_type or (start.startswith("<") and _MARKUP.search(start)):
        if text[:2000].count("\0") <= 2:
            return _read_html(text, in_isolation=is_slow(data))
    elif media_type == "application/pdf":
        raise Unavailable("pdf_extraction_failed", "it is called a PDF but is none")
    if "\0" in text:
        raise Unavailable("webfetch_refused", _UNREADABLE)
    return Document(text[:MAX_CHARACTERS])


def _read_html(page: str, *, in_isolation: bool) -> Document:
    if not in_isolation:
        return read_html(page)
    if (document := isolated.convert("html", page.encode(errors="replace"))) is None:
        raise Unavailable("webfetch_empty_body", "the page is too large or complex to read")
    return document


def _read_pdf(data: bytes) -> Document:
    document = isolated.convert("pdf", data)
    if document is None:
        raise Unavailable("pdf_render_unavailable", "the PDF is damaged, locked or too complex")
    if len(document.text) < _LEAST_PDF_CHARACTERS:
        raise Unavailable("pdf_render_unavailable", "the PDF has next to no text layer")
    return document
