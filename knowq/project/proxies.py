"""Which proxy a request goes through. It follows a job's own settings, not its worker's start."""

import ipaddress
import re
from contextlib import suppress
from urllib.parse import urlsplit

from knowq.project.settings import Settings
from knowq.system.errors import KnowqError
from knowq.system.hosts import is_loopback

_SCHEMES = ("http", "https", "socks5", "socks5h")


def proxy_for(url: str, settings: Settings) -> str | None:
    """None for a direct connection, as to loopback always."""
    try:
        target = urlsplit(url)
        host, port = target.hostname or "", target.port
    except ValueError:
        return None  # The request itself will say what is wrong.
    name = "https_proxy" if target.scheme == "https" else "http_proxy"
    name = name if getattr(settings, name) else "all_proxy"
    exempt = re.split(r"[,\s]+", (settings.no_proxy or "").lower())
    if is_loopback(host) or any(_exempts(entry, host, port) for entry in exempt if entry):
        return None
    proxy: str | None = getattr(settings, name)
    return proxy and _checked(proxy, name.upper())


def _exempts(entry: str, host: str, port: int | None) -> bool:
    """`entry` is `*`, a domain or an address with or without a port, or a range of addresses."""
    entry = entry.rpartition("://")[2]
    if with_port := re.fullmatch(r"(\[.*\]|[^:]*):(\d+)", entry):
        return int(with_port[2]) == port and _exempts(with_port[1], host, port)
    with suppress(ValueError):
        network = ipaddress.ip_network(re.sub(r"[\[\]]", "", entry), strict=False)
        return ipaddress.ip_address(host) in network
    return entry == "*" or f".{host}".endswith(f".{entry.lstrip('*.')}")


def _checked(proxy: str, variable: str) -> str:
    scheme, _, address = proxy.partition("://") if "://" in proxy else ("http", "", proxy)
    scheme = "socks5" if scheme.lower() == "socks" else scheme.lower()
    with suppress(ValueError):
        parts = urlsplit(f"{scheme}://{address}")
        if scheme in _SCHEMES and parts.hostname and parts.port != 0:
            return parts.geturl()
    raise KnowqError(
        f"{variable} is not the address of a proxy that knowq can use.",
        "Write http://HOST:PORT, https://… or socks5://…, or unset it.",
    )
