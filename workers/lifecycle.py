"""Set a worker and its pool's processes up, whether those are forked or spawned."""

import gc
import logging
import os
import threading
import time
from importlib import import_module
from pkgutil import resolve_name
from typing import Any

import billiard
from celery import signals
from celery.utils.text import str_to_list

from knowq.jobs import kinds
from knowq.jobs.messages import JobRequest, Message, WakeUp
from knowq.system import logs
from knowq.text.credentials import redact
from workers.context import own_settings

log = logging.getLogger(__name__)


def choose_start_method() -> None:
    """Without the setting, the platform's own: spawn on macOS, and fork on Linux."""
    if method := own_settings().start_method:
        billiard.set_start_method(method, force=True)


def pool_forks(app: Any) -> bool:
    return bool(app.conf.worker_pool_start_method == billiard.get_start_method() == "fork")


def _log_as_json(loglevel: int | None, logfile: str | None, **_: object) -> None:
    logs.configure(logging.FileHandler(logfile) if logfile else logging.StreamHandler(), redact)
    logging.getLogger("celery").setLevel(loglevel or logging.WARNING)


def _remember_exclusions(instance: Any, options: dict[str, Any], **_: object) -> None:
    instance.excluded_queues = str_to_list(options.get("exclude_queues")) or ()


def _prepare_worker(instance: Any, **_: object) -> None:
    """`-Q capture` also serves `capture.remote`, unless `-X` says otherwise."""
    queues = instance.app.amqp.queues
    for queue in kinds.covered_by(set(queues.consume_from)):
        if queue.name not in instance.excluded_queues:
            queues.select_add(queues[queue.name])
    if pool_forks(instance.app):
        _preload(set(queues.consume_from))


def _preload(served: set[str]) -> None:
    """Loaded before the pool forks, the jobs' code and schemas are shared by its processes."""
    import_module("celery.backends.redis")
    models: list[type[Message]] = [WakeUp, JobRequest]
    for kind in kinds.registered().values():
        if pools := [queue.pool for queue in kind.queues if queue.name in served]:
            try:
                for module in (module for pool in pools for module in pool.preloads):
                    import_module(module)
                if parts := resolve_name(kind.steps).parts:
                    models += [parts.input, parts.outcome]
            except Exception as error:  # Its steps will fail with this cause; others can run.
                log.error("cannot load the %s job: %r", kind.name, error)
    for model in models:
        model.model_rebuild()
    gc.freeze()  # Collections in the pool would otherwise copy every shared page.


def _leave_with_worker(**_: object) -> None:
    """Celery ties a pool process to its worker only on Linux, and not if that is already dead."""

    def watch() -> None:
        while os.getppid() == worker_pid:
            time.sleep(1)
        os._exit(1)

    if worker_pid := billiard.current_process()._parent_pid:
        threading.Thread(target=watch, daemon=True).start()


signals.setup_logging.connect(_log_as_json)
signals.celeryd_init.connect(_remember_exclusions)
signals.celeryd_after_setup.connect(_prepare_worker)
signals.worker_process_init.connect(_leave_with_worker)
