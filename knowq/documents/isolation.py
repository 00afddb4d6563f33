"""Read a PDF or a huge page in a process of its own, so that a hostile one costs only itself."""

import io
import json
import resource
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any, NamedTuple

from knowq.documents.html import Page, read_html

_MAX_PAGES = 2000
_MAX_CHARACTERS = 1_000_000

_CPU_SECONDS = 30
_WALL_SECONDS = 120
_MEMORY_BYTES = 1024**3
_AT_ONCE = threading.BoundedSemaphore(2)
# Above these, reading a page can take seconds.
_INLINE_CHARACTERS = 2_000_000
_INLINE_COUNTS = {"<": 15_000, "=": 20_000}


class Pdf(NamedTuple):
    text: str
    title: str
    pages: int
    """Those that were read."""
    truncated: bool


def is_pdf(data: bytes) -> bool:
    start = data.find(b"%PDF-", 0, 1024)
    return start >= 0 and (not data[:start].strip() or b"%%EOF" in data[-1024:])


def _read_pdf(data: bytes) -> Pdf:
    """Its text layer. This may take any time and raise anything."""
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


class Unreadable(Exception):
    """Its message is the cause."""


def html_page(page: str) -> Page:
    counts = _INLINE_COUNTS.items()
    if len(page) <= _INLINE_CHARACTERS and all(page.count(c) <= most for c, most in counts):
        return read_html(page)
    data = page.encode(errors="replace")
    return Page(*_in_child("html", data, "the page is too large or complex to read"))


def pdf_text(data: bytes) -> Pdf:
    return Pdf(*_in_child("pdf", data, "the PDF is damaged, locked or too complex"))


def _in_child(kind: str, data: bytes, failure: str) -> Any:
    command = [sys.executable, "-P", "-m", __name__, kind]
    try:
        with _AT_ONCE:
            done = subprocess.run(
                command, input=data, capture_output=True, timeout=_WALL_SECONDS, check=True
            )
    except subprocess.SubprocessError:
        raise Unreadable(failure) from None
    return json.loads(done.stdout)


def _serve(kind: str) -> None:
    limits = {
        resource.RLIMIT_CPU: _CPU_SECONDS,
        resource.RLIMIT_AS: _MEMORY_BYTES,
        resource.RLIMIT_CORE: 0,
    }
    for limit, value in limits.items():
        with suppress(ValueError, OSError):  # macOS cannot limit memory.
            resource.setrlimit(limit, (value, value))
    data = sys.stdin.buffer.read()
    json.dump(_read_pdf(data) if kind == "pdf" else read_html(data.decode()), sys.stdout)


if __name__ == "__main__":
    _serve(sys.argv[1])
