"""Registers the curate job."""

from knowq.jobs.kinds import Kind, Pool, Queue, StepRule

# A whole plan's curators run at once.
_POOL = Pool("curate", 8, on_demand=True, preloads=("knowq.curate.preload",))
_FILES, _WEB = Queue("curate.files", _POOL), Queue("curate.web", _POOL)
_AROUND_CURATORS = StepRule(_FILES, time_limit=300, retry_for=300)

KIND = Kind(
    name="curate",
    plan=_AROUND_CURATORS,
    # One may wait for a large folder's index, or for a provider's limit.
    part=StepRule(_FILES, time_limit=1800, retry_for=60),
    remote_part=StepRule(_WEB, time_limit=1800, retry_for=60),  # Each attempt pays for searches.
    finish=_AROUND_CURATORS,
    part_task="curator",
    parts_noun="curators",
    steps="knowq.curate.job:STEPS",
    result="knowq.curate.messages:CurateResult",
    describe="knowq.curate.summary:describe",
    waiting="knowq.curate.intake:waiting",
)
