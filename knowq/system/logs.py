"""Structured logs: one JSON object a line, with the job, step and key it is about."""

import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from types import MappingProxyType

from knowq.text.credentials import redact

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
    def format(self, record: logging.LogRecord) -> str:
        if getattr(record, "preformatted", False):  # Relayed from another knowq process.
            return record.getMessage()
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            **_fields.get(),
            "message": redact(record.getMessage()),
        }
        if record.exc_info:
            line["traceback"] = redact(self.formatException(record.exc_info))
        return json.dumps(line)


def configure(handler: logging.Handler) -> None:
    handler.setFormatter(JsonFormatter())
    # Libraries stay at WARNING: below it they log URLs and message bodies.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for ours in ("knowq", "workers", "producers"):
        logging.getLogger(ours).setLevel(logging.INFO)
    logging.captureWarnings(True)
