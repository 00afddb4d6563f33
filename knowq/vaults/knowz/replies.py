"""Tell what a Knowz reply means. Most failures arrive as HTTP 200, with an `error` in the text."""

import json
import math
import re
from typing import Any

from knowq.system.errors import KnowqError
from knowq.text.credentials import redact

_REFUSAL_CODES = {"invalid_arguments": 400, "unavailable_in_selfhosted": 404}


class KnowzError(KnowqError):
    """A call did not give the answer that was asked for."""


class Uncertain(KnowzError):
    """The server may or may not have acted: a timeout, a 5xx, or a reply of unknown shape."""


class TimedOut(Uncertain):
    """We stopped waiting for the reply."""


class Rejected(KnowzError):
    """The server certainly did not act."""

    def __init__(self, cause: str, status: int | None = None) -> None:
        super().__init__(cause)
        self.status = status


class Throttled(Rejected):
    def __init__(self, cause: str, delay: float | None) -> None:
        super().__init__(cause, 429)
        self.delay = delay


class Unreachable(Rejected):
    """The call never left: there was no connection, or the server had forgotten our session."""


class MissingTool(Rejected):
    """The server does not offer a tool that the operation needs."""


def read_reply(tool: str, text: str, is_error: bool = False) -> Any:
    """The JSON value in a tool's text. Raises a KnowzError for anything that says "error"."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        raise Uncertain(f"{tool} answered with text that is not JSON: {_brief(text)}") from None
    if not isinstance(value, dict):
        if is_error:
            raise Uncertain(f"{tool} failed: {_brief(text)}")
        return value
    if (inner := _envelope_text(value)) is not None:  # Older hosted servers wrap it twice.
        return read_reply(tool, inner, is_error or bool(value.get("isError")))
    if is_error or value.get("error") or value.get("success") is False:
        raise _failure(tool, value)
    return value


def from_status(cause: str, status: int | None, delay: object = None) -> KnowzError:
    if status == 429:
        return Throttled(cause, _seconds(delay))
    if status and 400 <= status < 500 and status not in (408, 499):
        return Rejected(cause, status)
    return Uncertain(cause)


def _failure(tool: str, reply: dict[str, Any]) -> KnowzError:
    message = str(reply.get("error") or "no reason given")
    status = reply.get("status") or reply.get("statusCode")
    if not isinstance(status, int):
        stated = re.fullmatch(r"(?:API returned|HTTP) (\d{3})", message)
        status = int(stated[1]) if stated else _REFUSAL_CODES.get(str(reply.get("code")))
    cause = f"{tool} failed: {_brief(' '.join([message, str(reply.get('details') or '')]))}"
    return from_status(cause, status, reply.get("retryAfterSeconds"))


def _envelope_text(value: dict[str, Any]) -> str | None:
    match value.get("content"):
        case [{"text": str(text)}, *_]:
            return text
    return None


def _seconds(value: Any) -> float | None:
    try:
        seconds = float(value)
    except (TypeError, ValueError):
        return None
    return seconds if math.isfinite(seconds) and seconds >= 0 else None


def _brief(text: str) -> str:
    """The server's own words, in quotes, since they may repeat the user's."""
    said = redact(" ".join(text[:2000].replace("”", '"').split()))
    return f"“{said[:200].rstrip('.')}”."
