"""The set expression of a derivation, and its translation into a `LogicalForm`."""

from dataclasses import dataclass
from itertools import count
from typing import Literal

from oqa.index.relations import RelationPath
from oqa.kbs.text import IS_A
from oqa.logic import model as q

TypeLiterals = tuple[q.Keywords | q.Exact, ...]


@dataclass(frozen=True)
class EntityLiteral:
    """Fixed entities. With `keywords`, all texts that contain that word."""

    entities: tuple[q.Entity, ...]
    keywords: str | None = None

    @property
    def literals(self) -> tuple[q.Entity | q.Keywords, ...]:
        return (q.Keywords(self.keywords),) if self.keywords else self.entities


@dataclass(frozen=True)
class TypeFilter:
    """With no `base`, all the members of the type."""

    base: SetExpression | None
    type: TypeLiterals


@dataclass(frozen=True)
class RelationDomain:
    """All subjects of the relation."""

    relation: RelationPath


@dataclass(frozen=True)
class RelationJoin:
    base: SetExpression
    relation: RelationPath
    excluded: EntityLiteral | None = None
    # The stored phrases of an extracted relation.
    spellings: tuple[str, ...] = ()


@dataclass(frozen=True)
class ValueFilter:
    """The members of `base` that `relation` links to `value`."""

    base: SetExpression
    relation: RelationPath
    value: EntityLiteral


@dataclass(frozen=True)
class SetCombination:
    base: SetExpression
    other: SetExpression
    operation: Literal["and", "or", "not"]


@dataclass(frozen=True)
class MeasureExpression:
    """A number per entity: its own value, an attribute, or an aggregate over its neighbors by `group_relation`."""

    attribute: RelationPath | None = None
    function: q.Function | None = None
    group_relation: RelationPath | None = None
    member_type: TypeLiterals | None = None
    member_bound: tuple[RelationPath, q.Operator, str] | None = None


@dataclass(frozen=True)
class MeasureFilter:
    """Compares with `bounds`, or with the same measure of `other`. If `other` is `base`, compares with the average."""

    base: SetExpression
    measure: MeasureExpression
    bounds: tuple[tuple[q.Operator, str], ...] = ()
    operator: q.Operator = "="
    other: SetExpression | None = None
    other_is_value: bool = False


@dataclass(frozen=True)
class TopK:
    base: SetExpression
    measure: MeasureExpression
    is_descending: bool
    limit: int = 1
    is_ordinal: bool = False


SetExpression = (
    EntityLiteral | TypeFilter | RelationDomain | RelationJoin | ValueFilter | SetCombination | MeasureFilter | TopK
)


def build_logical_form(
    expression: SetExpression, function: q.Function | None = None, is_boolean: bool = False
) -> q.LogicalForm:
    builder = _ClauseBuilder()
    if is_boolean:
        return q.build_form(None, tuple(builder.build_test(expression)))
    target = q.Variable("x")
    return q.build_form(target, tuple(builder.build_clauses(expression, target)), function)


class _ClauseBuilder:
    def __init__(self) -> None:
        self._numbers = count()

    def create_variable(self) -> q.Variable:
        number = next(self._numbers)
        return q.Variable("abcdefghijklmnop"[number % 16] + str(number // 16 or ""))

    def build_argument(self, expression: SetExpression) -> tuple[list[q.Clause], q.Argument]:
        if isinstance(expression, EntityLiteral):
            return [], expression.literals
        variable = self.create_variable()
        return self.build_clauses(expression, variable), variable

    def build_test(self, expression: SetExpression) -> list[q.Clause]:
        """The last clause is the one that the yes/no question tests."""
        match expression:
            case SetCombination(RelationJoin(base, relation, None, spellings), EntityLiteral() as other, "and"):
                (prefix, start), (suffix, end) = self.build_argument(base), self.build_argument(other)
                return [*prefix, *suffix, *self._build_path(start, relation, end, spellings)]
            case TypeFilter(base, type_literals) if base is not None:
                prefix, subject = self.build_argument(base)
                return [*prefix, _build_type_pattern(subject, type_literals)]
        return self.build_clauses(expression, self.create_variable())

    def build_clauses(self, expression: SetExpression, target: q.Variable) -> list[q.Clause]:
        match expression:
            case EntityLiteral():
                return [q.Comparison(target, "=", expression.literals)]
            case TypeFilter(base, type_literals):
                return [*(self.build_clauses(base, target) if base else []), _build_type_pattern(target, type_literals)]
            case RelationDomain(relation):
                return self._build_path(target, relation, self.create_variable())
            case RelationJoin(base, relation, excluded, spellings):
                prefix, start = (
                    ([], self.create_variable()) if base == RelationDomain(relation) else self.build_argument(base)
                )
                exclusion = [q.Comparison(target, "!=", excluded.literals)] if excluded else []
                return [*prefix, *self._build_path(start, relation, target, spellings), *exclusion]
            case ValueFilter(base, relation, value):
                return [*self.build_clauses(base, target), *self._build_path(target, relation, value.entities)]
            case SetCombination(base, other, "and"):
                return [*self.build_clauses(base, target), *self.build_clauses(other, target)]
            case SetCombination(base, other, "not"):
                return [*self.build_clauses(base, target), q.Not(tuple(self.build_clauses(other, target)))]
            case SetCombination(base, other, _):
                base_clauses = self.build_clauses(base, target)
                base_branches = (
                    base_clauses[0].branches
                    if len(base_clauses) == 1 and isinstance(base_clauses[0], q.Or)
                    else (tuple(base_clauses),)
                )
                return [q.Or((*base_branches, tuple(self.build_clauses(other, target))))]
            case MeasureFilter():
                return self._build_comparison(expression, target)
            case TopK(base, measure, is_descending, limit, is_ordinal):
                prefix, sort_key = self._build_measure(base, measure, target)
                return [*prefix, q.Rank(sort_key, is_descending, limit, is_ordinal)]

    def _build_comparison(self, expression: MeasureFilter, target: q.Variable) -> list[q.Clause]:
        if expression.other is None:
            prefix, value = self._build_measure(expression.base, expression.measure, target)
            return [*prefix, *(q.Comparison(value, operator, q.Value(text)) for operator, text in expression.bounds)]
        operand_clauses, operand = self._build_measure(
            expression.other,
            MeasureExpression() if expression.other_is_value else expression.measure,
            self.create_variable(),
        )
        if expression.other == expression.base:
            average = self.create_variable()
            operand_clauses, operand = [q.Aggregate(average, "avg", operand, tuple(operand_clauses))], average
        prefix, value = self._build_measure(expression.base, expression.measure, target)
        return [*operand_clauses, *prefix, q.Comparison(value, expression.operator, operand)]

    def _build_measure(
        self, base: SetExpression, measure: MeasureExpression, subject: q.Variable
    ) -> tuple[list[q.Clause], q.Variable]:
        if measure == MeasureExpression():
            return self.build_clauses(base, subject), subject
        is_implied = isinstance(base, RelationDomain) and measure == MeasureExpression(base.relation)
        prefix, value = [] if is_implied else self.build_clauses(base, subject), self.create_variable()
        if measure.group_relation is None or measure.function is None:
            assert measure.attribute is not None
            return [*prefix, *self._build_path(subject, measure.attribute, value)], value
        aggregated = member = self.create_variable()
        inner = self._build_path(subject, measure.group_relation, member)
        if measure.member_type:
            inner.append(_build_type_pattern(member, measure.member_type))
        if measure.member_bound:
            (relation, operator, text), bounded_value = measure.member_bound, self.create_variable()
            inner += [
                *self._build_path(member, relation, bounded_value),
                q.Comparison(bounded_value, operator, q.Value(text)),
            ]
        if measure.attribute:
            inner += self._build_path(member, measure.attribute, aggregated := self.create_variable())
        return [*prefix, q.Aggregate(value, measure.function, aggregated, tuple(inner))], value

    def _build_path(
        self, start: q.Argument, relation: RelationPath, end: q.Argument, spellings: tuple[str, ...] = ()
    ) -> list[q.Clause]:
        nodes = [start, *(self.create_variable() for _ in relation.steps[1:]), end]
        clauses: list[q.Clause] = []
        for (words, inverse), source, destination in zip(relation.steps, nodes, nodes[1:], strict=False):
            literals = tuple(map(q.Exact, spellings or (words,)))
            clauses.append(
                q.Pattern(destination, literals, source) if inverse else q.Pattern(source, literals, destination)
            )
        # A symmetric mediator, such as a marriage, also leads back to the start.
        if len(relation.steps) > 1 and relation.steps[0][1] != relation.steps[1][1] and isinstance(end, q.Variable):
            clauses.append(q.Comparison(end, "!=", start))
        return clauses


def _build_type_pattern(subject: q.Argument, type_literals: TypeLiterals) -> q.Pattern:
    return q.Pattern(subject, (q.Keywords(IS_A),), type_literals)
