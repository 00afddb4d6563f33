"""Check the search providers. Only the user's own SearXNG is asked anything."""

from collections.abc import Iterator

import httpx2

from knowq.curate.fetch.client import AddressGuard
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
from producers.doctor.findings import Finding, failed, guarded, ok, skipped, warning

_CHECK_URL = "Start it, or correct KNOWQ_SEARXNG_URL."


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
