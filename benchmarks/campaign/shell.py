"""Run each `knowq` command in a process of its own, forked from one that has loaded the code.

Loading takes most of a command's time, and the campaign runs thousands.
"""

import gc
import json
import os
import pkgutil
import re
import socket
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from socketserver import ForkingMixIn, StreamRequestHandler, UnixStreamServer

import psutil

from benchmarks import harness
from knowq.jobs.embedded import build_id
from tests.support.cli import Knowq, Outcome
from tests.support.waiting import wait_until

CRASHED, KILLED = 70, -9

_LOADED = re.compile(
    r"knowq\.(api|capture|client|digest|harvest|review|index|restore|aging|search(?!\.embeddings\.))\b"
)


class Command:
    def __init__(self, address: Path, knowq: Knowq, arguments: Sequence[object]) -> None:
        self._line = socket.socket(socket.AF_UNIX)
        self._line.connect(str(address))
        request = [knowq.project, knowq.env, list(map(str, arguments))]
        self._line.sendall(json.dumps(request, default=str).encode() + b"\n")
        self._replies = self._line.makefile("rb")
        self.process = psutil.Process(int(self._replies.readline()))
        self._line.sendall(b"\n")

    def finish(self, patience: float) -> Outcome:
        """Raises TimeoutError if it hangs."""
        self._line.settimeout(patience)
        try:
            reply = self._replies.readline()
        except TimeoutError:
            self.process.kill()
            raise
        except ConnectionError:
            reply = b""
        finally:
            self._replies.close()
            self._line.close()
        return Outcome(*json.loads(reply)) if reply.endswith(b"\n") else Outcome(KILLED, "", "")


@contextmanager
def serving(knowq: Knowq) -> Iterator[Path]:
    """Yields the address that a `Command` takes."""
    address = knowq.project.with_name("shell.sock")
    with harness.background([sys.executable, "-m", __name__, address], knowq.env):
        wait_until(address.exists, "the shell to start")
        yield address


class _Server(ForkingMixIn, UnixStreamServer):
    request_queue_size = 64


class _Handler(StreamRequestHandler):
    def handle(self) -> None:
        project, environment, arguments = json.loads(self.rfile.readline())
        self.wfile.write(b"%d\n" % os.getpid())
        self.rfile.readline()  # Until the caller knows this process, it must not end.
        try:
            outcome = Knowq(Path(project), environment)(*arguments, status=None)
        except Exception:
            outcome = Outcome(CRASHED, "", traceback.format_exc())
        self.wfile.write(json.dumps(list(vars(outcome).values())).encode() + b"\n")


if __name__ == "__main__":
    import knowq as package
    from producers.cli.app import build

    build()
    build_id()
    for module in pkgutil.walk_packages(package.__path__, "knowq."):
        with suppress(ImportError):
            if _LOADED.match(module.name):
                import_module(module.name)
    gc.freeze()
    server = _Server(f"{sys.argv[1]}.new", _Handler)
    Path(f"{sys.argv[1]}.new").rename(sys.argv[1])
    server.serve_forever()
