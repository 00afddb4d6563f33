"""The main text of an HTML page."""

import re

import trafilatura

from knowq.curate.fetch.outcomes import MAX_CHARACTERS, Document


def read_html(page: str) -> Document:
    if "html" not in page[:50].lower():  # trafilatura rejects what looks like a fragment.
        page = "<html>" + re.sub(r"\A\s*<\?xml[^>]{0,100}>", "", page)
    if (tree := trafilatura.load_html(page)) is None:
        return Document("")
    title = tree.findtext(".//title") or tree.xpath("string(.//h1)")
    text = trafilatura.extract(tree, fast=True, include_comments=False) or ""
    return Document(text[:MAX_CHARACTERS], " ".join(str(title).split())[:300])
