"""The providers, their limits, and what they are asked and answer. Producers import this."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal, NamedTuple

from knowq.documents import Status
from knowq.jobs.messages import Message
from knowq.project.settings import Settings, variable_for
from knowq.system.errors import KnowqError

FOLDER = "folder:"
_COUNT = "[0-9]{1,9}"
_RATE = r"(?:[0-9]{0,9}\.)?[0-9]{1,9}"


class Query(Message):
    text: str
    language: str
    site: str = ""
    since: date | None = None

    @property
    def with_site(self) -> str:
        return f"site:{self.site} {self.text}".strip() if self.site else self.text


@dataclass(frozen=True)
class Hit:
    url: str
    title: str
    snippet: str
    provider: str
    published: date | None = None
    match: float | None = None
    """Relevance from 0 to 1, from a provider that has read the whole text."""
    status: Status | None = None
    """What the source says of itself, once it has been read."""


class Answer(NamedTuple):
    hits: list[Hit]
    cost_usd: float = 0
    warning: str = ""
    error: str | None = None


class SearchFailed(KnowqError):
    """The provider gave no answer, which is not the same as finding nothing."""


class Limits(NamedTuple):
    """They hold across all workers."""

    at_once: int = 64
    per_second: float | None = None
    per_minute: int | None = None
    """These may all go at once."""
    advice: str = ""
    """How the user can raise them."""


class Traits(NamedTuple):
    style: Literal["web", "keywords", "local"]
    max_queries: int = 20
    max_words: int = 50
    max_characters: int = 400
    needs: str = ""
    """The setting without which it cannot be used."""
    limits: Limits = Limits()
    slow_down: int = 429
    """The status that asks for it. Where it is another, 429 says that the day's budget is spent."""


_CONTACT = "Set KNOWQ_CONTACT to your address, and Wikipedia allows 200 searches a minute, not 10."
REMOTE = {
    # SearXNG has four threads, and its engines answer a burst with an hour of CAPTCHAs.
    "searxng": Traits("web", needs="searxng_url", limits=Limits(at_once=4)),
    "tavily": Traits("web", needs="tavily_api_key", limits=Limits(per_minute=100)),
    "brave": Traits("web", needs="brave_api_key", limits=Limits(per_second=40)),
    # Without a key, OpenAlex allows about 100 searches a day.
    "openalex": Traits("keywords", max_queries=2, max_words=5, limits=Limits(8), slow_down=403),
    "wikipedia": Traits(
        "keywords",
        max_queries=1,
        max_words=3,
        max_characters=300,
        limits=Limits(at_once=3, per_minute=10, advice=_CONTACT),
    ),
}
_LOCAL = Traits("local", max_words=2000, max_characters=20_000)
KEYLESS = ("openalex", "wikipedia")


def traits_of(provider: str) -> Traits:
    if folder_of(provider):
        return _LOCAL
    if provider not in REMOTE:
        raise KnowqError(
            f"There is no search provider called {provider!r}.",
            f"Choose from {', '.join(REMOTE)} and folder:PATH.",
        )
    return REMOTE[provider]


def is_remote(provider: str) -> bool:
    return provider in REMOTE


def reaches_open_web(providers: Iterable[str]) -> bool:
    return any(traits_of(name).style == "web" for name in providers)


def folder_of(provider: str) -> Path | None:
    path = provider[len(FOLDER) :].strip() if provider.lower().startswith(FOLDER) else ""
    return Path(path) if path else None


def choose_providers(
    named: Sequence[str], settings: Settings, missing_accounts: Collection[str] = ()
) -> tuple[str, ...]:
    """Those named, else those configured, else the keyless ones."""
    configured = [
        name
        for name, traits in REMOTE.items()
        if traits.needs and (getattr(settings, traits.needs) or name in missing_accounts)
    ]
    chosen = named or settings.search or configured or KEYLESS
    return tuple(dict.fromkeys(name if folder_of(name) else name.lower() for name in chosen))


def require_configured(
    providers: Sequence[str], settings: Settings, missing_accounts: Collection[str]
) -> None:
    for name in providers:
        limits_of(name, settings)
        needs = traits_of(name).needs
        if name in missing_accounts:
            raise KnowqError(
                f"This job was submitted for a {name} account that its worker does not have.",
                "Give the workers the same key, or run the command again without yours.",
            )
        if needs and not getattr(settings, needs):
            raise KnowqError(
                f"The {name} provider needs {variable_for(needs)}.",
                "Set it (with KNOWQ_REDIS_URL, on the workers), or choose another with --search.",
            )


def limits_of(provider: str, settings: Settings) -> Limits:
    """The user's, else those that the provider publishes."""
    limits = traits_of(provider).limits
    key = settings.tavily_api_key
    if provider == "wikipedia" and settings.contact:
        limits = limits._replace(per_minute=200, advice="")
    elif provider == "tavily" and key and key.get_secret_value().startswith("tvly-prod-"):
        limits = limits._replace(per_minute=1000)
    rates = _by_provider(settings, "search_rates", _RATE, "requests a second as brave=0.5")
    if rate := rates.get(provider):
        limits = limits._replace(per_second=rate, per_minute=None)
    places = _by_provider(settings, "search_concurrency", _COUNT, "searches at once as searxng=4")
    return limits._replace(at_once=int(places.get(provider, limits.at_once)))


def _by_provider(settings: Settings, setting: str, number: str, example: str) -> dict[str, float]:
    found = {}
    for entry in getattr(settings, setting):
        name, _, written = (part.strip() for part in entry.lower().partition("="))
        if name not in REMOTE or not re.fullmatch(number, written) or not float(written):
            raise KnowqError(
                f"{variable_for(setting)}: {entry!r} is not a provider and a number above 0.",
                f"Write {example}, with commas between providers.",
            )
        found[name] = float(written)
    return found
