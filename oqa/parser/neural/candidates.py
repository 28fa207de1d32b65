"""Generates the learned parser's candidates for a question, executes them, and merges those with equal results."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from itertools import compress

from oqa.kbs.errors import OqaError
from oqa.logic.model import LogicalForm
from oqa.parser.neural.decoding import Hypothesis, decode_programs
from oqa.parser.neural.grammar import Action, ProgramError, build_tree
from oqa.parser.neural.inputs import InputBuilder, Tokenize, list_names
from oqa.parser.neural.linking import link_values, split_words
from oqa.parser.neural.literals import LiteralResolver, MissingValueError
from oqa.parser.neural.mentions import Mentions, NearMissError
from oqa.parser.neural.schema import Schema
from oqa.parser.neural.translation import translate_program
from oqa.query.executor import Executor
from oqa.result_data import ResultColumn, Row

# A candidate is executed if its probability is at least this share of the best executed one's.
_MIN_RELATIVE_PROBABILITY = 0.03
_MAX_EXECUTION_COUNT = 4

type ResultKey = frozenset[tuple[str, ...]]


@dataclass
class Candidate:
    """The likeliest program with this result. `probability` is that of all of them."""

    hypothesis: Hypothesis
    form: LogicalForm
    columns: tuple[ResultColumn, ...]
    rows: tuple[Row, ...]
    probability: float

    @cached_property
    def key(self) -> ResultKey:
        return compute_result_key(self.columns, self.rows)


@dataclass
class Parse:
    mentions: Mentions
    # By table, column and value: the probability that the right program uses it.
    relevance: dict[Action, float]
    candidates: list[Candidate] = field(default_factory=list)
    # Of the programs that say that the tables cannot answer, or that name a value which the tables lack.
    unknown_probability: float = 0.0
    # Why the likeliest program has no result, if it names a missing value.
    missing_value: str | None = None
    # Whether that value is one word, which the question may well mean as it is written.
    has_near_miss: bool = False


def compute_result_key(columns: Sequence[ResultColumn], rows: Sequence[Row]) -> ResultKey:
    """Equal for results that differ only in order, repeats and rounding. A long result is keyed by its ends."""
    is_requested = [column.requested for column in columns]
    sample = rows if len(rows) <= 2000 else (*rows[:100], *rows[-100:])
    return frozenset(tuple(sorted(map(_format_cell, compress(row, is_requested)))) for row in sample)


def _format_cell(cell: object) -> str:
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    with suppress(ValueError, TypeError):
        return f"{float(cell):.9g}"  # type: ignore[arg-type]
    return str(cell).lower()


class TableParser:
    def __init__(self, schema: Schema, executor: Executor, tokenize: Tokenize, sources: Sequence[str] = ()) -> None:
        self.schema, self._executor, self._tokenize, self._sources = schema, executor, tokenize, sources
        self._names = list_names(schema)

    def parse_question(self, question: str, today: date, breadth: int = 1) -> Parse:
        """A `breadth` above 1 widens the beam, and executes every program in it."""
        words = split_words(question)
        with self._executor.store.read() as cursor:
            matches = link_values(question, words, self.schema, cursor)
        builder = InputBuilder(words, self.schema, matches, self._tokenize, self._names)
        hypotheses, relevance = decode_programs(question, builder.build_input(), breadth)
        parse = Parse(Mentions(question, self.schema, words, matches, builder.name_matches), relevance)
        literals, results = LiteralResolver(question, matches, today), dict[LogicalForm, Candidate]()
        for rank, hypothesis in enumerate(hypotheses):
            probability = math.exp(hypothesis.log_probability)
            is_negligible = (
                parse.candidates and probability < _MIN_RELATIVE_PROBABILITY * parse.candidates[0].probability
            )
            if hypothesis.actions == ("unknown",):
                parse.unknown_probability += probability
            elif breadth > 1 or (not is_negligible and len(results) < _MAX_EXECUTION_COUNT):
                try:
                    parse.mentions.check_values(hypothesis.actions)
                    form = translate_program(build_tree(hypothesis.actions), self.schema, literals)
                    results[form] = results.get(form) or self._execute(hypothesis, form, parse)
                    results[form].probability += probability
                except MissingValueError as error:
                    parse.unknown_probability += probability
                    if rank == 0:
                        parse.missing_value = str(error)
                        parse.has_near_miss = isinstance(error, NearMissError) and " " not in error.text
                except ProgramError, OqaError:
                    continue
        parse.candidates.sort(key=lambda candidate: -candidate.probability)
        return parse

    def _execute(self, hypothesis: Hypothesis, form: LogicalForm, parse: Parse) -> Candidate:
        """Returns an earlier candidate if it has the same result."""
        candidate = Candidate(hypothesis, form, *self._executor.fetch_rows(form, self._sources), 0.0)
        if not form.head and not candidate.rows:
            raise ProgramError("the facts do not settle the claim")
        if equal := next((other for other in parse.candidates if other.key == candidate.key), None):
            return equal
        parse.candidates.append(candidate)
        return candidate
