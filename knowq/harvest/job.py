"""The harvest job. The command itself reads the memory, since no worker may see a user's home.

The finish compares the memories that were handed over with the earlier ones.
"""

import os
from collections.abc import Mapping
from contextlib import closing

from knowq.harvest.memory import memory_folders, read_memories
from knowq.harvest.messages import HarvestArguments, HarvestResult
from knowq.harvest.proposals import Proposals
from knowq.jobs.messages import JobRequest, JobRunner, Message, PartOutcome
from knowq.jobs.steps import Failed, Plan, Step, Steps
from knowq.project.root import Project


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
