"""Flower as a read-only window on the workers. Importing this needs the `flower` extra."""

import ast
import asyncio
import logging
import os
import re
import signal
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from celery import Celery
from celery.events.state import State
from flower.app import Flower
from flower.options import options
from flower.urls import settings as web_settings
from flower.utils import prepend_url
from flower.views import BaseHandler
from redis import RedisError
from tornado.httputil import HTTPHeaders, HTTPServerRequest
from tornado.ioloop import IOLoop, PeriodicCallback
from tornado.web import ErrorHandler, OutputTransform

from knowq.jobs import keys, kinds
from knowq.jobs.connection import celery_settings, drop_celery_variables, open_redis, public_address
from knowq.jobs.messages import WakeUp
from knowq.jobs.store import JobStore
from knowq.project.proxies import is_loopback
from knowq.system.errors import KnowqError, UsageError

LOGIN_VARIABLE = "FLOWER_BASIC_AUTH"
_PREFIX_VARIABLE = "FLOWER_URL_PREFIX"
_REFRESH_SECONDS = 1.0
_PREFIXED = ("login_url", "static_url_prefix")
_LIVE_SECONDS = 2  # A task that ended since then may still have its own events on their way.
_WRAPPING = b"""<style>
#tasks-table td.overflow-auto {white-space: normal !important; min-width: 18em}
</style></head>"""

_OPTIONS = {
    # Its controls bypass the job record; `knowq jobs retry` and `cancel` do not.
    "read_only": True,
    "enable_events": False,  # Our workers always send them.
    "tasks_columns": "name,kwargs,state,result,received,runtime,worker,uuid",
    "max_tasks": keys.MOST_TASKS,
    "purge_offline_workers": 300,  # A restarted worker has a new name.
}


def logins_for(address: str) -> list[str]:
    """The `user:password` pairs that may look. Only loopback can do without."""
    logins = [each.strip() for each in os.environ.get(LOGIN_VARIABLE, "").split(",") if each]
    if not all(all(login.partition(":")) and login.isascii() for login in logins):
        raise KnowqError(
            f"{LOGIN_VARIABLE} is not a list of logins.",
            "Write USER:PASSWORD in ASCII, with commas between several.",
        )
    if not logins and not is_loopback(address):
        raise UsageError(
            f"Flower on {address!r} would be open to other machines.",
            f"Set {LOGIN_VARIABLE}=USER:PASSWORD, or leave out --address.",
        )
    return logins


def serve(
    redis_url: str,
    address: str,
    port: int,
    logins: list[str],
    *,
    on_listening: Callable[[str], None],
    on_refresh: Callable[[], object],
) -> None:
    """Run until interrupted. `on_listening` gets the URL; `on_refresh` runs every second."""
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    app = _application(redis_url, address, port, logins)
    try:
        port = app.start_http_server()
    except OSError as error:
        raise KnowqError(
            f"Flower cannot listen on {address} port {port}: {error.strerror}.",
            "Choose another with --port or --address.",
        ) from None

    history = _History(redis_url, app.events.state)

    async def refresh() -> None:
        # By itself, Flower's API knows only the workers that ran before it started.
        if any(w.alive and name not in app.workers for name, w in app.events.state.workers.items()):
            app.update_workers()
        loop.run_in_executor(None, on_refresh)
        await history.catch_up()

    loop.run_until_complete(history.catch_up(lag=0))
    PeriodicCallback(refresh, _REFRESH_SECONDS * 1000).start()
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, app.stop)
    host, path = f"[{address}]" if ":" in address else address, _prefix()
    on_listening(f"http://{host}:{port}{path and f'{path}/'}")
    app.start()


def _application(redis_url: str, address: str, port: int, logins: list[str]) -> Any:
    for name, value in {**_OPTIONS, "address": address, "port": port, "basic_auth": logins}.items():
        setattr(options, name, value)
    options.format_task, options.url_prefix = _as_shown, _prefix()
    prefixed = {n: prepend_url(web_settings[n], _prefix()) for n in _PREFIXED if _prefix()}
    logging.getLogger("flower.inspector").setLevel(logging.ERROR)  # "Failed": no worker is up yet.
    os.environ["FLOWER_UNAUTHENTICATED_API"] = str(not logins)
    drop_celery_variables()
    # Flower lists only the queues that have a worker, but the others are the ones that grow.
    BaseHandler.get_active_queue_names = lambda _: list(kinds.queues())
    # Its table would cut a cause off at the edge of its column.
    render = BaseHandler.render_string
    BaseHandler.render_string = lambda *a, **k: render(*a, **k).replace(b"</head>", _WRAPPING, 1)
    BaseHandler.get_broker = lambda _: _Queues(redis_url)

    celery = Celery("knowq", fixups=[])
    celery.conf.update(celery_settings(redis_url), result_backend=None)
    app = _Flower(options, celery, io_loop=IOLoop.current(), **web_settings | prefixed)
    app.add_transform(_NoCrossOriginReads)
    # Celery masks only the passwords that it recognises, so it is given no chance to show one.
    app.broker_uri = public_address(redis_url)
    app.inspector.inspect_methods = [m for m in app.inspector.inspect_methods if m != "conf"]
    return app


def _prefix() -> str:
    """The path under which a proxy serves it, such as "/flower"; else nothing."""
    path = os.environ.get(_PREFIX_VARIABLE, "").strip().strip("/")
    if not re.fullmatch(r"[\w./~-]*", path, re.ASCII):
        raise KnowqError(f"{_PREFIX_VARIABLE} is not a plain path.", "Write it as /tools/flower.")
    return f"/{path}" if path else ""


_places: dict[str, set[str]] = defaultdict(set)


def _as_shown(task: Any) -> Any:
    """Only the project, the job and the step fit their column. A failure's cause is its result."""
    with suppress(ValueError, SyntaxError):
        task.result = task.result or task.exception
        task.result = ast.literal_eval((task.result or "").removeprefix("StepFailed"))
    if str(task.result).startswith("nothing to do"):  # A repeated message is no success.
        task.state = "IGNORED"
    with suppress(ValueError, SyntaxError, TypeError):
        named = WakeUp.model_validate(ast.literal_eval(task.kwargs))
        place = f" ({named.place})" if len(_places[named.project]) > 1 else ""
        task.kwargs = f"project {named.project}{place}, job {named.job}, step {named.step}"
    return task


class _History:
    """Gives Flower the tasks that ended while it was not listening."""

    def __init__(self, redis_url: str, state: Any) -> None:
        self._store, self._state, self._last = JobStore(open_redis(redis_url)), state, "0"

    async def catch_up(self, lag: float = _LIVE_SECONDS) -> None:
        def read() -> Any:
            until = int((self._store.now() - lag) * 1000)
            return self._store.redis.xrange(keys.TASKS, f"({self._last}", until)

        with suppress(RedisError):
            for position, ended in await asyncio.to_thread(read):
                self._last = position
                self._take_in(ended)

    def _take_in(self, ended: dict[str, Any]) -> None:
        named = ast.literal_eval(ended["kwargs"])
        _places[named.get("project")].add(named.get("place"))
        if (known := self._state.tasks.get(ended["uuid"])) and known.name and known.ready:
            return
        started, runtime = float(ended.pop("started")), float(ended.pop("runtime"))
        last = "failed" if ended["exception"] else "succeeded"
        for kind, at in (("received", started), ("started", started), (last, started + runtime)):
            event = {name: value or None for name, value in ended.items()} | {"runtime": runtime}
            times = {"timestamp": at, "local_received": at, "clock": 0}
            # Not Flower's own method, which would count it into today's metrics.
            State.event(self._state, event | times | {"type": f"task-{kind}"})
        self._state.search_engine.upsert(self._state.tasks[ended["uuid"]])


class _Queues:
    """Flower's own reader of their lengths drops most options, and a socket's database."""

    def __init__(self, redis_url: str) -> None:
        self._redis_url = redis_url

    async def queues(self, names: list[str]) -> list[dict[str, object]]:
        def read() -> list[dict[str, object]]:
            with open_redis(self._redis_url) as redis:
                return [{"name": name, "messages": redis.llen(name)} for name in names]

        return await asyncio.to_thread(read)


class _Flower(Flower):  # type: ignore[misc]
    def find_handler(self, request: HTTPServerRequest, **kwargs: Any) -> Any:
        # Any web site can point a name of its own at 127.0.0.1.
        if self.options.basic_auth or is_loopback(request.host_name):
            return super().find_handler(request, **kwargs)
        return self.get_handler_delegate(request, ErrorHandler, {"status_code": 403})


class _NoCrossOriginReads(OutputTransform):
    """Without a login, Flower would let every page in the user's browser read its API."""

    def transform_first_chunk(
        self, status_code: int, headers: HTTPHeaders, chunk: bytes, finishing: bool
    ) -> tuple[int, HTTPHeaders, bytes]:
        headers.pop("Access-Control-Allow-Origin", None)
        return status_code, headers, chunk
