"""Prepare text and queries for SQLite's FTS5, and cut snippets."""

import re
import unicodedata

# These scripts have no spaces. Indexed a character at a time, a word of any length is a phrase.
_UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
_CHARACTER = re.compile(f"[{_UNSPACED}]")
_WORD = re.compile(f"[{_UNSPACED}]+|[^\\W_{_UNSPACED}]+")
_STOPWORDS = frozenset(
    "a an and are as at be by did do does for from how in is it near not of on or our "  # noqa: SIM905
    "that the this to us was we were what when where which who why with".split()
)
_MAX_WORDS = 64
_SNIPPET_LENGTH = 240


def indexed(text: str) -> str:
    """The text as the index holds it. Part of the vault's format: deleting needs it unchanged."""
    if not text.isascii():
        text = _CHARACTER.sub(r" \g<0> ", unicodedata.normalize("NFKC", text))
    return text.replace("\0", " ")


def query_words(query: str, *, any_word: bool = False) -> list[str]:
    words = _WORD.findall(unicodedata.normalize("NFKC", query[:10_000]).lower())
    words = [word for word in words if word not in _STOPWORDS] or ([] if any_word else words)
    if any_word:  # A Chinese sentence arrives as one run; most of its words are two characters.
        words = [part for word in words for part in _pairs(word)]
    return list(dict.fromkeys(words))[:_MAX_WORDS]


def match_expression(words: list[str], *, any_word: bool) -> str:
    """Every word is a quoted phrase, so nothing in a query is FTS5 syntax."""
    return (" OR " if any_word else " AND ").join(f'"{indexed(word)}"' for word in words)


def snippet(content: str, words: list[str]) -> str:
    """The passage around the first query word, on one line."""
    stems = "|".join(re.escape(word[: max(4, len(word) - 3)]) for word in words)
    found = re.search(stems, content, re.IGNORECASE)
    is_late = found and found.end() > _SNIPPET_LENGTH * 2 // 3 and len(content) > _SNIPPET_LENGTH
    start = found.start() - _SNIPPET_LENGTH // 4 if found and is_late else 0
    start, end = max(0, start), max(0, start) + _SNIPPET_LENGTH
    return "…" * (start > 0) + " ".join(content[start:end].split()) + "…" * (end < len(content))


def _pairs(word: str) -> list[str]:
    if len(word) > 2 and _CHARACTER.match(word):
        return [word[index : index + 2] for index in range(len(word) - 1)]
    return [word]
