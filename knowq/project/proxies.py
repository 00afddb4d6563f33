"""Which proxy a request goes through. It follows a job's own settings, not its worker's start."""

import ipaddress
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import SplitResult, urlsplit

from knowq.project.settings import Settings
from knowq.system.errors import KnowqError


def proxy_for(url: str, settings: Settings) -> str | None:
    """None for a direct connection, as to loopback always."""
    try:
        target = urlsplit(url)
    except ValueError:
        return None  # The request itself will say what is wrong.
    name = "https_proxy" if target.scheme == "https" else "http_proxy"
    name = name if getattr(settings, name) else "all_proxy"
    if not (proxy := getattr(settings, name)) or is_loopback(target.hostname or ""):
        return None
    exempt = (settings.no_proxy or "").replace(",", " ").split()
    return None if any(_exempts(entry, target) for entry in exempt) else _checked(proxy, name)


def _exempts(entry: str, target: SplitResult) -> bool:
    # Only a command behind a proxy pays for this import, and for the one below.
    from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

    with suppress(ValueError):  # The standard library knows no ranges.
        return ip_address(target.hostname or "") in ip_network(entry, strict=False)
    host = target.netloc.rpartition("@")[2]
    return bool(proxy_bypass_environment(host, {"no": entry.removeprefix("*.")}))


def _checked(proxy: str, setting: str) -> str:
    import httpx2

    # GNOME writes `socks://`.
    address = proxy.replace("socks://", "socks5://") if "://" in proxy else f"http://{proxy}"
    with suppress(ValueError, httpx2.InvalidURL):
        if httpx2.Proxy(address).url.host:
            return address
    raise KnowqError(
        f"{setting.upper()} is not the address of a proxy that knowq can use.",
        "Write http://HOST:PORT, https://… or socks5://…, or unset it.",
    )


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"
