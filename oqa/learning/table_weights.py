"""Adapts the ranking of table results to one store."""

from collections.abc import Mapping
from datetime import date

from oqa.engine.engine import Engine
from oqa.engine.tables import ADAPTED_BREADTH
from oqa.kbs.text import stem
from oqa.language.words import FUNCTION_WORDS
from oqa.learning.examples import Example
from oqa.learning.perceptron import Candidates, Perceptron, Settings
from oqa.learning.scoring import grade_rows
from oqa.logistic import compute_log_odds
from oqa.ranking.program_features import Features
from oqa.ranking.table_ranker import DEFAULT_MIN_TABLE_CONFIDENCE
from oqa.weights import CROSS_SEPARATOR

_SETTINGS = Settings(dense_rate=0.0, sparse_rate=0.3, margin=4.0, epochs=40, runs=2)
_DEFAULT_LOG_ODDS = "default log-odds"
# No answer is better than a wrong one.
_ABSTENTION_REWARD = 0.3
_FUNCTION_STEMS = frozenset(map(stem, FUNCTION_WORDS))


class TableWeightTrainer:
    """A perceptron that corrects the default log-odds. Abstention is one more candidate, at the threshold."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._perceptron = engine, Perceptron({_DEFAULT_LOG_ODDS: 1.0}, _SETTINGS)
        self._instances: list[Candidates] = []
        self.reachable: set[Example] = set()

    def add_example(self, example: Example) -> None:
        if not (tables := self._engine.get_table_answerer(())) or (
            example.answers is None and not example.answer_regex
        ):
            return
        parse = tables.parser.parse_question(example.question, date.today(), ADAPTED_BREADTH)
        ranked, _ = tables.rank_results(parse, self._engine.start_search(example.question, False), {})
        rewards = [float(grade_rows(example, each.option.columns, each.option.rows)[1] == 1) for each in ranked]
        if any(rewards):
            self.reachable.add(example)
        features = [
            _select_content_crosses(each.option.crosses) | {_DEFAULT_LOG_ODDS: each.log_odds} for each in ranked
        ]
        abstention = {_DEFAULT_LOG_ODDS: compute_log_odds(DEFAULT_MIN_TABLE_CONFIDENCE)}
        self._instances.append(self._perceptron.candidates([*features, abstention], [*rewards, _ABSTENTION_REWARD]))

    def fit_weights(self) -> dict[str, float]:
        weights = self._perceptron.fit(self._instances)
        return {name: weight for name, weight in weights.items() if name != _DEFAULT_LOG_ODDS}


def _select_content_crosses(crosses: Mapping[str, float]) -> Features:
    """A weight on `what` or `the` would move the answers to unrelated questions."""
    return {
        name: value
        for name, value in crosses.items()
        if _FUNCTION_STEMS.isdisjoint(name.partition(CROSS_SEPARATOR)[0].split())
    }
