"""The embedder and the judge, if they are on this machine. Nothing here downloads them."""

import math
from collections.abc import Sequence
from itertools import islice
from operator import mul
from pathlib import Path

from knowq.research.details import Means
from knowq.search.embeddings import warm
from knowq.search.embeddings.model import DEFAULT, missing_library, named_model
from knowq.system.errors import KnowqError, explained


class Models:
    """For one question. A model that is missing, or has failed once, gives no figures."""

    def __init__(self, question: str, language: str, setting: str | None, root: Path) -> None:
        model = named_model(setting, root)
        is_english = language == "en"  # The judge and the default embedder know no other.
        is_fit = model and model.is_here and (is_english or model.name != DEFAULT)
        self._model = model if is_fit and not missing_library() else None
        self._has_judge = bool(is_english and model and model.judge.is_here)
        self._question, self._vector = question, b""
        self.warnings: list[str] = []

    @property
    def means(self) -> Means:
        return "words" if self._model is None else "judge" if self._has_judge else "meaning"

    def cosines(self, groups: Sequence[Sequence[str]]) -> list[list[float]]:
        """For each text of each group, on a scale where unrelated texts are near 0."""
        vectors: list[bytes] = []
        try:
            if (model := self._model) and any(groups):
                self._vector = self._vector or warm.embed(model, [self._question], is_query=True)[0]
                vectors = warm.embed(model, [text for group in groups for text in group])
        except (KnowqError, OSError, ImportError) as error:
            why = error if isinstance(error, ImportError) else explained(error)
            self._model, self.warnings = None, [f"Only words were compared. {why}"]
        found = (_cosine(self._vector, vector) for vector in vectors)
        return [list(islice(found, len(group))) for group in groups]

    def logits(self, passages: Sequence[str]) -> list[float]:
        """The judge's for each passage, or none."""
        if self.means != "judge":
            return []
        if (found := warm.judge(self._model, self._question, passages)) is None:
            self._has_judge, self.warnings = False, ["The judge could not be run."]
        return found or []


def _cosine(first: bytes, second: bytes) -> float:
    one, other = (memoryview(each).cast("b").tolist() for each in (first, second))
    return float(sum(map(mul, one, other))) / (math.hypot(*one) * math.hypot(*other) or 1)
