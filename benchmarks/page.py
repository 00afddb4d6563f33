"""Time each view of the page against its command, on 10,000 records and a large history.

    python -m benchmarks.page REPOSITORY FILE [words]

REPOSITORY is cloned. FILE is one of its files, for `why`. With `words`, no model is used.
"""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import httpx2

from benchmarks import harness
from tests.support.cli import Knowq
from tests.support.git import Git
from tests.support.queue import write_vaults

_RECORDS = 10_000
_QUESTION = "why is the index locked w200x"


def fill(knowq: Knowq, repository: str) -> None:
    """Every tenth record names a file, and every hundredth supersedes another."""
    git = Git(knowq.project, knowq.env)
    git("clone", "--quiet", Path(repository).resolve(), ".")
    write_vaults(knowq.project, Team="folder:records")
    files, records = git("ls-files").splitlines(), {}
    for number, (title, body) in enumerate(harness.captures(_RECORDS)):
        front = [f"date: {2016 + number // 1000}-0{1 + number % 9}-1{number % 10}"]
        front += [f"files: [{json.dumps(files[number % len(files)])}]"] * (number % 10 == 0)
        front += [f"supersedes: [records/{number - 1}.md]"] * (number % 100 == 1)
        words = " ".join(body.split()[:20])
        records[f"records/{number}.md"] = "\n".join(["---", *front, "---", f"# {title}", words])
    git.write(records)
    git.commit("Add the records")


def compare(knowq: Knowq, file: str) -> None:
    commit = Git(knowq.project, knowq.env)("rev-parse", "HEAD~100")
    pairs = {
        f"/?q={_QUESTION}": ("search", _QUESTION),
        "/": ("list", "--limit", "30"),
        "/?status=superseded": ("list", "--status", "superseded", "--limit", "30"),
        "/records/records/5000.md": ("show", "records/5000.md"),
        f"/records/{commit}": ("show", commit),
        f"/files/{file}": ("why", file),
        f"/files/{Path(file).parent}": ("why", Path(file).parent),
        "/review": ("review", "list"),
        "/jobs": ("jobs",),
    }
    server = knowq.spawn("serve", "--no-open", "--json")
    try:
        url = json.loads(server.stdout.readline())["url"]
        with httpx2.Client(base_url=url.partition("/?")[0], trust_env=False, timeout=120) as page:
            page.get(url)
            for address, command in pairs.items():
                page.get(address).raise_for_status()
                runs = {"page": partial(page.get, address), "": partial(knowq.process, *command)}
                seconds = harness.in_turns(
                    5, {n: partial(harness.timed, r) for n, r in runs.items()}
                )
                own, typed = seconds.values()
                print(f"{address[:30]:32}{own:6.2f} s{typed:6.2f} s{own / typed:6.2f}x")
    finally:
        server.terminate()
        server.wait()


def main(repository: str, file: str, mode: str = "model") -> None:
    with harness.private_knowq(**harness.with_model() if mode == "model" else {}) as knowq:
        fill(knowq, repository)
        subprocess.run(["knowq", "index"], cwd=knowq.project, env=knowq.env, check=True)
        compare(knowq, file)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])
