"""Registers the index job."""

from knowq.jobs.kinds import Kind, Pool, Queue, StepRule

# Each slot holds a copy of the model, of about 100 MB, while it embeds.
_POOL = Pool("index", 2, on_demand=True, niceness=15)
# The plan may download the model, or read a large vault for the first time.
_RULE = StepRule(Queue("index", _POOL), time_limit=900, retry_for=120)

KIND = Kind(
    name="index",
    plan=_RULE,
    part=_RULE,
    finish=_RULE,
    part_task="embed",
    parts_noun="batches",
    steps="knowq.index.job:STEPS",
    result="knowq.index.messages:IndexResult",
    describe="knowq.index.summary:describe",
)
