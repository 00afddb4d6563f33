"""The limit on calls to a service, on a real Redis."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from knowq.jobs import semaphore as gates
from knowq.jobs.record import Lease
from knowq.jobs.semaphore import Semaphore, SemaphoreTimeout, held_by

KILLED = Lease("job", "a step", "first")


def enters_beside_the_killed(redis, lease):
    async def enter_both():
        async with AsyncExitStack() as stack:
            for each in (KILLED, lease):
                with held_by(each):
                    semaphore = Semaphore(redis, "service", 1)
                await stack.enter_async_context(semaphore.acquired(wait=0))

    try:
        asyncio.run(enter_both())
    except SemaphoreTimeout:
        return False
    return True


@pytest.mark.parametrize(
    ("lease", "enters"),
    [
        (KILLED._replace(token="second"), True),
        (KILLED, False),
        (Lease("job", "a", "second"), False),
        (Lease("another", "a step", "second"), False),
    ],
)
def test_only_a_steps_next_attempt_takes_over_its_place(redis, monkeypatch, lease, enters):
    monkeypatch.setattr(gates, "_PLACE_SECONDS", 600)
    assert enters_beside_the_killed(redis, lease) is enters
