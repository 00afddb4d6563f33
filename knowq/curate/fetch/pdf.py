"""A PDF's text layer, and its optional normalisation."""

import io
import re
import unicodedata

from knowq.research.outcomes import MAX_CHARACTERS, Document

_MAX_PAGES = 2000
_ASCII = str.maketrans(
    dict.fromkeys("“”„‟«»", '"') | dict.fromkeys("‘’‚‛′‵", "'") | dict.fromkeys("–—−", "-")
)


def read_pdf(data: bytes) -> Document:
    """May take any time and raise anything: call it through `isolated`."""
    import pypdf  # 13 MB that the workers themselves never need.

    reader = pypdf.PdfReader(io.BytesIO(data))
    pages: list[str] = []
    length = 0
    for page in reader.pages:
        if len(pages) == _MAX_PAGES or length > MAX_CHARACTERS:
            break
        try:
            pages.append(page.extract_text())
        except Exception:  # One broken page leaves the others readable.
            pages.append("")
        length += len(pages[-1]) + 1
    text = "\n".join(pages).strip().encode(errors="replace").decode()
    title = reader.metadata.title if reader.metadata else None
    return Document(
        text[:MAX_CHARACTERS],
        str(title or "")[:300],
        pdf_pages=len(pages),
        truncated=len(pages) < len(reader.pages) or len(text) > MAX_CHARACTERS,
    )


def normalize_pdf_text(text: str) -> str:
    """Fold ligatures, quotes and dashes, and undo the line wrapping."""
    text = unicodedata.normalize("NFKC", text).translate(_ASCII)
    text = re.sub(r"(\w)-\n(\w)", r"\1\2", text)
    text = re.sub(r"\n[ \t]*+\n[ \t\n]*", "\0", text)
    text = re.sub(r"(?<![ \t])[ \t]*+\n[ \t]*", " ", text)
    return text.replace("\0", "\n\n").strip()
