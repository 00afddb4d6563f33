"""gpt-researcher's search and scrape, for the questions given.

Each line of input says how many searches a question gets, and is answered with the pages read
and the seconds taken. So the imports, which take many seconds, are paid once and not counted.
"""

import asyncio
import gc
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from gpt_researcher.retrievers.searx.searx import SearxSearch
from gpt_researcher.scraper.scraper import Scraper
from gpt_researcher.utils.workers import WorkerPool

_PAGES = 12
_QUESTIONS = sys.argv[1:]
_WORKERS = _PAGES * len(_QUESTIONS)  # One for each page. Its default is 15.


async def research(question: str, searches: int, pool: WorkerPool) -> int:
    asked = (SearxSearch(f"{question} {number}").search for number in range(searches))
    found = await asyncio.gather(*(asyncio.to_thread(search, _PAGES) for search in asked))
    urls = list({hit["href"] for hits in found for hit in hits})
    return len(await Scraper(urls, "benchmark", "bs", pool).run())


async def main(searches: int) -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_WORKERS))
    began, pool = time.perf_counter(), WorkerPool(_WORKERS)
    pages = await asyncio.gather(*(research(each, searches, pool) for each in _QUESTIONS))
    print("done", sum(pages), time.perf_counter() - began, flush=True)


# As knowq's workers do. Parsing would otherwise have the collector scan all those imports.
gc.freeze()
gc.set_threshold(50_000)
print("done 0 0", flush=True)
for line in sys.stdin:
    asyncio.run(main(int(line)))
