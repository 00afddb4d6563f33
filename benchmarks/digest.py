"""A digest at its limits: among many branches, and with a buffer of 48 MB. Linux only.

`python -m benchmarks.digest [KNOWQ]` measures this checkout, or another installed `knowq`.
"""

import re
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.harness import MB, private_knowq, timed
from tests.support import cli
from tests.support.cli import Knowq
from tests.support.context import Context, entry
from tests.support.git import Git

_DETAIL = "Detail: The upstream limit rose, so the old timeout rolled good payments back."


def many_branches(knowq: Knowq) -> None:
    """1,000 increments of 20 notes, 100 branches with one more each, and a committed buffer."""
    git, context = Git.init(knowq), Context(knowq.project)
    git.write({f".ai-context/increments/2025-01-01_{n}.md": _increment(n) for n in range(1000)})
    context.fill(entry("The one note"))
    base = git.commit("Notes")
    commits = "".join(
        f"commit refs/heads/b{n}\ncommitter A <a@example.test> 1 +0000\ndata 0\nfrom {base}\n"
        f"M 644 inline .ai-context/increments/b{n}.md\ndata <<END\n{_increment(1000 + n)}END\n"
        for n in range(100)
    )
    command = ["git", "fast-import", "--quiet"]
    subprocess.run(command, cwd=git.folder, env=git.env, input=commits.encode(), check=True)


def large_buffer(knowq: Knowq) -> None:
    Git.init(knowq)
    note = entry("Timeout {0:06} is 5 s", _DETAIL, "File: pay/m{1}.py", "Source: user dialogue")
    notes = (note.format(n, n % 500) for n in range(48 * MB // len(note.format(0, 499))))
    Context(knowq.project).fill("".join(notes))


def _increment(number: int) -> str:
    return "".join(
        f"- A note\n  - Trace: A <!-- knowq:{number:08x}{n:08x} high -->\n" for n in range(20)
    )


def _peak(process: psutil.Process) -> float:
    with suppress(OSError):
        if found := re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
            return int(found[1]) / 1024
    return 0


def measure(knowq: Knowq) -> str:
    supervisor = psutil.Process(knowq.process("up", "--json").json["supervisor_pid"])
    peaks, over = [0.0], threading.Event()

    def watch() -> None:
        while not over.wait(0.1):
            peaks.append(max(map(_peak, supervisor.children(recursive=True))))

    threading.Thread(target=watch, daemon=True).start()
    idle = min(timed(lambda: knowq.process("digest", "-C", knowq.env["HOME"])) for _ in range(2))
    seconds = timed(lambda: knowq.spawn("digest").communicate())
    over.wait(0.2)
    over.set()
    assert Context(knowq.project).buffer.read_bytes() == b""
    return f"{seconds:6.1f} s{seconds / idle:7.1f}x an empty digest{max(peaks):6.0f} MB at most"


if __name__ == "__main__":
    cli.EXECUTABLE = Path(sys.argv[1]) if sys.argv[1:] else cli.EXECUTABLE
    for prepare in (many_branches, large_buffer):
        with private_knowq() as command:
            prepare(command)
            print(f"{prepare.__name__:15}{measure(command)}", flush=True)
