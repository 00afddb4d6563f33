"""Both errors of the pairing of conflicts, and its cost.

    python -m benchmarks.conflicts [FOLDER...] [--mulch CHECKOUT...] [--scale] [--show]

Each FOLDER holds decision records. As they are, they count the records that are flagged. With every
line that speaks of superseding removed, they count the superseded pairs that are found. A CHECKOUT
has agents' notes on files in `.mulch/expertise`, which count false alarms on one file.
"""

import argparse
import json
import re
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from benchmarks import harness
from knowq.aging.knowledge import Knowledge
from knowq.project.root import Project
from knowq.search.documents import EVERYTHING
from knowq.vaults.library import Library
from tests.support.queue import write_vaults

_SUPERSEDING = re.compile(r"(?im)^.*(?:supers?e[sc]?d|superced|replaced by|^\W*replaces\b).*\n?")


@contextmanager
def knowledge_of(texts: Mapping[str, str]) -> Iterator[Knowledge]:
    with tempfile.TemporaryDirectory() as name:
        root = Path(name).resolve()
        write_vaults(root, Records="folder:adr")
        for path, text in texts.items():
            (root / "adr" / path).parent.mkdir(parents=True, exist_ok=True)
            (root / "adr" / path).write_text(text)
        with Knowledge(Library(Project(root))) as knowledge:
            yield knowledge


def flagged(knowledge: Knowledge, show: bool) -> Counter[str]:
    current = [*knowledge.lineage.current(knowledge.newest(knowledge.select(), EVERYTHING, None))]
    pairs = knowledge.conflicts.pairs()
    for one, other in pairs if show else ():
        print(f"  flagged: {one.title} | {other.title}")
    return Counter(records=len(current), flagged=len({each.id for pair in pairs for each in pair}))


def of_decisions(folder: Path, show: bool) -> Counter[str]:
    paths = (each for each in folder.rglob("*") if each.suffix in (".md", ".mdx"))
    texts = {str(each.relative_to(folder)): each.read_text(errors="replace") for each in paths}
    with knowledge_of(texts) as knowledge:
        counts = flagged(knowledge, show)
        every = knowledge.newest(knowledge.select(), EVERYTHING, None)
        true = {frozenset((e.id, n.id)) for e in every for n in knowledge.lineage.successors(e)}
    paired = {each.removeprefix("adr/") for pair in true for each in pair}
    for path in paired & texts.keys():
        text = _SUPERSEDING.sub("", re.sub(r"(?im)^status:.*\n", "", texts[path]))
        rest = text.removeprefix("---\n") if text.startswith("---\n") else f"---\n{text}"
        texts[path] = f"---\nstatus: accepted\n{rest}"
    with knowledge_of(texts) as knowledge:
        found = {frozenset(each.id for each in pair) for pair in knowledge.conflicts.pairs()}
        for pair in true - found if show else ():
            print("  missed:", *sorted(pair))
    return counts + Counter(pairs=len(true), found=len(true & found))


def of_mulch(checkout: Path, show: bool) -> Counter[str]:
    lines = (
        x for f in checkout.glob(".mulch/expertise/*.jsonl") for x in f.read_text().splitlines()
    )
    texts = {}
    for number, note in enumerate(map(json.loads, lines)):
        title, text = note.get("name") or note.get("title"), note.get("description")
        if title and (files := [each for each in note.get("files", ()) if each[0] != "."]):
            front = f"files: {json.dumps(files)}\ndate: {note['recorded_at'][:10]}"
            front += f"\ncategory: {note['type']}"
            texts[f"{number:x}x.md"] = (
                f"---\n{front}\n---\n# {title}\n\n{text or note['rationale']}\n"
            )
    with knowledge_of(texts) as knowledge:
        return flagged(knowledge, show)


def time_pairing(count: int) -> None:
    texts = {
        f"{n}.md": f"---\ncategory: Decision\nfiles: [f{n % (count // 3)}.py]\n---\n"
        f"# {' '.join(text.split()[:6])}\n\n{text}\n"
        for n, (_, text) in enumerate(harness.captures(count))
    }
    with knowledge_of(texts) as knowledge:
        knowledge.records.count()
        began = time.process_time()
        knowledge.conflicts.pairs()
        print(f"{count:,} decisions: {time.process_time() - began:.2f} s of CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--mulch", nargs="*", type=Path, default=[])
    parser.add_argument("--scale", action="store_true")
    parser.add_argument("--show", action="store_true")
    given = parser.parse_args()
    for count, folders in ((of_decisions, given.folders), (of_mulch, given.mulch)):
        total: Counter[str] = Counter()
        for folder in folders:
            total += (counts := count(folder, given.show))
            print(f"{folder.name}: {dict(counts)}")
        if folders:
            print(f"In all: {dict(total)}; {total['flagged'] / total['records']:.1%} flagged")
    for size in (1_000, 10_000) if given.scale else ():
        time_pairing(size)


if __name__ == "__main__":
    main()
