"""gpt-researcher's search and scrape for the questions given. Prints seconds, imports aside."""

import asyncio
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from gpt_researcher.retrievers.searx.searx import SearxSearch
from gpt_researcher.scraper.scraper import Scraper
from gpt_researcher.utils.workers import WorkerPool

_DEFAULT_WORKERS = 15


async def research(question: str, pool: WorkerPool) -> int:
    hits = await asyncio.to_thread(SearxSearch(question).search, 12)
    return len(await Scraper([hit["href"] for hit in hits], "benchmark", "bs", pool).run())


async def main() -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(16))
    began, pool = time.perf_counter(), WorkerPool(_DEFAULT_WORKERS)
    pages = await asyncio.gather(*(research(question, pool) for question in sys.argv[1:]))
    print(sum(pages), time.perf_counter() - began)


asyncio.run(main())
