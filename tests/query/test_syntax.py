import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oqa.kbs.errors import OqaError
from oqa.logic.expression_syntax import AGGREGATE_NAMES
from oqa.logic.functions import SIGNATURES
from oqa.logic.model import (
    Aggregate,
    AggregateCall,
    AttributePath,
    Boolean,
    Call,
    Comparison,
    Entity,
    Exact,
    Exists,
    Filter,
    Identifier,
    Inverse,
    Keywords,
    Limit,
    LogicalForm,
    Not,
    Or,
    Output,
    Pattern,
    Quantity,
    Rank,
    Scan,
    SetOperation,
    SortKey,
    Text,
    Value,
    Variable,
    build_form,
)
from oqa.logic.printing import format_query
from oqa.logic.scanner import QuerySyntaxError
from oqa.logic.syntax import MAX_CHARACTERS, MAX_CLAUSES, MAX_DEPTH, parse_query

X = Variable("x")
SEEDED = settings(max_examples=150, derandomize=True, deadline=None, database=None)

PIECES = [*"\"`<>\\(){}|,?$^#:= \n\x1b\x00'%_é中", "x", "12", "not {", " or ", "max ?x", "count(", "\\u0041", "1990-05"]
texts = st.lists(st.sampled_from(PIECES), max_size=5).map("".join) | st.text(max_size=8)
variables = st.sampled_from(["x", "who", "v_2", "1", "größe", "max"]).map(Variable)
literals = st.builds(Keywords, texts) | st.builds(Exact, texts) | st.builds(Identifier, texts)
functions = st.sampled_from(["count", "sum", "avg"])


def several(strategy):
    return st.lists(strategy, min_size=1, max_size=2).map(tuple)


arguments = variables | several(literals | st.builds(Entity, st.integers(0, 2**31), texts))
values = st.sampled_from(["0", "-2.5", "1e+06", "1990-05", "-0044-03-15", "2024-02-29T08:30:00"]).map(Value)
clauses = st.recursive(
    st.builds(Pattern, arguments, variables | several(literals | st.builds(Inverse, literals)), arguments)
    | st.builds(Comparison, variables, st.sampled_from(["=", "!="]), arguments)
    | st.builds(Comparison, variables, st.sampled_from(["<", "<=", ">", ">=", "=", "!="]), variables | values)
    | st.builds(Rank, variables, st.booleans(), st.integers(1, 120), st.booleans()),
    lambda inner: (
        st.builds(Not, several(inner))
        | st.builds(Or, several(several(inner)))
        | st.builds(Aggregate, variables, functions, variables, several(inner))
    ),
    max_leaves=4,
)
queries = st.builds(build_form, st.none() | variables, several(clauses), st.none() | functions)


class FormGenerator(random.Random):
    """Generates syntactically valid forms, regardless of their types."""

    def generate_text(self):
        return "".join(self.choices([*PIECES, "limit", "in", "desc"], k=self.choice([0, 1, 1, 3])))

    def generate_tuple(self, generate_item, *arguments, counts=(1, 1, 2)):
        return tuple(generate_item(*arguments) for _ in range(self.choice(counts)))

    def generate_expression(self, depth):
        match self.randrange(10 if depth else 5):
            case 0:
                return X
            case 1 | 2:
                return AttributePath(X, self.generate_tuple(self.generate_text))
            case 3:
                return Value(self.choice(["0", "-2.5", "1e+06", "2024-03", "2024-Q2", "09:30", "2024-02-29T08:30:00"]))
            case 4:
                return self.choice([Text(self.generate_text()), Boolean(True), Quantity("2", self.generate_text())])
            case 5:
                return self.generate_form(depth - 1)
            case 6:
                argument, condition = self.generate_tuple(self.generate_expression, depth - 1, counts=[2])
                grain, condition = self.choice([(), (X,), (X, X)]), self.choice([None, condition])
                call = AggregateCall(self.choice(AGGREGATE_NAMES), argument, self.random() < 0.3, grain, condition)
                return self.choice([call, call, AggregateCall("count", None, False, grain, condition)])
        function, signature = self.choice(list(SIGNATURES.items())[: self.choice([3, 20, None])])
        counts = range(signature.min_arguments, min(signature.max_arguments, 3) + 1)
        return Call(function, self.generate_tuple(self.generate_expression, depth - 1, counts=counts))

    def generate_clause(self, depth):
        match self.randrange(8 if depth else 5):
            case 0:
                return Scan(X, self.generate_text())
            case 1:
                return Pattern(X, (Keywords("a"),), X)
            case 2:
                return self.choice([Comparison(X, "=", Value("5")), Comparison(X, "<", X), Rank(X, True)])
            case 5:
                return Scan(X, self.generate_form(depth - 1))
            case 6:
                inner = self.generate_tuple(self.generate_clause, depth - 1)
                return self.choice([Exists(inner), Not(inner), Or((inner, inner))])
        return Filter(self.generate_expression(depth))

    def generate_form(self, depth):
        def generate_expressions(*counts):
            return self.generate_tuple(self.generate_expression, depth, counts=counts)

        return LogicalForm(
            tuple(
                Output(expression, self.choice([None, self.generate_text()]), self.random() < 0.8)
                for expression in generate_expressions(0, 1, 1, 2)
            ),
            self.generate_tuple(self.generate_clause, depth),
            generate_expressions(0, 0, 0, 2),
            next(iter(generate_expressions(0, 0, 1)), None),
            self.random() < 0.2,
            (SetOperation("except", self.generate_form(0)),) if depth and self.random() < 0.2 else (),
            tuple(SortKey(expression, self.random() < 0.5) for expression in generate_expressions(0, 0, 0, 1, 2)),
            self.choice([None, None, Limit(3), Limit(1, 2, with_ties=True)]),
        )


def test_printing_and_parsing_round_trip_for_every_node_type():
    generator = FormGenerator(1)
    for _ in range(1000):
        form = generator.generate_form(depth=2)
        assert parse_query(format_query(form)) == form, format_query(form)


@pytest.mark.parametrize(
    "keywords", ["9/11", "24-7", "true", "2001 a space odyssey", "7 and 7", "the limit", "year one"]
)
def test_keywords_after_an_operator_are_not_an_expression(keywords):
    assert parse_query(f"?x: ?x = {keywords}").clauses == (Comparison(X, "=", (Keywords(keywords),)),)


@SEEDED
@given(queries)
def test_a_printed_query_parses_back_and_holds_no_control_character(query):
    text = format_query(query)
    assert parse_query(text) == query
    assert not set(text) & set("\n\x1b\x00")


@SEEDED
@given(queries, st.integers(0, 60), st.integers(0, 3), texts)
def test_a_damaged_query_is_another_query_or_a_one_line_error(query, start, length, damage):
    text = format_query(query)
    try:
        parsed = parse_query(text[:start] + damage + text[start + length :])
    except QuerySyntaxError as error:
        assert str(error).isprintable()
    else:
        assert parse_query(format_query(parsed)) == parsed


@pytest.mark.parametrize(
    "words",
    [
        "O'Brien",
        "star-fruit",
        "St. Louis",
        "100% wool",
        "snake_case",
        "Heat (film)",
        "$5 bill",
        "C#",
        "Who? Me",
        '12" pipe',
    ],
)
def test_keywords_need_no_quotes(words):
    query = parse_query(f"?x: ( {words} , made of,?x)")
    assert query == build_form(X, (Pattern((Keywords(words),), (Keywords("made of"),), X),))
    assert format_query(query) == f"?x: ({words}, made of, ?x)"


def test_dollars_commas_capitals_and_line_breaks_are_accepted():
    assert parse_query(" COUNT($x) :\n ($x, a, b),\n NOT {($x, c, d)} ") == parse_query(
        "count(?x): (?x, a, b) not { (?x, c, d) }"
    )


def test_keywords_after_an_operator_end_at_the_next_clause():
    name = Comparison(X, "!=", (Keywords("mad max"),))
    assert parse_query("?x: ?x != mad max max 2 ?x").clauses == (name, Rank(X, True, 2))
    assert parse_query("?x: ?x != mad max not {?x > 1} ?x < 2").clauses == (
        name,
        Not((Comparison(X, ">", Value("1")),)),
        Comparison(X, "<", Value("2")),
    )


@pytest.mark.parametrize(
    ("text", "column", "advice"),
    [
        ("", 1, "expected ?x:"),
        ("What is a fruit?", 1, "expected ?x:"),
        ("?x (?x, a, b)", 4, "expected ':'"),
        ("?x:", 4, "expected a clause"),
        ("?x: (?x, is a)", 14, "expected ','"),
        ("?x: (?x, in, Paris, Texas)", 19, "double quotes"),
        ('?x: (?x, in, "Paris)', 14, "never closed"),
        ("?x: (?x, , b)", 10, "expected keywords"),
        ("?x: (?x, a, b))", 15, "closes nothing"),
        ("?x: (?x, a, ?v) ?v > 2 million", 22, "a number such as"),
        ("?x: (?x, a, ?v) max 0 ?v", 21, "count from 1"),
        ("?x: not { (?x, a, b)", 21, "expected '}'"),
        ("?o.a: ?o in t ?o.b = Lamp", 22, "double quotes"),
        ("total(?o.a): ?o in t", 1, "unknown function"),
        ("?o.a: ?o in t limit 3 order by ?o.a", 23, "the order is"),
        ("?x: (?x, a, \udcff)", 13, "UTF-8"),
    ],
)
def test_errors_point_at_the_column(text, column, advice):
    with pytest.raises(QuerySyntaxError, match=f"column {column} ") as error:
        parse_query(text)
    assert advice in str(error.value)


def test_errors_name_the_line_of_a_long_query():
    with pytest.raises(QuerySyntaxError, match="line 2, column 8 "):
        parse_query("?x: (?x, a, b)\n (?x, c)")


def test_limits_are_stated_and_reachable():
    assert len(parse_query("?x: " + "(?x, a, b)" * MAX_CLAUSES).clauses) == MAX_CLAUSES
    for text, limit in [
        ("?x: " + "(?x, a, b)" * (MAX_CLAUSES + 1), f"at most {MAX_CLAUSES} clauses"),
        ("?x: " + "{" * 5000, f"at most {MAX_DEPTH} deep"),
        (f"?x: (?x, a, {'b' * MAX_CHARACTERS})", f"{MAX_CHARACTERS:,} or fewer"),
    ]:
        with pytest.raises(OqaError, match=limit):
            parse_query(text)
