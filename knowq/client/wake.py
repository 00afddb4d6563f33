"""Send a wake-up to the workers."""

from contextlib import suppress
from functools import cache, partial

from celery import Celery
from celery.backends.base import DisabledBackend
from celery.result import AsyncResult
from kombu import Connection
from kombu.exceptions import KombuError
from redis import RedisError

from knowq.jobs.connection import broker_url
from knowq.jobs.messages import WakeUp

_TRANSPORT = {"max_retries": 0, "socket_timeout": 5}


def wake(redis_url: str, wake_up: WakeUp) -> None:
    """The job is recorded, so a lost wake-up only means waiting for the reconciler.

    We may run inside somebody's own Celery program, whose CELERY_ variables would outrank our
    configuration. So the connection and the backend are named outright.
    """
    app = _app()
    with (
        suppress(KombuError, RedisError, OSError),
        Connection(broker_url(redis_url), transport_options=_TRANSPORT) as connection,
    ):
        app.send_task(
            wake_up.task_name,
            connection=connection,
            result_cls=partial(AsyncResult, app=app, backend=DisabledBackend(app)),
            add_to_parent=False,
            retry=False,
            **wake_up.task_options(),
        )


@cache
def _app() -> Celery:
    return Celery(
        "knowq", set_as_current=False, fixups=[], loader="app", config_source={"task_protocol": 2}
    )
