"""Search results are untrusted: they may only lead us to public addresses."""

import asyncio
import re
import socket
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from knowq.research.cache import NOT_REQUESTED, Unavailable
from knowq.system.errors import KnowqError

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
