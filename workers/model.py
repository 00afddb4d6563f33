"""Keep the embedding model warm for queries: `python -m workers.model DESCRIPTOR`.

The supervisor holds the listening socket, and starts this when somebody connects. It ends when
nobody has for a while, which gives all its memory back.
"""

import json
import os
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from knowq.search.embeddings import warm
from knowq.search.embeddings.model import Model
from knowq.search.embeddings.protocol import Scope
from knowq.system.errors import KnowqError

_CLIENT_SECONDS = 2

_loading = threading.Lock()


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
            if "embed" in request:  # Curators ask for many, and a hook must not queue behind them.
                pool.submit(_reply, line, request)
            else:
                _reply(line, request)


def _reply(line: socket.socket, request: dict[str, Any]) -> None:
    with suppress(OSError, ValueError), line:
        line.sendall(json.dumps(_answer(request)).encode() + b"\n")


def _answer(request: dict[str, Any]) -> dict[str, object]:
    if request.get("version") != warm.VERSION:
        return {}  # Its sender loads the model itself.
    model = Model(request["model"], Path(request["folder"]))
    try:
        from knowq.search.embeddings import embedder, vectors

        with _loading:
            loaded = embedder.load(model, model.identity())
        if "embed" in request:
            packed = (loaded.packed(t, is_query=request["is_query"]) for t in request["embed"])
            return {"vectors": [each.hex() for each in packed]}
        scopes = [Scope(*scope) for scope in request["scopes"]]
        compared = vectors.compare(model, request["text"], scopes, request["count"])
    except (KnowqError, OSError, ImportError) as error:
        return {"error": str(error)}
    return {"compared": [[(number, *each) for number, each in c.items()] for c in compared]}


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Its threads would cost more than they save.
    serve(socket.socket(fileno=int(sys.argv[1])), float(sys.argv[2]))
