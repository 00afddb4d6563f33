"""Run one step of a job under a lease, and record its outcome once."""

import faulthandler
import logging
import os
import random
import re
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pkgutil import resolve_name
from typing import Any

from redis import RedisError
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from knowq.jobs import accounts
from knowq.jobs.embedded import Stack
from knowq.jobs.kinds import FINISH, PLAN, named
from knowq.jobs.messages import JobRequest, Message, WakeUp
from knowq.jobs.record import Claim, Lease, Recorded
from knowq.jobs.semaphore import held_by
from knowq.jobs.steps import Failed, Followed, LeaseLost, PlanLost, Step, Steps
from knowq.jobs.store import JobStore, new_job_id
from knowq.project.root import Project
from knowq.project.settings import Settings, load_settings
from knowq.system import logs
from knowq.system.errors import KnowqError, Outage, explained
from knowq.text.credentials import redact
from knowq.text.decoding import counted, printable

log = logging.getLogger(__name__)

AnySteps = Steps[Any, Any, Any, Any]

_LONGEST_BACKOFF_SECONDS = 30
_REDIS_PATIENCE_SECONDS = 60  # Finished work is worth waiting out a restart for.

_QUOTED = re.compile(r"“[^”]*”|\"[^\"]*\"|(?<!\w)'.*?'(?!\w)")
_PATH = re.compile(
    r"(?:(?<![\w:/])|(?<=folder:))/[^\s:,()]*[^\s:,().]"
    r"|(?<![^\s(])[^\s:,()]+\.(?:md|mdx|rst|txt|adoc|html?|pdf|docx)\b"
)
# Other files and folders may be named after a topic or a note.
_OUR_FILES = re.compile(
    r"knowz-\w+\.md|buffer\.md|(?:plan|binding|candidates)\.json|[\w.-]+\.(?:db|lock|toml|yaml)"
)

_GRACE_SECONDS = 10.0


@dataclass(frozen=True)
class Report:
    """How a delivery ended, and what it made ready. Flower shows `summary` or `failure`."""

    summary: str = ""
    failure: str = ""
    retry_in: float | None = None
    parts: Sequence[WakeUp] = ()
    finish_is_ready: bool = False
    follow_up: WakeUp | None = None


_LOST = Report("left to another worker, or cancelled")

Recording = Callable[[], Report]
"""Writes a step's outcome into the record. It is safe to repeat."""


@dataclass(frozen=True)
class Runner:
    store: JobStore
    name: str
    lease_seconds: float
    stack: Stack | None
    """The embedded stack that this worker belongs to, if any."""

    def run(self, wake_up: WakeUp) -> Report:
        with logs.context(job=wake_up.job, step=wake_up.step):
            lease, claim = self._claim(wake_up)
            if claim is Claim.DEAD:
                log.error("step is dead")
                return Report(failure=self.store.step(lease.job, lease.step).error or claim)
            if claim is not Claim.CLAIMED:
                return Report(f"nothing to do: {claim}")
            started = time.monotonic()
            with self._renewing(lease):
                report: Report = Retrying(
                    retry=retry_if_exception_type(RedisError),
                    stop=stop_after_delay(_REDIS_PATIENCE_SECONDS),
                    wait=wait_fixed(0.25),
                    reraise=True,
                )(self._attempt(wake_up, lease))
            log.info("step ended in %.3f s", time.monotonic() - started)
            return report

    def refuse(self, wake_up: WakeUp, cause: str) -> None:
        """Fail a step that this worker cannot even start, so that nobody waits for it."""
        lease, claim = self._claim(wake_up)
        if claim is Claim.CLAIMED:
            cause = f"The worker {self.name} cannot run {wake_up.task_name}: {cause.rstrip('.')}."
            self._fail(lease, KnowqError(cause, "See its log, and install knowq again."))

    def note_death(self, wake_up: WakeUp, pid: int | None) -> None:
        """A death that is known need not wait for its lease to run out."""
        self.store.end_lease(wake_up.job, wake_up.step, f"{self.name}/{pid}")

    def _claim(self, wake_up: WakeUp) -> tuple[Lease, Claim]:
        lease = Lease(wake_up.job, wake_up.step, os.urandom(8).hex())
        return lease, self.store.claim(lease, f"{self.name}/{os.getpid()}", self.lease_seconds)

    def _attempt(self, wake_up: WakeUp, lease: Lease) -> Recording:
        limit = wake_up.rule.time_limit
        try:
            with time_limit(limit) as restart_clock, held_by(lease):
                steps: AnySteps = resolve_name(named(wake_up.kind).steps)
                request = self.store.request(lease.job)
                step = self._step(request, lease, restart_clock)
                if lease.step == PLAN:
                    return self._plan(steps, step, request, wake_up)
                if lease.step == FINISH:
                    return self._finish(steps, step, request)
                return self._part(steps, step)
        except LeaseLost:
            log.warning("lease lost; leaving the step to its new holder")
            return lambda: _LOST
        except PlanLost as error:
            return partial(self._replan, lease, error)
        except TimeLimitReached:
            log.exception("step hung here")
            hung = KnowqError(
                f"It made no progress for {limit:g} s, and was ended.",
                f"The worker's log shows where it hung; `knowq jobs retry {lease.job}` reruns it.",
            )
            return partial(self._fail, lease, hung)
        except (Outage, RedisError) as error:
            return partial(self._postpone, lease, _as_knowq_error(error), wake_up.rule.retry_for)
        except Exception as error:
            if not isinstance(error, KnowqError | OSError):
                log.exception("step raised")
            return partial(self._fail, lease, _as_knowq_error(error))

    def _plan(self, steps: AnySteps, step: Step, request: JobRequest, woken: WakeUp) -> Recording:
        for path in (request.project, *request.inputs):
            step.require_visible(path)
        plan = steps.plan(step, steps.arguments.model_validate(request.arguments))
        shared = plan.shared.model_dump_json()
        parts = {name: part.model_dump_json() for name, part in plan.parts.items()}

        def record() -> Report:
            recorded = self.store.record_plan(step.lease, shared, parts, steps.replans, plan.remote)
            if recorded is Recorded.LOST:
                return _LOST
            return Report(
                f"planned {counted(len(parts), 'part')}",
                parts=[woken.of_step(name, remote=name in plan.remote) for name in parts],
                finish_is_ready=recorded is Recorded.LAST,
            )

        return record

    def _part(self, steps: AnySteps, step: Step) -> Recording:
        assert steps.parts is not None
        part = _as_planned(steps.parts.input, self.store.input(*step.lease[:2]))
        outcome = steps.parts.run(step, part)
        output = outcome.model_dump_json()
        if outcome.failure:
            return partial(self._fail, step.lease, KnowqError(outcome.failure), output)
        return lambda: _reported(self.store.record_outcome(step.lease, output), outcome.tally)

    def _finish(self, steps: AnySteps, step: Step, request: JobRequest) -> Recording:
        step.require_visible(request.project)
        job = step.lease.job
        shared, outcomes = _as_planned(steps.shared, self.store.output(job, PLAN) or ""), {}
        for name in self.store.part_names(job):
            output = self.store.output(job, name)
            if output and steps.parts:
                outcomes[name] = steps.parts.outcome.model_validate_json(output)
            else:
                outcomes[name] = Failed(self.store.step(job, name).error or "It did not finish.")
        ended = steps.finish(
            step, steps.arguments.model_validate(request.arguments), shared, outcomes
        )
        result, follow_up = ended if isinstance(ended, Followed) else (ended, None)
        output = result.model_copy(update={"job_id": job}).model_dump_json()
        attention = ""
        if result.needs_attention:  # Celery knows no state between success and failure.
            cause = result.cause or f"knowq jobs wait {job} says why."
            attention = f"{result.tally}. {self._for_flower(step.lease, KnowqError(cause))}"
        ended_as, new_id = Report(result.tally, attention), new_job_id()

        def record() -> Report:
            if follow_up is None:
                is_lost = self.store.record_outcome(step.lease, output) is Recorded.LOST
                return _LOST if is_lost else ended_as
            following = follow_up.model_copy(update={"caller": request.caller})
            if not (recorded := self.store.record_finish(step.lease, output, following, new_id)):
                return _LOST
            wake_up = WakeUp.for_job(new_id, following) if recorded == new_id else None
            return replace(ended_as, follow_up=wake_up)

        return record

    def _replan(self, lease: Lease, error: PlanLost) -> Report:
        if not self.store.replan(lease):
            return self._fail(lease, error)
        log.warning("planning the job again: %s", error.cause)
        return Report("its plan cannot be read, so it is planned again")

    def _fail(self, lease: Lease, error: KnowqError, output: str = "") -> Report:
        log.error("step failed: %s", _for_log(error))
        cause = self._for_flower(lease, error)
        recorded = self.store.record_outcome(lease, output, printable(redact(str(error))))
        return _reported(recorded, failure=cause)

    def _postpone(self, lease: Lease, error: KnowqError, retry_for: float) -> Report:
        step = self.store.step(lease.job, lease.step)
        if step.outage_since and self.store.now() - step.outage_since.timestamp() >= retry_for:
            return self._fail(lease, error)
        log.warning("step postponed: %s", _for_log(error))
        delay = min(2**step.outages, _LONGEST_BACKOFF_SECONDS) * random.uniform(0.5, 1)
        if self.store.postpone(lease, delay, printable(redact(str(error)))) is Recorded.LOST:
            return _LOST
        return Report(failure=self._for_flower(lease, error), retry_in=delay)

    def _for_flower(self, lease: Lease, error: KnowqError) -> str:
        folders: list[str] = []
        with suppress(KnowqError):
            folders = self.store.request(lease.job).folders
        return without_users_text(printable(redact(error.cause)), folders)

    def _step(self, request: JobRequest, lease: Lease, restart_clock: Callable[[], None]) -> Step:
        settings = self._settings_for(request)
        return Step(
            self.store,
            lease,
            Project(request.project),
            settings,
            accounts.missing_accounts(request.caller, settings),
            is_embedded=self.stack is not None,
            restart_clock=restart_clock,
        )

    def _settings_for(self, request: JobRequest) -> Settings:
        own = load_settings(request.project).model_copy(
            update={"lease_seconds": self.lease_seconds}
        )
        if (stack := self.stack) is None:
            return accounts.on_deployed_worker(request.caller, own)
        return accounts.on_embedded_worker(
            request.caller, own, lambda named: stack.ask("account", fingerprint=named)
        )

    @contextmanager
    def _renewing(self, lease: Lease) -> Iterator[None]:
        ended = threading.Event()

        def renew() -> None:
            while not ended.wait(self.lease_seconds / 4):
                with suppress(RedisError):
                    self.store.renew(lease, self.lease_seconds)

        threading.Thread(target=renew, daemon=True).start()
        try:
            yield
        finally:
            ended.set()


def _as_planned(model: type[Message], stored: str) -> Message:
    try:
        return model.model_validate_json(stored)
    except ValueError:
        cause = "Another release of knowq has planned this job."
        raise PlanLost(cause, "Run the same release on every worker.") from None


def _reported(recorded: Recorded, summary: str = "", failure: str = "") -> Report:
    if recorded is Recorded.LOST:
        return _LOST
    return Report(summary, failure, finish_is_ready=recorded is Recorded.LAST)


def _as_knowq_error(error: Exception) -> KnowqError:
    if isinstance(error, KnowqError | OSError):
        return explained(error)
    if isinstance(error, RedisError):
        return KnowqError(f"Redis failed: {error}")
    if isinstance(error, ImportError):
        return KnowqError(f"The worker cannot load its code: {error}.", "Install knowq again.")
    # Its message may quote a user's text, so that stays out of the record.
    return KnowqError(
        f"A fault in knowq ({type(error).__name__}).", "The worker's log has the details."
    )


def _for_log(error: KnowqError) -> str:
    """Leave out what a server said, which may echo the text that it was sent."""
    return re.sub(r"“[^”]*”", "“…”", str(error))


def without_users_text(cause: str, folders: Iterable[str] = ()) -> str:
    """Leave out what is quoted, and all of a path but the name of one of knowq's own files.

    `folders` are the job's own, whose names may hold spaces.
    """

    def file_name(path: re.Match[str]) -> str:
        name = path[0].rpartition("/")[2]
        return name if _OUR_FILES.fullmatch(name) else "a file or folder"

    for folder in sorted(folders, key=len, reverse=True):
        cause = cause.replace(folder, "/project")
    return _PATH.sub(file_name, _QUOTED.sub("…", cause))


class TimeLimitReached(BaseException):
    """Not an `Exception`, so that no handler for one bad page or block can swallow it."""


@contextmanager
def time_limit(seconds: float) -> Iterator[Callable[[], None]]:
    """End a step that hangs. Yields a call that starts the clock again.

    Celery's own limits keep a timer for each finished task, and cannot start over on progress.
    A step that cannot be interrupted, as in C code, ends with its process a little later.
    """
    if threading.current_thread() is not threading.main_thread():
        yield lambda: None  # In a pool of threads, nothing can end one step alone.
        return

    def interrupt(*_: object) -> None:
        raise TimeLimitReached

    def start() -> None:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        last_moment = seconds + min(seconds, _GRACE_SECONDS)
        faulthandler.dump_traceback_later(last_moment, exit=True, file=2)

    signal.signal(signal.SIGALRM, interrupt)
    start()
    try:
        yield start
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        faulthandler.cancel_dump_traceback_later()
