"""Who published a source, and the one publisher that needs care.

EUR-Lex's ELI pages come back blank, so the same act is asked for by its CELEX number.
"""

import re
from urllib.parse import urlsplit

from publicsuffixlist import PublicSuffixList

from knowq.research.urls import host_of, is_on_site

# The bundled list, without the suffixes of hosting services such as github.io.
_SUFFIXES = PublicSuffixList(only_icann=True, accept_unknown=False)
_ACT = re.compile(r"/eli/(reg|dir|dec)/([0-9]{4})/([0-9]{1,6})/oj(?:/[a-z]{2,3})?/?")
_LETTERS = {"reg": "R", "dir": "L", "dec": "D"}
_LANGUAGES = {"dach": "DE"} | {code: code.upper() for code in ("de", "fr", "it", "pl", "nl", "es")}


def publisher_of(url: str) -> str:
    """The registrable domain; `local` for the user's own files."""
    if url.startswith("file:"):
        return "local"
    host = host_of(url)
    if ":" in host or host.replace(".", "").isdecimal():
        return host
    return _SUFFIXES.privatesuffix(host) or ".".join(host.split(".")[-2:])


def public_suffix(url: str) -> str:
    return _SUFFIXES.publicsuffix(host_of(url)) or ""


def is_eli(url: str) -> bool:
    return is_on_site(url, "eur-lex.europa.eu/eli") and "oj" in urlsplit(url).path.split("/")


def celex_url(url: str, market: str) -> str | None:
    if not (act := _ACT.fullmatch(urlsplit(url).path.lower())):
        return None
    celex = f"3{act[2]}{_LETTERS[act[1]]}{int(act[3]):04}"
    language = _LANGUAGES.get(market, "EN")
    return f"https://eur-lex.europa.eu/legal-content/{language}/TXT/?uri=CELEX:{celex}"
