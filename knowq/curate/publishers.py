"""Who published a source."""

from publicsuffixlist import PublicSuffixList

from knowq.research.urls import host_of

# The bundled list, without the suffixes of hosting services such as github.io.
_SUFFIXES = PublicSuffixList(only_icann=True, accept_unknown=False)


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
