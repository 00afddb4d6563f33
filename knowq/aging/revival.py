"""A note that repeats a superseded one word for word takes the decision back."""

from collections.abc import Callable, Sequence

from knowq.increments.entry import Entry
from knowq.search.reader import Recall

_TITLE_CHARACTERS = 300


def to_supersede(
    recall: Recall, written: Callable[[Sequence[str]], str], given: Sequence[str]
) -> list[str]:
    """The ids that a new note must name. `written` gives its text for any such list.

    They are part of its identity. So with them it is a new record, whereas the old text that
    git may bring back to the buffer is still a repeat.
    """

    def entry(ids: Sequence[str]) -> Entry:
        return Entry.of(written(ids), 0, has_head=True)

    lineage = recall.lineage
    namesakes = recall.records.having("title", [entry(given).summary[:_TITLE_CHARACTERS]])
    same = [
        lineage.applied(each)
        for each in namesakes
        if each.id == entry(each.document.claims.supersedes).id
    ]
    for each in same:
        named = each.document.claims.supersedes
        if each.document.status == "current" and set(given) <= set(named):
            return list(named)  # It stands already, so this is only a repeat.
    outdated = [each for each in same if each.document.status != "current"]
    successors = (newer for each in outdated for newer in each.superseded_by or [each.id])
    return list(dict.fromkeys([*given, *successors]))
