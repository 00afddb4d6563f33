"""One GET, within a byte cap and a deadline, and through the user's proxy if there is one."""

import asyncio
from collections.abc import Mapping
from contextlib import aclosing, suppress
from typing import NamedTuple

import httpx2

from knowq.curate.fetch.addresses import AddressGuard
from knowq.curate.http import TooLarge, common_headers, read_body, tls_context
from knowq.project.proxies import proxy_for
from knowq.project.settings import Settings
from knowq.research.cache import MAX_BYTES, NOT_REQUESTED, Unavailable
from knowq.research.urls import is_web_url
from knowq.system.errors import KnowqError
from knowq.text.decoding import MB

_ACCEPT = "text/html,application/xhtml+xml,application/pdf,text/plain;q=0.9,*/*;q=0.5"
_SPARE_ADDRESS_SECONDS = 3.0


class Reply(NamedTuple):
    url: httpx2.URL
    status: int
    headers: httpx2.Headers
    body: bytes

    def redirect(self) -> httpx2.URL | None:
        if self.status in (301, 302, 303, 307, 308) and "location" in self.headers:
            return web_url(self.headers["location"], self.url)
        return None


def web_url(written: str, base: httpx2.URL | None = None) -> httpx2.URL:
    with suppress(httpx2.InvalidURL, ValueError):
        url = base.join(written) if base else httpx2.URL(written)
        if is_web_url(str(url)):
            return url
    raise Unavailable("webfetch_refused", "it leads to no http(s) address", NOT_REQUESTED)


class WebClient:
    def __init__(self, guard: AddressGuard, settings: Settings) -> None:
        self._guard = guard
        self._settings = settings
        self._headers = common_headers(settings.contact) | {"Accept": _ACCEPT}
        self._transports: dict[tuple[bytes, str | None], httpx2.AsyncHTTPTransport] = {}

    async def get(self, url: httpx2.URL, seconds: float, headers: Mapping[str, str]) -> Reply:
        try:
            async with asyncio.timeout(seconds):
                if proxy := proxy_for(str(url), self._settings):
                    return await self._through(proxy, url, headers)
                *first, last = (await self._guard.addresses(url.raw_host.decode()))[:4]
                for address in first:
                    with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
                        return await self._at(address, url, headers, _SPARE_ADDRESS_SECONDS)
                return await self._at(last, url, headers, None)
        except (TimeoutError, httpx2.TimeoutException):
            raise Unavailable("webfetch_timeout", "the reply did not end in time") from None
        except (httpx2.HTTPError, OSError) as error:
            raise Unavailable("webfetch_refused", f"the request failed ({_cause(error)})") from None
        except KnowqError as error:
            raise Unavailable("webfetch_refused", error.cause.rstrip("."), NOT_REQUESTED) from None

    async def aclose(self) -> None:
        for transport in self._transports.values():
            await transport.aclose()

    async def _at(
        self, address: str, url: httpx2.URL, headers: Mapping[str, str], connect: float | None
    ) -> Reply:
        request = httpx2.Request(
            "GET",
            url.copy_with(host=address),
            headers={"Host": url.netloc.decode(), **self._headers, **headers},
            extensions={"sni_hostname": url.raw_host.decode(), "timeout": {"connect": connect}},
        )
        return await self._send(request, url, None)

    async def _through(self, proxy: str, url: httpx2.URL, headers: Mapping[str, str]) -> Reply:
        """By name, since proxies filter by it. What the proxy refuses is asked again next time."""
        await self._guard.check_for_proxy(url.raw_host.decode())
        request = httpx2.Request("GET", url, headers={**self._headers, **headers})
        try:
            reply = await self._send(request, url, proxy)
            if reply.status == 407:
                raise httpx2.ProxyError("it asks for a login")
        except (httpx2.ProxyError, httpx2.ConnectError) as error:
            detail = f"the request through the proxy failed ({_cause(error)})"
            raise Unavailable("webfetch_refused", detail, NOT_REQUESTED) from None
        return reply

    async def _send(self, request: httpx2.Request, url: httpx2.URL, proxy: str | None) -> Reply:
        # A pool for each name: a shared one would skip the certificate check of a second name
        # at the same address.
        if (pool := (url.raw_host, proxy)) not in self._transports:
            self._transports[pool] = httpx2.AsyncHTTPTransport(verify=tls_context(), proxy=proxy)
        response = await self._transports[pool].handle_async_request(request)
        async with aclosing(response):
            try:
                body = await read_body(response, MAX_BYTES)
            except TooLarge:
                is_pdf = "application/pdf" in response.headers.get("content-type", "").lower()
                raise Unavailable(
                    "pdf_extraction_failed" if is_pdf else "webfetch_refused",
                    f"it is larger than {MAX_BYTES // MB} MB",
                    response.status_code,
                ) from None
        return Reply(url, response.status_code, response.headers, body)


def _cause(error: Exception) -> str:
    return str(error).rstrip(".")[:200] or type(error).__name__
