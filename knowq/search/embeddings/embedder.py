"""Turn a text into a vector with an ONNX sentence model. Importing this is slow."""

import json
import os
from functools import lru_cache

# Without this, onnxruntime reports to its makers, from the moment that it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from knowq.search.embeddings.model import POOLING, TOKENIZER, Model
from knowq.system.errors import KnowqError
from knowq.system.memory import release_memory

Vector = NDArray[np.float32]

_MOST_TOKENS = 256
_MOST_CHARACTERS = 4_000


class Embedder:
    def __init__(self, model: Model) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Processes are what runs in parallel.
        options.log_severity_level = 4
        onnxruntime.disable_telemetry_events()
        try:
            self._tokenizer = Tokenizer.from_file(str(model.folder / TOKENIZER)).compile()
            self._session = onnxruntime.InferenceSession(
                str(model.weights), options, providers=["CPUExecutionProvider"]
            )
            self._inputs = [each.name for each in self._session.get_inputs()]
            pooling = model.folder / POOLING
            settings = json.loads(pooling.read_bytes()) if pooling.exists() else {}
            self._pooled_tokens = 1 if settings.get("pooling_mode_cls_token") else None
            self.embed("A trial.")
        except Exception as error:  # Both libraries raise classes that share no other base.
            raise KnowqError(
                f"The model in {model.folder} cannot be loaded: {str(error)[:200].rstrip('.')}.",
                "`knowq index` fetches the default model again. Another must be a sentence "
                "model in ONNX format, with its tokenizer.json.",
            ) from None
        release_memory()

    def embed(self, text: str) -> Vector:
        """Of length 1. Texts go singly: in a batch, a quantized model lets one affect another."""
        text = text[:_MOST_CHARACTERS].encode(errors="replace").decode()
        encoded = self._tokenizer.encode(text, padding=None, truncation=Truncation(_MOST_TOKENS))
        ids = np.array([encoded.ids], dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
        inputs = {name: given.get(name, np.zeros_like(ids)) for name in self._inputs}
        output = self._session.run(None, inputs)[0][0]
        vector: Vector = output[: self._pooled_tokens].mean(axis=0) if output.ndim == 2 else output
        return (vector / np.linalg.norm(vector)).astype(np.float32)

    def packed(self, text: str) -> bytes:
        """A byte for each dimension, which moves a cosine by less than 0.01."""
        vector = self.embed(text)
        return bytes(np.rint(vector * (127 / np.abs(vector).max())).astype(np.int8).tobytes())


@lru_cache(maxsize=1)
def load(model: Model, identity: str) -> Embedder:
    """`identity` makes it load again when the files are replaced."""
    return Embedder(model)
