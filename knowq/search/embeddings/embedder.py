"""Run the embedder and the judge, and compare a text with stored vectors. It loads slowly."""

import ctypes
import gc
import os
import sqlite3
import threading
import time
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from knowq.search import storage
from knowq.search.embeddings.model import Model
from knowq.search.results import Closeness, Compared, Scope
from knowq.system.files import status_stamp

# Without this, onnxruntime reports to its makers, from the moment that it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from knowq.search.embeddings.model import LONGEST_TEXT, TOKENIZER
from knowq.system.errors import KnowqError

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

# The centre of a few passages is those passages themselves, so it counts as if so many were at 0.
_NEUTRAL_PASSAGES = 20
_ROWS_AT_ONCE = 2048
_KEPT_BYTES = 128 * 1024 * 1024

_loading = threading.Lock()
_loaded: dict[str, tuple[object, "_Matrix"]] = {}

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # Only glibc has it, or needs it.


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
        _release_memory()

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


class _Matrix:
    """An index's vectors, in the order of their documents."""

    def __init__(self, path: str, identity: str, width: int) -> None:
        numbers, positions, data = array("q"), array("q"), bytearray()
        sql = """SELECT document, position, vector FROM passages CROSS JOIN vectors USING (digest)
            WHERE (SELECT model FROM state) = ? AND length(vector) = ? ORDER BY document"""
        with closing(storage.read_only(Path(path))) as database:
            for number, position, vector in database.execute(sql, (identity, width)):
                numbers.append(number)
                positions.append(position)
                data += vector
        self.rows = np.frombuffer(data, np.int8).reshape(-1, width)
        self._positions = positions
        self._numbers, self._starts = np.unique(np.array(numbers), return_index=True)
        self._lengths = np.sqrt(np.einsum("ij,ij->i", self.rows, self.rows, dtype=np.float32))
        self._lengths[self._lengths == 0] = 1
        self.total: Vector = np.einsum("i,ij->j", 1 / self._lengths, self.rows, dtype=np.float32)

    def closest(
        self, query: Vector, centre: Vector, scope: Scope, count: int
    ) -> dict[int, Closeness]:
        cosines, to_centre = self._cosines(np.stack([query, centre], axis=1)).T
        # The cosine of (passage - centre) and (query - centre), without moving every passage.
        moved = cosines - to_centre - centre @ (query - centre)
        lengths = np.sqrt(np.maximum(1 - 2 * to_centre + centre @ centre, 1e-6))
        contrasts = moved / lengths / np.linalg.norm(query - centre)
        best = np.maximum.reduceat(contrasts, self._starts)
        order = np.argsort(-best)
        order = order[~np.isin(self._numbers[order], scope.hidden)]
        if scope.among is not None:
            order = order[np.isin(self._numbers[order], scope.among)]
        wanted = np.flatnonzero(np.isin(self._numbers, scope.wanted))
        ends = np.append(self._starts[1:], len(contrasts))
        found = {}
        for document in np.union1d(order[:count], wanted):
            start, end = self._starts[document], ends[document]
            row = start + contrasts[start:end].argmax()
            found[int(self._numbers[document])] = Closeness(
                float(cosines[start:end].max()), float(contrasts[row]), self._positions[row]
            )
        return found

    def _cosines(self, vectors: Vector) -> Vector:
        starts = range(0, len(self.rows), _ROWS_AT_ONCE)
        products = [self.rows[n : n + _ROWS_AT_ONCE].astype(np.float32) @ vectors for n in starts]
        cosines: Vector = np.concatenate(products) / self._lengths[:, None]
        return cosines


def compare(model: Model, text: str, scopes: Sequence[Scope], count: int) -> Compared:
    identity = model.identity()
    query = load(model, identity).embed(text, is_query=True)
    with _loading:
        matrices = [_matrix(scope.path, identity, len(query)) for scope in scopes]
    filled = [each for each in matrices if each]
    passages = sum(len(each.rows) for each in filled) + _NEUTRAL_PASSAGES
    centre = sum((each.total for each in filled), np.zeros_like(query)) / np.float32(passages)
    return [
        matrix.closest(query, centre, scope, count) if matrix else {}
        for matrix, scope in zip(matrices, scopes, strict=True)
    ]


def _matrix(path: str, identity: str, width: int) -> _Matrix | None:
    """None for an index that has no vectors from this model, or cannot be read."""
    kept = _loaded.pop(path, None)
    with suppress(OSError, sqlite3.Error, TypeError):
        # Not read from the header: closing the file would drop this process's SQLite locks on it.
        version = (identity, status_stamp(Path(path).stat(), time.time_ns()))
        if not kept or kept[0] != version:
            kept = version, _Matrix(path, identity, width)
        while sum(matrix.rows.nbytes for _, matrix in _loaded.values()) > _KEPT_BYTES:
            del _loaded[next(iter(_loaded))]
        _loaded[path] = kept
        return kept[1] if len(kept[1].rows) else None
    return None


def _release_memory() -> None:
    """Parsing pages or a model leaves tens of megabytes of freed heap, which a process keeps."""
    gc.collect()
    if _trim:
        _trim(0)
