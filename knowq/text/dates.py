"""Read a date as people write it. One that has two readings, such as 01/02/2024, has none."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime

from knowq.system import clock

# English, German, French, Spanish and Portuguese.
_MONTHS = [
    re.compile(starts)
    for starts in "jan|ene|jän feb|f[eé]v m[aä]r a[pbv]r ma[iy] jun|juin jul|juil "  # noqa: SIM905
    "aug|ao[uû]|ago se[pt] o[ck]t|out nov d[eé][cz]|dic".split()
]
_NAME, _DAY = r"(?P<name>[^\W\d_]{3,10})\.?", r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?"
_SPELLINGS = [
    re.compile(rf"(?<!\d){spelling}(?!\d)")
    for spelling in (
        r"(?P<year>\d{4}) ?[-/._年년] ?(?P<month>\d\d?) ?[-/._月월] ?(?P<day>\d\d?)",
        r"(?P<year>20\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
        r"(?P<first>\d\d?)[-/](?P<second>\d\d?)[-/](?P<year>\d{4})",
        rf"{_DAY}(?: of | de |[ -]){_NAME}(?: de |,? |-)(?P<year>\d{{4}})",
        rf"{_NAME}[ -]{_DAY}(?:, ?|[ -])(?P<year>\d{{4}})",
        rf"(?P<year>\d{{4}})[ -]{_NAME}[ -]{_DAY}",
    )
]


def read_date(text: str) -> str:
    """A timestamp if `text` is an ISO one, else the first day in it as YYYY-MM-DD, else ""."""
    if not (text := text.strip()[:200]):
        return ""
    if re.match(r"\d{4}-\d\d-\d\d[T ]\d\d:", text):
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(text)
            return clock.timestamp(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    matches = (found for spelling in _SPELLINGS for found in spelling.finditer(text.lower()))
    for found in sorted(matches, key=re.Match.start):
        with suppress(ValueError):
            return _day(found.groupdict()).isoformat()
    return ""


def _day(parts: dict[str, str]) -> date:
    if "first" in parts:
        month, day = sorted((int(parts["first"]), int(parts["second"])))
        if month != day <= 12:
            raise ValueError("Either number could be the month.")
    elif "name" in parts:
        month = [bool(each.match(parts["name"])) for each in _MONTHS].index(True) + 1
        day = int(parts["day"])
    else:
        month, day = int(parts["month"]), int(parts["day"])
    return date(int(parts["year"]), month, day)
