"""Turn the judge's published weights into an ONNX graph of 8-bit weights, once, as it is fetched.

The hub's own ONNX builds are each for one kind of processor, and mirrors often lack them.
"""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

_LAYERS, _HEADS, _EPSILON = 6, 12, 1e-12
_RUNTIME = "com.microsoft"  # onnxruntime's own fused operators.
# Without VNNI, an x86 processor overflows on weights that use the whole of a signed byte.
_LARGEST_WEIGHT = 63


def converted(weights: Path) -> bytes:
    """A BERT that takes one row of `input_ids` and `token_type_ids`, and gives one logit."""
    graph = _Graph(load_file(weights))
    state = graph.embeddings("bert.embeddings")
    for number in range(_LAYERS):
        # The verdict is read from the first token, so the last layer need not work out the others.
        asking = graph.first_token(state) if number == _LAYERS - 1 else state
        state = graph.layer(f"bert.encoder.layer.{number}", asking, state)
    pooled = graph.node("Tanh", graph.exact_dense("bert.pooler.dense", state))
    return graph.serialized(graph.exact_dense("classifier", pooled))


class _Graph:
    """Each method adds its nodes, and returns the name of their output."""

    def __init__(self, weights: dict[str, NDArray[Any]]) -> None:
        self._weights = weights
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def embeddings(self, name: str) -> str:
        table = self._weights[f"{name}.word_embeddings.weight"].astype(np.float16)
        words = self.node("Gather", self._constant(table), "input_ids")
        sides = self.node(
            "Gather", self._weight(f"{name}.token_type_embeddings.weight"), "token_type_ids"
        )
        positions = self._weight(f"{name}.position_embeddings.weight")
        length = self.node("Shape", "input_ids", start=1)
        places = self.node("Slice", positions, self._constant(np.array([0])), length)
        words = self.node("Cast", words, to=TensorProto.FLOAT)
        return self._normalized(name, words, self.node("Add", sides, places))

    def layer(self, name: str, asking: str, state: str) -> str:
        query = self._dense(f"{name}.attention.self.query", asking)
        key, value = (self._dense(f"{name}.attention.self.{k}", state) for k in ("key", "value"))
        heard = self.node(
            "MultiHeadAttention", query, key, value, domain=_RUNTIME, num_heads=_HEADS
        )
        heard = self._dense(f"{name}.attention.output.dense", heard)
        state = self._normalized(f"{name}.attention.output", heard, asking)
        wide = self.node("Gelu", self._dense(f"{name}.intermediate.dense", state), domain=_RUNTIME)
        return self._normalized(f"{name}.output", self._dense(f"{name}.output.dense", wide), state)

    def first_token(self, state: str) -> str:
        return self.node("Gather", state, self._constant(np.array([0])), axis=1)

    def exact_dense(self, name: str, given: str) -> str:
        product = self.node("MatMul", given, self._constant(self._weights[f"{name}.weight"].T))
        return self.node("Add", product, self._weight(f"{name}.bias"))

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operator}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def serialized(self, output: str) -> bytes:
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
            for name in ("input_ids", "token_type_ids")
        ]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, [1, 1, 1])]
        graph = helper.make_graph(self._nodes, "judge", inputs, outputs, self._constants)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
        return bytes(
            helper.make_model(graph, opset_imports=versions, ir_version=8).SerializeToString()
        )

    def _dense(self, name: str, given: str) -> str:
        weights = self._weights[f"{name}.weight"].T
        scales = np.abs(weights).max(axis=0) / _LARGEST_WEIGHT
        rounded = self._constant(np.rint(weights / scales).astype(np.int8))
        inputs = (given, rounded, self._constant(scales), "", self._weight(f"{name}.bias"))
        return self.node("DynamicQuantizeMatMul", *inputs, domain=_RUNTIME)

    def _normalized(self, name: str, first: str, second: str) -> str:
        scale, shift = (self._weight(f"{name}.LayerNorm.{each}") for each in ("weight", "bias"))
        total = self.node("Add", first, second)
        return self.node("LayerNormalization", total, scale, shift, epsilon=_EPSILON)

    def _weight(self, name: str) -> str:
        return self._constant(self._weights[name])

    def _constant(self, value: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(value, f"constant{len(self._constants)}"))
        return str(self._constants[-1].name)
