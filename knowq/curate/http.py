"""What searches and fetches share: one TLS context, our name, and bounded reading."""

import ssl
import zlib
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache

import httpx

from knowq import __version__
from knowq.research.formats import one_line
from knowq.system.clock import now

ROBOT_NAME = "knowq"
_GZIP_START = b"\x1f\x8b"
_GZIP_MEMBERS = 100  # A server may pack a page piece by piece.


class TooLarge(Exception):
    """The reply passed its byte cap, on the wire or unpacked."""


@cache
def tls_context() -> ssl.SSLContext:
    """Loading the certificates takes longer than many a request."""
    return httpx.create_ssl_context()


def common_headers(contact: str | None) -> dict[str, str]:
    who = one_line(contact or "").encode("ascii", "replace").decode()
    return {
        "User-Agent": f"{ROBOT_NAME}/{__version__} (research bot{who and '; '}{who})",
        "Accept-Encoding": "gzip, deflate",
    }


async def read_body(response: httpx.Response, limit: int) -> bytes:
    """Unpacked here, because httpx would inflate a bomb before we could count its bytes."""
    declared = response.headers.get("content-length", "")
    if declared.isdecimal() and int(declared[:20]) > limit:
        raise TooLarge
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += chunk
        if len(body) > limit:
            raise TooLarge
    data = bytes(body)
    for coding in reversed(response.headers.get_list("content-encoding", split_commas=True)[:3]):
        if data and coding.lower() in ("gzip", "x-gzip", "deflate"):
            data = _inflate(data, limit)
        elif coding.lower() in ("br", "zstd", "compress"):
            raise httpx.DecodingError(f"the reply is packed with {coding}, which was not offered")
    return data


def retry_after(headers: httpx.Headers) -> float:
    """The seconds that the server asks us to wait; 0 if it does not say."""
    asked = headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, min(float(asked), 86_400.0))
    with suppress(ValueError, TypeError, OverflowError):
        return max(0.0, (parsedate_to_datetime(asked) - now()).total_seconds())
    return 0.0


def _inflate(packed: bytes, limit: int) -> bytes:
    for window in (zlib.MAX_WBITS | 32, -zlib.MAX_WBITS):  # With a header, then without.
        with suppress(zlib.error):
            data, rest = bytearray(), packed
            for _ in range(_GZIP_MEMBERS):
                inflater = zlib.decompressobj(window)
                data += inflater.decompress(rest, limit + 1 - len(data))
                if len(data) > limit:
                    raise TooLarge
                if not inflater.eof:
                    break
                if not (rest := inflater.unused_data).startswith(_GZIP_START):
                    return bytes(data)
    raise httpx.DecodingError("the packed reply is damaged")
