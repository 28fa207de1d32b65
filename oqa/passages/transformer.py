"""Runs a six-layer BERT encoder in ONNX Runtime, with the hub's weights quantized to 8 bits on first use."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import onnxruntime
import safetensors.numpy
from numpy.typing import NDArray
from tokenizers import Tokenizer
from xxhash import xxh3_128_hexdigest

from oqa.kbs.processes import core_count
from oqa.similarity.encoder import TOKENIZER_FILE, Floats
from oqa.similarity.hub import HubModel, get_cache_directory

type Tensors = dict[str, NDArray[Any]]

WEIGHTS_FILE = "model.safetensors"
GRAPH_DIRECTORY = Path(__file__).parent / "data"
WORD_EMBEDDINGS = "embeddings.word_embeddings"
# Without VNNI, x86 adds pairs of 8-bit products in 16 bits, which overflows unless weights keep to 7 bits.
_MAX_WEIGHT = 63
_MAX_THREAD_COUNT = 4


@dataclass(frozen=True)
class TransformerSpec:
    files: HubModel
    # Of the quantized weights, as they are cached.
    quantized_checksum: str
    first_position: int
    # By hidden dimension. Activations that dwarf the others are divided by this before they are quantized.
    outlier_scales: dict[int, float] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.files.repository.partition("/")[2]


def describe_remedy(repository: str) -> str:
    name = repository.partition("/")[2]
    return (
        f"put {WEIGHTS_FILE} and {TOKENIZER_FILE} of {repository} in the subdirectory {name} "
        "of the directory that --encoder or $OQA_ENCODER names"
    )


def is_graph_tensor(name: str) -> bool:
    """Embedding look-ups and the output layer run in NumPy."""
    return name.startswith(("encoder.", "embeddings.LayerNorm", "input_scale"))


class Transformer:
    """Safe to share between threads."""

    def __init__(self, spec: TransformerSpec, model_directory: Path) -> None:
        """Read the subdirectory `spec.name` of `model_directory` if it exists, else download the files."""
        self._first_position = spec.first_position
        directory = model_directory / spec.name
        if is_downloaded := not directory.is_dir():
            directory = get_cache_directory() / spec.name
            spec.files.download_file(TOKENIZER_FILE, directory)
        self.tokenizer = Tokenizer.from_str(spec.files.read_verified_file(TOKENIZER_FILE, directory).decode()).compile()
        tensors = safetensors.numpy.load(_read_quantized_weights(spec, directory, is_downloaded))
        self.tensors = {name: tensor for name, tensor in tensors.items() if not is_graph_tensor(name)}
        # ONNX Runtime does not own these buffers.
        self._initializers = {
            name: onnxruntime.OrtValue.ortvalue_from_numpy(tensor)
            for name, tensor in tensors.items()
            if is_graph_tensor(name)
        }
        options = onnxruntime.SessionOptions()
        options.add_external_initializers(list(self._initializers), list(self._initializers.values()))
        options.intra_op_num_threads = (
            1 if os.environ.get("OMP_NUM_THREADS") == "1" else min(core_count(), _MAX_THREAD_COUNT)
        )
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = 4
        graph = str(GRAPH_DIRECTORY / f"{spec.name}.onnx")
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def tokenize(self, text: str, max_token_count: int) -> list[int]:
        """Text that spells a special token is tokenized as ordinary text."""
        encoding = self.tokenizer.encode(
            text, add_special_tokens=False, encode_special_tokens=True, padding=None, truncation=None
        )
        return list(encoding.ids[:max_token_count])

    def compute_states(self, token_ids: list[int], first_segment_length: int) -> Floats:
        """One sequence a run: activations are quantized over the whole input, so a batch would change its members."""
        tensors, types = self.tensors, self.tensors["embeddings.token_type_embeddings.weight"]
        inputs = tensors[f"{WORD_EMBEDDINGS}.weight"][token_ids] * tensors[f"{WORD_EMBEDDINGS}.scale"][token_ids, None]
        inputs += tensors["embeddings.position_embeddings.weight"][self._first_position :][: len(token_ids)]
        inputs[:first_segment_length] += types[0]
        inputs[first_segment_length:] += types[-1]
        states: Floats = self._session.run(None, {"embeddings": inputs[None]})[0][0]
        return states

    def apply_linear(self, name: str, inputs: Floats) -> Floats:
        outputs: Floats = (
            np.einsum("...i,oi->...o", inputs, self.tensors[f"{name}.weight"]) + self.tensors[f"{name}.bias"]
        )
        return outputs


def _read_quantized_weights(spec: TransformerSpec, directory: Path, is_downloaded: bool) -> bytes:
    path = get_cache_directory() / spec.name / f"{spec.quantized_checksum}.safetensors"
    with suppress(OSError):
        if xxh3_128_hexdigest(content := path.read_bytes()) == spec.quantized_checksum:
            return content
    if is_downloaded:
        spec.files.download_file(WEIGHTS_FILE, directory)
    content = safetensors.numpy.save(quantize_weights(spec, spec.files.read_verified_file(WEIGHTS_FILE, directory)))
    draft = path.with_name(uuid4().hex)
    # A cache that cannot be written only costs time.
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    return content


def quantize_weights(spec: TransformerSpec, content: bytes) -> Tensors:
    """Uses only exactly rounded operations, so every machine gets the same bytes."""
    source = {
        name.removeprefix("roberta.").removeprefix("bert."): tensor
        for name, tensor in safetensors.numpy.load(content).items()
        if tensor.dtype == np.float32
    }
    outlier_scales = np.ones_like(source["embeddings.LayerNorm.bias"])
    outlier_scales[list(spec.outlier_scales)] = list(spec.outlier_scales.values())
    tensors: Tensors = {"input_scale": 1 / outlier_scales}
    for name, tensor in source.items():
        layer = name.removesuffix(".weight")
        if layer == WORD_EMBEDDINGS:
            tensors[name], tensors[f"{layer}.scale"] = _quantize_rows(tensor, 127)
        elif name.startswith("encoder.") and tensor.ndim == 2:
            follows_normalization = "output" not in layer
            weight, scale = _quantize_rows(tensor * outlier_scales if follows_normalization else tensor, _MAX_WEIGHT)
            tensors[name], tensors[f"{layer}.scale"] = np.ascontiguousarray(weight.T), scale
        else:
            tensors[name] = tensor
    return tensors


def _quantize_rows(matrix: Floats, max_value: int) -> tuple[NDArray[np.int8], Floats]:
    scales = np.maximum(np.abs(matrix).max(axis=1), np.float32(1e-9)) / np.float32(max_value)
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales
