"""Compare what the vaults and the files hold with what their writers meant. All of it is pure."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from tests.capture.queue.careless import Case, check
from tests.support.careless import Note, items_of, problems
from tests.support.context import Context

KINDS = ("lost", "doubled", "stranded", "reordered", "altered", "misfound", "crashed")

_MARKER = re.compile(r"<[\w-]+x\d+>")
_NOTE_FAULTS = {"twice": "doubled", "lost or kept back": "lost", "not held whole": "lost"}

Histories = Mapping[str, Sequence[str]]
"""For each item, the texts that updates replaced and then its last: so each write stands once."""


class Problem(NamedTuple):
    kind: str
    detail: str


def check_changes(
    case: Case,
    before: Mapping[str, str],
    histories: Histories,
    queue: str,
    held_lines: Collection[int] = (),
) -> list[Problem]:
    """`before` has the items that were there. Only a block on one of `held_lines` may wait."""
    written = {item: _MARKER.findall("".join(texts)) for item, texts in histories.items()}
    times = Counter(marker for markers in written.values() for marker in markers)
    found = []
    for change in case.changes:
        if times[change.marker] > 1:
            found.append(Problem("doubled", change.marker))
        elif change.marker in queue:
            line = queue.count("\n", 0, queue.find(change.title))
            if times[change.marker] or line + 1 not in held_lines:
                found.append(Problem("stranded", f"{change.marker} is still in the queue"))
        elif not times[change.marker]:
            found.append(Problem("lost", change.marker))
    for item in before:
        meant = [each.marker for each in case.changes if each.item == item]
        got = [marker for marker in dict.fromkeys(written.get(item, ())) if marker in meant]
        if got != [marker for marker in meant if marker in got]:
            found.append(Problem("reordered", f"{item} got {got}"))
    if not found:
        after = {item: texts[-1] for item, texts in histories.items()}
        try:
            check(case, before, after, queue, held_lines)
        except (AssertionError, KeyError) as error:
            found.append(Problem("altered", repr(error)))
    return found


def check_notes(notes: Sequence[Note], context: Context, *, is_one_clone: bool) -> list[Problem]:
    """Two clones may each digest one committed note. It then has one mark, and no one order."""
    buffer = context.buffer.read_text() if context.buffer.exists() else ""
    waiting = [note for note in notes if not note.is_secret and note.marker in buffer]
    found = [Problem("stranded", f"{note.marker} is still in the buffer") for note in waiting]
    drained = [note for note in notes if note not in waiting]
    for fault, text in problems(drained, context, buffer, once=is_one_clone):
        found.append(Problem(_NOTE_FAULTS.get(fault, "altered"), f"{fault}: {text!r}"))
    if is_one_clone and len(context.increments) == 1:  # A run through midnight has two.
        found += _reordered(drained, context)
    return found


def _reordered(notes: Sequence[Note], context: Context) -> Iterator[Problem]:
    places: dict[str, list[int]] = {}
    for section, item in items_of(context):
        places.setdefault(section, []).extend(
            number for number, note in enumerate(notes) if note.marker in item
        )
    for section, numbers in places.items():
        if list(dict.fromkeys(numbers)) != sorted(set(numbers)):
            yield Problem("reordered", f"{section} has the notes {numbers}")


def check_sources(meant: Sequence[dict], merged: Sequence[dict]) -> list[Problem]:
    """`meant` are the candidates of the same curates, run one after the other and undisturbed."""
    times = Counter(each["url"] for each in merged)
    found = [Problem("lost", each["url"]) for each in meant if not times[each["url"]]]
    found += [Problem("doubled", url) for url, count in times.items() if count > 1]
    return found + [Problem("altered", str(each)) for each in merged if each not in meant]


def check_search(word: str, meant: Collection[str], found: Collection[str]) -> list[Problem]:
    is_right = sorted(found) == sorted(meant)
    return [] if is_right else [Problem("misfound", f"{word} gave {found}, not {meant}")]
