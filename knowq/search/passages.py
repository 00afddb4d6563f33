"""Cut a text into passages: short enough for the model, and readable on their own."""

import hashlib
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from knowq.documents.markdown import uncommented

# About 120 English words, well within the 256 tokens that the model was trained to read.
_PASSAGE_CHARACTERS = 700
_SHORTEST_PASSAGE = 150
_TITLE_CHARACTERS = 200

_BLOCK = re.compile(r"\n[ \t]*+\n\s*+|\n(?=#{1,6} )")
_HEADING = re.compile(r"#{1,6} ")
# It starts with the signs that can end one, so that the search leaps from sign to sign.
_SENTENCE_END = re.compile(
    r"[.!?。！？\n](?:(?<=[.!?])(?<!\s\d\.)(?<!^\d\.)(?<!e\.g\.)(?<!i\.e\.)[ \t\n](?![a-z])"
    r"|(?<=[。！？])|(?<=\n)(?=[ \t]*+(?:[-*+|\n]|\d+\.)))"
)
_MARKUP = (
    (re.compile(r"!?\[([^\[\]]{0,300}+)\]\([^()]{0,500}+\)"), r"\1"),
    (re.compile(r"^[ \t]*+(?:```.*|~~~.*|[-=|:*][-=|:* ]{2,}+)$", re.MULTILINE), ""),
    (re.compile(r"^#{1,6} ++(.*?)[:.]?$", re.MULTILINE), r"\1:"),
    (re.compile(r"^[ \t]*+(?:> ?)++", re.MULTILINE), ""),
    (re.compile(r"\*\*(?=\S)([^*\n]{1,300}+)\*\*"), r"\1"),
)


class Passage(NamedTuple):
    text: str
    """As written."""
    title: str

    @property
    def for_model(self) -> str:
        text, title = readable(self.text), self.title[:_TITLE_CHARACTERS]
        return text if text.startswith(title) else f"{title}\n{text}"

    @property
    def digest(self) -> int:
        """Names its vector, so that a passage that did not change is not embedded again."""
        data = f"{self.title}\n{self.text}".encode(errors="replace")
        return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest(), signed=True)


def passages(title: str, text: str) -> list[Passage]:
    """At least one. A heading starts a passage, so an edit moves no cut in other sections."""
    if len(text) <= _PASSAGE_CHARACTERS:
        return [Passage(text.strip(), title)]
    cut: list[str] = []
    for piece in _pieces(text):
        room = _SHORTEST_PASSAGE if _HEADING.match(piece) else _PASSAGE_CHARACTERS - len(piece)
        if cut and len(cut[-1]) <= max(room, _SHORTEST_PASSAGE):
            cut[-1] += f"\n\n{piece}"
        else:
            cut.append(piece)
    return [Passage(each, title) for each in cut or [""]]


def sentences(text: str) -> list[str]:
    """Items of a list and rows of a table count as sentences."""
    cuts = [0, *(found.end() for found in _SENTENCE_END.finditer(text)), len(text)]
    return [each for start, end in pairwise(cuts) if (each := text[start:end].strip())]


def readable(text: str) -> str:
    """On one line, without the Markdown that only gets in a reader's way."""
    text = uncommented(text)
    for pattern, replacement in _MARKUP:
        text = pattern.sub(replacement, text)
    return " ".join(text.split())


def _pieces(text: str) -> Iterator[str]:
    """Paragraphs; of a long one its sentences; of a long sentence, runs of words."""
    for block in filter(None, map(str.strip, _BLOCK.split(text))):
        for piece in [block] if len(block) <= _PASSAGE_CHARACTERS else sentences(block):
            start = 0
            while len(piece) - start > _PASSAGE_CHARACTERS:
                end = start + _PASSAGE_CHARACTERS
                end = piece.rfind(" ", start + _SHORTEST_PASSAGE, end) + 1 or end
                yield piece[start:end]
                start = end
            yield piece[start:]
