"""Snowball's stems: from its C library or, where that has no wheel, from its Python one."""

from collections.abc import Callable
from importlib import import_module

try:
    import Stemmer
except ImportError:
    Stemmer = None

# The Python library knows its algorithms by name only.
_ALGORITHMS = {
    "ar": "arabic", "ca": "catalan", "cs": "czech", "da": "danish", "de": "german",
    "el": "greek", "en": "english", "es": "spanish", "et": "estonian", "fi": "finnish",
    "fr": "french", "ga": "irish", "hi": "hindi", "hu": "hungarian", "id": "indonesian",
    "it": "italian", "lt": "lithuanian", "nl": "dutch", "no": "norwegian", "pl": "polish",
    "pt": "portuguese", "ro": "romanian", "ru": "russian", "sv": "swedish", "tr": "turkish",
}  # fmt: skip

VERSION = str(Stemmer.version()) if Stemmer else "python"


def stemmer_for(language: str) -> Callable[[str], str] | None:
    """`language` is an ISO code. Callers remember the stems, so there is no cache here."""
    try:
        if Stemmer:
            stemmer = Stemmer.Stemmer(language, 0)
        else:
            stemmer = import_module("snowballstemmer").stemmer(_ALGORITHMS[language])
    except KeyError:
        return None
    stem: Callable[[str], str] = stemmer.stemWord
    return stem
