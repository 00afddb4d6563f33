"""Time the prompt hook against a bare interpreter, taking turns so that both see the same load.

python -m benchmarks.prompt_hook [--rounds N]
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

_KNOWQ = str(Path(sys.executable).with_name("knowq"))
_PROMPTS = {
    "no trigger": "Rename this variable and run the tests",
    "no trigger, 1 MB pasted": "Fix this crash:\n" + "  at frame.call (app.js:1:1)\n" * 36_000,
    "save offered": "We decided to keep sessions in Redis because it expires them for us",
    "vault searched": "Why did we choose Redis for sessions?",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    rounds = parser.parse_args().rounds
    runs = {"python -c pass": ([sys.executable, "-c", "pass"], "")}
    for name, prompt in _PROMPTS.items():
        runs[name] = ([_KNOWQ, "hook", "prompt"], json.dumps({"prompt": prompt}))

    with tempfile.TemporaryDirectory() as folder:
        environment = {"PATH": os.environ["PATH"], "KNOWQ_HOME": f"{folder}/home"}

        def timed(command: list[str], stdin: str = "") -> float:
            began = time.perf_counter()
            options = {"cwd": folder, "env": environment, "capture_output": True}
            subprocess.run(command, input=stdin.encode(), check=True, **options)
            return time.perf_counter() - began

        timed([_KNOWQ, "-C", folder, "init"])
        timed([_KNOWQ, "save", "Sessions live in Redis", "--body", "It expires them for us."])
        timed([_KNOWQ, "down"])
        samples = [{name: timed(*run) for name, run in runs.items()} for _ in range(rounds)]

    medians = {name: statistics.median(each[name] for each in samples) for name in runs}
    for name, seconds in medians.items():
        print(f"{name:26}{seconds * 1000:7.1f} ms{seconds / medians['python -c pass']:7.1f}x")


if __name__ == "__main__":
    main()
