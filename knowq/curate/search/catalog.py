"""The providers' names and limits, and which of them a job uses. Producers import this."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from knowq.project.settings import Settings, variable_for
from knowq.system.errors import KnowqError

FOLDER = "folder:"


class Traits(NamedTuple):
    style: Literal["web", "keywords", "local"]
    max_queries: int = 20
    max_words: int = 50
    max_characters: int = 400
    needs: str = ""
    """The setting without which it cannot be used."""
    at_once: int = 64
    per_second: float | None = None


_REMOTE = {
    "searxng": Traits("web", needs="searxng_url"),
    "tavily": Traits("web", needs="tavily_api_key"),
    "brave": Traits("web", needs="brave_api_key", per_second=40),
    # Without a key, OpenAlex allows about 100 searches a day and Wikipedia 10 a minute.
    "openalex": Traits("keywords", max_queries=2, max_words=5, at_once=8),
    "wikipedia": Traits("keywords", max_queries=1, max_words=3, max_characters=300, at_once=3),
}
_LOCAL = Traits("local", max_words=2000, max_characters=20_000)
KEYLESS = ("openalex", "wikipedia")


def traits_of(provider: str) -> Traits:
    if folder_of(provider):
        return _LOCAL
    if provider not in _REMOTE:
        raise KnowqError(
            f"There is no search provider called {provider!r}.",
            f"Choose from {', '.join(_REMOTE)} and folder:PATH.",
        )
    return _REMOTE[provider]


def folder_of(provider: str) -> Path | None:
    path = provider[len(FOLDER) :].strip() if provider.lower().startswith(FOLDER) else ""
    return Path(path) if path else None


def choose_providers(
    named: Sequence[str], settings: Settings, missing_accounts: Collection[str] = ()
) -> tuple[str, ...]:
    """Those named, else those configured, else the keyless ones."""
    configured = [
        name
        for name, traits in _REMOTE.items()
        if traits.needs and (getattr(settings, traits.needs) or name in missing_accounts)
    ]
    chosen = named or settings.search or configured or KEYLESS
    return tuple(dict.fromkeys(name if folder_of(name) else name.lower() for name in chosen))


def require_configured(
    providers: Sequence[str], settings: Settings, missing_accounts: Collection[str]
) -> None:
    for name in providers:
        requests_per_second(name, settings)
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


def requests_per_second(provider: str, settings: Settings) -> float | None:
    for entry in settings.search_rates:
        name, _, written = (part.strip() for part in entry.partition("="))
        rate = float(written) if re.fullmatch(r"[0-9]*\.?[0-9]+", written) else 0
        if name not in _REMOTE or not rate:
            raise KnowqError(
                f"KNOWQ_SEARCH_RATES: {entry!r} is not a provider and a rate.",
                "Write requests a second as brave=1,searxng=0.5.",
            )
        if name == provider:
            return rate
    return traits_of(provider).per_second
