"""One GET, within a byte cap and a deadline, and through the user's proxy if there is one.

Search results are untrusted: they may only lead us to public addresses.
"""

import asyncio
import re
import socket
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing, suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import NamedTuple

import httpx2

from knowq.curate.http import TooLarge, common_headers, read_body, tls_context
from knowq.project.proxies import proxy_for
from knowq.project.settings import Settings
from knowq.research.cache import MAX_BYTES, NOT_REQUESTED, Unavailable
from knowq.research.urls import is_web_url
from knowq.system.errors import KnowqError
from knowq.text.decoding import MB

Resolver = Callable[[str], Awaitable[list[str]]]

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
_PROTOCOL_ASSIGNMENTS = ip_network("192.0.0.0/24")  # Older Pythons call most of it global.
_INNER_NAME = re.compile(
    r"^[^.]*$|\.(?:localhost|local|localdomain|internal|intranet|private|lan|home|corp|arpa|svc)$"
    r"|\.(?:\d+|0x[0-9a-f]*)$"
)
_SPELLED_ADDRESS = re.compile(r"(?<!\d)(?=((?:\d{1,3}[.-]){3}\d{1,3})(?!\d))")  # 10.0.0.1.nip.io
_RESOLVE_SECONDS = 3

MAX_REDIRECTS = 8
_ACCEPT = "text/html,application/xhtml+xml,application/pdf,text/plain;q=0.9,*/*;q=0.5"
_SPARE_ADDRESS_SECONDS = 3.0


async def system_resolver(host: str) -> list[str]:
    with suppress(ValueError):
        return [str(ip_address(host))]
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


class AddressGuard:
    def __init__(self, allowed: Sequence[str], resolve: Resolver = system_resolver) -> None:
        self._resolve = resolve
        try:
            self._allowed = [ip_network(network, strict=False) for network in allowed]
        except ValueError as error:
            raise KnowqError(
                f"KNOWQ_FETCH_ALLOW_NETWORKS: {error}.", "Write networks as 10.0.0.0/8,fd00::/8."
            ) from None

    async def addresses(self, host: str) -> list[str]:
        """Connect to these and not to the name, which could resolve differently next time."""
        try:
            found = await self._resolve(host)
        except (OSError, UnicodeError):
            raise Unavailable("webfetch_refused", f"the name {host} does not resolve") from None
        if permitted := [address for address in found if self._permits(ip_address(address))]:
            return permitted
        raise _not_public(host)

    async def check_for_proxy(self, host: str) -> None:
        """A proxy may choose any of the name's addresses, so each must be permitted.

        Behind a proxy, outside names often do not resolve. Then the name itself is judged.
        """
        try:
            found = await asyncio.wait_for(self._resolve(host), _RESOLVE_SECONDS)
        except (OSError, UnicodeError):
            if _INNER_NAME.search(host.lower().rstrip(".")):
                raise _not_public(host) from None
            found = [each.replace("-", ".") for each in _SPELLED_ADDRESS.findall(host)]
        for address in found:
            with suppress(ValueError):
                if not self._permits(ip_address(address)):
                    raise _not_public(host)

    def _permits(self, address: IPv4Address | IPv6Address) -> bool:
        if isinstance(address, IPv6Address):
            translated = IPv4Address(address.packed[12:]) if address in _NAT64 else None
            address = address.ipv4_mapped or address.sixtofour or translated or address
        if any(address in network for network in self._allowed):
            return True
        if address.version == 6 and address not in _GLOBAL_UNICAST:
            return False
        return address.is_global and not (address.is_multicast or address in _PROTOCOL_ASSIGNMENTS)


def _not_public(host: str) -> Unavailable:
    detail = f"{host} is not a public address, nor in KNOWQ_FETCH_ALLOW_NETWORKS"
    return Unavailable("webfetch_refused", detail, NOT_REQUESTED)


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
