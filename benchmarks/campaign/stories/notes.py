"""A careless agent fills a buffer while digests drain it."""

from collections.abc import Iterator, Sequence

from benchmarks.campaign.checker import Problem, check_notes, check_search
from benchmarks.campaign.stories.base import Story
from tests.support.careless import Note, sloppy_note
from tests.support.cli import Knowq
from tests.support.context import Context
from tests.support.git import Git

_NOTES, _AT_ONCE = 20, 4
_SEARCHES = 2


class Notes(Story):
    def play(self) -> None:
        Git.init(self.knowq)
        self.context = Context(self.root)
        # Only the last may leave a fence open: with a later fence, the two read as one quotation.
        self.notes = [sloppy_note(self.rng, f"m{n}z", n == _NOTES - 1) for n in range(_NOTES)]
        self.accepted["notes"] = _NOTES
        texts = [note.text for note in self.notes]
        pieces = ("".join(texts[n : n + _AT_ONCE]) for n in range(0, _NOTES, _AT_ONCE))
        self.append_and_drain(self.context.buffer, pieces, "digest")

    def check(self) -> Iterator[Problem]:
        yield from check_notes(self.notes, self.context, is_one_clone=True)
        digested = [note for note in self.notes if not note.is_secret]
        yield from found_once(self, self.knowq, self.rng.sample(digested, _SEARCHES))


def found_once(story: Story, knowq: Knowq, notes: Sequence[Note]) -> Iterator[Problem]:
    for note in notes:
        found = story.system.ask(knowq, "search", note.marker, "--exact")["items"]
        story.accepted["searches"] += 1
        yield from check_search(note.marker, ["note"], [each["kind"] for each in found])
