"""Run a job with its caller's settings and accounts, though no credential enters Redis.

A job names each account by a fingerprint. Embedded workers get the credentials from the
supervisor's memory; deployed workers have their own, and use them only if they match.
"""

import hashlib
import json
from collections.abc import Callable
from typing import Any

from pydantic import SecretStr

from knowq.jobs.messages import Caller
from knowq.project.settings import STACK_SETTINGS, Settings

Account = dict[str, str]

PROXIES = ("http_proxy", "https_proxy", "all_proxy")

# The settings that make up each service's account. The last one is the secret.
_ACCOUNT_FIELDS = {
    "knowz": ("knowz_mcp_url", "knowz_api_key"),
    "searxng": ("searxng_url",),
    "tavily": ("tavily_api_key",),
    "brave": ("brave_api_key",),
    "openalex": ("openalex_api_key",),
    **{proxy: (proxy,) for proxy in PROXIES},
}


def accounts_in(settings: Settings) -> dict[str, Account]:
    accounts = {}
    for service, fields in _ACCOUNT_FIELDS.items():
        secret = getattr(settings, fields[-1])
        if isinstance(secret, SecretStr) or "@" in (secret or ""):
            values = {name: getattr(settings, name) for name in fields}
            accounts[service] = {
                name: value.get_secret_value() if isinstance(value, SecretStr) else value
                for name, value in values.items()
                if value
            }
    return accounts


def fingerprint(account: Account) -> str:
    return hashlib.sha256(json.dumps(account, sort_keys=True).encode()).hexdigest()[:16]


def caller_for(settings: Settings) -> Caller:
    accounts = accounts_in(settings)
    withheld = {"redis_url", "knowz_mcp_url", *STACK_SETTINGS}
    withheld.update(name for account in accounts.values() for name in account)
    return Caller(
        settings=settings.model_dump(mode="json", exclude=withheld, exclude_defaults=True),
        accounts={service: fingerprint(account) for service, account in accounts.items()},
    )


def on_embedded_worker(
    caller: Caller, own: Settings, look_up: Callable[[str], Account | None]
) -> Settings:
    """The caller's settings. An account that is no longer at hand is simply absent."""
    values: dict[str, Any] = caller.settings | {name: getattr(own, name) for name in STACK_SETTINGS}
    at_hand = {fingerprint(account): account for account in accounts_in(own).values()}
    for named in caller.accounts.values():
        values |= at_hand.get(named) or look_up(named) or {}
    return Settings.model_validate(values)


def on_deployed_worker(caller: Caller, own: Settings) -> Settings:
    """The worker's settings, less any account other than the one that the caller named.

    Only the choice of search providers is the caller's: endpoints, proxies and the networks
    that may be fetched from are the operator's business.
    """
    changes: dict[str, Any] = {}
    if "search" in caller.settings:
        changes["search"] = tuple(caller.settings["search"])
    for service, account in accounts_in(own).items():
        is_other = caller.accounts.get(service, fingerprint(account)) != fingerprint(account)
        if is_other and service not in PROXIES:
            changes |= dict.fromkeys(account)
    return own.model_copy(update=changes)


def missing_accounts(caller: Caller, settings: Settings) -> frozenset[str]:
    """The services for which the job names an account that this worker cannot use."""
    return frozenset(caller.accounts.keys() - accounts_in(settings).keys())
