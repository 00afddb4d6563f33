"""How close texts are to a question in meaning, if the model is here. Nothing here downloads it."""

import math
from collections.abc import Callable, Sequence
from itertools import islice
from operator import mul
from pathlib import Path
from typing import TypeVar

from knowq.search.embeddings import warm
from knowq.search.embeddings.model import DEFAULT, Model, missing_library, named_model
from knowq.system.errors import KnowqError, explained

Text = TypeVar("Text")


class Similarity:
    """Without a model, or once it has failed, it has no cosine for any text."""

    def __init__(self, model: Model | None = None) -> None:
        self.model = model
        self.warnings: list[str] = []
        self._known: dict[str, bytes] = {}
        self._questions: dict[str, bytes] = {}

    def embed(self, texts: list[str]) -> list[bytes]:
        new = [text for text in dict.fromkeys(texts) if text not in self._known]
        if new and self.model:
            self._known.update(zip(new, warm.embed(self.model, new), strict=True))
        return [self._known[text] for text in texts]

    def cosines(
        self,
        question: str,
        groups: Sequence[Sequence[Text]],
        vectors_of: Callable[[list[Text]], list[bytes]],
    ) -> list[list[float]]:
        """For each text of each group, on a scale where unrelated texts are near 0."""
        if self.model is None or not any(groups):
            return [[] for _ in groups]
        try:
            if question not in self._questions:
                [self._questions[question]] = warm.embed(self.model, [question], is_query=True)
            vectors = vectors_of([text for group in groups for text in group])
        except (KnowqError, OSError, ImportError) as error:
            why = error if isinstance(error, ImportError) else explained(error)
            self.model, self.warnings = None, [f"Only words were compared. {why}"]
            return [[] for _ in groups]
        found = (_cosine(self._questions[question], vector) for vector in vectors)
        return [list(islice(found, len(group))) for group in groups]


def similarity_for(setting: str | None, root: Path, language: str) -> Similarity:
    """The default model knows only English."""
    model = named_model(setting, root)
    if model is None or missing_library() or not model.is_here:
        return Similarity()
    return Similarity(None if model.name == DEFAULT and language != "en" else model)


def _cosine(first: bytes, second: bytes) -> float:
    one, other = (memoryview(each).cast("b").tolist() for each in (first, second))
    return float(sum(map(mul, one, other))) / (math.hypot(*one) * math.hypot(*other) or 1)
