"""One MCP session with the Knowz server, on the official SDK."""

import asyncio
import logging
from collections.abc import Awaitable, Iterator
from contextlib import suppress
from typing import TypeVar

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import TextContent

from knowq import __version__
from knowq.vaults.knowz.endpoint import Endpoint
from knowq.vaults.knowz.replies import (
    KnowzError,
    TimedOut,
    Uncertain,
    Unreachable,
    from_status,
)

Value = TypeVar("Value")

_CONNECT_SECONDS = 10.0
_CLOSE_SECONDS = 1.0
_NEVER_CONNECTED = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)
_LARGEST_REPLY = 16 * 1024 * 1024  # A 1 MB item, escaped twice, is far over the SDK's default.

# The SDK logs failures that we report ourselves, with tracebacks and message bodies.
logging.getLogger("mcp").setLevel(logging.CRITICAL)


class Session:
    """After any KnowzError from the transport, close it and open another."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.tools: frozenset[str] = frozenset()
        self._endpoint = endpoint
        self._refusal: httpx2.Response | None = None
        self._closing = asyncio.Event()
        self._opened: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        # When the connection drops, the SDK cancels the task that entered its client and raises
        # an exception group there. That task is this one, so callers see an ordinary error.
        self._holder = asyncio.create_task(self._hold())

    async def open(self) -> None:
        try:
            client = await self._await(asyncio.shield(self._opened), _CONNECT_SECONDS)
            self.tools = await self._await(_tool_names(client), _CONNECT_SECONDS)
        except Uncertain as error:  # No tool has been called yet, so nothing is uncertain.
            raise Unreachable(error.cause) from None

    async def call(
        self, tool: str, arguments: dict[str, object], timeout: float
    ) -> tuple[str, bool]:
        """The reply's text, and its `isError`."""
        if self._holder.done():
            raise Unreachable(f"The connection to {self._endpoint.address} has closed.")
        result = await self._await(self._opened.result().call_tool(tool, arguments), timeout)
        texts = [part.text for part in result.content if isinstance(part, TextContent)]
        return self._without_key(texts[0] if texts else ""), bool(result.is_error)

    async def close(self) -> None:
        self._closing.set()
        with suppress(Exception):
            await asyncio.wait_for(self._holder, _CLOSE_SECONDS if self._opened.done() else 0)

    async def _hold(self) -> None:
        http = httpx2.AsyncClient(
            headers={"X-Api-Key": self._endpoint.api_key, "User-Agent": f"knowq/{__version__}"},
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS / 2),
            transport=httpx2.AsyncHTTPTransport(proxy=self._endpoint.proxy),
            event_hooks={"response": [self._note_refusal]},
        )
        transport = streamable_http_client(
            self._endpoint.url, http_client=http, max_sse_event_size=_LARGEST_REPLY
        )
        async with http, Client(transport, mode="legacy", validate_tool_results=False) as client:
            self._opened.set_result(client)
            await self._closing.wait()

    async def _note_refusal(self, response: httpx2.Response) -> None:
        # The SDK turns every HTTP error into the same exception, without its status.
        if response.request.method == "POST" and response.status_code >= 400:
            self._refusal = response

    async def _await(self, work: Awaitable[Value], timeout: float) -> Value:
        self._refusal = None
        task = asyncio.ensure_future(work)
        await asyncio.wait([task, self._holder], timeout=timeout, return_when="FIRST_COMPLETED")
        if task.done() and not task.cancelled() and task.exception() is None:
            return task.result()
        if not task.done() and not self._holder.done():
            task.cancel()
            raise TimedOut(f"{self._endpoint.address} did not answer within {timeout:g} s.")
        task.cancel()
        await asyncio.wait([self._holder], timeout=0.05)  # It may know the deeper cause.
        ended = [each for each in (self._holder, task) if each.done() and not each.cancelled()]
        raise self._explain([error for each in ended for error in _causes(each.exception())])

    def _explain(self, errors: list[BaseException]) -> KnowzError:
        address = self._endpoint.address
        if (response := self._refusal) is not None:
            status = response.status_code
            if status == 404 or (status == 400 and "mcp-session-id" in response.request.headers):
                return Unreachable(f"{address} answered HTTP {status}.", status)
            hint = " Check KNOWZ_API_KEY." if status in (401, 403) else ""
            delay = response.headers.get("retry-after")
            return from_status(f"{address} answered HTTP {status}.{hint}", status, delay)
        if any(isinstance(error, _NEVER_CONNECTED) for error in errors):
            route = " through the proxy" if self._endpoint.proxy else ""
            return Unreachable(f"Cannot connect to {address}{route}.")
        name = type(errors[0]).__name__ if errors else "connection closed"
        return Uncertain(f"The call to {address} broke off ({name}).")

    def _without_key(self, text: str) -> str:
        # Servers quote a bad key in their errors. Only those are touched: items stay verbatim.
        return text.replace(self._endpoint.api_key, "***") if '"error' in text[:200] else text


async def _tool_names(client: Client) -> frozenset[str]:
    names: set[str] = set()
    cursor = None
    while True:
        page = await client.list_tools(cursor=cursor)
        names.update(tool.name for tool in page.tools)
        if not (cursor := page.next_cursor):
            return frozenset(names)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    if isinstance(error, BaseExceptionGroup):
        for inner in error.exceptions:
            yield from _causes(inner)
    elif error is not None:
        yield error
        yield from _causes(error.__cause__)
