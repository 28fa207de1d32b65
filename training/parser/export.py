"""export EXAMPLES PRETRAINED WEIGHTS OUTPUT_DIRECTORY: writes the two ONNX graphs that ship, with 8-bit weights."""

import json
import lzma
import sys
import tempfile
from pathlib import Path

import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn

from training.parser.network import DECODER_LAYER_COUNT, HEAD_COUNT, WIDTH, Decoder, ParserNetwork


class DecoderStep(nn.Module):
    """One position of every hypothesis of a beam, all of one question."""

    def __init__(self, decoder: Decoder) -> None:
        super().__init__()
        self.decoder = decoder

    def forward(
        self, previous: Tensor, symbols: Tensor, position: Tensor, actions: Tensor, memory: Tensor, cache: Tensor
    ) -> tuple[Tensor, Tensor]:
        queries, cache = self.decoder(actions[0][previous][:, None], symbols[:, None], position, memory, cache)
        return (queries[:, 0] @ actions[0].T).log_softmax(-1), cache


def export_network(network: ParserNetwork, output_directory: Path) -> None:
    network.eval()
    tokens, items = torch.arange(1, 12)[None], torch.ones(1, 7, dtype=torch.long)
    encoder_inputs = {
        "token_ids": (tokens, {1: "token"}),
        "token_items": (tokens % 7, {1: "token"}),
        "features": (items, {1: "item"}),
        "parents": (-items, {1: "item"}),
        "links": (torch.zeros(1, 7, 7, dtype=torch.long), {1: "item", 2: "item"}),
    }
    actions, memory, _ = network.encoder(*(tensor for tensor, _ in encoder_inputs.values()))
    beam = torch.zeros(3, dtype=torch.long)
    decoder_inputs = {
        "previous": (beam, {0: "beam"}),
        "symbols": (beam.clone(), {0: "beam"}),
        "position": (torch.tensor([2]), {}),
        "actions": (actions.detach(), {1: "action"}),
        "memory": (memory.detach(), {3: "item"}),
        "cache": (torch.zeros(3, 2 * DECODER_LAYER_COUNT, HEAD_COUNT, 2, WIDTH // HEAD_COUNT), {0: "beam", 3: "step"}),
    }
    graphs = {
        "encoder": (network.encoder, encoder_inputs),
        "decoder": (DecoderStep(network.decoder).eval(), decoder_inputs),
    }
    with tempfile.TemporaryDirectory() as directory:
        for name, (module, inputs) in graphs.items():
            path = Path(directory, f"{name}.onnx")
            torch.onnx.export(
                module,
                tuple(tensor for tensor, _ in inputs.values()),
                path,
                input_names=list(inputs),
                dynamic_axes={input_name: axes for input_name, (_, axes) in inputs.items()},
                dynamo=False,
            )
            # Without VNNI, full-range 8-bit products saturate.
            quantize_dynamic(
                path,
                output_directory / path.name,
                op_types_to_quantize=["MatMul"],
                per_channel=True,
                reduce_range=True,
                weight_type=QuantType.QInt8,
            )


if __name__ == "__main__":
    examples_path, *state_paths, output_path = map(Path, sys.argv[1:])
    trained = ParserNetwork(json.loads(lzma.decompress(examples_path.read_bytes()))["constants"])
    trained.load_state_dict({name: tensor for path in state_paths for name, tensor in torch.load(path).items()})
    output_path.mkdir(exist_ok=True)
    export_network(trained, output_path)
