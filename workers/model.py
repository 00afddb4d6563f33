"""Keep the embedder and the judge warm: `python -m workers.model DESCRIPTOR`.

The supervisor holds the listening socket, and starts this when somebody connects. It ends when
nobody has for a while, which gives all its memory back.
"""

import json
import os
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from knowq.search.embeddings import warm
from knowq.system.errors import KnowqError

_CLIENT_SECONDS = 2


def serve(listener: socket.socket, idle_seconds: float) -> None:
    listener.settimeout(idle_seconds)
    with suppress(TimeoutError), ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        while True:
            line, _ = listener.accept()
            line.settimeout(_CLIENT_SECONDS)
            try:
                with line.makefile("rb") as requests:
                    request = json.loads(requests.readline())
            except (OSError, ValueError):
                line.close()
                continue
            # Curators ask for much, and a hook must not queue behind them.
            if request.get("seconds") == warm.PATIENT_SECONDS:
                pool.submit(_reply, line, request)
            else:
                _reply(line, request)


def _reply(line: socket.socket, request: warm.Request) -> None:
    with suppress(OSError, ValueError), line:
        line.sendall(json.dumps(_answer(request)).encode() + b"\n")


def _answer(request: warm.Request) -> dict[str, object]:
    if request.get("version") != warm.VERSION:
        return {}  # Its sender loads the model itself.
    try:
        return {"answer": warm.answer(request)}
    except (KnowqError, OSError, ImportError) as error:
        return {"error": str(error)}


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Its threads would cost more than they save.
    serve(socket.socket(fileno=int(sys.argv[1])), float(sys.argv[2]))
