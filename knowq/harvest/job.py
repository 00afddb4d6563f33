"""The harvest job. Its finish compares the memories that were handed over with the earlier ones."""

from collections.abc import Mapping
from contextlib import closing

from knowq.harvest.messages import HarvestArguments, HarvestResult
from knowq.harvest.proposals import Proposals
from knowq.jobs.messages import Message, PartOutcome
from knowq.jobs.steps import Failed, Plan, Step, Steps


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
