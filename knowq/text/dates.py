"""Read a date as people write it. One that has two readings, such as 01/02/2024, has none.

A pattern finds it and dateutil reads it. Left to search alone, dateutil takes "Decision 12, 2024"
for a date, and dateparser guesses at 03-04-2024.
"""

import re
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import cache
from typing import TYPE_CHECKING

from knowq.system import clock

if TYPE_CHECKING:
    from dateutil.parser import parser

# English, German, French, Spanish, Portuguese and Italian.
_MONTHS = [
    tuple(names.split())
    for names in (
        "jan january januar jän jänner janv janvier ene enero janeiro gennaio",
        "feb february februar fév févr février fevrier febrero fev fevereiro febbraio",
        "mar march mär märz mars marzo março",
        "apr april avr avril abr abril aprile",
        "may mai mayo maio maggio",
        "jun june juni juin junio junho giugno",
        "jul july juli juil juillet julio julho luglio",
        "aug august août aout ago agosto",
        "sep sept september septembre septiembre set setembro settembre",
        "oct october okt oktober octobre octubre out outubro ottobre",
        "nov november novembre noviembre novembro",
        "dec december dez dezember déc décembre decembre dic diciembre dezembro dicembre",
    )
]
_NAME, _DAY = r"[^\W\d_]{3,10}+\.?", r"\d\d?(?:st|nd|rd|th|er|\.)?"
_SHAPES = (
    r"\d{4} ?[-/._年년] ?\d\d? ?[-/._月월] ?\d\d?[日일]?|20\d{6}",
    r"\d\d?\. ?\d\d?\. ?\d{4}|\d\d?[-/]\d\d?[-/]\d{4}",
    rf"{_DAY}(?: of | de |[ -]){_NAME}(?: de |,? |-)\d{{4}}",
    rf"(?<![^\W\d_]){_NAME}[ -]{_DAY}(?:, ?|[ -])\d{{4}}|\d{{4}}[ -]{_NAME}[ -]{_DAY}",
)
_DATE = re.compile(rf"(?<!\d)(?=((?:{'|'.join(_SHAPES)})(?!\d)))")
_PART = re.compile(r"\d+|[^\W\d_]{3,}")
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?P<time>[T ]\d\d:.*)?")


def read_date(text: str) -> str:
    """A timestamp if `text` is an ISO one, else the first day in it as YYYY-MM-DD, else ""."""
    if not (text := text.strip()[:200]):
        return ""
    if iso := _ISO.fullmatch(text):
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(text)
            moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
            return clock.timestamp(moment) if iso["time"] else text
    return next((day for _, day in dates_in(text) if day), "")


def dates_in(text: str) -> list[tuple[str, str]]:
    """Each date as it is written, and as YYYY-MM-DD or, if it has two readings, as ""."""
    dates, end = [], 0
    for found in _DATE.finditer(text):
        if found.start() >= end and (readings := _readings(found[1])):
            dates.append((found[1], readings.pop().isoformat() if len(readings) == 1 else ""))
            end = found.end(1)
    return dates


def _readings(written: str) -> set[date]:
    parts, readings = _PART.findall(written), set()
    has_year_first = len(parts[0]) > 2
    if not all(part.isdigit() or _parser().info.month(part) for part in parts):
        return set()
    # Only those who put the day first write dots.
    for day_first in [False] if has_year_first else [True] if "." in written else [True, False]:
        with suppress(ValueError, OverflowError):
            readings.add(_parser().parse("/".join(parts), dayfirst=day_first).date())
    return readings


@cache
def _parser() -> "parser":
    from dateutil.parser import parser, parserinfo  # An item's own dates need none.

    class Months(parserinfo):
        MONTHS = _MONTHS  # type: ignore[assignment]

    return parser(Months())
