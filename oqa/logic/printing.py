"""LogicalForm to text that parses back to the same LogicalForm."""

import re

from oqa.logic.functions import ATOM_PRECEDENCE, COMPARISON_PRECEDENCE, NEGATABLE_OPERATORS, SIGNATURES
from oqa.logic.model import (
    Aggregate,
    AggregateCall,
    Argument,
    AttributePath,
    Boolean,
    Call,
    Clause,
    Comparison,
    Entity,
    Exact,
    Exists,
    Expression,
    Filter,
    Identifier,
    Inverse,
    Keywords,
    LogicalForm,
    Not,
    Or,
    Output,
    Pattern,
    Quantity,
    Rank,
    Relation,
    Scan,
    Text,
    Value,
    Variable,
)
from oqa.logic.scanner import KEYWORDS_IN_PATTERN, NAME

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# Without `where`, any other start could be parsed as another clause or as the end of the previous one.
_UNAMBIGUOUS_FILTER = re.compile(r"\?\w+\.|[a-z_]+\(|\{")
_ORDINAL_ENDINGS = {1: "st", 2: "nd", 3: "rd"}


def format_query(form: LogicalForm) -> str:
    head = ", ".join(map(_format_output, form.head)) or "whether"
    parts = [f"{'distinct ' * form.is_distinct}{head}:", *map(format_clause, form.clauses)]
    if form.group_by:
        parts.append(f"group by {_format_list(form.group_by)}")
    if form.having:
        parts.append(f"having {format_expression(form.having)}")
    parts += [f"{operation.operator} {format_expression(operation.operand)}" for operation in form.set_operations]
    if form.order_by:
        keys = (format_expression(key.expression) + " desc" * key.is_descending for key in form.order_by)
        parts.append(f"order by {', '.join(keys)}")
    if limit := form.limit:
        parts.append(
            f"limit {limit.count}" + f" offset {limit.offset}" * bool(limit.offset) + " with ties" * limit.with_ties
        )
    return " ".join(parts)


def format_clause(clause: Clause) -> str:
    match clause:
        case Pattern(arg1, rel, arg2):
            return f"({format_field(arg1)}, {format_field(rel)}, {format_field(arg2)})"
        case Comparison(left, operator, right):
            text = right.text if isinstance(right, Value) else format_field(right, quote_keywords=True)
            return f"?{left.name} {operator} {text}"
        case Not(clauses):
            return f"not {{ {_clauses(clauses)} }}"
        case Or(branches):
            return " or ".join(f"{{ {_clauses(branch)} }}" for branch in branches)
        case Aggregate(result, function, over, clauses):
            return f"?{result.name} = {function}(?{over.name}: {_clauses(clauses)})"
        case Rank(by, highest, places, only_last):
            how_many = f"{format_ordinal(places)} " if only_last else f"{places} " if places != 1 else ""
            return f"{'max' if highest else 'min'} {how_many}?{by.name}"
        case Exists(clauses):
            return f"exists {{ {_clauses(clauses)} }}"
        case Scan(variable, source):
            origin = f"in {format_name(source)}" if isinstance(source, str) else f"from {format_expression(source)}"
            return f"?{variable.name} {origin}"
        case Filter(condition):
            text = format_expression(condition)
            return text if _UNAMBIGUOUS_FILTER.match(text) and isinstance(condition, Call) else f"where {text}"


def format_expression(expression: Expression, min_precedence: int = 0) -> str:
    """Parenthesize the text if its operator binds less tightly than `min_precedence`."""
    match expression:
        case Variable(name):
            return f"?{name}"
        case AttributePath(variable, names):
            return ".".join([f"?{variable.name}", *map(format_name, names)])
        case Value(text):
            return text
        case Text(text):
            return _quoted('"', text, '"')
        case Boolean(value):
            return str(value).lower()
        case Quantity(number, unit):
            return f"{number} {format_expression(Text(unit))}"
        case LogicalForm():
            return f"{{ {format_query(expression)} }}"
        case AggregateCall(function, argument, is_distinct, grain, condition):
            text = "distinct " * is_distinct + (format_expression(argument) if argument else "*")
            text += f" per {_format_list(grain)}" if grain else ""
            return f"{function}({text} where {format_expression(condition)})" if condition else f"{function}({text})"
        case Call(function):
            text = _format_call(expression)
            return f"({text})" if SIGNATURES[function].precedence < min_precedence else text


def format_name(name: str) -> str:
    """Return the name of a table, a column or an output, quoted if it is not one word."""
    return name if NAME.fullmatch(name) else _quoted('"', name, '"')


def _format_output(output: Output) -> str:
    text = "context " * (not output.is_requested) + format_expression(output.expression)
    return text if output.name is None else f"{text} as {format_name(output.name)}"


def _format_list(expressions: tuple[Expression, ...]) -> str:
    return ", ".join(map(format_expression, expressions))


def _format_call(call: Call, negation: str = "") -> str:
    function, (first, *rest), precedence = call.function, call.arguments, SIGNATURES[call.function].precedence
    if precedence == ATOM_PRECEDENCE:
        return f"{function}({_format_list(call.arguments)})"
    if function == "not":
        if isinstance(first, Call) and first.function in NEGATABLE_OPERATORS:
            return _format_call(first, "not ")
        return f"not {format_expression(first, precedence)}"
    # Comparisons do not chain. The other operators are left-associative.
    left = format_expression(first, precedence + (precedence == COMPARISON_PRECEDENCE))
    if function == "is missing":
        return f"{left} is {negation}missing"
    if function == "in" and not (len(rest) == 1 and isinstance(rest[0], LogicalForm)):
        return f"{left} {negation}in ({_format_list(tuple(rest))})"
    return f"{left} {negation}{function} " + " and ".join(format_expression(item, precedence + 1) for item in rest)


def format_field(field: Argument | Relation, quote_keywords: bool = False) -> str:
    if isinstance(field, Variable):
        return f"?{field.name}"
    return " | ".join(_literal(literal, quote_keywords) for literal in field)


def _clauses(clauses: tuple[Clause, ...]) -> str:
    return " ".join(map(format_clause, clauses))


def _literal(literal: Keywords | Exact | Entity | Identifier | Inverse, quote_keywords: bool) -> str:
    match literal:
        case Keywords(text):
            stands_alone = KEYWORDS_IN_PATTERN.fullmatch(text) and text == text.strip() and not _CONTROL.search(text)
            return text if stands_alone and not quote_keywords else _quoted("`", text, "`")
        case Exact(text):
            return _quoted('"', text, '"')
        case Entity(number, name):
            return _quoted('"', name, '"') + f"#{number}"
        case Identifier(id):
            return _quoted("<", id, ">")
        case Inverse(relation):
            return "^" + _literal(relation, quote_keywords)


def _quoted(opening: str, text: str, closing: str) -> str:
    escaped = text.replace("\\", "\\\\").replace(closing, "\\" + closing)
    return opening + _CONTROL.sub(lambda control: f"\\u{ord(control[0]):04x}", escaped) + closing


def format_ordinal(number: int) -> str:
    return f"{number}{'th' if 11 <= number % 100 <= 13 else _ORDINAL_ENDINGS.get(number % 10, 'th')}"
