"""The limit on calls to a service, on a real Redis."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from knowq.jobs import gate as gates
from knowq.jobs.gate import Gate, GateTimeout, entering_for
from knowq.jobs.record import Lease

KILLED = Lease("job", "a step", "first")


def enters_beside_the_killed(redis, lease):
    async def enter_both():
        async with AsyncExitStack() as stack:
            for each in (KILLED, lease):
                with entering_for(each):
                    gate = Gate(redis, "service", 1)
                await stack.enter_async_context(gate.entered(wait=0))

    try:
        asyncio.run(enter_both())
    except GateTimeout:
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
