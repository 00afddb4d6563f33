"""F1 of the text that `knowq curate` stores for real pages, served on loopback.

    python -m benchmarks.extraction DATA

DATA holds html/<id>.html.gz and ground-truth.json from Scrapinghub's article extraction
benchmark, whose metric this is: runs of four words, averaged over the pages.
"""

import gzip
import json
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import harmonic_mean, mean

from knowq.research.cache import FetchCache
from knowq.research.layout import KnowledgeBase
from tests.support.cli import Knowq, isolated_environment
from tests.support.web import Web, hit

PAGES_PER_QUESTION = 12


def shingles(text: str) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    return Counter(tuple(words[n : n + 4]) for n in range(max(len(words) - 3, bool(words))))


def stored_bodies(pages: dict[str, bytes]) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as scratch, Web() as web:
        urls = {name: web.page(f"/{name}", pages[name], host=n) for n, name in enumerate(pages)}
        listed, asked = list(urls.values()), []
        for start in range(0, len(listed), PAGES_PER_QUESTION):
            subject = f"group{start}x articles"
            group = listed[start : start + PAGES_PER_QUESTION]
            web.results(subject, *(hit(url, subject) for url in group))
            asked.append(f"--question={subject}")
        knowq = Knowq(Path(scratch), isolated_environment(Path(scratch)) | web.environment)
        cache = FetchCache(
            KnowledgeBase(Path(knowq.json("plan", "Pages", *asked)["knowledge_root"]))
        )
        try:
            knowq("curate")
        finally:
            knowq("down")
        return {name: cache.read(url).body for name, url in urls.items()}


def main(data: Path) -> None:
    truth = json.loads((data / "ground-truth.json").read_text())
    pages = {n: gzip.decompress((data / "html" / f"{n}.html.gz").read_bytes()) for n in truth}
    precisions, recalls = [], []
    for name, body in stored_bodies(pages).items():
        found, wanted = shingles(body), shingles(truth[name]["articleBody"])
        right = (found & wanted).total()
        recalls.append(right / wanted.total())
        if found:
            precisions.append(right / found.total())
    precision, recall = mean(precisions), mean(recalls)
    print(f"{len(precisions)} of {len(pages)} pages stored: precision {precision:.3f}, ", end="")
    print(f"recall {recall:.3f}, F1 {harmonic_mean([precision, recall]):.3f}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
