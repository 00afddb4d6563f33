"""Check the model, the index and the search providers.

The model is neither downloaded nor loaded, and only the user's own SearXNG is asked anything.
"""

from collections.abc import Iterator
from contextlib import closing

import httpx2

from knowq.curate.fetch.addresses import AddressGuard
from knowq.curate.providers.catalog import (
    KEYLESS,
    choose_providers,
    folder_of,
    require_configured,
    traits_of,
)
from knowq.jobs.connection import public_address
from knowq.project.proxies import proxy_for
from knowq.project.root import Project
from knowq.project.settings import ProjectOptions, Settings
from knowq.search.collections import collections_of
from knowq.search.embeddings import download, store
from knowq.search.embeddings.model import Model, named_model, why_unusable
from knowq.system.errors import KnowqError
from knowq.text.decoding import counted
from knowq.vaults.vault_file import load_vaults
from producers.doctor.findings import Finding, failed, guarded, ok, skipped, warning

_CHECK_URL = "Start it, or correct KNOWQ_SEARXNG_URL."

_SECONDS_AN_INDEX = 2
_MOST_PROBLEMS = 10


def check_search(
    project: Project, settings: Settings, options: ProjectOptions
) -> Iterator[Finding]:
    if options.search and not settings.search:
        yield from (_projects_own(name, project) for name in options.search)
    elif (providers := choose_providers((), settings)) != KEYLESS or settings.search:
        for name in providers:
            yield from guarded(_provider(name, project, settings))
    elif settings.redis_url:
        yield skipped("The workers choose the providers.", "Run `knowq doctor` where one runs.")
    else:
        yield skipped(
            f"No provider is configured, so curate uses {' and '.join(KEYLESS)}.",
            "To search the web, set KNOWQ_SEARXNG_URL, TAVILY_API_KEY or BRAVE_API_KEY.",
        )
    AddressGuard(settings.fetch_allow_networks)


def _projects_own(name: str, project: Project) -> Finding:
    folder = folder_of(name)
    path = folder and (project.root / folder).resolve()
    if path and path.is_dir() and path.is_relative_to(project.root):
        return ok(f"The folder {path} exists.")
    return failed(
        f"{project.options_file}: {name!r} is no folder inside the project.",
        "Correct it. Other providers go in KNOWQ_SEARCH.",
    )


def _provider(name: str, project: Project, settings: Settings) -> Iterator[Finding]:
    needs = traits_of(name).needs
    if settings.redis_url and needs and not getattr(settings, needs):
        yield skipped(f"{name} is the workers' to configure.", "Run `knowq doctor` where one runs.")
        return
    require_configured([name], settings, ())
    if folder := folder_of(name):
        if (path := project.root / folder.expanduser()).is_dir():
            yield ok(f"The folder {path} exists.")
        else:
            yield failed(f"{path} is not a folder.", "Correct KNOWQ_SEARCH.")
    elif name == "searxng" and settings.searxng_url:
        yield _searxng(settings.searxng_url, settings)
    else:
        yield ok(f"{name} is configured. It was not asked, since that would spend a query.")


def _searxng(url: str, settings: Settings) -> Finding:
    base = url.strip().rstrip("/").removesuffix("/search")
    server = f"SearXNG at {public_address(base)}" if "://" in base else "SearXNG"
    try:
        transport = httpx2.HTTPTransport(proxy=proxy_for(base, settings))
        with httpx2.Client(transport=transport, timeout=settings.search_timeout) as client:
            reply = client.get(f"{base}/search", params={"q": "knowledge", "format": "json"})
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
        return failed(f"{server} cannot be reached ({type(error).__name__}).", _CHECK_URL)
    if reply.status_code == 403:
        return failed(
            f"{server} refuses JSON (403).", "Add `json` to `search.formats` in its settings.yml."
        )
    if reply.status_code == 429:
        return failed(
            f"{server} limits us (429).", "Set `server.limiter: false` in its settings.yml."
        )
    try:
        answer = reply.raise_for_status().json()
        is_blocked = not answer["results"] and answer.get("unresponsive_engines")
    except (httpx2.HTTPError, ValueError, TypeError, KeyError, RecursionError):
        return failed(f"{server} sent no search results ({reply.status_code}).", _CHECK_URL)
    if is_blocked:
        return warning(f"{server} answers, but its engines do not.", "Try again later.")
    return ok(f"{server} answers with JSON.")


def check_recall(project: Project, settings: Settings) -> Iterator[Finding]:
    model = named_model(settings.embeddings, project.root)
    if model is None:
        yield ok("Search goes by words only, since KNOWQ_EMBEDDINGS is off.")
    elif problem := why_unusable(model):
        is_untried = model.is_on_hub and not model.attempt_file.exists()
        yield (skipped if is_untried else warning)(problem.cause, problem.fix)
        model = None
    elif model.is_on_hub and not model.judge.is_here:
        cause = "The judge has not been downloaded, so hooks give no commits."
        yield warning(cause, "`knowq index` fetches it.")
    elif download.is_needed(model):
        yield warning(f"The model in {model.folder} is damaged.", "`knowq index` fetches it again.")
    else:
        yield ok(f"Search goes by words and by meaning, with {model.name}.")
    yield from _check_index(project, model)


def _check_index(project: Project, model: Model | None) -> Iterator[Finding]:
    documents, waiting, problems = 0, 0, []
    try:
        for collection in collections_of(load_vaults(project)):
            with closing(collection.open(project)) as index:
                index.update(_SECONDS_AN_INDEX)
                documents += index.totals()[0]
                waiting += store.unembedded(index, model) if model else 0
                problems += index.problems()
    except KnowqError:
        yield skipped("The index was not checked, since a vault cannot be read.")
        return
    for problem in problems[:_MOST_PROBLEMS]:
        yield warning(problem, "Until then, searches leave this file out.")
    held = f"The index has {counted(documents, 'document')}"
    if waiting:
        yield skipped(
            f"{held}; {waiting:,} can be found only by words so far.", "Run `knowq index`."
        )
    else:
        yield ok(f"{held}.")
