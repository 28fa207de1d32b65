"""Writes the weightless ONNX graphs of the re-ranker and the reader, and prints the checksums of their weights.

python -m training.passages.graphs
"""

import numpy as np
import onnx
import safetensors.numpy
from onnx import TensorProto, helper, numpy_helper
from xxhash import xxh3_128_hexdigest

from oqa.passages.models import READER, RERANKER
from oqa.passages.transformer import GRAPH_DIRECTORY, WEIGHTS_FILE, Tensors, is_graph_tensor, quantize_weights
from oqa.similarity.hub import get_cache_directory

_LAYER_COUNT, _HEAD_COUNT = 6, 12
_CONTRIB = "com.microsoft"


def build_graph(tensors: Tensors, epsilon: float, *, is_first_token_only: bool) -> onnx.ModelProto:
    """With `is_first_token_only`, the last layer computes only the state that a classifier reads."""
    nodes = []

    def add_node(operator: str, *inputs: str, **attributes: object) -> str:
        nodes.append(helper.make_node(operator, inputs, [output := f"v{len(nodes)}"], **attributes))
        return output

    def add_linear(inputs: str, name: str) -> str:
        return add_node(
            "DynamicQuantizeMatMul", inputs, f"{name}.weight", f"{name}.scale", "", f"{name}.bias", domain=_CONTRIB
        )

    def add_normalization(inputs: str, name: str) -> str:
        parameters = f"{name}.LayerNorm.weight", f"{name}.LayerNorm.bias"
        return add_node("LayerNormalization", inputs, *parameters, epsilon=epsilon)

    def add_output_block(inputs: str, residual: str, name: str) -> str:
        return add_normalization(add_node("Add", add_linear(inputs, f"{name}.dense"), residual), name)

    states = add_normalization("embeddings", "embeddings")
    for index in range(_LAYER_COUNT):
        layer, scaled = f"encoder.layer.{index}", add_node("Mul", states, "input_scale")
        query, key, value = (add_linear(scaled, f"{layer}.attention.self.{each}") for each in ("query", "key", "value"))
        if is_first_token_only and index == _LAYER_COUNT - 1:
            query, states = (add_node("Gather", each, "first_token", axis=1) for each in (query, states))
        attended = add_node("MultiHeadAttention", query, key, value, num_heads=_HEAD_COUNT, domain=_CONTRIB)
        states = add_output_block(attended, states, f"{layer}.attention.output")
        expanded = add_linear(add_node("Mul", states, "input_scale"), f"{layer}.intermediate.dense")
        states = add_output_block(add_node("Gelu", expanded, domain=_CONTRIB), states, f"{layer}.output")
    initializers = [_declare_tensor(name, tensors[name]) for name in sorted(filter(is_graph_tensor, tensors))]
    initializers += [numpy_helper.from_array(np.array([0]), "first_token")] * is_first_token_only
    width = len(tensors["input_scale"])
    inputs = [helper.make_tensor_value_info("embeddings", TensorProto.FLOAT, [1, "tokens", width])]
    outputs = [helper.make_tensor_value_info(states, TensorProto.FLOAT, [1, "states", width])]
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid(_CONTRIB, 1)]
    graph = helper.make_graph(nodes, "encoder", inputs, outputs, initializers)
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def _declare_tensor(name: str, tensor: np.ndarray) -> TensorProto:
    """The session supplies its data."""
    data_type = helper.np_dtype_to_tensor_dtype(tensor.dtype)
    declared = TensorProto(name=name, dims=tensor.shape, data_type=data_type, data_location=TensorProto.EXTERNAL)
    declared.external_data.add(key="location", value="weights")
    return declared


def main() -> None:
    for spec, epsilon in ((RERANKER, 1e-12), (READER, 1e-5)):
        directory = get_cache_directory() / spec.name
        spec.files.download_file(WEIGHTS_FILE, directory)
        tensors = quantize_weights(spec, spec.files.read_verified_file(WEIGHTS_FILE, directory))
        graph = build_graph(tensors, epsilon, is_first_token_only=spec is RERANKER)
        (GRAPH_DIRECTORY / f"{spec.name}.onnx").write_bytes(graph.SerializeToString())
        print(f"{spec.name}: quantized_checksum={xxh3_128_hexdigest(safetensors.numpy.save(tensors))}")


if __name__ == "__main__":
    main()
