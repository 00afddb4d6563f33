"""From a reply's bytes to text, by what the bytes are rather than by what they are called."""

import re
import unicodedata

from knowq.documents.html import decode_page
from knowq.documents.isolation import Unreadable, html_page, is_pdf, pdf_text
from knowq.research.cache import MAX_CHARACTERS, Document, Unavailable
from knowq.text.decoding import to_lf

_LEAST_PDF_CHARACTERS = 200
_UNREADABLE = "it is neither text, HTML nor PDF"
_MARKUP = re.compile(r"<(?:!doctype html|html|head|body|title|p|div|h1|article)[\s>]", re.I)
_TEXT_TYPES = re.compile(r"text/|(?!image/).*(?:json|xml|html)|application/(?:octet-stream|pdf)|$")
_ASCII = str.maketrans(
    dict.fromkeys("“”„‟«»", '"') | dict.fromkeys("‘’‚‛′‵", "'") | dict.fromkeys("–—−", "-")
)


def extract(data: bytes, content_type: str, url: str | None = None) -> Document:
    """The main text, which may be blank. Raises Unavailable for what is not readable."""
    if is_pdf(data):
        return _read_pdf(data)
    media_type = content_type[:200].partition(";")[0].strip().lower()
    if not _TEXT_TYPES.match(media_type):
        raise Unavailable("webfetch_refused", _UNREADABLE)
    text = to_lf(decode_page(data, content_type, url))
    start = text[:2000].lstrip()
    if "html" in media_type or (start.startswith("<") and _MARKUP.search(start)):
        if text[:2000].count("\0") <= 2:
            return _read_html(text)
    elif media_type == "application/pdf":
        raise Unavailable("pdf_extraction_failed", "it is called a PDF but is none")
    if "\0" in text:
        raise Unavailable("webfetch_refused", _UNREADABLE)
    return Document(text[:MAX_CHARACTERS])


def _read_html(markup: str) -> Document:
    try:
        page = html_page(markup)
    except Unreadable as problem:
        raise Unavailable("webfetch_empty_body", str(problem)) from None
    return Document(page.text[:MAX_CHARACTERS], page.title)


def _read_pdf(data: bytes) -> Document:
    try:
        pdf = pdf_text(data)
    except Unreadable as problem:
        raise Unavailable("pdf_render_unavailable", str(problem)) from None
    if len(pdf.text) < _LEAST_PDF_CHARACTERS:
        raise Unavailable("pdf_render_unavailable", "the PDF has next to no text layer")
    return Document(pdf.text, pdf.title, pdf.pages, pdf.truncated)


def stored_text(document: Document, normalize_pdf: bool) -> str:
    is_folded = normalize_pdf and document.pdf_pages
    return normalize_pdf_text(document.text) if is_folded else document.text


def normalize_pdf_text(text: str) -> str:
    """Fold ligatures, quotes and dashes, and undo the line wrapping."""
    text = unicodedata.normalize("NFKC", text).translate(_ASCII)
    text = re.sub(r"(\w)-\n(\w)", r"\1\2", text)
    text = re.sub(r"\n[ \t]*+\n[ \t\n]*", "\0", text)
    text = re.sub(r"(?<![ \t])[ \t]*+\n[ \t]*", " ", text)
    return text.replace("\0", "\n\n").strip()
