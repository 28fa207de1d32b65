"""A LogicalForm as English. Every clause is rendered, so that the text cannot hide a condition."""

import re
from collections import Counter
from collections.abc import Sequence

from oqa.logic.functions import ATOM_PRECEDENCE, COMPARISON_PRECEDENCE, SIGNATURES
from oqa.logic.model import (
    Aggregate,
    AggregateCall,
    AttributePath,
    Boolean,
    Call,
    Clause,
    Comparison,
    Exists,
    Expression,
    Filter,
    Inverse,
    LogicalForm,
    Not,
    Or,
    Pattern,
    Quantity,
    Rank,
    Scan,
    Text,
    Value,
    Variable,
    build_form,
)
from oqa.logic.naming import (
    MAX_SYMBOL_LENGTH,
    VariableNames,
    format_relation,
    format_words,
    is_type_relation,
    is_verb_phrase,
    make_singular,
)
from oqa.logic.printing import format_ordinal
from oqa.logic.traversal import is_grouped, list_group_keys

_AGGREGATE_WORDS = {
    "count": "number of",
    "sum": "total",
    "avg": "average",
    "median": "median",
    "min": "lowest",
    "max": "highest",
    "mode": "most common",
}
_SET_WORDS = {"union": "together with", "intersect": "if also among", "except": "except"}
_DATE_WORDS = {"<": "is before", "<=": "is no later than", ">": "is after", ">=": "is no earlier than"}
_DATE = re.compile(r"-?[0-9]{4}-")


def describe_form(form: LogicalForm) -> str:
    text = _Renderer(form).render_form(form)
    return text[:1].upper() + text[1:]


def name_columns(form: LogicalForm) -> list[str]:
    """Return a distinct name for each output of `form`."""
    renderer, names = _Renderer(form, is_brief=True), []
    for output in form.head:
        match output.expression:
            case _ if output.name is not None:
                name = output.name
            case AttributePath(_, (*_, attribute)) if attribute not in names:
                name = attribute
            case Variable(symbol) as variable:
                name = renderer.variables.nouns.get(variable, symbol) if len(symbol) <= MAX_SYMBOL_LENGTH else symbol
            case expression:
                name = renderer.render_expression(expression)
        names.append(name)
    seen: Counter[str] = Counter()
    for index, name in enumerate(names):
        seen[name] += 1
        names[index] = name if seen[name] == 1 else f"{name} {seen[name]}"
    return names


def _join_phrases(phrases: Sequence[str], conjunction: str = "and") -> str:
    return f"{', '.join(phrases[:-1])} {conjunction} {phrases[-1]}" if len(phrases) > 1 else "".join(phrases)


def _find_joins(clauses: Sequence[Clause]) -> dict[Clause, str]:
    """Return each `?a.key = ?b` with its key's name, unless a table is scanned twice: then direction matters."""
    tables = {clause.variable: clause.source for clause in clauses if isinstance(clause, Scan)}
    joins: dict[Clause, str] = {}
    for clause in clauses if len(set(tables.values())) == len(tables) else ():
        match clause:
            case Filter(Call("=", (AttributePath(row, (key,)), Variable() as target))):
                if row != target and row in tables and target in tables:
                    joins[clause] = format_words(key)
    return joins


class _Renderer:
    """With `is_brief`, an attribute is named without its row, as in a column header."""

    def __init__(self, root: LogicalForm, is_brief: bool = False) -> None:
        self.is_brief = is_brief
        self.variables = VariableNames(root)
        self.names, self.plurals = self.variables.phrases, self.variables.plurals
        self.has_one_variable = len(self.names) == 1 and bool(self.variables.classes)
        self.root_clauses = root.clauses

    def render_form(self, form: LogicalForm) -> str:
        keys = list_group_keys(form) if is_grouped(form) else []
        measures = [output.expression for output in form.head if output.expression not in keys]
        text = self.render_list(measures or [output.expression for output in form.head])
        if not form.head:
            return "whether " + self.render_truth(form)
        if measures and keys:
            text += f" for each {self.render_list(keys).removeprefix('the ')}"
        elif form.group_by:
            text += f", grouped by {self.render_list(form.group_by)}"
        text = (f"distinct {text.removeprefix('the ')}" if form.is_distinct else text) + self.render_scope(form, text)
        if form.having:
            text += f", keeping those where {self.render_expression(form.having)}"
        for operation in form.set_operations:
            text += f"; {_SET_WORDS[operation.operator]} ({self.render_form(operation.operand)})"
        return text + self.render_order(form)

    def render_truth(self, form: LogicalForm) -> str:
        if form.having:
            groups = f" for some {self.render_list(form.group_by)}" if form.group_by else ""
            return f"{self.render_expression(form.having)}{groups}{self.render_scope(form)}"
        *given, last = form.clauses
        return self.render_clause(last) + self.render_scope(LogicalForm((), tuple(given)))

    def render_scope(self, form: LogicalForm, head_text: str = "") -> str:
        is_root = form.clauses == self.root_clauses[: len(form.clauses)]
        definitions = [clause for clause in form.clauses if is_root and clause in self.variables.definitions]
        domains = [self.render_scan(clause) for clause in form.clauses if isinstance(clause, Scan)]
        domains += [
            self.plurals[clause.arg1]
            for clause in definitions
            if isinstance(clause, Pattern)
            and isinstance(clause.arg1, Variable)
            and is_type_relation(format_relation(clause.rel))
        ]
        joins = _find_joins(form.clauses)
        conditions = self.render_clauses(
            [one for one in form.clauses if not isinstance(one, Scan) and one not in definitions and one not in joins]
        )
        if len(domains) == 1 and head_text == f"number of {domains[0]}":
            return f" where {conditions}" if conditions else ""
        text = f", over {_join_phrases(domains)}" if domains else ""
        text += f" (joined by {_join_phrases(list(joins.values()))})" if joins else ""
        return text + (f"{'' if domains else ','} where {conditions}" if conditions else "")

    def render_order(self, form: LogicalForm) -> str:
        keys = [
            f"{self.render_expression(key.expression)}, {'highest' if key.is_descending else 'lowest'} first"
            for key in form.order_by
        ]
        text = f"; sorted by {', then by '.join(keys)}" if keys else ""
        if limit := form.limit:
            first, last = format_ordinal(limit.offset + 1), format_ordinal(limit.offset + limit.count)
            kept = f"first {limit.count}" if limit.count != 1 else "first"
            if limit.offset:
                kept = first if limit.count == 1 else f"{first} to the {last}"
            text += f"; only the {kept}{', with ties' * limit.with_ties}"
        return text

    def render_scan(self, scan: Scan) -> str:
        name = self.plurals[scan.variable]
        return name if isinstance(scan.source, str) else f"the {name} of ({self.render_form(scan.source)})"

    def render_clauses(self, clauses: Sequence[Clause]) -> str:
        text = ""
        for index, clause in enumerate(clauses):
            is_rank_boundary = isinstance(clause, Rank) or isinstance(clauses[index - 1], Rank)
            separator = "" if not text else ", and among those" if is_rank_boundary else " and"
            phrase = self.render_clause(clause)
            is_disjunction = (
                isinstance(clause, Filter) and isinstance(clause.condition, Call) and clause.condition.function == "or"
            )
            text += f"{separator} ({phrase})" if is_disjunction and len(clauses) > 1 else f"{separator} {phrase}"
        return text.lstrip()

    def render_group(self, clauses: Sequence[Clause], quantifier: str, fallback: str) -> str:
        scans = [self.render_scan(clause) for clause in clauses if isinstance(clause, Scan)]
        conditions = self.render_clauses([clause for clause in clauses if not isinstance(clause, Scan)])
        conditions = f"({conditions})" if len(clauses) - len(scans) > 1 else conditions
        if not scans:
            return f"{fallback}{conditions}"
        return f"there are {quantifier}{_join_phrases(scans)}" + (f" where {conditions}" if conditions else "")

    def render_clause(self, clause: Clause) -> str:
        match clause:
            case Pattern():
                return self.render_pattern(clause)
            case Comparison(left, operator, tuple() as right):
                return SIGNATURES[operator].english.format(self.names[left], self.variables.format_argument(right))
            case Comparison(left, operator, Value() | Variable() as right):
                return self.render_call(Call(operator, (left, right)))
            case Filter(condition):
                return self.render_expression(condition)
            case Not(clauses):
                return self.render_group(clauses, "no ", "no fact says that ")
            case Exists(clauses):
                return self.render_group(clauses, "", "")
            case Or(branches):
                return f"({' or '.join(self.render_group(branch, '', '') for branch in branches)})"
            case Aggregate(result, function, over, clauses):
                return f"{self.names[result]} is the ({self.render_form(build_form(over, clauses, function))})"
            case Rank(by, highest, places, only_last):
                extent = (
                    f"the {format_ordinal(places)}" if only_last else f"among the {places}" if places > 1 else "the"
                )
                return f"{self.names[by]} is {extent} {'highest' if highest else 'lowest'}"
        assert isinstance(clause, Scan)
        return f"there are {self.render_scan(clause)}"

    def render_pattern(self, pattern: Pattern) -> str:
        subject, value = self.variables.format_argument(pattern.arg1), self.variables.format_argument(pattern.arg2)
        if isinstance(pattern.rel, Variable):
            return f"{subject} has the relation {self.names[pattern.rel]} to {value}"
        phrases = []
        for is_inverse, (first, second) in ((False, (subject, value)), (True, (value, subject))):
            if literals := tuple(one for one in pattern.rel if isinstance(one, Inverse) == is_inverse):
                relation = format_relation(literals)
                if is_type_relation(relation):
                    phrases.append(
                        f"{first} is {'an' if second[:1].lower() in 'aeiou' else 'a'} {make_singular(second)}"
                    )
                elif is_verb_phrase(relation):
                    phrases.append(f"{first} {relation} {second}")
                else:
                    phrases.append(f"the {relation} of {first} is {second}")
        return phrases[0] if len(phrases) == 1 else f"({' or '.join(phrases)})"

    def render_list(self, expressions: Sequence[Expression]) -> str:
        return _join_phrases(list(map(self.render_expression, expressions)))

    def render_expression(self, expression: Expression, min_precedence: int = 0) -> str:
        match expression:
            case Variable():
                return self.names[expression]
            case AttributePath(variable, names):
                owner = [] if self.has_one_variable or self.is_brief else [self.names[variable]]
                *steps, last = [*owner, *map(format_words, names)]
                return "".join(f"{step}' " if step.endswith("s") else f"{step}'s " for step in steps) + last
            case Value(text):
                return text
            case Text(text):
                return text if re.fullmatch(r"[A-Z][^\W_]*(?: [A-Z][^\W_]*)*", text) else f'"{text}"'
            case Boolean(value):
                return "yes" if value else "no"
            case Quantity(number, unit):
                return f"{number} {unit}"
            case AggregateCall():
                return self.render_aggregate(expression)
            case LogicalForm():
                return f"({self.render_form(expression)})"
            case Call(function):
                text = self.render_call(expression)
                return f"({text})" if SIGNATURES[function].precedence < min_precedence else text

    def render_aggregate(self, call: AggregateCall) -> str:
        argument = self.render_expression(call.argument, ATOM_PRECEDENCE) if call.argument else "rows"
        if call.function != "count":
            noun = self.variables.nouns.get(call.argument) if isinstance(call.argument, Variable) else None
            argument = noun if noun and self.is_brief else argument.removeprefix("the ")
        elif isinstance(call.argument, Variable):
            if self.is_brief and call.argument not in self.variables.classes and call.condition is None:
                return "count"
            argument = self.plurals[call.argument]
        elif call.argument:
            argument = f"values of {argument}"
        word = _AGGREGATE_WORDS[call.function]
        word = "sum of" if call.function == "sum" and argument.split()[:1] == [word] else word
        text = f"{word} {'distinct ' * call.is_distinct}{argument}"
        text += f" (once for each of {self.render_list(call.grain)})" if call.grain else ""
        return f"{text} (where {self.render_expression(call.condition)})" if call.condition else text

    def render_call(self, call: Call, is_negated: bool = False) -> str:
        signature, first = SIGNATURES[call.function], call.arguments[0]
        if call.function == "not" and isinstance(first, Call) and SIGNATURES[first.function].negated_english:
            return self.render_call(first, is_negated=True)
        # Words have no precedence of their own, so mixed operators are always bracketed.
        is_condition = signature.precedence <= COMPARISON_PRECEDENCE
        min_precedence = COMPARISON_PRECEDENCE if is_condition else 0 if call.function == "if" else ATOM_PRECEDENCE
        arguments = [
            self.render_expression(
                one, 0 if isinstance(one, Call) and one.function == call.function in ("and", "or") else min_precedence
            )
            for one in call.arguments
        ]
        if call.function == "in":
            arguments[1:] = [_join_phrases(arguments[1:], "or")]
        template = (signature.negated_english if is_negated else None) or signature.english
        last = call.arguments[-1]
        if call.function in _DATE_WORDS and not is_negated and isinstance(last, Value) and _DATE.match(last.text):
            template = f"{{0}} {_DATE_WORDS[call.function]} {{1}}"
        # The second argument of round defaults to 0.
        return template.format(*arguments, "0")
