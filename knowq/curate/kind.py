"""Registers the curate job."""

from knowq.jobs.kinds import Kind, Pool, Queue, StepRule

# A whole plan's curators run in one wave.
_QUEUE = Queue("curate", Pool("curate", 8, on_demand=True, preloads=("knowq.curate.preload",)))
_AROUND_CURATORS = StepRule(_QUEUE, time_limit=300, retry_for=300)

KIND = Kind(
    name="curate",
    plan=_AROUND_CURATORS,
    # It may wait for its wave and for a provider's pace. Each attempt pays for its searches.
    part=StepRule(_QUEUE, time_limit=1800, retry_for=60),
    finish=_AROUND_CURATORS,
    part_task="curator",
    parts_noun="curators",
    steps="knowq.curate.job:STEPS",
    result="knowq.curate.messages:CurateResult",
    describe="knowq.curate.summary:describe",
    waiting="knowq.curate.intake:waiting",
)
