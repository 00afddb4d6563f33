"""The main text of an HTML page."""

import html
import re

import trafilatura

from knowq.research.outcomes import MAX_CHARACTERS, Document

_HEADINGS = [re.compile(rf"<{tag}\b[^<>]*>([^<]{{1,1000}})", re.I) for tag in ("title", "h1")]


def read_html(page: str) -> Document:
    if "html" not in page[:50].lower():  # trafilatura rejects what looks like a fragment.
        page = "<html>" + re.sub(r"\A\s*<\?xml[^>]{0,100}>", "", page)
    text = trafilatura.extract(page, fast=True, include_comments=False) or ""
    return Document(text[:MAX_CHARACTERS], _title(page))


def _title(page: str) -> str:
    # Asking trafilatura for metadata would double the time that a page takes.
    for pattern in _HEADINGS:
        if (found := pattern.search(page)) and (words := html.unescape(found[1]).split()):
            return " ".join(words)[:300]
    return ""
