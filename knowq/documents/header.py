"""What a document says of itself: its title, dates, status and names, as ADRs and notes do."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import PurePath
from typing import NamedTuple

from knowq.documents import Status
from knowq.documents.markdown import Leaf, leaves_of
from knowq.documents.status import LINE_CHARACTERS, LINK, Stated, is_status, read_status
from knowq.text.front_matter import FrontMatter

NAME_KEY = "knowq_name"
"""In an imported item's front matter, the name that its file had."""

_LABELS = {
    "title": "title|titre|titel|t[ií]tulo|タイトル|标题",
    "status": "(?:decision |adr |current |document )?status(?: history| log)?|statut|[eé]tat"
    "|estado|stato|situação|статус|ステータス|状[态態]|狀態|상태",
    "state": "state",
    "date": "(?:decision |creation )?date|created|decided|datum|fecha|data|дата"
    "|日付|日期|作成日|決定日|날짜",
    "updated": "(?:last[ -])?(?:updated|modified)",
    "successor": r"super[sc]eded[\W_]+by|replaced[ _-]by",
    "author": r"authors?|author\(s|autor(?:es)?|auteurs?|作者",
}
_LABEL = re.compile("|".join(f"(?P<{name}>{words})" for name, words in _LABELS.items()))
_MAY_STATE = re.compile("|".join(_LABELS[e] for e in ("status", "state", "successor", "author")))
_ANY_FIELD = re.compile(r"[*_]*+([^\W\d][\w ()/-]{0,30}?)[*_ ]*+(?:[:：]|= )")
_BANNER = re.compile(r"\W*(?:this \w+ (?:is|was|has been) )?super[sc]eded\W+by\b(.+)", re.I)
_NO_SUCCESSOR = re.compile(r"\W*(?:n/?a|none|no|null|nil|tbd|nothing|not .*|this\b.*)?\W*|[{<].*")
_SECTION = re.compile(r"(?i)(?:context(?: and problem statement)?|background|summary|decision):?")
_UPDATED = ("updated", "last_updated", "lastupdated", "lastmod", "modified")
_FURTHER_DOWN = {"status": "aside", "state": "aside", "title": ""}
_MOST_STATEMENTS = 200


class Statements(NamedTuple):
    """The lines that give each thing, from the front matter or else from the text."""

    statuses: Sequence[str]
    successors: Sequence[str]
    dates: Sequence[str]
    updates: Sequence[str]
    titles: Sequence[str]
    authors: Sequence[str]

    @property
    def stated(self) -> Stated | None:
        named = (each for each in self.successors if not _NO_SUCCESSOR.fullmatch(each.lower()))
        replaced = (read_status([f"Superseded by {each}"]) for each in named)
        whole = (each for each in replaced if each and each.status == "superseded")
        return next(whole, None) or read_status(self.statuses)


_NOTHING_SAID = Statements((), (), (), (), (), ())


def title_of(front: FrontMatter, body: str, said: Statements, stem: str) -> str:
    """Empty if it gives none. `stem` is its file's."""
    heading = _title_heading(leaves_of(body), stem, is_record=said.stated is not None)
    titles = [front.text("title"), *map(_plain, [heading, *said.titles])]
    return " ".join(next(filter(None, titles), "").split())


def statements(front: FrontMatter, body: str) -> Statements:
    """`body` is empty for a text that does not speak of itself."""
    said: dict[str, list[str]] = defaultdict(list)
    for name, value in _said_in(leaves_of(body)) if body else ():
        if len(said[name]) == _MOST_STATEMENTS:  # A log has its latest entry at either end.
            del said[name][_MOST_STATEMENTS // 2]
        said[name].append(value)
    # Further down, a status may be that of an option or an example.
    asides = said["aside"] if len(said["aside"]) == 1 and is_status(said["aside"][0]) else []
    typed = front.written("status").strip()
    statuses = front.texts("status") or ([typed] if ":" in typed or "|" in typed else [])
    successors = [*front.texts("superseded_by", "superseded-by"), *said["successor"]]
    return Statements(
        statuses=_short(statuses) or said["status"] or said["state"] or asides,
        successors=_short(successors),
        dates=[front.text("created", "date", "pubdate", "published"), *said["date"]],
        updates=[front.text(*_UPDATED), *said["updated"]],
        titles=said["title"],
        authors=_short([*front.texts("author", "authors"), *said["author"]]),
    )


def saved_statements(front: FrontMatter, text: str) -> Statements:
    """A saved text speaks of itself only if it opens with a title, or was a file."""
    is_document = text.startswith("# ") or bool(front.raw(NAME_KEY))
    return standing_statements(front, text if is_document else "")


def standing_statements(front: FrontMatter, text: str) -> Statements:
    """Only its statuses, successors and authors are sure to be there."""
    # Parsing is what takes the time, and a vault may have many thousands of items.
    if _MAY_STATE.search(text.lower()):
        return statements(front, text)
    has_keys = any(_MAY_STATE.match(key) for key, _ in front.entries)
    return statements(front, "") if has_keys else _NOTHING_SAID


def saved_status(front: FrontMatter, text: str) -> Status:
    stated = saved_statements(front, text).stated
    return stated.status if stated else "current"


def names_of(front: FrontMatter, name: str) -> tuple[str, ...]:
    """What else a document is found by: its file's name, aliases, tags and description."""
    stem = PurePath(front.text(NAME_KEY) or name).stem
    listed = front.texts("aliases", "alias", "tags", "tag", "keywords", "description", "summary")
    return tuple(dict.fromkeys(filter(None, [words_of(stem), *listed])))


def words_of(stem: str) -> str:
    return " ".join(re.split(r"[-_\s]+", stem)).strip()


def first_heading(body: str) -> str:
    """Of any level, unless it only names a part that every record has."""
    first = next((leaf for leaf in leaves_of(body) if leaf.level), None)
    return " ".join(_plain(first.source).split()) if first and _can_be_title(first) else ""


def unwrapped(source: str) -> Iterator[str]:
    """A paragraph's lines, each with those that only carry its sentence on."""
    whole = before = ""
    for line in source.split("\n"):
        if whole and not _carries_on(before, line):
            yield whole
            whole = ""
        whole, before = f"{whole} {line}".lstrip()[:LINE_CHARACTERS], line[-LINE_CHARACTERS:]
    yield whole


def _carries_on(before: str, line: str) -> bool:
    words = len(before.split())
    is_open = before[-1:].islower() or before.endswith((",", "-", "—", "–"))
    if _ANY_FIELD.match(line):
        return line[0].islower() and words > 5 and is_open and not _ANY_FIELD.match(before)
    if line.lstrip("*_`\"'(")[:1].islower():
        return words > 5 or (is_open and words > 1)
    return is_open and not line[:1].isdigit() and (words > 5 or before.endswith(" by"))


def opening_heading(leaves: Sequence[Leaf]) -> str:
    """The heading that opens a document, if all the rest stands under it."""
    first, *others = leaves or [Leaf("paragraph", "")]
    is_sole = first.level and not any(0 < each.level <= first.level for each in others)
    return first.source if is_sole and _can_be_title(first) else ""


def _title_heading(leaves: Sequence[Leaf], stem: str, *, is_record: bool) -> str:
    """A lower heading is a section, unless it is a record's first or the file is named after it."""
    named = set(re.findall(r"[^\W\d_]{3,}", stem.casefold())) - {"index", "readme"}
    for number, leaf in enumerate(each for each in leaves if each.level):
        if _label(leaf.source) or any(_fields(leaf.source)):
            continue
        words = set(re.findall(r"[^\W\d_]{3,}", leaf.source[:LINE_CHARACTERS].casefold()))
        is_named = len(named & words) * 2 > len(named) and opening_heading(leaves)
        is_own = not number and (is_record or is_named or not named)
        if _can_be_title(leaf) and (leaf.level == 1 or is_own):
            return leaf.source
        if not _is_about_itself(leaf):
            break
    return ""


def _can_be_title(heading: Leaf) -> bool:
    source = heading.source
    return not (_label(source) or any(_fields(source)) or _SECTION.fullmatch(source))


def _is_about_itself(heading: Leaf) -> bool:
    return bool(re.search("meta|info|properties", heading.source.lower()))


def _said_in(leaves: Sequence[Leaf]) -> Iterator[tuple[str, str]]:
    """Fields and tables above the first section, and the lines of sections such as Status."""
    section, is_head, top, is_first, is_empty = "", True, 6, True, False
    for (level, _), group in groupby(leaves, lambda leaf: (leaf.level, bool(leaf.level) and leaf)):
        if not level:
            yield from _said_under(section, list(group), is_head=is_head)
            is_empty = False
            continue
        heading = next(group)
        line, was_first, is_first = heading.source[:LINE_CHARACTERS], is_first, False
        if section == "status" and is_empty and is_status(line):  # As under a rule of dashes.
            yield section, line
            continue
        section, fields, is_empty = _label(line), list(_fields(line)), True
        is_own = is_head or level <= top
        if section or fields:  # The second as in "## Status: Accepted".
            yield from (
                (name if is_own else _FURTHER_DOWN.get(name, name), value) for name, value in fields
            )
            is_own = is_head if section in ("state", "title") else is_own
            section = section if is_own else _FURTHER_DOWN.get(section, section)
        elif not (was_first or (level == 1 and is_head)) or _SECTION.fullmatch(line):
            is_head, top = is_head and _is_about_itself(heading), min(top, max(level, 2))


def _said_under(section: str, leaves: list[Leaf], *, is_head: bool) -> Iterator[tuple[str, str]]:
    """What stands between two headings. A label without a value takes the block that follows."""
    waiting, has_spoken = "", False
    for (kind, _), block in groupby(leaves, lambda leaf: (leaf.kind, leaf.start)):
        opened, waiting = waiting, ""
        if kind == "table" and (is_head or section):
            yield from _table([leaf.cells for leaf in block], opened or section)
        for line in (
            e for leaf in block if kind in ("paragraph", "list") for e in unwrapped(leaf.source)
        ):
            fields = list(_fields(line))
            is_other_field = (field := _ANY_FIELD.match(line)) and not is_status(field[1])
            if not (is_head or section):
                yield from (("aside", v) for name, v in fields if name == "status" and v)
            elif (label := _label(line)) and not _is_status_too(line, opened or section):
                opened = waiting = label
            elif fields:
                opened = waiting = ""
                yield from fields
            elif opened and not is_other_field:
                waiting = ""
                yield opened, line
            elif section and not (section == "aside" and has_spoken):
                has_spoken = True
                yield section, line
            else:
                opened = waiting = ""
                if is_head and (banner := _BANNER.match(line)):
                    yield "successor", banner[1]


def _is_status_too(label: str, under: str) -> bool:
    """Under Status, "Decided" is one, and not the label of a date."""
    return under == "status" and label.strip("*_. ").lower() in ("decided", "created")


def _table(rows: list[list[str]], section: str) -> Iterator[tuple[str, str]]:
    """A table has a label and its value in each row, or its labels in the first."""
    rows = [[cell[:LINE_CHARACTERS] for cell in row] for row in rows if any(row)]
    columns = [_label(cell) for cell in rows[0]] if rows else []
    has_columns = any(columns[1:]) or len(list(filter(None, rows[0] if rows else ()))) > 2
    if not (has_columns and any(columns)):
        for row in rows[bool(section and rows and not columns[0] and len(rows) > 1) :]:
            if _label(row[0]) and len(row) > 1:
                yield _label(row[0]), row[1]
            elif section:
                yield section, "; ".join(row)
        return
    # With more rows, it is a log of this record's statuses, or else a list of other records.
    is_log = bool(section) or ("date" in columns and columns[0] in ("date", "status"))
    is_keyed = len(rows) > 2 and not is_log and any(_label(row[0]) for row in rows[1:])
    for row in rows if is_keyed else rows[1:] if len(rows) == 2 or is_log else ():
        said = dict(
            zip([_label(row[0])], row[1:], strict=False)
            if is_keyed
            else zip(columns, row, strict=False)
        )
        if len(rows) > 2 and said.get("status"):
            said["status"] = f"{said.get('date', '')} {said['status']}"
        yield from ((name, cell) for name, cell in said.items() if name)


def _fields(line: str) -> Iterator[tuple[str, str]]:
    for field in re.split(r" [|·] (?=\W*\w+\W*:)|<br ?/?>", line[:LINE_CHARACTERS]):
        label, *value = re.split(
            "[:：]|(?<=\\w) = (?=[\"'\\d])", field, maxsplit=1
        )  # Or as TOML has it.
        if value and (name := _label(label)):
            yield name, value[0].strip("*_ \t\"'")


def _label(text: str) -> str:
    if len(text) > 60:
        return ""
    found = _LABEL.fullmatch(re.sub(r"^[\W\d_]+|[\s*_:：.)`]+$", "", text).lower())
    return found.lastgroup or "" if found else ""


def _short(lines: Sequence[str]) -> list[str]:
    return [each[:LINE_CHARACTERS].strip() for each in lines[:_MOST_STATEMENTS]]


def _plain(heading: str) -> str:
    heading = re.sub(r"\s*\{#[\w-]+\}$", "", LINK.sub(r"\2", heading[:LINE_CHARACTERS]))
    return re.sub(r"^\*\*(.*)\*\*$", r"\1", heading)
