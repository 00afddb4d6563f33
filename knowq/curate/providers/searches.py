"""Run all of a curator's searches at once."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from typing import NamedTuple

from redis import Redis

from knowq.curate.providers.catalog import Answer, Hit, Query, SearchFailed
from knowq.curate.providers.client import Remote, Service
from knowq.curate.providers.services import Brave, OpenAlex, Searxng, Tavily, Wikipedia
from knowq.project.settings import Settings
from knowq.research.details import SearchDetails
from knowq.text.credentials import redact

_REMOTE: dict[str, type[Remote]] = {
    "searxng": Searxng,
    "tavily": Tavily,
    "brave": Brave,
    "openalex": OpenAlex,
    "wikipedia": Wikipedia,
}
_GIVE_UP_SECONDS = 24  # With nothing found by then, the curator fails well within 30 s.


class Results(NamedTuple):
    hits: list[Hit]
    """Every search's best hit, then every second best, and so on."""
    searches: list[SearchDetails]
    warnings: list[str]

    @classmethod
    def of(cls, answers: Sequence[tuple[str, Query, Answer]]) -> "Results":
        ranked = [pair for _, _, answer in answers for pair in enumerate(answer.hits)]
        searches = [
            SearchDetails(
                provider=name,
                query=query.with_site,
                hits=len(answer.hits),
                error=answer.error and redact(answer.error),
                cost_usd=answer.cost_usd,
            )
            for name, query, answer in answers
        ]
        hits = [hit for _, hit in sorted(ranked, key=lambda pair: pair[0])]
        return cls(hits, searches, [answer.warning for _, _, answer in answers if answer.warning])


@asynccontextmanager
async def open_providers(
    names: Iterable[str], settings: Settings, redis: Redis, country: str
) -> AsyncIterator[dict[str, Remote]]:
    async with AsyncExitStack() as stack:
        providers = {}
        for name in names:
            key = getattr(settings, f"{name}_api_key", None)
            secret = key.get_secret_value() if key else ""
            service = Service(name, getattr(settings, f"{name}_url"), secret, redis, settings)
            await stack.enter_async_context(aclosing(service))
            providers[name] = _REMOTE[name](service, country)
        yield providers


async def search_all(
    providers: Mapping[str, Remote],
    queries: Mapping[str, Sequence[Query]],
    patience: float = _GIVE_UP_SECONDS,
) -> Results:
    answers = await asyncio.gather(*(_ask(providers[n], queries[n], patience) for n in queries))
    return Results.of(
        [
            (name, query, answer)
            for name, own in zip(queries, answers, strict=True)
            for query, answer in zip(queries[name], own, strict=True)
        ]
    )


async def _ask(provider: Remote, queries: Sequence[Query], patience: float) -> list[Answer]:
    """Give up on the provider once it has owed a good reply for that long."""

    async def ask(query: Query) -> Answer:
        try:
            return await provider.search(query)
        except SearchFailed as failure:
            return Answer([], error=str(failure))

    tasks, service = [asyncio.create_task(ask(query)) for query in queries], provider.service
    while not all(task.done() for task in tasks):
        if (left := patience - service.limiter.unanswered_seconds()) <= 0:
            break
        await asyncio.wait(tasks, timeout=min(left, 1))
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    last = f" Last, {service.last_failure}" if service.last_failure else ""
    given_up = Answer([], error=f"it gave no answer within {patience:g} s.{last}")
    return [given_up if task.cancelled() else task.result() for task in tasks]
