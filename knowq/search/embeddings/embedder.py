"""Run the two ONNX models: the embedder and the judge. Importing this is slow."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache

# Without this, onnxruntime reports to its makers, from the moment that it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from knowq.search.embeddings.model import LONGEST_TEXT, TOKENIZER, Model
from knowq.system.errors import KnowqError
from knowq.system.memory import release_memory

Vector = NDArray[np.float32]

_MOST_TOKENS = 256

_POOL: dict[str, Callable[[Vector], Vector]] = {
    "mean": lambda tokens: tokens.mean(axis=0),
    "max": lambda tokens: tokens.max(axis=0),
    "cls": lambda tokens: tokens[0],
    "lasttoken": lambda tokens: tokens[-1],
}
# knowq's floors suit a model to which unrelated texts are near 0. Others find any two texts close,
# so what these have in common is taken out of their vectors.
_UNRELATED = (
    "She hummed while she folded the green tablecloth.",
    "Three owls were sitting on the stable roof.",
    "Thank you, and see you on Tuesday.",
    "The invoice must be paid within thirty days.",
    "Why does the tide rise twice a day?",
    "The compiler rejects a function that returns no value.",
    "Simmer the lentils until they are soft.",
    "The council voted to close the old bridge.",
    "Who scored in the second half?",
    "A fever that lasts a week needs a doctor.",
    "Each server writes its log to a shared disk.",
    "We agreed to hire two more people in the spring.",
)
# E5 is far above this, and names its prompts only in prose. Without them it ranks worse.
_ALIKE_WITHOUT_PROMPTS = 0.6


class Network:
    def __init__(self, model: Model) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Processes are what runs in parallel.
        options.log_severity_level = 4
        onnxruntime.disable_telemetry_events()
        with _explained(model):
            self._tokenizer = Tokenizer.from_file(str(model.folder / TOKENIZER)).compile()
            self._session = onnxruntime.InferenceSession(
                str(model.weights), options, providers=["CPUExecutionProvider"]
            )
        self._inputs = [each.name for each in self._session.get_inputs()]
        release_memory()

    def run(self, *texts: str) -> Vector:
        """One text or one pair. In a batch, a quantized model lets one text affect another."""
        clean = tuple(text[:LONGEST_TEXT].encode(errors="replace").decode() for text in texts)
        encoded = self._tokenizer.encode(
            clean if clean[1:] else clean[0], padding=None, truncation=Truncation(_MOST_TOKENS)
        )
        rows = {"input_ids": encoded.ids, "token_type_ids": encoded.type_ids}
        inputs = {
            name: np.array([rows.get(name, encoded.attention_mask)], np.int64)
            for name in self._inputs
        }
        output: Vector = self._session.run(None, inputs)[0][0]
        return output


@contextmanager
def _explained(model: Model) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Both libraries raise classes that share no other base.
        raise KnowqError(
            f"The model in {model.folder} cannot be loaded: {str(error)[:200].rstrip('.')}.",
            "`knowq index` fetches the default model again. Another must be a sentence "
            "model in ONNX format, with its tokenizer.json.",
        ) from None


class Embedder:
    def __init__(self, model: Model) -> None:
        self._network, self._recipe = Network(model), model.recipe()
        with _explained(model):
            self._centres = {is_query: self._centre(is_query) for is_query in (False, True)}
        alike = float(self._centres[False] @ self._centres[True])
        if self._recipe.query_prompt is None and alike > _ALIKE_WITHOUT_PROMPTS:
            raise model.refusal(
                "it finds unrelated texts alike, as one does that expects prompts such as "
                '"query: ", and its files state none'
            )

    def embed(self, text: str, *, is_query: bool = False) -> Vector:
        """Of length 1."""
        return _unit(self._run(text, is_query) - self._centres[is_query])

    def packed(self, text: str, *, is_query: bool = False) -> bytes:
        """A byte for each dimension, which moves a cosine by less than 0.01."""
        vector = self.embed(text, is_query=is_query)
        return bytes(np.rint(vector * (127 / np.abs(vector).max())).astype(np.int8).tobytes())

    def _centre(self, is_query: bool) -> Vector:
        if self._recipe.is_default:
            return np.zeros_like(self._run("A trial.", is_query))
        mean: Vector = np.mean([self._run(each, is_query) for each in _UNRELATED], axis=0)
        # Even texts with nothing in common have a mean of this length, since they are few.
        chance = 1 / len(_UNRELATED)
        return mean * max(1 - chance / float(mean @ mean), 0) / (1 - chance)

    def _run(self, text: str, is_query: bool) -> Vector:
        prompt = self._recipe.query_prompt or "" if is_query else self._recipe.passage_prompt
        output = self._network.run(prompt + text)
        return _unit(_POOL[self._recipe.pooling](output) if output.ndim == 2 else output)


def _unit(vector: Vector) -> Vector:
    return (vector / np.linalg.norm(vector)).astype(np.float32)


@lru_cache(maxsize=1)
def load(model: Model, identity: str) -> Embedder:
    """`identity` makes it load again when the files are replaced."""
    return Embedder(model)


@lru_cache(maxsize=1)
def load_judge(model: Model, identity: str) -> Network:
    return Network(model)
