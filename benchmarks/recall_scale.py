"""Index and search vaults of growing size.

    python -m benchmarks.recall_scale words|model|folder

`words` and `model` use a local vault; `folder` is a folder vault, by words.
"""

import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import psutil

from benchmarks import harness
from benchmarks.recall import bm25s
from knowq.project.root import Project
from knowq.vaults.base import Item
from knowq.vaults.local import LocalVault, vault_path
from tests.support.queue import LOCAL, write_vaults

_STAMP = "2026-01-01T00:00:00Z"
_SIZES = {"words": (10_000, 100_000), "model": (1_000, 10_000), "folder": (1_000, 10_000)}
# The words' ranks put them in about 0.5% and 99% of the items, and in 80% down to 1%.
_QUERIES = {"rare": "w1300x", "common": "w0x", "question": "w3x w40x w77x w200x w900x"}


def main(mode: str) -> None:
    with harness.private_knowq(**harness.with_model() if mode == "model" else {}) as knowq:
        stack = harness.stack_processes(knowq)
        knowq.process("index")  # Fetches the model, and starts the worker.
        for size in _SIZES[mode]:
            here = knowq.at(_project(knowq.project / str(size), size, mode))
            used = _cpu_seconds(stack[0])
            seconds, peak = harness.with_peak(stack, partial(here.process, "index"))
            used = _cpu_seconds(stack[0]) - used
            texts = [f"{title} {body}" for title, body in _items(size, mode)]
            peer = bm25s(texts, list(_QUERIES.values()))["seconds"]
            print(
                f"{size:,} items: indexed in {seconds:.1f} s ({used:.1f} s of CPU), {peak:.0f} MB"
            )
            print(f"  bm25s: indexed in {peer['index']:.1f} s, query {peer['query'] * 1000:.1f} ms")
            for name, query in _QUERIES.items():
                runs = {
                    "command": partial(here.process, "search", query),
                    "in a running program": partial(here, "search", query),
                }
                here("search", query)
                times = harness.in_turns(9, {n: partial(harness.timed, r) for n, r in runs.items()})
                print(f"  {name}: " + ", ".join(f"{n} {t * 1000:.0f} ms" for n, t in times.items()))
            everything = [stack[0], *stack[0].children(recursive=True)]
            print(f"  the stack after the queries: {harness.pss(everything):.0f} MB")


def _cpu_seconds(supervisor: psutil.Process) -> float:
    """Of the whole stack, with the processes that have ended."""
    total = 0
    for process in (supervisor, *supervisor.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def _items(size: int, mode: str) -> Iterator[tuple[str, str]]:
    # To the model each of these words is four, so it gets as much as a 60-word English item.
    words = 20 if mode == "model" else None
    return ((title, " ".join(body.split()[:words])) for title, body in harness.captures(size))


def _project(folder: Path, size: int, mode: str) -> Path:
    (folder / "items").mkdir(parents=True)
    write_vaults(folder, Team="folder:items" if mode == "folder" else LOCAL)
    if mode == "folder":
        for title, body in _items(size, mode):
            (folder / "items" / f"{title}.md").write_text(f"# {title}\n\n{body}\n")
        return folder
    with closing(LocalVault(vault_path(Project(folder), LOCAL))) as vault, vault.transaction():
        for title, body in _items(size, mode):
            vault.add(Item("", title, body, "", "", _STAMP, _STAMP))
    return folder


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in _SIZES:
        sys.exit(__doc__)
    main(*sys.argv[1:])
