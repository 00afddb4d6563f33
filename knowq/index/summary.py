"""An index job's result in words."""

from collections.abc import Iterator

from knowq.index.messages import IndexResult
from knowq.text.decoding import counted


def describe(result: IndexResult) -> Iterator[str]:
    documents = counted(result.documents, "document")
    documents += f" and {counted(result.commits, 'commit')}" * bool(result.commits)
    if result.model:
        embedded = counted(result.embedded, "new passage")
        yield f"Indexed {documents}, and embedded {embedded} with {result.model}."
    else:
        yield f"Indexed {documents}, by words only."
    yield from result.warnings
    yield from result.failures
