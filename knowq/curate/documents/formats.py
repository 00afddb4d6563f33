"""A file as a source: within curate's limit on length, and with any credential masked."""

from dataclasses import dataclass

from knowq.curate.fetch.content import extract
from knowq.documents import Status, reader
from knowq.documents.markdown import without_markup
from knowq.research.formats import one_line
from knowq.research.outcomes import MAX_CHARACTERS, Document, Unavailable
from knowq.system.errors import KnowqError
from knowq.text.credentials import mask_credentials

VERSION = reader.VERSION
NAMES = "Markdown, MDX, reStructuredText, AsciiDoc, text, HTML, PDF and Word (.docx)"
SUFFIXES = tuple(reader.FORMATS)
SLOW = tuple(
    suffix for suffix, kind in reader.FORMATS.items() if kind not in ("Markdown", "MDX", "AsciiDoc")
)


@dataclass(frozen=True)
class LocalDocument(Document):
    date: str = ""
    """As YYYY-MM-DD, if the document gives one."""
    status: Status | None = None
    status_word: str = ""
    names: tuple[str, ...] = ()


def read_document(data: bytes, name: str) -> LocalDocument:
    """Raises Unavailable for what is not readable."""
    kind, pages, is_cut = reader.format_of(name), None, False
    if kind == "PDF":  # As a fetched one, since the pipeline has its own words for a failure.
        pdf = extract(data, "application/pdf")
        read, pages, is_cut = reader.read_markdown(pdf.text, name), pdf.pdf_pages, pdf.truncated
        read = read._replace(title=pdf.title or read.title)
    else:
        try:
            read = reader.read_document(data, name)
        except KnowqError as error:
            why = str(error).removeprefix(name).lstrip(":, ").rstrip(".")
            raise Unavailable("webfetch_refused", why) from None
    text = read.text
    if kind == "Markdown" and read.front.entries:
        text = f"---\n{read.front.lines}---\n{text}"
    elif kind == "MDX":
        title, description = read.front.text("title"), read.front.text("description")
        text = "\n\n".join(filter(None, [title and f"# {title}", description, text]))
    if not text.strip():
        raise Unavailable("webfetch_empty_body", "it has no text")
    return LocalDocument(
        text=mask_credentials(text[:MAX_CHARACTERS]),
        title=mask_credentials(one_line(without_markup(read.title[:1000]) or read.title)),
        pdf_pages=pages,
        truncated=is_cut,
        date=read.updated[:10],
        status=read.status,
        status_word=mask_credentials(read.status_word),
        names=tuple(map(mask_credentials, read.names)),
    )
