"""The pretrained sentence encoder."""

import os
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from oqa.similarity.hub import HubModel, get_cache_directory

Floats = NDArray[np.float32]

MODEL = "Xenova/all-MiniLM-L6-v2"
NETWORK_FILE = "onnx/model_quantized.onnx"
TOKENIZER_FILE = "tokenizer.json"
DIMENSIONS = 384
_FILES = HubModel(
    MODEL,
    "751bff37182d3f1213fa05d7196b954e230abad9",
    {TOKENIZER_FILE: "7bded04b8585aa7c9a86f184b2242391", NETWORK_FILE: "8514c32c985417528e4a37a2f1948698"},
    f"name a directory holding {NETWORK_FILE} and {TOKENIZER_FILE} of {MODEL} with --encoder or $OQA_ENCODER",
)


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return scaled


class Encoder:
    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        named = folder or os.environ.get("OQA_ENCODER")
        self.folder = Path(named).expanduser() if named else get_cache_directory() / "encoder"
        for name in () if named else _FILES.checksums:
            _FILES.download_file(name, self.folder)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self._tokenizer = Tokenizer.from_str(_FILES.read_verified_file(TOKENIZER_FILE, self.folder).decode()).compile()
        network = _FILES.read_verified_file(NETWORK_FILE, self.folder)
        self._session = onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])

    def tokenize(self, text: str) -> list[int]:
        """The ids of the text's word pieces, without the markers of its start and end."""
        return list(self._tokenizer.encode(text, padding=None).ids[1:-1])

    def encode(self, texts: list[str]) -> Floats:
        """One unit vector a text. Only a text's first 128 word pieces count."""
        vectors = np.empty((len(texts), DIMENSIONS), np.float32)
        # One text a run: the network quantises over its whole input, so texts in a batch would change each other.
        for row, text in enumerate(texts):
            ids = np.array([self._tokenizer.encode(text, padding=None).ids], np.int64)
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            vectors[row] = self._session.run(None, inputs)[0][0].sum(axis=0)
        return unit(vectors)
