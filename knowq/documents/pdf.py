"""A PDF's text layer."""

import io
from typing import NamedTuple

_MAX_PAGES = 2000
_MAX_CHARACTERS = 1_000_000


class Pdf(NamedTuple):
    text: str
    title: str
    pages: int
    """Those that were read."""
    truncated: bool


def is_pdf(data: bytes) -> bool:
    start = data.find(b"%PDF-", 0, 1024)
    return start >= 0 and (not data[:start].strip() or b"%%EOF" in data[-1024:])


def read_pdf(data: bytes) -> Pdf:
    """May take any time and raise anything: call it through `isolation`."""
    import pypdf  # 13 MB that the workers themselves never need.

    reader = pypdf.PdfReader(io.BytesIO(data))
    pages: list[str] = []
    length = 0
    for page in reader.pages:
        if len(pages) == _MAX_PAGES or length > _MAX_CHARACTERS:
            break
        try:
            pages.append(page.extract_text())
        except Exception:  # One broken page leaves the others readable.
            pages.append("")
        length += len(pages[-1]) + 1
    text = "\n".join(pages).strip().encode(errors="replace").decode()
    title = reader.metadata.title if reader.metadata else None
    return Pdf(
        text[:_MAX_CHARACTERS],
        str(title or "")[:300],
        pages=len(pages),
        truncated=len(pages) < len(reader.pages) or len(text) > _MAX_CHARACTERS,
    )
