"""Registers the digest job."""

from knowq.jobs.kinds import LOCAL_POOL, Kind, Queue, StepRule

# Hooks submit most digests and nobody waits for them, so an outage is worth sitting out.
_RULE = StepRule(Queue("digest", LOCAL_POOL), time_limit=300, retry_for=600)

KIND = Kind(
    name="digest",
    plan=_RULE,
    finish=_RULE,
    steps="knowq.digest.job:STEPS",
    result="knowq.digest.messages:DigestResult",
    describe="knowq.digest.messages:describe",
    waiting="knowq.digest.intake:waiting",
)
