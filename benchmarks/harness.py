"""What the benchmarks share: a private stack, a stopwatch, and peers' environments."""

import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import accumulate
from pathlib import Path

import psutil

from tests.support.cli import Knowq, isolated_environment
from tests.support.queue import LOCAL, block, enqueue, write_vaults

ROOT = Path(__file__).parents[1]
MB = 1024 * 1024


@contextmanager
def private_knowq(**variables: object) -> Iterator[Knowq]:
    """The command with default settings, in a temporary home and project."""
    with tempfile.TemporaryDirectory(prefix="knowq-bench-") as name:
        folder = Path(name).resolve()
        (folder / "project").mkdir()
        environment = isolated_environment(folder)
        defaults = {name: None for name in environment if name.endswith(("_SECONDS", "_STRETCH"))}
        injected = {} if variables.pop("faults", False) else {"PYTHONPATH": None}
        knowq = Knowq(folder / "project", environment).with_env(**defaults | injected | variables)
        try:
            yield knowq
        finally:
            knowq.process("down")


def with_model() -> dict[str, object]:
    """The variables for the default model, which the hub's client downloads only once."""
    passed = {k: v for k, v in os.environ.items() if k.startswith(("HF_", "SSL_CERT_"))}
    return {"HF_HOME": Path.home() / ".cache/huggingface", **passed, "KNOWQ_EMBEDDINGS": None}


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def in_turns(rounds: int, runs: dict[str, Callable[[], float]]) -> dict[str, float]:
    """Each run's median. They take turns, so that all see the same machine."""
    samples = [{name: run() for name, run in runs.items()} for _ in range(rounds)]
    return {name: statistics.median(each[name] for each in samples) for name in runs}


def print_ratios(seconds: dict[str, float], base: str) -> None:
    for name, value in seconds.items():
        print(f"{name:34}{value:8.2f} s{value / seconds[base]:7.2f}x")


def captures(count: int) -> Iterator[tuple[str, str]]:
    """Titles and bodies of about 400 characters, with a Zipf-like spread of words."""
    rng = random.Random(count)
    words = [f"w{number}x" for number in range(20_000)]
    weights = list(accumulate(1 / (rank + 1) for rank in range(len(words))))
    for number in range(count):
        yield f"Capture {number}", " ".join(rng.choices(words, cum_weights=weights, k=70))


def project_with_captures(folder: Path, count: int) -> Path:
    folder.mkdir()
    write_vaults(folder, Team=LOCAL)
    enqueue(folder, *(block(title, body) for title, body in captures(count)))
    return folder


def stack_processes(knowq: Knowq) -> list[psutil.Process]:
    supervisor = psutil.Process(
        knowq.json("status")["supervisor_pid"] or knowq.json("up")["supervisor_pid"]
    )
    return [supervisor, *supervisor.children(recursive=True)]


def pss(processes: Sequence[psutil.Process]) -> float:
    """Proportional set size in MB, which counts shared pages once. Linux only."""
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / MB


def with_peak(stack: list[psutil.Process], work: Callable[[], object]) -> tuple[float, float]:
    ended, samples = threading.Event(), [pss(stack)]

    def sample() -> None:
        while not ended.wait(0.25):
            samples.append(pss([stack[0], *stack[0].children(recursive=True)]))

    threading.Thread(target=sample).start()
    try:
        return timed(work), max(samples)
    finally:
        ended.set()


def peer_python(name: str, *requirements: str, base: str = sys.executable) -> Path:
    """A Python with these packages, installed on first use under `benchmarks/.peers/`."""
    folder = ROOT / "benchmarks" / ".peers" / name
    python = folder / "bin" / "python"
    if not (folder / "ready").exists():
        subprocess.run([base, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *requirements], check=True)
        (folder / "ready").touch()
    return python


@contextmanager
def background(
    command: Sequence[object], environment: dict[str, str]
) -> Iterator[subprocess.Popen]:
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    process = subprocess.Popen(
        list(map(str, command)), cwd=ROOT, env=environment, start_new_session=True, **quiet
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
