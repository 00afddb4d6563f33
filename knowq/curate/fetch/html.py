"""The main text of an HTML page."""

import html
import re
import unicodedata

from knowq.curate.fetch.markup.article import article_lines
from knowq.curate.fetch.markup.layout import lay_out
from knowq.curate.fetch.markup.tree import parse
from knowq.research.outcomes import MAX_CHARACTERS, Document

_HEADINGS = [re.compile(rf"<{tag}\b[^<>]*>([^<]{{1,1000}})", re.I) for tag in ("title", "h1")]
_UNSEEN = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\u2060\ufeff]")


def read_html(page: str) -> Document:
    """The text is blank for a page that has no article."""
    if (root := parse(page)) is None:
        return Document("")
    lines = article_lines(lay_out(root), links=int(root.xpath("count(//a)")))
    text = "\n".join(line.bullet + line.text for line in lines)
    text = unicodedata.normalize("NFC", _UNSEEN.sub("", text[:MAX_CHARACTERS]))
    return Document(text, _title(page))


def _title(page: str) -> str:
    for pattern in _HEADINGS:
        if (found := pattern.search(page)) and (words := html.unescape(found[1]).split()):
            return " ".join(words)[:300]
    return ""
