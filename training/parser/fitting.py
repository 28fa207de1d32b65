"""Trains the network by maximum marginal likelihood over each question's programs, on a CPU or a GPU."""

import argparse
import json
import lzma
import random
import time
from collections import defaultdict
from collections.abc import Sequence
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from training.parser.muon import Muon
from training.parser.network import ENCODER_LAYER_COUNT, WIDTH, ParserNetwork

type Example = dict[str, Any]

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
IGNORED = -1
# Programs come best first, by a heuristic score.
RANK_PENALTY = 0.3
MASK_TOKEN, MASK_RATE = 103, 0.03
WEIGHT_DECAY = 0.05
WARMUP_STEP_COUNT = 50
# On a CPU, padding costs more than small matrices do.
MICROBATCH_SIZE = 8 if DEVICE == "cpu" else 256
CHECKPOINT_SECONDS = 600
LINK_DROP_RATE = 0.04
RELEVANCE_WEIGHT = 0.3


def pad_rows(rows: list[list[int]], fill: int) -> np.ndarray:
    array = np.full((len(rows), max(map(len, rows))), fill)
    for index, row in enumerate(rows):
        array[index, : len(row)] = row
    return array


def collate_examples(examples: Sequence[Example]) -> dict[str, Tensor]:
    fills = {"token_ids": 0, "token_items": -1, "features": 0, "parents": -1}
    batch = {name: pad_rows([example[name] for example in examples], fill) for name, fill in fills.items()}
    batch["links"] = np.zeros((len(examples), *batch["features"].shape[1:] * 2), np.int8)
    for index, example in enumerate(examples):
        sources, targets, relations = np.array(example["links"], int).reshape(-1, 3).T
        batch["links"][index, sources, targets] = relations
    programs = [
        (index, rank, each) for index, example in enumerate(examples) for rank, each in enumerate(example["programs"])
    ]
    batch["owners"], batch["ranks"] = np.array([program[:2] for program in programs]).T
    batch["targets"] = pad_rows([program[0] for _, _, program in programs], IGNORED)
    batch["symbols"] = pad_rows([program[1] for _, _, program in programs], 0)
    return {name: torch.from_numpy(array.copy()).to(DEVICE).long() for name, array in batch.items()}


def sample_epoch(questions: list[list[Example]], batch_size: int, rng: random.Random) -> list[list[Example]]:
    """One variant of each question, in batches that are each sorted by length."""
    examples = [rng.choice(variants) for variants in rng.sample(questions, len(questions))]
    return [
        sorted(batch, key=lambda each: len(each["token_ids"])) for batch in batched(examples, batch_size, strict=False)
    ]


def predict_actions(network: ParserNetwork, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
    with torch.autocast(DEVICE, torch.bfloat16, enabled=DEVICE == "cuda"):
        return network(batch)


def add_noise(batch: dict[str, Tensor], constants: dict[str, int]) -> dict[str, Tensor]:
    """Masks some tokens, and hides from some words the headers that they match."""
    token_ids, links = batch["token_ids"], batch["links"]
    is_masked = (torch.rand(token_ids.shape, device=DEVICE) < MASK_RATE) & (batch["token_items"] >= 0)
    is_hidden = (torch.rand(*links.shape[:2], 1, device=DEVICE) < LINK_DROP_RATE) & (links < constants["value_exact"])
    return batch | {"token_ids": token_ids.masked_fill(is_masked, MASK_TOKEN), "links": links.masked_fill(is_hidden, 0)}


def compute_log_likelihoods(log_probabilities: Tensor, batch: dict[str, Tensor]) -> Tensor:
    """Of each question, summed over its programs."""
    targets = batch["targets"]
    scores = (log_probabilities.gather(2, targets.clamp(min=0)[..., None])[..., 0] * (targets != IGNORED)).sum(1)
    is_own = batch["owners"] == torch.arange(len(batch["features"]), device=DEVICE)[:, None]
    return torch.where(is_own, scores - RANK_PENALTY * batch["ranks"], -torch.inf).logsumexp(1)


def compute_relevance_loss(logits: Tensor, batch: dict[str, Tensor], keyword_count: int) -> Tensor:
    """An auxiliary task: whether the first program of each question points at each item."""
    targets = batch["targets"].clamp(min=0) * (batch["ranks"] == 0)[:, None]
    is_used = logits.new_zeros(len(logits), keyword_count + 2 * logits.shape[1])
    is_used.index_put_((batch["owners"][:, None], targets), logits.new_ones(()))
    losses = functional.binary_cross_entropy_with_logits(logits, is_used[:, keyword_count::2], reduction="none")
    return (losses * (batch["features"] != 0)).sum(1).mean()


def compute_loss(network: ParserNetwork, batch: dict[str, Tensor]) -> Tensor:
    constants = network.encoder.constants
    log_probabilities, relevance = predict_actions(network, add_noise(batch, constants))
    relevance_loss = compute_relevance_loss(relevance, batch, constants["keyword_count"])
    return RELEVANCE_WEIGHT * relevance_loss - compute_log_likelihoods(log_probabilities, batch).mean()


@torch.no_grad()
def measure_accuracy(network: ParserNetwork, examples: list[Example]) -> dict[str, list[float]]:
    """By corpus: how often greedy decoding gives one of the question's programs, and their log-likelihood."""
    outcomes = defaultdict(list)
    for rows in batched(sorted(examples, key=lambda each: len(each["token_ids"])), MICROBATCH_SIZE, strict=False):
        batch = collate_examples(rows)
        log_probabilities, _ = predict_actions(network, batch)
        is_right = ((log_probabilities.argmax(-1) == batch["targets"]) | (batch["targets"] == IGNORED)).all(1)
        right_owners = set(batch["owners"][is_right].tolist())
        for index, log_likelihood in enumerate(compute_log_likelihoods(log_probabilities, batch).tolist()):
            outcomes[rows[index]["corpus"]].append((100 * (index in right_owners), log_likelihood))
    return {corpus: np.mean(values, 0).round(2).tolist() for corpus, values in outcomes.items()}


def create_optimizers(network: ParserNetwork, arguments: argparse.Namespace) -> list[torch.optim.Optimizer]:
    """Muon for the matrices that start from random values, and AdamW for the rest."""
    pretrained, matrices, others = [], [], []
    for name, parameter in network.named_parameters():
        is_matrix = parameter.dim() == 2 and min(parameter.shape) >= WIDTH and ("layers." in name or "memory" in name)
        (pretrained if ".bert." in name else matrices if is_matrix else others).append(parameter)
    groups = [{"params": pretrained, "lr": arguments.rate / 4}, {"params": others, "lr": arguments.rate / 2}]
    return [
        torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=WEIGHT_DECAY, fused=True),
        Muon(matrices, arguments.rate, WEIGHT_DECAY),
    ]


def select_trained_layers(network: ParserNetwork, frozen_layer_count: int) -> None:
    encoder = network.encoder
    for module in (encoder.positions, encoder.segments, encoder.embedding_norm, encoder.token_features):
        module.requires_grad_(not frozen_layer_count)
    for index, layer in enumerate(encoder.bert):
        layer.requires_grad_(index >= frozen_layer_count)


def fit_network(arguments: argparse.Namespace) -> None:
    data = json.loads(lzma.decompress(arguments.examples.read_bytes()))
    torch.manual_seed(arguments.seed)
    network = ParserNetwork(data["constants"], arguments.dropout)
    network.load_state_dict(torch.load(arguments.pretrained), strict=False)
    network.to(DEVICE)
    optimizers, rng = create_optimizers(network, arguments), random.Random(arguments.seed)
    batches = [
        batch for _ in range(arguments.epochs) for batch in sample_epoch(data["train"], arguments.batch_size, rng)
    ]

    def scale_rate(step: int) -> float:
        return min((step + 1) / WARMUP_STEP_COUNT, 1 - step / len(batches))

    schedulers = [torch.optim.lr_scheduler.LambdaLR(optimizer, scale_rate) for optimizer in optimizers]
    checkpoint_path, stateful = arguments.output.with_suffix(".checkpoint"), [network, *optimizers, *schedulers]
    if checkpoint_path.exists():
        for part, state in zip(stateful, torch.load(checkpoint_path), strict=True):
            part.load_state_dict(state)
    checkpoint_time = time.monotonic()
    for step in range(schedulers[0].last_epoch, len(batches)):
        updates_encoder = step % arguments.encoder_interval == 0
        select_trained_layers(network, arguments.frozen_layers if updates_encoder else ENCODER_LAYER_COUNT)
        for examples in batched(batches[step], MICROBATCH_SIZE, strict=False):
            (compute_loss(network, collate_examples(examples)) * len(examples) / len(batches[step])).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        for part in (*optimizers, *schedulers):
            part.step()
        network.zero_grad()
        if time.monotonic() - checkpoint_time > CHECKPOINT_SECONDS:
            torch.save([part.state_dict() for part in stateful], checkpoint_path)
            print(f"step {step + 1} of {len(batches)}", flush=True)
            checkpoint_time = time.monotonic()
    torch.save({name: each.detach().cpu().half() for name, each in network.named_parameters()}, arguments.output)
    checkpoint_path.unlink(missing_ok=True)
    print(measure_accuracy(network.eval(), data["dev"]))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("examples", "pretrained", "output"):
        parser.add_argument(name, type=Path)
    defaults = {"epochs": 2, "batch-size": 48, "rate": 6e-4, "dropout": 0.0, "seed": 0}
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    parser.add_argument(
        "--frozen-layers", type=int, default=2, help="The first layers of MiniLM that stay as they are."
    )
    parser.add_argument("--encoder-interval", type=int, default=3, help="MiniLM is updated once in this many steps.")
    return parser.parse_args()


if __name__ == "__main__":
    fit_network(parse_arguments())
