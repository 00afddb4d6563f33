"""A small kind of job, registered as a new one would be: it counts the words in `*.words` files.

A file's first word can make its part misbehave.
"""

import os
import time
from pathlib import Path

from knowq.jobs.kinds import LOCAL_POOL, Kind, Pool, Queue, StepRule
from knowq.jobs.messages import JobRequest, JobResult, Message, PartOutcome
from knowq.jobs.steps import Failed, Followed, Parts, Plan, Steps
from knowq.system.errors import KnowqError, Outage
from tests.support.injected.injection import WITH_COUNTING_KIND

_HERE = Path(__file__).parent
ENVIRONMENT = {"PYTHONPATH": f"{_HERE / 'injected'}:{_HERE.parents[1]}:{WITH_COUNTING_KIND}"}

_AROUND = StepRule(Queue("digest", LOCAL_POOL), time_limit=60, retry_for=60)
_OWN_QUEUE = Queue("digest.files", Pool("count", 2, on_demand=True))

KIND = Kind(
    name="count",
    plan=_AROUND,
    part=StepRule(_OWN_QUEUE, time_limit=2, retry_for=1),
    part_task="file",
    steps=f"{__name__}:STEPS",
    result=f"{__name__}:Total",
    describe=f"{__name__}:describe",
    waiting=f"{__name__}:waiting",
)


class Arguments(Message):
    again: bool = False


class File(Message):
    path: Path


class Count(PartOutcome):
    words: int


class Total(JobResult):
    words: int
    failures: dict[str, str]


def request(project, **arguments):
    return JobRequest.of("count", project, Arguments(**arguments), ())


def waiting(project, settings, options):
    if any(project.root.glob("*.words")):
        yield request(project.root)


def describe(total):
    yield f"Counted {total.words} words."


def plan(step, arguments):
    return Plan(
        Message(), {path.stem: File(path=path) for path in step.project.root.glob("*.words")}
    )


def count(step, file):
    words = file.path.read_text().split()
    if words[0] == "hang":
        time.sleep(60)
    if words[0] == "fail":
        raise KnowqError(f"{file.path} holds “{words[1]}”, which cannot be counted.")
    if words[0] in ("stumble", "unavailable"):
        file.path.write_text(" ".join(words).removeprefix("stumble"))
        raise Outage("The counter is away.")
    return Count(words=len(words))


def finish(step, arguments, shared, outcomes):
    failures = {name: each.reason for name, each in outcomes.items() if isinstance(each, Failed)}
    words = sum(each.words for name, each in outcomes.items() if name not in failures)
    total = Total(words=words, failures=failures)
    return Followed(total, request(step.project.root)) if arguments.again else total


STEPS = Steps(Arguments, Message, plan, finish, Parts(File, Count, count))

if "KNOWQ_TEST_CHORD_ONLY" in os.environ:
    # Takes away every other way in which a finish could be sent.
    from knowq.jobs.store import JobStore
    from workers import tasks

    JobStore.take_due = tasks.send = lambda *_: ()
