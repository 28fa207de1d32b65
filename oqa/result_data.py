"""The fields of a result and their JSON form, without rendering."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from oqa.serialization import Value, serialize_value

if TYPE_CHECKING:
    from oqa.description import DescriptionData

Status = Literal["answered", "none", "unknown", "error"]
ColumnType = Literal["text", "number", "boolean", "date", "timestamp", "time", "duration"]
Row = tuple[Value, ...]

PASSAGE_RELATION = "says"


@dataclass(frozen=True)
class Fact:
    """A loaded triple as it was given, and where it came from.

    An excerpt of a document is (heading path, `says`, text), and has a `span`: the text's offsets in `context`.
    """

    arg1: str
    rel: str
    arg2: str
    source: str
    confidence: float | None = None
    count: int | None = None
    file: str | None = None
    line: int | None = None
    context: str | None = None
    arg1_entity: int | None = None
    arg2_entity: int | None = None
    page: int | None = None
    span: tuple[int, int] | None = None

    def __str__(self) -> str:
        return f"({self.arg1}, {self.rel}, {self.arg2})"

    def to_dict(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if value is not None}
        return fields | {"span": list(self.span)} if self.span else fields


@dataclass(frozen=True)
class Proof:
    """One step towards an answer: its clause, the facts that satisfy it, and the steps that it rests on."""

    step: str
    facts: tuple[Fact, ...] = ()
    premises: tuple[Proof, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {
            "step": self.step,
            "facts": [fact.to_dict() for fact in self.facts],
            "premises": [premise.to_dict() for premise in self.premises],
        }


@dataclass(frozen=True)
class Answer:
    """One row of a result, with its evidence.

    `row_count` is the number of rows that an aggregate covers, and `rows_query` the query that lists them all.
    `is_sample` is true when `evidence` is truncated. `runners_up` are the next items of a ranking, best first.
    """

    text: str
    evidence: tuple[Fact, ...] = ()
    proof: Proof | None = None
    entity: int | None = None
    row_count: int | None = None
    rows_query: str | None = None
    is_sample: bool = False
    runners_up: tuple[Answer, ...] = ()

    def to_dict(self, *, proof: bool = False) -> dict[str, Any]:
        fields = {"text": self.text, "entity": self.entity, "evidence": [fact.to_dict() for fact in self.evidence]}
        optional_fields = {
            "row_count": self.row_count,
            "rows_query": self.rows_query,
            "is_sample": self.is_sample or None,
            "runners_up": [answer.to_dict() for answer in self.runners_up] or None,
            "proof": self.proof.to_dict() if proof and self.proof else None,
        }
        return fields | {name: value for name, value in optional_fields.items() if value is not None}


@dataclass(frozen=True)
class ResultColumn:
    """`requested` is false for a column that is shown only as context, such as the sort key of a ranking.

    Set `is_computed` for an aggregate or arithmetic column: only such a column is rounded for display.
    """

    name: str
    type: ColumnType
    requested: bool = True
    unit: str | None = None
    is_computed: bool = False

    def to_dict(self) -> dict[str, Any]:
        fields = {"name": self.name, "type": self.type, "requested": self.requested}
        return fields | {"unit": self.unit} if self.unit else fields


@dataclass(frozen=True)
class Alternative:
    """Another reading of the question, with its first few answers. `is_close` if it is likely enough to offer."""

    query: str
    confidence: float
    answers: tuple[str, ...]
    interpretation: str | None = None
    is_close: bool = False

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"confidence": round(float(self.confidence), 4), "answers": list(self.answers)}


@dataclass(frozen=True)
class Suggestion:
    """A name in the store that is near `word`, and the question with that name substituted."""

    word: str
    name: str
    kind: str
    question: str


@dataclass(frozen=True)
class FeatureContribution:
    """One feature's term in a linear score."""

    feature: str
    value: float
    weight: float

    @property
    def points(self) -> float:
        return self.value * self.weight


@dataclass(frozen=True)
class Explanation:
    """`steps` are pairs of a stage (paraphrase, parse, ground, ...) and what it did."""

    steps: tuple[tuple[str, str], ...]
    sql: str
    score: float = 0.0
    shares: tuple[FeatureContribution, ...] = ()

    def largest_shares(self) -> list[FeatureContribution]:
        return sorted((share for share in self.shares if share.points), key=lambda share: -abs(share.points))

    def to_dict(self) -> dict[str, Any]:
        return {
            "steps": [{"stage": stage, "detail": detail} for stage, detail in self.steps],
            "sql": self.sql,
            "score": float(self.score),
            "shares": [
                {"feature": share.feature, "value": float(share.value), "weight": float(share.weight)}
                for share in self.largest_shares()
            ],
        }


@dataclass(frozen=True)
class ResultData:
    """`notes` are always shown: a corrected name, or that a count is over the loaded facts.

    `rows[i]` holds the full-precision values of `answers[i]`, one for each of `columns`: reorder the two together.
    A date without a day, such as `1990-05`, is a `str`.
    """

    question: str
    status: Status
    answers: tuple[Answer, ...] = ()
    confidence: float = 0.0
    query: str | None = None
    alternatives: tuple[Alternative, ...] = ()
    reason: str | None = None
    notes: tuple[str, ...] = ()
    explanation: Explanation | None = None
    interpretation: str | None = None
    columns: tuple[ResultColumn, ...] = ()
    rows: tuple[Row, ...] = ()
    unmatched_words: tuple[str, ...] = ()
    suggestions: tuple[Suggestion, ...] = ()
    description: DescriptionData | None = None
    correction_id: int | None = None
    # The nearest passages, if the status is `unknown`.
    passages: tuple[Fact, ...] = ()

    @property
    def texts(self) -> list[str]:
        return [answer.text for answer in self.answers]

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. An explained result also holds its proof trees."""
        fields = {
            "question": self.question,
            "status": self.status,
            "confidence": round(float(self.confidence), 4),
            "query": self.query,
            "interpretation": self.interpretation,
            "columns": [column.to_dict() for column in self.columns],
            "rows": [[serialize_value(value) for value in row] for row in self.rows],
            "answers": [answer.to_dict(proof=self.explanation is not None) for answer in self.answers],
            "alternatives": [alternative.to_dict() for alternative in self.alternatives],
            "reason": self.reason,
            "notes": list(self.notes),
        }
        optional_fields = {
            "unmatched_words": list(self.unmatched_words),
            "suggestions": [vars(suggestion) for suggestion in self.suggestions],
            "description": self.description and self.description.to_dict(),
            "passages": [passage.to_dict() for passage in self.passages],
            "correction_id": self.correction_id,
            "explanation": self.explanation and self.explanation.to_dict(),
        }
        return fields | {name: value for name, value in optional_fields.items() if value}

    def __repr__(self) -> str:
        shown = self.texts[:5] + ([f"and {len(self.answers) - 5:,} more"] if len(self.answers) > 5 else [])
        return f"<Result {self.question!r}: {self.status} {self.reason or shown!r}, confidence {self.confidence:.2f}>"
