"""The cross-encoder that scores a text's relevance, and the extractive reader."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from oqa.passages.transformer import WEIGHTS_FILE, Transformer, TransformerSpec, describe_remedy
from oqa.similarity.encoder import TOKENIZER_FILE, Encoder, Floats
from oqa.similarity.hub import HubModel


def _describe_files(repository: str, revision: str, weights_checksum: str, tokenizer_checksum: str) -> HubModel:
    checksums = {WEIGHTS_FILE: weights_checksum, TOKENIZER_FILE: tokenizer_checksum}
    return HubModel(repository, revision, checksums, describe_remedy(repository))


RERANKER = TransformerSpec(
    _describe_files(
        "cross-encoder/ms-marco-MiniLM-L6-v2",
        "233902d25c440f23af6f7d6e94d2946bac0bee0a",
        "c26383542a300dfcc0016d8e8e7f64d6",
        "b3b66e7bcb16e814e19f2f9dee3475ae",
    ),
    quantized_checksum="91fccc6ac2ed8a673853878d6e059478",
    first_position=0,
)
READER = TransformerSpec(
    _describe_files(
        "deepset/tinyroberta-squad2",
        "12b287c9df677e28b07f0a023850dba68c997dbf",
        "47831130dfc915a4196ec167246dc48b",
        "ee16bec2486b998faa1389e54f574679",
    ),
    quantized_checksum="1e19e446533d1a983e5e32c171d258ad",
    first_position=2,
    outlier_scales={77: 3, 453: 2, 551: 3, 588: 6},
)

_BERT_START, _BERT_SEPARATOR = 101, 102
_ROBERTA_START, _ROBERTA_SEPARATOR = 0, 2
_MAX_QUESTION_TOKENS, _MAX_HEADING_TOKENS, _MAX_TEXT_TOKENS = 64, 32, 408


@dataclass(frozen=True)
class TokenScores:
    """The reader's logits for each token of a text, less those for no answer."""

    # Token i is `text[offsets[i] : offsets[i + 1]]`, with any space before it.
    offsets: NDArray[np.int64]
    starts: Floats
    ends: Floats
    # The logit for no answer that was subtracted from a span's start and end together.
    null_logit: float


class PassageModels:
    """Each network is loaded when it is first needed."""

    def __init__(self, encoder: Encoder, model_directory: Path) -> None:
        self._encoder, self._model_directory = encoder, model_directory

    @cached_property
    def _reranker(self) -> Transformer:
        return Transformer(RERANKER, self._model_directory)

    @cached_property
    def _reader(self) -> Transformer:
        return Transformer(READER, self._model_directory)

    def embed_text(self, text: str) -> Floats:
        vector: Floats = self._encoder.encode([text])[0]
        return vector

    def score_relevance(self, question: str, text: str) -> float:
        """A logit, from about -11 to 11."""
        model = self._reranker
        first = [_BERT_START, *model.tokenize(question, _MAX_QUESTION_TOKENS), _BERT_SEPARATOR]
        states = model.compute_states([*first, *model.tokenize(text, _MAX_TEXT_TOKENS), _BERT_SEPARATOR], len(first))
        return float(model.apply_linear("classifier", np.tanh(model.apply_linear("pooler.dense", states[0])))[0])

    def score_tokens(self, question: str, heading: str, text: str) -> TokenScores:
        model = self._reader
        prefix = [_ROBERTA_START, *model.tokenize(question, _MAX_QUESTION_TOKENS), *[_ROBERTA_SEPARATOR] * 2]
        prefix += model.tokenize(f"{heading}.", _MAX_HEADING_TOKENS)
        token_ids = model.tokenize(" " + text.replace("\n", " "), _MAX_TEXT_TOKENS)
        logits = model.apply_linear("qa_outputs", model.compute_states([*prefix, *token_ids, _ROBERTA_SEPARATOR], 0))
        # A byte-level token has one character for each byte that it covers. The added space is byte -1.
        byte_ends = np.cumsum([len(token) for token in model.tokenizer.decode_tokens(token_ids)]) - 1
        character_starts = np.flatnonzero(np.frombuffer(text.encode(), np.uint8) & 0xC0 != 0x80)
        offsets = np.searchsorted(character_starts, np.r_[0, byte_ends])
        starts, ends = (logits[len(prefix) : -1] - logits[0]).T
        return TokenScores(offsets, starts, ends, float(logits[0].sum()))
