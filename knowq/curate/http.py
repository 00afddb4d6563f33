"""What searches and fetches share: one TLS context, our name, and bounded reading."""

import ssl
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache

import httpx2

from knowq import __version__
from knowq.research.formats import one_line
from knowq.system.clock import now

ROBOT_NAME = "knowq"


class TooLarge(Exception):
    """The reply passed its byte cap, on the wire or unpacked."""


@cache
def tls_context() -> ssl.SSLContext:
    """Loading the certificates takes longer than many a request."""
    return httpx2.create_ssl_context()


def common_headers(contact: str | None) -> dict[str, str]:
    who = one_line(contact or "").encode("ascii", "replace").decode()
    return {
        "User-Agent": f"{ROBOT_NAME}/{__version__} (research bot{who and '; '}{who})",
        "Accept-Encoding": "gzip, deflate",
    }


async def read_body(response: httpx2.Response, limit: int) -> bytes:
    """httpx2 unpacks a megabyte at a time, so a bomb stops at the limit too."""
    declared = response.headers.get("content-length", "")
    if declared.isdecimal() and int(declared[:20]) > limit:
        raise TooLarge
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if max(len(body), response.num_bytes_downloaded) > limit:
            raise TooLarge
    return bytes(body)


def retry_after(headers: httpx2.Headers) -> float:
    """The seconds that the server asks us to wait; 0 if it does not say."""
    asked = headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, min(float(asked), 86_400.0))
    with suppress(ValueError, TypeError, OverflowError):
        return max(0.0, (parsedate_to_datetime(asked) - now()).total_seconds())
    return 0.0
