"""pretrained OUTPUT_PATH: downloads MiniLM and saves it under the parameter names of `ParserNetwork`."""

import sys

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor

from training.parser.network import ENCODER_LAYER_COUNT

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def convert_pretrained(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """The state of a `ParserNetwork`, as far as MiniLM's checkpoint gives it."""
    words = weights["embeddings.word_embeddings.weight"]
    scales = words.abs().amax(1, keepdim=True) / 127
    state = {
        "positions.weight": weights["embeddings.position_embeddings.weight"],
        "segments.weight": weights["embeddings.token_type_embeddings.weight"],
    }
    names = {"output": "attention.output.dense", "attention_norm": "attention.output.LayerNorm"}
    names |= {"up": "intermediate.dense", "down": "output.dense", "output_norm": "output.LayerNorm"}
    for kind in ("weight", "bias"):
        state[f"embedding_norm.{kind}"] = weights[f"embeddings.LayerNorm.{kind}"]
        for layer in range(ENCODER_LAYER_COUNT):
            prefix = f"encoder.layer.{layer}"
            parts = [weights[f"{prefix}.attention.self.{part}.{kind}"] for part in ("query", "key", "value")]
            state[f"bert.{layer}.projection.{kind}"] = torch.cat(parts)
            state |= {f"bert.{layer}.{own}.{kind}": weights[f"{prefix}.{name}.{kind}"] for own, name in names.items()}
    state = {name: tensor.half() for name, tensor in state.items()}
    state |= {"word_codes": (words / scales).round().to(torch.int8), "word_scales": scales}
    return {f"encoder.{name}": tensor for name, tensor in state.items()}


if __name__ == "__main__":
    torch.save(convert_pretrained(load_file(hf_hub_download(MODEL, "model.safetensors"))), sys.argv[1])
