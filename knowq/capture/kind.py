"""Registers the capture job."""

from knowq.jobs.kinds import LOCAL_POOL, Kind, Pool, Queue, StepRule

# Somebody is usually waiting for a save, and the largest queue takes well under a minute.
_LOCAL = StepRule(Queue("capture", LOCAL_POOL), time_limit=180, retry_for=120)
_REMOTE_POOL = Pool("remote", 4, on_demand=True, preloads=("knowq.vaults.knowz.session",))
# For one write: its turn, a server's throttling, and a language model's rewrite.
_REMOTE = StepRule(
    Queue("capture.remote", _REMOTE_POOL),
    time_limit=600,
    retry_for=120,
)

KIND = Kind(
    name="capture",
    plan=_LOCAL,
    part=_LOCAL,
    remote_part=_REMOTE,
    finish=_LOCAL,
    part_task="apply",
    parts_noun="batches",
    steps="knowq.capture.job:STEPS",
    result="knowq.capture.messages:FlushResult",
    describe="knowq.capture.summary:describe",
    waiting="knowq.capture.intake:waiting",
)
