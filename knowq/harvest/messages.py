"""What a harvest is asked and what it answers. No memory's text or name goes through Redis."""

from collections.abc import Iterator

from knowq.jobs.messages import JobResult, Message, tally
from knowq.text.decoding import counted


class HarvestArguments(Message):
    run: str
    """Marks what this harvest proposes, so that a repeated step counts the same."""


class HarvestResult(JobResult):
    proposed: int = 0
    """By this harvest."""
    waiting: int = 0
    held: int = 0
    """The memories that seem to hold a credential."""
    # The command adds the rest, after the job.
    personal: int = 0
    folders: list[str] = []
    warnings: list[str] = []
    """On the files that could not be read."""

    @property
    def tally(self) -> str:
        return tally({"proposed": self.proposed, "held": self.held})

    @property
    def needs_attention(self) -> bool:
        return bool(self.held or self.warnings)


def describe(result: HarvestResult) -> Iterator[str]:
    source = f" from {' and '.join(result.folders)}" if result.folders else ""
    yield f"Harvest: {counted(result.proposed, 'new proposal')}{source}."
    if result.personal:
        yield f"  {counted(result.personal, 'memory', 'memories')} left out as personal."
    if result.held:
        yield f"  {counted(result.held, 'memory', 'memories')} held for a likely credential."
    yield from (f"  {each}" for each in result.warnings)
    if result.waiting or result.held:
        yield "Nothing is shared until you accept it. Next: knowq review"
