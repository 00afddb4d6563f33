"""Listen on loopback until Ctrl-C."""

import os
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn
from starlette.applications import Starlette

from knowq import Knowq
from knowq.system.errors import KnowqError
from producers.web import changes, views
from producers.web.guard import ADDRESS, Guard

_LAST_REQUEST_SECONDS = 3


def serve(root: Path, port: int, on_listening: Callable[[str], None], *, opens: bool) -> None:
    try:
        listener = socket.create_server((ADDRESS, port))
    except OSError as error:
        raise KnowqError(
            f"The page cannot listen on port {port}: {os.strerror(error.errno or 0)}.",
            "Name another with --port, or leave it out for a free one.",
        ) from None
    app = Starlette(routes=[*views.ROUTES, *changes.ROUTES], exception_handlers=views.ERRORS)
    app.state.knowq, app.state.outcomes = Knowq(root), {}
    guard = Guard(app, listener.getsockname()[1])
    config = uvicorn.Config(
        guard,
        log_level="error",
        lifespan="off",
        ws="none",
        proxy_headers=False,
        timeout_graceful_shutdown=_LAST_REQUEST_SECONDS,
    )
    with listener, suppress(KeyboardInterrupt):
        on_listening(guard.login)
        if opens:  # A browser's command may not return until it is closed.
            threading.Thread(target=webbrowser.open, args=[guard.ticket()], daemon=True).start()
        uvicorn.Server(config).run([listener])
