"""Gather the children's output, so that one process alone writes and rotates the log."""

import logging
import logging.handlers
import os
from contextlib import suppress

from knowq.system.home import log_file

_LOG_BYTES = 5 * 1024 * 1024
_LOG_BACKUPS = 3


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
        self.last_words = ""
        """The last line that was no log record, such as the end of a traceback."""

    def drain(self) -> None:
        with suppress(BlockingIOError):
            read = self._unfinished + os.read(self.outlet, 1 << 16)
            *lines, self._unfinished = read.split(b"\n")
            for line in filter(None, lines):
                text = line.decode(errors="replace")
                record = logging.LogRecord("stack.output", logging.INFO, "", 0, text, None, None)
                record.preformatted = is_record = text.startswith('{"time"')
                self.last_words = self.last_words if is_record else text
                self._handler.handle(record)
