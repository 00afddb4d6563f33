"""What a document says of itself: its title, date and status, in the usual styles of ADRs."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from knowq.text.dates import read_date
from knowq.text.front_matter import FrontMatter
from knowq.text.markdown import closes, split_fence
from knowq.vaults.base import Status

_LABELS = {
    "title": "title|titre|titel|t[ií]tulo|タイトル|标题",
    "status": "(?:decision |adr |current )?status|state|statut|[eé]tat|estado|stato|situação"
    "|статус|ステータス|状[态態]|狀態|상태",
    "date": "(?:decision |creation )?date|created|decided|datum|fecha|data|дата"
    "|日付|日期|作成日|決定日|날짜",
    "successor": "super[sc]eded[ _-]by|replaced[ _-]by",
    "author": r"authors?|author\(s|autor(?:es)?|auteurs?|作者",
}
_LABEL = re.compile("|".join(f"(?P<{name}>{words})" for name, words in _LABELS.items()))
# The earliest match in a status decides, unless it goes on to name a successor.
_STATUSES: dict[Status, str] = {
    "rejected": "not accepted|reject|declined|withdrawn|abandon|rejet|refus|abgelehnt|verworfen"
    "|rechaz|rejeit|rifiut|отклон|却下|否決|拒绝|거부",
    "superseded": "super[sc]eded|replaced|remplacé|ersetzt durch|ersetzt$|abgelöst|reemplazad"
    "|sustituid|substitu[ií]d|supersedid|sostituit|заменен|заменён|置換|置き換え|取代|替代|대체",
    "deprecated": "deprecat|obsol|outdated|retired|déprécié|caduc|veraltet|depreciad|descontinuad"
    "|устарел|非推奨|廃止|弃用|废弃|폐기",
    "proposed": "propos|draft|pending|wip|on hold|(?:in|under) (?:review|discussion)|en cours"
    "|brouillon|vorgeschlagen|entwurf|propuest|borrador|rascunho|предлож|提案|草案|提议|検討中|제안",
    "current": "accept|approv|adopt|active|implemented|decided|akzeptiert|angenommen|acept|aceit"
    "|aprova|accett|принят|承認|採用|接受|승인",
}
_STATUS = re.compile("|".join(f"(?P<{name}>{words})" for name, words in _STATUSES.items()))
_HAS_SUCCESSOR = re.compile(r"(?:^|[.,;:(—–-] ?|\b(?:now|then|but|later) )\W*super[sc]eded\b")
PARTLY = re.compile(r"\bpart(?:ly|ial|iel|s? of)|in part|teilweise|parcial|частично|一部|部分")
_NOTHING = re.compile(r"\W*(?:n/?a|none|no|null|nil|tbd|nothing|not .*)?\W*|[{<].*")

_HEADING = re.compile(r" {0,3}(#{1,6})(?!#)[ \t\xa0]*+(.*)")
_SECTION = re.compile(r"context(?: and problem statement)?|background|summary|decision", re.I)
_UNDERLINE = re.compile(r"(=+|-+)\s*")
_LINK = re.compile(r"!?\[([^\[\]]*+)\]\([^()]*+\)")
HEAD_CHARACTERS = 20_000
_LINE_CHARACTERS = 500  # The patterns above are quadratic on a run of punctuation.


class Header(NamedTuple):
    title: str = ""
    date: str = ""
    status: Status = "current"


def read_header(front: FrontMatter, text: str) -> Header:
    """The front matter wins over the text."""
    said: dict[str, list[str]] = {name: [] for name in (*_LABELS, "heading")}
    for name, value in statements(text[:HEAD_CHARACTERS]):
        said[name].append(value)
    successors = [*_lines_of(front, "superseded_by", "superseded-by"), *said["successor"]]
    statuses = _lines_of(front, "status") or said["status"]
    dates = [front.text("created", "date"), *said["date"], *statuses[:1]]
    titles = [front.text("title"), *map(_plain, [*said["heading"][:1], *said["title"]])]
    return Header(
        title=" ".join(next(filter(None, titles), "").split()),
        date=next(filter(None, map(read_date, dates)), ""),
        status=_status(statuses, successors),
    )


def status_of(front: FrontMatter, text: str) -> Status:
    """For a saved text, which speaks of its own status only if it opens with a heading."""
    is_document = text.startswith("# ")
    if not is_document and not any(key.startswith(("status", "super")) for key, _ in front.entries):
        return "current"
    return read_header(front, text if is_document else "").status


def _lines_of(front: FrontMatter, *keys: str) -> list[str]:
    return [each[:_LINE_CHARACTERS] for key in keys for each in front.texts(key)]


def _status(statuses: list[str], successors: list[str]) -> Status:
    lines = [_LINK.sub("link", re.sub(r"~~.*?~~", "", each)).lower() for each in statuses]
    lines += [f"superseded {each}".lower() for each in successors if _names_something(each)]
    whole = [line for line in lines if not PARTLY.search(line)]
    if lines and len(set(_said_in(lines[0]))) > 2:
        return "proposed"  # A template, which lists the choices.
    if any(_HAS_SUCCESSOR.search(line) for line in whole):
        return "superseded"
    first = lines[0] if lines and lines[0] in whole else ""
    return next(_said_in(first), "current")


def _said_in(line: str) -> Iterator[Status]:
    for found in _STATUS.finditer(line):
        yield next(status for status in _STATUSES if found[status])


def _names_something(value: str) -> bool:
    return not _NOTHING.fullmatch(value.strip().lower())


def statements(text: str) -> Iterator[tuple[str, str]]:
    """Fields and tables above the first section, and the lines of sections such as Status."""
    section, is_head, is_first = "", True, True
    columns: list[str] = []
    for level, line in prose_lines(text):
        if not level and section:
            yield from list(_fields(line)) or [(section, line)]
        elif not level:
            if is_head:
                cells = [cell.strip() for cell in line.strip().strip("|").split("|")]
                yield from _row(columns, cells) if line.lstrip()[:1] == "|" else _fields(line)
        elif not (section := _label(line)):
            if fields := list(_fields(line)):  # As in "## Status: Accepted".
                yield from fields
            elif (is_first or (level == 1 and is_head)) and not _SECTION.fullmatch(line):
                yield "heading", line
            elif not re.search("meta|info", line.lower()):
                is_head = False
        is_first = is_first and not level


def prose_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line of prose with its level as a heading, or 0."""
    lines = re.sub(r"<!--.*?(?:-->|\Z)", "", text, flags=re.DOTALL).split("\n")
    fence = ""
    for line, below in zip(lines, [*lines[1:], ""], strict=True):
        if fence:
            fence = "" if closes(fence, line) else fence
        elif opening := split_fence(line):
            fence = opening[0]
        elif heading := _HEADING.match(line[:_LINE_CHARACTERS]):
            yield len(heading[1]), re.sub(r"\s#+$", "", heading[2].rstrip())
        elif line.strip(" \t\xa0=-|:*_"):
            is_heading = line[0].isalnum() and _UNDERLINE.fullmatch(below)
            yield (1 if below[0] == "=" else 2) if is_heading else 0, line[:_LINE_CHARACTERS]


def _row(columns: list[str], cells: list[str]) -> Iterator[tuple[str, str]]:
    """A table has a label and its value in each row, or its labels in the row above."""
    labels = [_label(cell) for cell in cells]
    if columns:
        yield from ((name, cell) for name, cell in zip(columns, cells, strict=False) if name)
        columns.clear()
    elif any(labels[1:]) or (labels[0] and len(list(filter(None, cells))) > 2):
        columns += labels
    elif labels[0] and len(cells) > 1:
        yield labels[0], cells[1]


def _fields(line: str) -> Iterator[tuple[str, str]]:
    for field in re.split(r" [|·] (?=\W*\w+\W*:)|<br ?/?>", line):
        label, *value = re.split("[:：=]", field, maxsplit=1)
        if value and (name := _label(label)):
            yield name, value[0].strip("*_ \t\xa0\"'")


def _label(text: str) -> str:
    found = _LABEL.fullmatch(re.sub(r"^[\W\d_]+|[\W_]+$", "", text[:60]).lower())
    return found.lastgroup or "" if found else ""


def _plain(heading: str) -> str:
    heading = re.sub(r"\s*\{#[\w-]+\}$", "", _LINK.sub(r"\1", heading))
    return re.sub(r"^\*\*(.*)\*\*$", r"\1", heading)
