"""Structured logs: one JSON object a line, with the job, step and key it is about."""

import json
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from types import MappingProxyType

_fields: ContextVar[Mapping[str, str]] = ContextVar("log_fields", default=MappingProxyType({}))


@contextmanager
def context(**fields: str) -> Iterator[None]:
    """Add `fields` to every line that is logged inside the block."""
    token = _fields.set({**_fields.get(), **fields})
    try:
        yield
    finally:
        _fields.reset(token)


class JsonFormatter(logging.Formatter):
    def __init__(self, redact: Callable[[str], str]) -> None:
        super().__init__()
        self._redact = redact

    def format(self, record: logging.LogRecord) -> str:
        if getattr(record, "preformatted", False):  # Relayed from another knowq process.
            return record.getMessage()
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            **_fields.get(),
            "message": self._redact(record.getMessage()),
        }
        if record.exc_info:
            line["traceback"] = self._redact(self.formatException(record.exc_info))
        return json.dumps(line)


def configure(handler: logging.Handler, redact: Callable[[str], str]) -> None:
    """`redact` masks the credentials in every line."""
    handler.setFormatter(JsonFormatter(redact))
    # Libraries stay at WARNING: below it they log URLs and message bodies.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for ours in ("knowq", "workers", "producers"):
        logging.getLogger(ours).setLevel(logging.INFO)
    logging.captureWarnings(True)
