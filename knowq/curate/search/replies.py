"""What the providers' replies have in common."""

import html
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from email.utils import parsedate_to_datetime
from typing import Any

from knowq.curate.search.protocol import Hit, SearchFailed
from knowq.documents.inline import script_text
from knowq.research.formats import one_line
from knowq.research.urls import is_web_url

_MOST_HITS = 200
_SCRIPT = re.compile(r"<(su[bp])>([^<>]{1,40})</\1>")
_HIGHLIGHT = re.compile(r"</?(?:b|i|em|strong|mark|span|sub|sup)(?: [^<>]{0,80})?>")


def web_hits(provider: str, rows: Iterable[tuple[Any, Any, Any, Any]]) -> list[Hit]:
    """From each row's URL, title, snippet and date. What is no web address is dropped."""
    return [
        Hit(url.strip(), _text(title)[:300], _text(snippet)[:1500], provider, _date(published))
        for url, title, snippet, published in rows
        if isinstance(url, str) and is_web_url(url.strip())
    ][:_MOST_HITS]


def objects(listed: Any) -> list[dict[str, Any]]:
    if not isinstance(listed, list):
        raise TypeError
    return [item for item in listed if isinstance(item, dict)]


def refusal(status: int, fix: str = "") -> SearchFailed:
    """The server's own words are left out, since they may repeat the key."""
    return SearchFailed(f"it answered {status}.", fix)


def _text(value: Any) -> str:
    written = _SCRIPT.sub(_as_script, value[:5000]) if isinstance(value, str) else ""
    plain = _HIGHLIGHT.sub("", written)
    return one_line(re.sub(r"&#?\w{1,10};", lambda entity: html.unescape(entity[0]), plain))


def _as_script(found: re.Match[str]) -> str:
    before = _HIGHLIGHT.sub("", found.string[: found.start()])[-1:]
    after = _HIGHLIGHT.sub("", found.string[found.end() :])
    return script_text(found[1], found[2], before, after)


def _date(value: Any) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(str(value)[:10])
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(str(value)[:100]).date()  # As Tavily writes them.
    return None
