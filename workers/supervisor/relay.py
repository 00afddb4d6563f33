"""Gather the children's output, so that one process alone writes and rotates the log."""

import logging
import logging.handlers
import os
import re
from contextlib import suppress

from knowq.system.home import log_file

_LOG_BYTES = 5 * 1024 * 1024
_LOG_BACKUPS = 3
_REDIS_PREFIX = re.compile(r"^\d+:\w .{20,30}? [#*] ")


def stack_log() -> logging.Handler:
    return logging.handlers.RotatingFileHandler(
        log_file("stack"), maxBytes=_LOG_BYTES, backupCount=_LOG_BACKUPS, encoding="utf-8"
    )


class Relay:
    """One child's stdout and stderr."""

    def __init__(self, handler: logging.Handler) -> None:
        self._handler = handler
        self.outlet, self.inlet = os.pipe()
        os.set_blocking(self.outlet, False)
        self._unfinished = b""
        self._last_words = ""

    def take_last_words(self) -> str:
        """The last line that was no log record of ours, such as the end of a traceback."""
        self.drain()
        said, self._last_words = self._last_words, ""
        return _REDIS_PREFIX.sub("", said).rstrip(". ")

    def drain(self) -> None:
        with suppress(BlockingIOError):
            read = self._unfinished + os.read(self.outlet, 1 << 16)
            *lines, self._unfinished = read.split(b"\n")
            for line in filter(None, lines):
                text = line.decode(errors="replace")
                record = logging.LogRecord("stack.output", logging.INFO, "", 0, text, None, None)
                record.preformatted = is_record = text.startswith('{"time"')
                if not is_record and "Exiting" not in text:  # Redis gives its cause before that.
                    self._last_words = text
                self._handler.handle(record)
