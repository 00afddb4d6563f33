"""Convert a document in a process of its own, so that a hostile one costs only itself."""

import json
import resource
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Literal

from knowq.research.outcomes import Document

_CPU_SECONDS = 30
_WALL_SECONDS = 120
_MEMORY_BYTES = 1024**3
_AT_ONCE = threading.BoundedSemaphore(2)


def convert(kind: Literal["pdf", "html"], data: bytes) -> Document | None:
    """None if the converter crashed or ran out of time or memory."""
    command = [sys.executable, "-P", "-m", __name__, kind]
    with _AT_ONCE, suppress(subprocess.SubprocessError):
        done = subprocess.run(
            command,
            input=data,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            timeout=_WALL_SECONDS,
            check=True,
        )
        return Document(**json.loads(done.stdout))
    return None


def _serve(kind: str) -> None:
    limits = {
        resource.RLIMIT_CPU: _CPU_SECONDS,
        resource.RLIMIT_AS: _MEMORY_BYTES,
        resource.RLIMIT_CORE: 0,
    }
    for limit, value in limits.items():
        with suppress(ValueError, OSError):  # macOS cannot limit memory.
            resource.setrlimit(limit, (value, value))
    data = sys.stdin.buffer.read()
    if kind == "pdf":
        from knowq.curate.fetch.pdf import read_pdf

        document = read_pdf(data)
    else:
        from knowq.curate.fetch.html import read_html

        document = read_html(data.decode())
    json.dump(vars(document), sys.stdout)


if __name__ == "__main__":
    _serve(sys.argv[1])
