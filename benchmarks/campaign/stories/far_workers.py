"""Web curators run on workers that cannot see the project, and those are killed as they work.

The story has a Redis of its own, since the embedded stack serves every queue itself.
"""

import signal
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.campaign.checker import Problem
from benchmarks.campaign.stories.research import Research
from benchmarks.campaign.system import PATIENCE_SECONDS
from tests.support.deployment import Deployment

_POINTS = (
    "curate.curator.claimed",
    "curate.curator.searched",
    "curate.page.sent",
    "curate.batch.written",
    "curate.curator.recorded",
)


class FarWorkers(Research):
    def play(self) -> None:
        self.plan()
        self.run("curate", "--search", "folder:library")
        with tempfile.TemporaryDirectory(prefix="knowq-far-") as name:
            (Path(name) / "faults").mkdir()
            own = self.knowq.with_env(KNOWQ_HOME=Path(name) / "home")
            with closing(Deployment(own, Path(name))) as deployment:
                self._curate_on(deployment)
                self._left_in_redis = deployment.store.redis.keys("knowq:pages:*")

    def check(self) -> list[Problem]:
        return super().check() + [Problem("stranded", key) for key in self._left_in_redis]

    def _curate_on(self, deployment: Deployment) -> None:
        knowq = deployment.knowq
        deployment.start_worker("curate.files", slots=1)
        doomed = deployment.start_worker("curate.web", hidden=self.root)
        stop = knowq.arm(self.rng.choice(_POINTS), signal.SIGSTOP)
        job = knowq.process("curate", "--search", "searxng", "--no-wait", "--json").json["job_id"]
        stop.wait()
        time.sleep(self.rng.uniform(0, 0.1))  # The other curator is then anywhere.
        deployment.kill_worker(doomed)
        deployment.start_worker("curate.web", hidden=self.root)
        knowq.process("jobs", "wait", job, "--timeout", PATIENCE_SECONDS)
        self.accepted.update({"curates": 2, "far workers killed": 1})
