"""Runs the network: a beam search over the programs that the grammar allows."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from oqa.parser.neural.grammar import KEYWORDS, POINTERS, PRODUCTIONS, START, Action, Span, Stack, advance_stack
from oqa.parser.neural.inputs import ParserInput
from oqa.parser.neural.linking import Word

MODEL_DIRECTORY = Path(__file__).parent / "data"
MAX_ACTION_COUNT = 72
MAX_SPAN_WORD_COUNT = 14
BEAM_SIZE = 6
# The symbols of the grammar, and one for the second action of a span.
SYMBOLS = (*PRODUCTIONS, "span end")

# In log-probability, below the best finished or live hypothesis.
_PRUNING_MARGIN = 6.0


@dataclass(frozen=True)
class Hypothesis:
    actions: tuple[Action, ...] = ()
    log_probability: float = 0.0
    # Of the least likely action.
    min_log_probability: float = 0.0
    stack: Stack = START
    span_start: int | None = None

    @property
    def symbol(self) -> int:
        return len(SYMBOLS) - 1 if self.span_start is not None else SYMBOLS.index(self.stack[0])


def get_action_index(item_index: int, *, is_span_end: bool = False) -> int:
    return len(KEYWORDS) + 2 * item_index + is_span_end


@cache
def load_sessions() -> tuple[onnxruntime.InferenceSession, onnxruntime.InferenceSession]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    encoder, decoder = (
        onnxruntime.InferenceSession(MODEL_DIRECTORY / f"{name}.onnx", options, providers=["CPUExecutionProvider"])
        for name in ("encoder", "decoder")
    )
    return encoder, decoder


def decode_programs(
    question: str, parser_input: ParserInput, breadth: int = 1
) -> tuple[list[Hypothesis], dict[Action, float]]:
    """Complete programs, likeliest first, and the probability that the right one uses each table, column and value.

    `breadth` multiplies the beam size and the pruning margin.
    """
    encoder, decoder = load_sessions()
    actions, memory, logits = encoder.run(None, _build_encoder_feed(parser_input))
    masks = _build_masks(parser_input)
    beam, finished = [Hypothesis()], list[Hypothesis]()
    previous, past = np.zeros(1, np.int64), memory[:, :, :, :0]
    for position in range(MAX_ACTION_COUNT):
        symbols = np.array([hypothesis.symbol for hypothesis in beam])
        feed = {"previous": previous, "symbols": symbols, "position": np.array([position]), "cache": past}
        step_scores, past = decoder.run(None, feed | {"actions": actions, "memory": memory})
        step_scores += masks[symbols]
        for row, hypothesis in enumerate(beam):
            if (start := hypothesis.span_start) is not None:
                step_scores[row, : get_action_index(start)] = -np.inf
                step_scores[row, get_action_index(start + MAX_SPAN_WORD_COUNT) :] = -np.inf
        scores = (step_scores + np.array([[hypothesis.log_probability] for hypothesis in beam])).ravel()
        best = np.argsort(-scores, kind="stable")[: BEAM_SIZE * breadth]
        floor = max([scores[best[0]], *(each.log_probability for each in finished)]) - _PRUNING_MARGIN * breadth
        live = []
        for row, index in (divmod(int(each), step_scores.shape[1]) for each in best if scores[each] > floor):
            extended = _extend(beam[row], index, float(step_scores[row, index]), question, parser_input)
            if extended.stack:
                live.append((extended, row, index))
            else:
                finished.append(extended)
        if not live:
            break
        beam, past = [each[0] for each in live], past[[each[1] for each in live]]
        previous = np.array([each[2] for each in live])
    relevance: dict[Action, float] = {}
    for item, probability in zip(parser_input.items, (0.5 + 0.5 * np.tanh(logits[0] / 2)).tolist(), strict=True):
        if not isinstance(item, Word):
            relevance[item] = max(probability, relevance.get(item, 0.0))
    return sorted(finished, key=lambda hypothesis: -hypothesis.log_probability)[: BEAM_SIZE * breadth], relevance


def _build_encoder_feed(parser_input: ParserInput) -> dict[str, NDArray[np.int64]]:
    links = np.zeros((1, len(parser_input.items), len(parser_input.items)), np.int64)
    for source, target, relation in parser_input.links:
        links[0, source, target] = relation
    names = ("token_ids", "token_items", "features", "parents")
    return {name: np.array([getattr(parser_input, name)], np.int64) for name in names} | {"links": links}


def _build_masks(parser_input: ParserInput) -> NDArray[np.float32]:
    """By symbol and action: 0 if the action is allowed, else minus infinity."""
    types = [Span if isinstance(item, Word) else type(item) for item in parser_input.items]
    is_allowed = np.zeros((len(SYMBOLS), get_action_index(len(types))), bool)
    for row, (symbol, productions) in enumerate(PRODUCTIONS.items()):
        is_allowed[row, : len(KEYWORDS)] = [keyword in productions for keyword in KEYWORDS]
        is_allowed[row, len(KEYWORDS) :: 2] = [each in POINTERS[symbol] for each in types]
    is_allowed[-1, len(KEYWORDS) + 1 :: 2] = [each is Span for each in types]
    return np.where(is_allowed, 0, -np.inf).astype(np.float32)


def _extend(hypothesis: Hypothesis, index: int, score: float, question: str, parser_input: ParserInput) -> Hypothesis:
    scores = hypothesis.log_probability + score, min(hypothesis.min_log_probability, score)
    item_index = (index - len(KEYWORDS)) // 2
    item = KEYWORDS[index] if index < len(KEYWORDS) else parser_input.items[item_index]
    if not isinstance(item, Word):
        action: Action = item
    elif hypothesis.span_start is None:
        return Hypothesis(hypothesis.actions, *scores, hypothesis.stack, item_index)
    else:
        first = parser_input.items[hypothesis.span_start]
        assert isinstance(first, Word)
        action = Span(question[first.start : item.end])
    return Hypothesis((*hypothesis.actions, action), *scores, advance_stack(hypothesis.stack, action))
