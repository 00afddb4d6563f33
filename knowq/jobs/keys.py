"""Every Redis key that knowq uses, apart from Celery's own and the kinds' queues."""

JOB_PREFIX = "knowq:job:"
"""Hash for each job: its request, steps and outcomes. Expires after the job ends."""

JOBS = "knowq:jobs"
"""Sorted set: job ids by submission time."""

OPEN_JOBS = "knowq:jobs:open"
"""Set: the ids of unfinished jobs."""

DUE_STEPS = "knowq:due"
"""Sorted set: `<job>/<step>` by when the reconciler should next send it."""

WORKERS = "knowq:workers"
"""Hash: each worker's last heartbeat."""

WATCHED = "knowq:watched"
"""String: set for a few seconds at a time while Flower runs."""


def job(job_id: str) -> str:
    return JOB_PREFIX + job_id


def joinable(signature: str) -> str:
    """String: the open job that an equal request may join."""
    return f"knowq:join:{signature}"


def ledger(store: str) -> str:
    """Hash for each Knowz vault: Idempotency Key to ledger entry. Never expires."""
    return f"knowq:ledger:{store}"


def subjects(store: str) -> str:
    """Hash for each Knowz vault: the items and titles that are being written right now."""
    return f"knowq:subjects:{store}"


def semaphore(name: str) -> tuple[str, str]:
    """Sorted set of the calls in flight to a service, and string: when the next may start."""
    return f"knowq:gate:{name}:calls", f"knowq:gate:{name}:next"


def throttled(service: str) -> str:
    """String: set for a minute after a search provider answered 429."""
    return f"knowq:throttled:{service}"


def searched(service: str) -> str:
    """Sorted set: when each of the last minute's searches was sent to a provider."""
    return f"knowq:searched:{service}"


def failing(service: str) -> str:
    """String: set by a search provider's first failure, and removed by its next good reply."""
    return f"knowq:failing:{service}"


def fetched(job_id: str) -> str:
    """Hash for each running curate: the pages and robots.txt files that its curators have got."""
    return f"knowq:fetched:{job_id}"


def metrics_rows(job_id: str) -> str:
    """List for each curate: the rows that it wrote to `run-metrics.json`. Expires after a day."""
    return f"knowq:metrics:{job_id}"
