"""The harvest job. The command itself reads the memory, since no worker may see a user's home.

The finish compares the memories that were handed over with the earlier ones. No memory's text or
name goes through Redis.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import closing

from knowq.harvest.memory import memory_folders, read_memories
from knowq.harvest.proposals import Proposals
from knowq.jobs.messages import JobRequest, JobResult, JobRunner, Message, PartOutcome, tally
from knowq.jobs.steps import Failed, Plan, Step, Steps
from knowq.project.root import Project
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


def run_harvest(project: Project, runner: JobRunner) -> HarvestResult:
    places = memory_folders(project)
    folders = [each for each in places if each.is_dir()]
    if not folders:
        runner.notice(f"Claude Code has no memory of this project in {places[0]}.")
    reading = read_memories(folders)
    with closing(Proposals(project)) as proposals:
        proposals.hand_over(reading.memories, withdrawn=reading.personal)
    arguments = HarvestArguments(run=os.urandom(6).hex())
    request = JobRequest.of("harvest", project.root, arguments, [proposals.path])
    own = {"personal": len(reading.personal), "folders": [*map(str, folders)]}
    result = runner.run(request, HarvestResult)
    return result.model_copy(update=own | {"warnings": reading.problems})


def plan(step: Step, arguments: HarvestArguments) -> Plan[Message, Message]:
    return Plan(Message())


def finish(
    step: Step, arguments: HarvestArguments, _: Message, __: Mapping[str, PartOutcome | Failed]
) -> HarvestResult:
    step.confine(step.project.state_dir)
    with closing(Proposals(step.project)) as proposals:
        step.check_lease()
        proposals.propose(arguments.run)
        waiting = proposals.waiting()
    clean = [each for each in waiting if not each.memory.credential]
    proposed = sum(each.run == arguments.run for each in clean)
    return HarvestResult(proposed=proposed, waiting=len(clean), held=len(waiting) - len(clean))


STEPS: Steps[HarvestArguments, Message, Message, PartOutcome] = Steps(
    HarvestArguments, Message, plan, finish
)
