"""knowq under test: its embedded stack, and users who do what its messages tell them."""

import logging
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil
from redis import RedisError

from benchmarks.campaign.checker import Problem
from benchmarks.campaign.shell import CRASHED, KILLED, Command
from benchmarks.campaign.system import PATIENCE_SECONDS, System
from knowq.jobs import kinds
from knowq.jobs.connection import open_redis
from knowq.jobs.embedded import Stack
from knowq.jobs.record import StepState
from knowq.jobs.store import JobStore
from knowq.system.errors import KnowqError
from tests.support.cli import Knowq, Outcome

log = logging.getLogger(__name__)

_FOR_A_PERSON = ("OUTCOME_UNKNOWN", "BEHIND_HELD_BLOCK")
_MOST_TRIES = 30
_CAUSES = {
    "the workers were slow to come back": r"(No worker is serving|slow to start).*job is kept",
    "a step was parked as dead": r"process died or froze",
    "the disk was full": r"too large|disk I/O error|or disk is full",
    "Redis failed or forgot the job": r"Redis|There is no job",
    "the vault failed": r"THROTTLED|SERVER_ERROR|UNREACHABLE|BUSY|NOT_CONNECTED|OTHER_ACCOUNT",
}


class EmbeddedKnowq(System):
    queues = tuple(kinds.queues())
    stories = (
        "local",
        "folder",
        "knowz",
        "notes",
        "team",
        "research",
        "far",
        "index",
        "bulk",
        "memories",
    )

    def __init__(self, shell: Path, knowq: Knowq) -> None:
        super().__init__(shell)
        self._knowq = knowq
        self.redis = open_redis(self.ask(knowq, "up")["redis"]["url"])
        self._store = JobStore(self.redis)
        self._waiting: dict[Command, Path] = {}

    def run(self, knowq: Knowq, *arguments: object) -> None:
        self.count("commands")
        command = arguments
        for _ in range(_MOST_TRIES):
            try:
                outcome = self._run_once(knowq, command)
            except TimeoutError:
                break
            said = outcome.stdout + outcome.stderr
            if outcome.status == CRASHED or "A fault in knowq" in said:
                self.problems.append(Problem("crashed", f"{command} in {knowq.project}: {said}"))
            if _is_done(outcome):
                if command is arguments:
                    return
                command = arguments  # The retried job may have forgotten what was asked since.
                continue
            log.info("%s in %s: %s", command, knowq.project, " ".join(said.split())[-400:])
            self.count(f"run again: {_cause(outcome)}")
            job = re.search(r"knowq jobs retry (\w+)", said)
            command = ("jobs", "retry", job[1]) if job else arguments
            time.sleep(0.3)
        self.problems.append(Problem("stranded", f"{command} never ended in {knowq.project}"))

    def _run_once(self, knowq: Knowq, arguments: Sequence[object]) -> Outcome:
        command = Command(self._shell, knowq, [*arguments, "--json"])
        self._waiting[command] = knowq.project
        try:
            return command.finish(PATIENCE_SECONDS)
        finally:
            del self._waiting[command]

    def await_jobs(self, project: Path | None = None) -> None:
        deadline, jobs = time.monotonic() + PATIENCE_SECONDS, {}
        while time.monotonic() < deadline:
            with suppress(RedisError, KnowqError):
                jobs = {job: at for job, at in self._open_jobs().items() if project in (at, None)}
                if not jobs:
                    return
            if self.supervisor() is None:
                Command(self._shell, self._knowq, ["up"]).finish(PATIENCE_SECONDS)
            time.sleep(0.1)
        self.problems += [Problem("stranded", f"job {job} in {at}") for job, at in jobs.items()]

    def supervisor(self) -> psutil.Process | None:
        with suppress(psutil.NoSuchProcess):
            if status := Stack(self._knowq.home / "stack").ask("status"):
                return psutil.Process(status["pid"])
        return None

    def is_in_a_step(self, process: psutil.Process) -> bool:
        with suppress(KnowqError):
            steps = (s for job in self._store.open_jobs() for s in self._store.record(job).steps)
            running = (step.worker for step in steps if step.state is StepState.RUNNING)
            return any(worker.endswith(f"/{process.pid}") for worker in running)
        return False

    def waiting_commands(self) -> list[psutil.Process]:
        with suppress(KnowqError):
            busy = set(self._open_jobs().values())
            return [each.process for each, at in self._waiting.copy().items() if at in busy]
        return []

    def close(self) -> None:
        self.redis.close()

    def _open_jobs(self) -> dict[str, Path]:
        return {job: self._store.request(job).project for job in self._store.open_jobs()}


def _is_done(outcome: Outcome) -> bool:
    """Or all that is left is held for a reason which running it again does not change."""
    if outcome.status != 3:
        return outcome.status == 0
    if held := outcome.json.get("remaining"):
        return all(
            each["code"] in _FOR_A_PERSON
            or (each["reason"] == "malformed" and "being written" not in each["detail"])
            for each in held
        )
    return bool(outcome.json.get("held"))


def _cause(outcome: Outcome) -> str:
    if outcome.status == KILLED:
        return "the command was killed"
    said = outcome.stdout or outcome.stderr
    known = (cause for cause, words in _CAUSES.items() if re.search(words, said, re.DOTALL))
    quoted = re.search(r'"(?:error|detail|failures)":\W*(.*)', said)
    return next(known, None) or re.sub(r"\S*[/\d]\S*", "…", quoted[1] if quoted else said)[:160]
