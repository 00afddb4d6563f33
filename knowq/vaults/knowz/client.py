"""Call Knowz tools within the shared limits, repeating only what is safe to repeat."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

from tenacity import RetryCallState, Retrying, retry_if_exception

from knowq.jobs.semaphore import Semaphore, SemaphoreTimeout
from knowq.vaults.knowz.endpoint import Endpoint
from knowq.vaults.knowz.replies import (
    KnowzError,
    MissingTool,
    Rejected,
    Throttled,
    TimedOut,
    Uncertain,
    Unreachable,
    read_reply,
)

if TYPE_CHECKING:
    from knowq.vaults.knowz.session import Session

Guard = Callable[[], AbstractContextManager[object]]

_READ_SECONDS = 20.0
_FAILURES = 3
_THROTTLES = 8
_THROTTLE_SECONDS = 90.0  # The server counts requests by the minute.
_GATE_SECONDS = 150.0  # Others' slowest calls, an amend's two minutes, must fit.


class KnowzClient:
    """A blocking client. With a `semaphore`, its calls count against every worker's."""

    def __init__(
        self, endpoint: Endpoint, semaphore: Semaphore | None = None, *, patient: bool = True
    ) -> None:
        self.endpoint = endpoint
        self._semaphore = semaphore
        self._patience = _THROTTLE_SECONDS if patient else 5.0
        self._loop = asyncio.Runner()
        self._session: Session | None = None
        self._tools: frozenset[str] | None = None

    def close(self) -> None:
        self._loop.run(self._disconnect())
        self._loop.close()

    @property
    def tools(self) -> frozenset[str]:
        if self._tools is None:
            self._tools = self._retrying(_is_worth_rereading)(
                lambda: self._loop.run(self._connected())
            ).tools
        return self._tools

    def require(self, *tools: str) -> None:
        if missing := [tool for tool in tools if tool not in self.tools]:
            raise MissingTool(f"The server does not offer {' or '.join(missing)}.")

    def read(self, tool: str, **arguments: object) -> Any:
        self.require(tool)
        return self._retrying(_is_worth_rereading)(
            lambda: self._loop.run(self._call(tool, arguments, _READ_SECONDS, nullcontext))
        )

    def write(self, tool: str, arguments: dict[str, object], wait: float, guard: Guard) -> Any:
        """Each attempt runs inside `guard()`, and is repeated only if it certainly did nothing."""
        timeout = min(wait, self.endpoint.timeout)
        return self._retrying(_never_arrived)(
            lambda: self._loop.run(self._call(tool, arguments, timeout, guard))
        )

    async def _call(
        self, tool: str, arguments: dict[str, object], timeout: float, guard: Guard
    ) -> Any:
        session = await self._connected()
        place: AbstractAsyncContextManager[None] = (
            self._semaphore.acquired(_GATE_SECONDS) if self._semaphore else nullcontext()
        )
        try:
            async with place:
                with guard():
                    try:
                        text, is_error = await session.call(tool, arguments, timeout)
                    except KnowzError:
                        await self._disconnect()
                        raise
                    return read_reply(tool, text, is_error)
        except SemaphoreTimeout as busy:
            raise Rejected(busy.cause, 429) from None

    async def _connected(self) -> "Session":
        from knowq.vaults.knowz.session import Session

        if self._session is None:
            self._session = Session(self.endpoint)
            try:
                await self._session.open()
            except KnowzError:
                await self._disconnect()
                raise
        return self._session

    async def _disconnect(self) -> None:
        session, self._session = self._session, None
        if session:
            await session.close()

    def _retrying(self, is_repeatable: Callable[[BaseException], bool]) -> Retrying:
        return Retrying(
            retry=retry_if_exception(is_repeatable),
            wait=self._delay,
            stop=self._gives_up,
            reraise=True,
        )

    def _delay(self, state: RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        if not isinstance(error, Throttled):
            return 0.2 * state.attempt_number
        delay = 2.0 ** (state.attempt_number - 1) if error.delay is None else error.delay
        if self._semaphore:
            self._semaphore.pause(delay)
        return delay

    def _gives_up(self, state: RetryCallState) -> bool:
        if state.outcome and isinstance(state.outcome.exception(), Throttled):
            too_long = state.idle_for + state.upcoming_sleep > self._patience
            return too_long or state.attempt_number >= _THROTTLES
        return state.attempt_number >= _FAILURES


def _never_arrived(error: BaseException) -> bool:
    return isinstance(error, Throttled | Unreachable)


def _is_worth_rereading(error: BaseException) -> bool:
    return _never_arrived(error) or (
        isinstance(error, Uncertain) and not isinstance(error, TimedOut)
    )
