"""What a worker's processes share. A spawned one inherits only the environment, and asks here."""

import os
from functools import cache

from knowq.jobs.connection import open_redis
from knowq.jobs.embedded import MEMBER_VARIABLE, Stack
from knowq.jobs.store import JobStore
from knowq.project.settings import Settings, load_settings


@cache
def own_settings() -> Settings:
    return load_settings()


def embedded_stack() -> Stack | None:
    """The stack whose Redis we serve, unless that is a deployed one."""
    is_embedded = MEMBER_VARIABLE in os.environ or not own_settings().redis_url
    return Stack.of_user() if is_embedded else None


def redis_url() -> str:
    stack = embedded_stack()
    return stack.redis_url if stack else own_settings().redis_url or ""


@cache
def job_store() -> JobStore:
    return JobStore(open_redis(redis_url()))
