"""One campaign: a few users work through the load while the faults are injected."""

import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import cycle, islice
from typing import NamedTuple

from benchmarks import harness
from benchmarks.campaign.baseline import PlainCelery
from benchmarks.campaign.checker import Findings, check
from benchmarks.campaign.embedded import UNDECIDABLE, EmbeddedKnowq
from benchmarks.campaign.injector import Injector
from benchmarks.campaign.load import Load, Size
from tests.support.cli import Knowq
from tests.support.knowz import KnowzServer
from tests.support.queue import FOLDER, LOCAL
from tests.support.web import Web

FULL = Size(local_flushes=100, knowz_flushes=40, digests=200, curates=200, captures=100, faults=130)
SHORT = Size(local_flushes=3, knowz_flushes=5, digests=4, curates=4, captures=20, faults=13)

_USERS = 4
_RERUNS = 5
_SERVER_TIMEOUT_SECONDS = 4


class Outcome(NamedTuple):
    findings: Findings
    stranded: int
    faults: Counter[str]
    commands: int
    reruns: int
    """Commands that reported a failure, and so were run again."""
    held: Counter[str]
    """The reasons that knowq gives for the Knowz blocks that still wait."""

    @property
    def kept_the_promise(self) -> bool:
        """Only a Knowz block may still wait, and only as undecidable."""
        found = self.findings
        broken = sum(each.lost + each.doubled for each in (found.local, found.knowz, found.digest))
        unfinished = found.local.waiting + found.digest.waiting + found.unmerged + self.stranded
        unexplained = found.knowz.waiting - sum(self.held[code] for code in UNDECIDABLE)
        return broken + unfinished + found.different + unexplained == 0


def run_campaign(size: Size, seed: int, *, baseline: bool = False) -> Outcome:
    with closing(KnowzServer()) as server, Web() as web:
        settings = {"KNOWQ_LEASE_SECONDS": 2, "KNOWZ_TIMEOUT": _SERVER_TIMEOUT_SECONDS}
        with harness.private_knowq(
            faults=True, **settings, **server.environment, **web.environment
        ) as knowq:
            vaults = (LOCAL,) if baseline else (LOCAL, FOLDER)
            load = Load(knowq, server, web, size, random.Random(seed), vaults)
            load.prepare()
            with closing(
                PlainCelery(knowq, load.reference) if baseline else EmbeddedKnowq(knowq)
            ) as system:
                campaign = _Campaign(system, load, Injector(system, knowq, server, seed))
                faults = campaign.run(random.Random(seed))
                stranded = system.stranded()
                held = Counter() if baseline else _look_again(knowq, load)
                findings = check(load)
                return Outcome(findings, stranded, faults, campaign.started, campaign.reruns, held)


def _look_again(knowq: Knowq, load: Load) -> Counter[str]:
    """A held write is decided by a later flush, once the server's timeout has passed."""

    def flush_all() -> Counter[str]:
        results = (knowq.at(each).json("flush", status=None) for each in load.projects["knowz"])
        return Counter(held["code"] for result in results for held in result["remaining"])

    if flush_all():
        time.sleep(_SERVER_TIMEOUT_SECONDS)
    return flush_all()


class _Campaign:
    def __init__(self, system: EmbeddedKnowq | PlainCelery, load: Load, injector: Injector) -> None:
        self._system = system
        self._load = load
        self._injector = injector
        self._kinds = load.kinds()
        self._planned = sum(load.size[:4])
        self._writing = threading.Lock()
        self._faults_over = threading.Event()
        self.started = self.reruns = 0

    def run(self, rng: random.Random) -> Counter[str]:
        names = [name for name in self._injector.faults if name not in self._system.skipped_faults]
        schedule = list(islice(cycle(names), self._load.size.faults))
        rng.shuffle(schedule)
        with ThreadPoolExecutor(_USERS) as pool:
            users = [pool.submit(self._work) for _ in range(_USERS)]
            try:
                for number, name in enumerate(schedule):
                    while self.started < number / len(schedule) * self._planned:  # Spread them out.
                        time.sleep(0.05)
                    self._injector.inject(name)
            finally:
                self._faults_over.set()
            for user in users:
                user.result()
        unspent = sum(map(len, self._load.server.mishaps.values()))
        self._load.server.mishaps.clear()
        return Counter(schedule) + Counter({"of the vault's, never reached": unspent})

    def _work(self) -> None:
        while self.started < self._planned or not self._faults_over.is_set():
            with self._writing:
                self.started += 1
                unit = self._load.write(next(self._kinds))
            for _ in range(_RERUNS):
                if self._system.run(unit):
                    break
                self.reruns += 1
