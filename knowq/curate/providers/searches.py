"""Run all of a curator's searches at once."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from typing import Any, NamedTuple

from redis import Redis

from knowq.curate.folders.provider import Folders, FolderSearch
from knowq.curate.providers.catalog import Answer, Hit, Provider, Query, SearchFailed, folder_of
from knowq.curate.providers.client import Remote, Service
from knowq.curate.providers.services import Brave, OpenAlex, Searxng, Tavily, Wikipedia
from knowq.project.settings import Settings
from knowq.research.details import SearchDetails
from knowq.text.credentials import redact

_REMOTE: dict[str, Callable[[Service, str], Provider]] = {
    "searxng": Searxng,
    "tavily": Tavily,
    "brave": Brave,
    "openalex": OpenAlex,
    "wikipedia": Wikipedia,
}
_GIVE_UP_SECONDS = 24  # With nothing found by then, the curator fails well within 30 s.


class Findings(NamedTuple):
    hits: list[Hit]
    """Every search's best hit, then every second best, and so on."""
    searches: list[SearchDetails]
    warnings: list[str]


@asynccontextmanager
async def open_providers(
    queries: Mapping[str, Sequence[Query]],
    settings: Settings,
    redis: Redis,
    folders: Folders,
    country: str,
    most_hits: int,
) -> AsyncIterator[dict[str, Provider]]:
    async with AsyncExitStack() as stack:
        providers: dict[str, Provider] = {}
        for name, asked in queries.items():
            if folder := folder_of(name):
                providers[name] = FolderSearch(folder, folders, asked, most_hits)
                continue
            key = getattr(settings, f"{name}_api_key", None)
            secret = key.get_secret_value() if key else ""
            service = Service(name, getattr(settings, f"{name}_url"), secret, redis, settings)
            await stack.enter_async_context(aclosing(service))
            providers[name] = _REMOTE[name](service, country)
        yield providers


async def search_all(
    providers: Mapping[str, Provider],
    queries: Mapping[str, Sequence[Query]],
    give_up_seconds: float = _GIVE_UP_SECONDS,
) -> Findings:
    asked = [(name, query) for name, listed in queries.items() for query in listed]
    tasks = [asyncio.create_task(_ask(providers[name], query)) for name, query in asked]
    own = {
        name: [t for (n, _), t in zip(asked, tasks, strict=True) if n == name] for name in queries
    }
    remote = (name for name in queries if not folder_of(name))
    await asyncio.gather(*(_watch(providers[name], own[name], give_up_seconds) for name in remote))
    await asyncio.gather(*tasks, return_exceptions=True)
    results = [
        _given_up(providers[name], give_up_seconds) if task.cancelled() else task.result()
        for (name, _), task in zip(asked, tasks, strict=True)
    ]
    ranked = [(rank, hit) for answer, _ in results for rank, hit in enumerate(answer.hits)]
    searches = [
        SearchDetails(
            provider=name,
            query=query.with_site,
            hits=len(answer.hits),
            error=error,
            cost_usd=answer.cost_usd,
        )
        for (name, query), (answer, error) in zip(asked, results, strict=True)
    ]
    hits = [hit for _, hit in sorted(ranked, key=lambda pair: pair[0])]
    return Findings(hits, searches, [answer.warning for answer, _ in results if answer.warning])


async def _watch(provider: Provider, tasks: Sequence[asyncio.Task[Any]], patience: float) -> None:
    """Give up on the provider's searches once it has owed a good reply for that long."""
    while not all(task.done() for task in tasks):
        if (left := patience - provider.unanswered_seconds()) <= 0:
            break
        await asyncio.wait(tasks, timeout=min(left, 1))
    for task in tasks:
        task.cancel()


def _given_up(provider: Provider, seconds: float) -> tuple[Answer, str]:
    last = provider.service.last_failure if isinstance(provider, Remote) else None
    return Answer([]), f"it gave no answer within {seconds:g} s." + (
        f" Last, {last}" if last else ""
    )


async def _ask(provider: Provider, query: Query) -> tuple[Answer, str | None]:
    try:
        return await provider.search(query), None
    except SearchFailed as failure:
        return Answer([]), redact(str(failure))
