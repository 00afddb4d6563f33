"""Read a PDF or a huge page in a process of its own, so that a hostile one costs only itself."""

import json
import resource
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

from knowq.documents.html import Page, read_html
from knowq.documents.pdf import Pdf, read_pdf

_CPU_SECONDS = 30
_WALL_SECONDS = 120
_MEMORY_BYTES = 1024**3
_AT_ONCE = threading.BoundedSemaphore(2)
# Above these, reading a page can take seconds.
_INLINE_CHARACTERS = 2_000_000
_INLINE_COUNTS = {"<": 15_000, "=": 20_000}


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
    json.dump(read_pdf(data) if kind == "pdf" else read_html(data.decode()), sys.stdout)


if __name__ == "__main__":
    _serve(sys.argv[1])
