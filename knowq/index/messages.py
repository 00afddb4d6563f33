"""What an index job is asked and what it answers. None of it holds the user's text."""

from collections.abc import Iterator

from knowq.jobs.messages import JobResult, Message, PartOutcome, tally
from knowq.text.decoding import counted


class IndexArguments(Message):
    rebuild: bool = False
    download: bool = False
    """Whether the worker may fetch the model. Only a person's own command sets it."""


class Surveyed(Message):
    documents: int = 0
    model: str | None = None
    warnings: list[str] = []
    failures: list[str] = []


class Batch(Message):
    """The documents of one index whose numbers lie in a range."""

    collection: str
    first: int
    last: int
    embeds: bool = True
    """Else it only takes in the words of some commits."""


class Embedded(PartOutcome):
    passages: int = 0
    commits: int = 0

    @property
    def tally(self) -> str:
        return tally({"commits read": self.commits, "embedded": self.passages})


class IndexResult(JobResult):
    documents: int = 0
    commits: int = 0
    """Those that a search of this checkout can find."""
    embedded: int = 0
    """The passages that this job embedded."""
    model: str | None = None
    """None for words only."""
    warnings: list[str] = []
    failures: list[str] = []

    @property
    def tally(self) -> str:
        return tally({"documents": self.documents, "embedded": self.embedded})

    @property
    def needs_attention(self) -> bool:
        return bool(self.failures)


def describe(result: IndexResult) -> Iterator[str]:
    documents = counted(result.documents, "document")
    documents += f" and {counted(result.commits, 'commit')}" * bool(result.commits)
    if result.model and not result.embedded:  # Another job has, such as that of `init`.
        yield f"Indexed {documents}, by words and by meaning, with {result.model}."
    elif result.model:
        embedded = counted(result.embedded, "new passage")
        yield f"Indexed {documents}, and embedded {embedded} with {result.model}."
    else:
        yield f"Indexed {documents}, by words only."
    yield from result.warnings
    yield from result.failures
