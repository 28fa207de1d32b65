"""The parser's network: MiniLM, relation-aware layers over its items, and a pointer decoder.

This module and `fitting` import nothing from `oqa`, so they also run on a GPU host that has only torch.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

ENCODER_WIDTH, ENCODER_HEAD_COUNT, ENCODER_LAYER_COUNT = 384, 12, 6
WIDTH, HEAD_COUNT, RELATION_LAYER_COUNT, DECODER_LAYER_COUNT = 256, 8, 4, 3
MASKED = -1e4


def split_heads(states: Tensor, head_count: int) -> Tensor:
    return states.unflatten(-1, (head_count, -1)).transpose(-2, -3)


def attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None) -> Tensor:
    if torch.onnx.is_in_onnx_export():
        scores = query @ key.transpose(-1, -2) * query.shape[-1] ** -0.5
        mixed = (scores if bias is None else scores + bias).softmax(-1) @ value
    else:
        mixed = functional.scaled_dot_product_attention(
            query, key, value, bias if bias is None else bias.to(query.dtype)
        )
    return mixed.transpose(-2, -3).flatten(-2)


def make_feed_forward(dropout: float) -> nn.Module:
    return nn.Sequential(
        nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH), nn.Dropout(dropout)
    )


class BertLayer(nn.Module):
    def __init__(self, dropout: float) -> None:
        super().__init__()
        self.projection, self.output = (
            nn.Linear(ENCODER_WIDTH, 3 * ENCODER_WIDTH),
            nn.Linear(ENCODER_WIDTH, ENCODER_WIDTH),
        )
        self.up, self.down = nn.Linear(ENCODER_WIDTH, 4 * ENCODER_WIDTH), nn.Linear(4 * ENCODER_WIDTH, ENCODER_WIDTH)
        self.attention_norm, self.output_norm = nn.LayerNorm(ENCODER_WIDTH, 1e-12), nn.LayerNorm(ENCODER_WIDTH, 1e-12)
        self.dropout = nn.Dropout(dropout)

    def forward(self, states: Tensor, bias: Tensor | None) -> Tensor:
        query, key, value = (split_heads(each, ENCODER_HEAD_COUNT) for each in self.projection(states).chunk(3, -1))
        mixed = attend(query, key, value, bias)
        states = self.attention_norm(states + self.dropout(self.output(mixed)))
        return self.output_norm(states + self.dropout(self.down(functional.gelu(self.up(states)))))


class RelationLayer(nn.Module):
    """Self-attention in which each relation between two items adds to the key and to the value."""

    def __init__(self, relation_count: int, dropout: float) -> None:
        super().__init__()
        self.norm, self.projection, self.output = (
            nn.LayerNorm(WIDTH),
            nn.Linear(WIDTH, 3 * WIDTH),
            nn.Linear(WIDTH, WIDTH),
        )
        self.keys = nn.Parameter(torch.randn(relation_count, WIDTH // HEAD_COUNT))
        self.values = nn.Parameter(0.5 * torch.randn(relation_count, WIDTH // HEAD_COUNT))
        self.feed_forward, self.dropout = make_feed_forward(dropout), nn.Dropout(dropout)

    def forward(self, states: Tensor, relations: Tensor, bias: Tensor) -> Tensor:
        query, key, value = (split_heads(each, HEAD_COUNT) for each in self.projection(self.norm(states)).chunk(3, -1))
        relation_scores = ((query @ self.keys.T).transpose(1, 2) @ relations.transpose(-1, -2)).transpose(1, 2)
        weights = ((query @ key.transpose(-1, -2) + relation_scores) * (WIDTH // HEAD_COUNT) ** -0.5 + bias).softmax(-1)
        mixed = (weights @ value).transpose(1, 2) + weights.transpose(1, 2) @ relations @ self.values
        states = states + self.dropout(self.output(mixed.flatten(2)))
        return states + self.feed_forward(states)


class Encoder(nn.Module):
    def __init__(self, constants: dict[str, int], dropout: float) -> None:
        super().__init__()
        self.constants = constants
        relation_count, feature_count = 2 * constants["relation_count"], constants["feature_count"]
        # Frozen, and quantized by row as they are shipped.
        self.register_buffer("word_codes", torch.zeros(constants["vocabulary_size"], ENCODER_WIDTH, dtype=torch.int8))
        self.register_buffer("word_scales", torch.ones(constants["vocabulary_size"], 1))
        self.positions, self.segments = nn.Embedding(512, ENCODER_WIDTH), nn.Embedding(2, ENCODER_WIDTH)
        self.embedding_norm = nn.LayerNorm(ENCODER_WIDTH, 1e-12)
        self.bert = nn.ModuleList(BertLayer(dropout) for _ in range(ENCODER_LAYER_COUNT))
        self.token_features = nn.Linear(feature_count + relation_count, ENCODER_WIDTH, bias=False)
        nn.init.zeros_(self.token_features.weight)
        self.item_features = nn.Linear(feature_count + relation_count, WIDTH)
        self.projection, self.norm = nn.Linear(ENCODER_WIDTH, WIDTH), nn.LayerNorm(WIDTH)
        self.layers = nn.ModuleList(RelationLayer(relation_count, dropout) for _ in range(RELATION_LAYER_COUNT))
        self.keywords, self.pointers = nn.Embedding(constants["keyword_count"], WIDTH), nn.Linear(WIDTH, 2 * WIDTH)
        self.memory = nn.Linear(WIDTH, 2 * DECODER_LAYER_COUNT * WIDTH)
        self.relevance, self.dropout = nn.Linear(WIDTH, 1), nn.Dropout(dropout)

    def build_relations(self, features: Tensor, parents: Tensor, links: Tensor) -> Tensor:
        """One-hot, for both directions of each pair."""
        indexes = torch.arange(parents.shape[1], device=parents.device)
        is_word = features % 2 == 1
        structure = {
            "sibling": (parents[:, :, None] == parents[:, None]) & (parents[:, None] >= 0),
            "member": parents[:, :, None] == indexes,
            "next_word": is_word[:, :, None] & is_word[:, None] & (indexes[:, None] + 1 == indexes),
        }
        for name, applies in structure.items():
            links = torch.where(applies & (links == 0), self.constants[name], links)
        codes = torch.arange(self.constants["relation_count"], device=links.device)
        one_hot = (links[..., None] == codes).to(torch.bfloat16 if links.is_cuda else torch.float32)
        return torch.cat([one_hot, one_hot.transpose(1, 2)], -1)

    def forward(
        self, token_ids: Tensor, token_items: Tensor, features: Tensor, parents: Tensor, links: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Each action's embedding, each decoder layer's keys and values, and each item's logit of being used.

        Padding has no features.
        """
        relations = self.build_relations(features, parents, links)
        bits = torch.tensor([1 << bit for bit in range(self.constants["feature_count"])], device=features.device)
        flags = torch.cat([(features[..., None] // bits % 2).float(), relations.amax(2).float()], -1)
        pooling = (token_items[:, None] == torch.arange(features.shape[1], device=features.device)[:, None]).float()
        is_schema = ((token_ids == self.constants["separator"]).long().cumsum(1) > 0).long()
        states = functional.embedding(token_ids, self.word_codes) * functional.embedding(token_ids, self.word_scales)
        states = states + self.positions.weight[: token_ids.shape[1]] + self.segments(is_schema)
        states = self.dropout(self.embedding_norm(states) + pooling.transpose(1, 2) @ self.token_features(flags))
        token_bias = None if torch.onnx.is_in_onnx_export() else (token_ids == 0)[:, None, None] * MASKED
        for layer in self.bert:
            states = layer(states, token_bias)
        states = 2 * self.projection(pooling @ states / pooling.sum(-1, keepdim=True).clamp(min=1))
        states = states + 2 * self.item_features(flags)
        for layer in self.layers:
            states = layer(states, relations, (features == 0)[:, None, None] * MASKED)
        states = self.norm(states)
        # Item i has two actions: 2i points at it or starts a span there, and 2i + 1 ends a span there.
        pointers = self.pointers(states).unflatten(-1, (2, WIDTH)).flatten(1, 2)
        actions = torch.cat([self.keywords.weight[None].expand(states.shape[0], -1, -1), pointers], 1)
        memory = self.memory(states).unflatten(-1, (2 * DECODER_LAYER_COUNT, WIDTH)).transpose(1, 2)
        return actions, split_heads(memory, HEAD_COUNT), self.relevance(states)[..., 0].float()


class DecoderLayer(nn.Module):
    def __init__(self, dropout: float) -> None:
        super().__init__()
        self.self_norm, self.cross_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.projection, self.self_output = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.query, self.cross_output = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.feed_forward, self.dropout = make_feed_forward(dropout), nn.Dropout(dropout)


class Decoder(nn.Module):
    def __init__(self, constants: dict[str, int], dropout: float) -> None:
        super().__init__()
        self.positions = nn.Embedding(constants["max_action_count"], WIDTH)
        self.symbols = nn.Embedding(constants["symbol_count"], WIDTH)
        self.layers = nn.ModuleList(DecoderLayer(dropout) for _ in range(DECODER_LAYER_COUNT))
        self.norm, self.query = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH)

    def forward(
        self,
        previous: Tensor,
        symbols: Tensor,
        positions: Tensor,
        memory: Tensor,
        cache: Tensor | None,
        memory_bias: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """`previous` is the embedding of the action before each position. With `cache` there is one position.

        Returns the queries that score the actions, and the extended cache.
        """
        states = previous + self.symbols(symbols) + self.positions(positions)
        causal_bias = (positions[:, None] < positions) * MASKED if cache is None else None
        entries = []
        for index, layer in enumerate(self.layers):
            query, key, value = (
                split_heads(each, HEAD_COUNT) for each in layer.projection(layer.self_norm(states)).chunk(3, -1)
            )
            if cache is not None:
                key, value = torch.cat([cache[:, 2 * index], key], 2), torch.cat([cache[:, 2 * index + 1], value], 2)
            entries += [key, value]
            states = states + layer.dropout(layer.self_output(attend(query, key, value, causal_bias)))
            query = split_heads(layer.query(layer.cross_norm(states)), HEAD_COUNT)
            mixed = attend(query, memory[:, 2 * index], memory[:, 2 * index + 1], memory_bias)
            states = states + layer.dropout(layer.cross_output(mixed))
            states = states + layer.feed_forward(states)
        return self.query(self.norm(states)) * WIDTH**-0.5, torch.stack(entries, 1)


class ParserNetwork(nn.Module):
    def __init__(self, constants: dict[str, int], dropout: float = 0.0) -> None:
        super().__init__()
        self.encoder, self.decoder = Encoder(constants, dropout), Decoder(constants, dropout)

    def forward(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """The log-probabilities of the actions at each position of each program, and each item's relevance logit."""
        features, owners, targets = batch["features"], batch["owners"], batch["targets"]
        actions, memory, relevance = self.encoder(
            batch["token_ids"], batch["token_items"], features, batch["parents"], batch["links"]
        )
        actions, item_bias = actions[owners], (features[owners] == 0) * MASKED
        previous = functional.pad(targets[:, :-1].clamp(min=0), (1, 0))
        embeddings = actions.gather(1, previous[..., None].expand(-1, -1, WIDTH))
        positions = torch.arange(targets.shape[1], device=targets.device)
        queries, _ = self.decoder(
            embeddings, batch["symbols"], positions, memory[owners], None, item_bias[:, None, None]
        )
        action_bias = functional.pad(item_bias.repeat_interleave(2, 1), (self.encoder.constants["keyword_count"], 0))
        return ((queries @ actions.transpose(1, 2)).float() + action_bias[:, None]).log_softmax(-1), relevance
