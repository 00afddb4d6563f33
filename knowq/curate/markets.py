"""Markets: their languages and the sources that count as authorities there."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, Field

from knowq.research.formats import WithFallbacks, as_json
from knowq.research.plan import refuse_credentials
from knowq.research.urls import as_site
from knowq.system.errors import KnowqError
from knowq.text.structured import read_json, validated


class Authority(WithFallbacks):
    domain: Annotated[str, AfterValidator(as_site)]
    category: str = ""
    authority: float = Field(4, ge=1, le=5)
    search_pattern: str = ""


class Market(WithFallbacks):
    code: str
    countries: tuple[str, ...] = ()
    languages_supported: tuple[str, ...] = ()
    default_output_language: str = "en"
    local_language: str = ""
    regional_qualifiers: dict[str, str] = {}
    authority_sources: tuple[Authority, ...] = ()

    @property
    def language(self) -> str:
        return self.local_language or self.default_output_language


class ResolvedMarket(NamedTuple):
    market: Market
    envelope: bytes
    """The content of `market-config.json`."""


def market_codes() -> list[str]:
    return list(_table()["markets"])


def resolve_market(code: str, override: Path | None = None) -> ResolvedMarket:
    """A wrong authority list would skew every score, so there is no fallback."""
    envelope = read_json(override) if override else _bundled(code)
    if override:
        refuse_credentials(envelope, override)
    data = envelope.get("data") if isinstance(envelope, dict) else None
    if not isinstance(data, dict) or envelope.get("success") is not True:
        raise _unresolved(code, f"{override} is not a successful {{success, data}} envelope")
    if data.get("code") != code:
        raise _unresolved(code, f"data.code in {override} is {data.get('code')!r}")
    market = validated(Market, data, override or "The market table")
    return ResolvedMarket(market, as_json(envelope, indent=None))


def _bundled(code: str) -> dict[str, Any]:
    if (row := _table()["markets"].get(code)) is None:
        raise _unresolved(code, f"the known markets are {', '.join(market_codes())}")
    sources = [
        {
            "domain": domain,
            "category": category,
            "authority": kind["authority"],
            "search_pattern": f"site:{domain} {kind['pattern']}",
        }
        for category, kind in _table()["categories"].items()
        for domain in row.get(category, "").split()
    ]
    local, english = row.get("region", ("", ""))
    data = {
        "code": code,
        "name": row["name"],
        "countries": row["countries"].split(),
        "locale": row["locale"],
        "languages_supported": row["languages"].split(),
        "default_output_language": row["locale"][:2],
        "regional_qualifiers": {"local": local, "en": english},
        "authority_sources": sources,
    }
    return {"success": True, "data": data, "error": None}


def _unresolved(code: str, why: str) -> KnowqError:
    return KnowqError(
        f"Could not resolve market config for {code!r}: {why}.",
        "Correct `market` in plan.json, or give that market's config with --market-config.",
    )


@cache
def _table() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("markets.toml").read_text(encoding="utf-8"))
