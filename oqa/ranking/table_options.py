"""The results on offer for a question about tables: the neural parser's candidates and the grounded search's best."""

from collections import Counter
from dataclasses import dataclass

from oqa.logistic import compute_log_odds
from oqa.parser.neural.candidates import Candidate, Parse, ResultKey, compute_result_key
from oqa.ranking.program_features import Features, extract_crosses, extract_features, scale_word_count
from oqa.ranking.program_vetoes import VETOES, ProgramAlignment
from oqa.result_data import ResultColumn, Row
from oqa.similarity.scorer import Similarity
from oqa.weights import CROSS_SEPARATOR

_RIVAL_FEATURES = (
    "probability",
    "is_beyond_search",
    "has_numeric_text",
    "has_row_order",
    "is_empty",
    "has_uncovered_header",
    "has_uncovered_value",
    "uncovered_share",
    "table_count",
)


@dataclass(frozen=True)
class GroundedOutcome:
    """`columns` is empty if the search found nothing worth executing."""

    confidence: float
    columns: tuple[ResultColumn, ...] = ()
    rows: tuple[Row, ...] = ()
    # Whether the search finds that the question names an entity or a relation that the store lacks.
    reports_gap: bool = False

    @property
    def key(self) -> ResultKey | None:
        return compute_result_key(self.columns, self.rows) if self.columns else None


@dataclass(frozen=True)
class Option:
    """`candidate` is None if only the grounded search gives this result."""

    candidate: Candidate | None
    is_grounded: bool
    columns: tuple[ResultColumn, ...]
    rows: tuple[Row, ...]
    features: Features
    # Sparse features: a word of the question with a part of the program or the shape of its result.
    crosses: Features


def list_options(parse: Parse, grounded: GroundedOutcome | None, similarity: Similarity) -> list[Option]:
    """`grounded` is None if the search has not run."""
    options, grounded_key = [], grounded.key if grounded else None
    for candidate in parse.candidates:
        agrees = candidate.key == grounded_key
        alignment = ProgramAlignment(candidate.hypothesis.actions, parse.mentions, similarity)
        features = extract_features(candidate, parse, alignment)
        features |= _compare_with_search(features, grounded, agrees) if grounded else {"is_alone": 1.0}
        crosses = extract_crosses(alignment)
        crosses |= _cross_result_shape(parse, candidate.columns, candidate.rows)
        options.append(Option(candidate, agrees, candidate.columns, candidate.rows, features, crosses))
    # The search corrects a misspelled name, which is safe only if other words of the name confirm it.
    if grounded and grounded.columns and not parse.has_near_miss and not any(each.is_grounded for each in options):
        features = _describe_grounded_result(grounded, parse, options[0].features if options else {})
        crosses = _cross_result_shape(parse, grounded.columns, grounded.rows)
        options.append(Option(None, True, grounded.columns, grounded.rows, features, crosses))
    return options


def _compare_with_search(features: Features, grounded: GroundedOutcome, agrees: bool) -> Features:
    if agrees:
        return {
            "agrees": 1.0,
            "agreeing_confidence": grounded.confidence,
            "agreeing_certainty": grounded.confidence**8,
            "agreeing_doubt": (1 - grounded.confidence) ** 2,
            # Returning every tied row is right, so ties only count against a result that the search lacks.
            "has_ties": 0.0,
            "both_certain": 2 * grounded.confidence**8 * min(1.0, 3 * features["probability"]),
            "agreeing_certainty_when_short": grounded.confidence**8 * _measure_brevity(features["word_count"]),
            "certain_of_empty": 3 * grounded.confidence**8 * features["is_empty"] * features["probability"] ** 2,
            "agrees_on_empty": grounded.confidence * (features["is_empty"] + features["is_zero"]),
        }
    if features["is_beyond_search"]:
        return {"irrelevant_confidence": grounded.confidence}
    return {
        "opposing_confidence": grounded.confidence,
        "opposing_certainty": grounded.confidence**8,
        "opposing_certainty_when_short": grounded.confidence**8 * _measure_brevity(features["word_count"]),
        "search_reports_gap": float(grounded.reports_gap),
    }


def _describe_grounded_result(grounded: GroundedOutcome, parse: Parse, rival_features: Features) -> Features:
    """`rival_features` are those of the network's likeliest candidate."""
    word_count = scale_word_count(parse)
    features = {
        "bias": 1.0,
        "confidence": grounded.confidence,
        "log_odds": compute_log_odds(grounded.confidence) / 4,
        "certainty": grounded.confidence**8,
        "is_empty": float(not grounded.rows),
        "against_missing_value": float(parse.missing_value is not None),
        "against_unknown": parse.unknown_probability,
        "against_nothing": float(not rival_features),
        "word_count": word_count,
        "certainty_when_short": grounded.confidence**8 * _measure_brevity(word_count),
        "certainty_against_missing_value": grounded.confidence**8
        * (parse.missing_value is not None)
        * bool(grounded.rows)
        * 2,
        "certainty_against_doubt": 2
        * grounded.confidence**8
        * (1 - rival_features.get("probability", 0.0) - parse.unknown_probability) ** 2,
        "against_veto": float(any(rival_features.get(veto.__name__) for veto in VETOES)),
    }
    features |= {f"against_{name}": rival_features.get(name, 0.0) for name in _RIVAL_FEATURES}
    return {f"grounded_{name}": value for name, value in features.items()}


def _measure_brevity(scaled_word_count: float) -> float:
    return max(0.0, 2 - 2 * scaled_word_count)


def _cross_result_shape(parse: Parse, columns: tuple[ResultColumn, ...], rows: tuple[Row, ...]) -> Features:
    """`how many` asks for one number, and `each` for several rows."""
    types = [column.type for column in columns if column.requested]
    shapes = (f"type {types[0] if len(types) == 1 else len(types)}", f"rows {min(len(rows), 2)}")
    cues = parse.mentions.list_cues()
    return dict(Counter(f"{cue}{CROSS_SEPARATOR}{shape}" for cue in cues for shape in shapes))
