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

TASKS = "knowq:tasks"
"""Stream: how each of the last `MOST_TASKS` tasks ended, for Flower."""
MOST_TASKS = 10_000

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


def notes(job_id: str) -> str:
    """Hash for each curate: what its steps have read and done. Expires after a day."""
    return f"knowq:notes:{job_id}"


def pages(base: str) -> str:
    """Hash for each knowledge base: compressed pages that a curate's finish has yet to store."""
    return f"knowq:pages:{base}"


def cached(base: str) -> str:
    """Hash for each knowledge base, while a curate runs: its cache's entries, without the texts."""
    return f"knowq:cached:{base}"
