"""Give results their status, and put what replaced one above it."""

from collections.abc import Callable, Iterable, Iterator

from knowq.aging.lineage import Lineage
from knowq.search.found import Found


def with_successors(
    results: Iterable[Found], lineage: Lineage, snippet: Callable[[Found], str]
) -> Iterator[Found]:
    """A successor answers whatever its predecessor did, so it takes over that one's evidence."""
    listed = [lineage.applied(each) for each in results]
    hits = {each.id: each for each in listed}
    brought: set[str] = set()
    for each in listed:
        for newer in lineage.latest(each) if each.superseded_by else ():
            if newer.id not in brought:
                brought.add(newer.id)
                hit = hits.get(newer.id) or lineage.applied(newer)._replace(snippet=snippet(newer))
                yield hit._replace(evidence=each.evidence)
        if each.id not in brought or each is not hits[each.id] or each.superseded_by:
            yield each
        brought.add(each.id)
