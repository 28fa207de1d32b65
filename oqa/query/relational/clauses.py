"""Clauses to the FROM items, conditions and variables of a block."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from oqa.kbs.errors import OqaError
from oqa.logic.model import (
    Aggregate,
    Call,
    Clause,
    Comparison,
    Exists,
    Expression,
    Filter,
    LogicalForm,
    Not,
    Or,
    Output,
    Pattern,
    Rank,
    Scan,
    SetOperation,
    SortKey,
    Variable,
    build_form,
)
from oqa.logic.scopes import bound_by
from oqa.logic.traversal import find_variables, iter_variables
from oqa.query.relational.aggregates import format_grain
from oqa.query.relational.blocks import Block, Dependency, Witness
from oqa.query.relational.expressions import ExpressionCompiler
from oqa.query.relational.functions import require_boolean
from oqa.query.relational.graph_patterns import GraphClause, join_graph_clauses, match_entities, split_components
from oqa.query.relational.paths import compile_entity, read_cell, scan_table
from oqa.query.relational.predicates import compare_values, record_equality
from oqa.query.relational.table_patterns import TablePattern, resolve_table_patterns
from oqa.query.relational.values import SqlValue, convert_to_number


class ClauseCompiler(ExpressionCompiler):
    def add_clauses(self, clauses: Sequence[Clause]) -> None:
        """A rank applies to the clauses before it. Between ranks, the clauses that bind variables come first."""
        stage: list[Clause] = []
        for clause in clauses:
            if isinstance(clause, Rank):
                self._add_stage(stage)
                self._add_rank(clause)
                stage = []
            else:
                stage.append(clause)
        self._add_stage(stage)

    def _add_stage(self, clauses: Sequence[Clause]) -> None:
        block = self.block
        for clause in clauses:
            if isinstance(clause, Scan):
                self._add_scan(clause)
        patterns = [clause for clause in clauses if isinstance(clause, Pattern)]
        table_patterns = resolve_table_patterns(block, patterns)
        for table_pattern in table_patterns.values():
            self._add_table_pattern(table_pattern)
        graph_clauses: list[GraphClause] = [pattern for pattern in patterns if pattern not in table_patterns]
        totals = {clause.result for clause in clauses if isinstance(clause, Aggregate)}
        for clause in clauses:
            match clause:
                case Comparison(left, "=", tuple()) if not block.find_binding(left) and left not in totals:
                    graph_clauses.append(clause)
        for component in split_components(graph_clauses):
            for variable, value in join_graph_clauses(block, component).items():
                self._bind(variable, value)
        for clause in clauses:
            if isinstance(clause, Or):
                self._add_disjunction(clause)
        for clause in clauses:
            if isinstance(clause, Aggregate):
                self._add_aggregate(clause)
        for clause in clauses:
            if clause not in graph_clauses:
                self._add_condition(clause)

    def _add_condition(self, clause: Clause) -> None:
        conditions = self.block.conditions
        match clause:
            case Filter(condition):
                self._add_filter(condition)
            case Comparison(left, operator, tuple() as alternatives):
                is_match = match_entities(self.block, self.compile(left), alternatives)
                conditions.append(f"{'NOT ' * (operator == '!=')}{is_match}")
            case Comparison(left, operator, right) if not isinstance(right, tuple):
                self._add_filter(Call(operator, (left, right)))
            case Exists(clauses):
                conditions.append(self._compile_exists(clauses))
            case Not(clauses):
                conditions.append(f"NOT {self._compile_exists(clauses)}")

    def _add_filter(self, condition: Expression) -> None:
        if isinstance(condition, Call) and condition.function == "and":
            for operand in condition.arguments:
                self._add_filter(operand)
            return
        self.block.conditions.append(require_boolean(self.compile(condition)))
        if isinstance(condition, Call) and condition.function == "=":
            record_equality(self.block, *map(self.compile, condition.arguments))

    def _compile_exists(self, clauses: Sequence[Clause]) -> str:
        for clause in clauses:
            if isinstance(clause, Scan):
                self._require_unbound(clause.variable, self.block.find_binding(clause.variable))
        inner = Block(self.block.compilation, self.block)
        ClauseCompiler(inner, self.compile_subquery).add_clauses(clauses)
        return f"EXISTS (SELECT 1{inner.format_body()})"

    def _require_unbound(self, variable: Variable, binding: SqlValue | None) -> None:
        if binding:
            raise OqaError(f"?{variable.name} is already bound: give this clause its own variable.")

    def _bind(self, variable: Variable, value: SqlValue) -> None:
        """Bind `variable`, or join on it if it is bound already."""
        block, known = self.block, self.block.find_binding(variable)
        if known is None:
            block.bindings[variable] = value
        elif known.type == value.type == "term":
            block.conditions.append(f"{known.identity} = {value.identity}")
        elif value.type == "term" and known.table:
            block.conditions.append(f"{compile_entity(block, known)} = {value.identity}")
        else:
            block.conditions.append(compare_values(block, self.compile(variable), "=", value))

    def _add_scan(self, scan: Scan) -> None:
        block = self.block
        self._require_unbound(scan.variable, block.bindings.get(scan.variable))
        if isinstance(scan.source, str):
            block.bindings[scan.variable] = scan_table(block, block.compilation.schema.find_table(scan.source))
        elif not scan.source.head:
            raise OqaError(f"?{scan.variable.name} from needs a subquery with columns, not whether.")
        else:
            fields = self._join_subquery(scan.source)
            # A column that is a bare variable also has that variable's name.
            fields += tuple(
                (output.expression.name, value)
                for output, (_, value) in zip(scan.source.head, fields, strict=True)
                if isinstance(output.expression, Variable)
            )
            block.bindings[scan.variable] = replace(fields[0][1], fields=fields)

    def _join_subquery(self, form: LogicalForm) -> tuple[tuple[str, SqlValue], ...]:
        block, select = self.block, self.compile_subquery(form, self.block)
        alias = block.compilation.create_alias("sub")
        numbered = f"SELECT *, row_number() OVER ({select.order_by}) AS position FROM ({select.sql})"
        source = block.add_source(f"({numbered}) {alias}")
        block.keys.append(key := f"{alias}.position")
        if block.compilation.with_evidence:
            block.witnesses.append(Witness(f"{alias}.witnesses", nested=select.witnesses))
        # Positions restart for each binding of the outer variables that the subquery uses.
        grain = self.find_outer_grain(form) | {key}
        return tuple(
            (name, replace(select.read_column(index, alias), grain=grain, source=source))
            for index, name in enumerate(select.names)
        )

    def _add_table_pattern(self, pattern: TablePattern) -> None:
        block = self.block
        if (row := block.find_binding(pattern.subject)) is None:
            row = block.bindings[pattern.subject] = scan_table(block, pattern.table)
        if pattern.column_index is None:
            return
        cell = read_cell(block, row, pattern.column_index)
        if not isinstance(pattern.object, Variable):
            block.conditions.append(match_entities(block, cell, pattern.object))
            return
        block.conditions.append(
            f"({cell.sql} IS NOT NULL{f' OR {cell.override} IS NOT NULL' if cell.override else ''})"
        )
        block.dependencies.append(Dependency(cell.grain, cell.identity))
        self._bind(pattern.object, replace(cell, grain=frozenset([cell.identity]), owners=cell.grain))

    def _add_disjunction(self, clause: Or) -> None:
        block = self.block
        uses_outside = Counter(iter_variables(block.compilation.root)) - Counter(iter_variables(clause))
        fresh = [one for one in find_variables(clause) if one in bound_by([clause]) and not block.find_binding(one)]
        if not fresh or (block.bindings and uses_outside.keys().isdisjoint(fresh)):
            block.conditions.append(f"({' OR '.join(map(self._compile_exists, clause.branches))})")
            return
        head = tuple(map(Output, fresh))
        first, *others = (LogicalForm(head, branch) for branch in clause.branches)
        union = replace(first, set_operations=tuple(SetOperation("union", other) for other in others))
        fields = self._join_subquery(union)
        for variable, (_, value) in zip(fresh, fields, strict=True):
            block.dependencies.append(Dependency(value.grain, value.identity))
            block.bindings[variable] = replace(value, grain=frozenset([value.identity]), owners=value.grain)

    def _add_aggregate(self, clause: Aggregate) -> None:
        self._require_unbound(clause.result, self.block.find_binding(clause.result))
        value = self.compile(build_form(clause.over, clause.clauses, clause.function))
        self.block.conditions += [f"{value.sql} IS NOT NULL"] * (clause.function != "count")
        self.block.bindings[clause.result] = value

    def _add_rank(self, rank: Rank) -> None:
        """An entity with several values competes with its best one."""
        value = self.compile(rank.by)
        if len(value.units) > 1 or value.type in ("text", "row"):
            convert_to_number(value)
        score = value.measure.value if value.type == "term" else value.sql
        owner = format_grain(value.owners or value.grain)
        self.block.conditions.append(f"{score} IS NOT NULL")
        best, direction = ("max", "DESC") if rank.highest else ("min", "ASC")
        scores = f"SELECT {owner} AS owner, {score} AS score{self.block.format_body()}"
        window = f"OVER (ORDER BY {best}(score) {direction})"
        reaches_last = f" AND count(*) {window} >= {rank.places}" * rank.only_last
        self.block.conditions.append(
            f"row({owner}, {score}) IN (SELECT row(owner, {best}(score)) FROM ({scores}) GROUP BY owner "
            f"QUALIFY rank() {window} <= {rank.places}{reaches_last})"
        )
        self.block.ranking = SortKey(rank.by, rank.highest)
