"""Registers the harvest job. It has no `waiting`, since only a typed command may start it."""

from knowq.jobs.kinds import LOCAL_POOL, Kind, Queue, StepRule

# It needs only the state folder, as a digest does, so a deployment needs no worker for it.
_RULE = StepRule(Queue("digest", LOCAL_POOL), time_limit=120, retry_for=120)

KIND = Kind(
    name="harvest",
    plan=_RULE,
    finish=_RULE,
    steps="knowq.harvest.job:STEPS",
    result="knowq.harvest.messages:HarvestResult",
    describe="knowq.harvest.messages:describe",
)
