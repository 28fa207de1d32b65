"""Programs, through their logical forms, give the right rows. No network is involved."""

import random
from contextlib import suppress
from datetime import date

import pytest

from oqa.kbs.errors import OqaError
from oqa.logic.printing import format_query
from oqa.parser.neural import grammar
from oqa.parser.neural.grammar import CellValue, ColumnRef, ProgramError, Span, TableRef, build_tree
from oqa.parser.neural.linking import link_values, split_name, split_words
from oqa.parser.neural.literals import LiteralResolver, MissingValueError
from oqa.parser.neural.mentions import Mentions
from oqa.parser.neural.periods import parse_period
from oqa.parser.neural.schema import read_schema
from oqa.parser.neural.translation import translate_program
from training.parser.notation import ANNOTATED_DIRECTORY, check_store, parse_program, read_annotated_stores

TODAY = date(2024, 7, 10)


@pytest.fixture(scope="module")
def schema(shop):
    with shop.store.read() as cursor:
        return read_schema(cursor)


def parse_actions(schema, program):
    headers = {
        id_: (table.stored.name, [each.stored.header for each in table.columns]) for id_, table in schema.tables.items()
    }
    return parse_program(program, headers)


def run_actions(shop, schema, actions, question):
    literals = LiteralResolver(question, link_values(question, split_words(question), schema), TODAY)
    # Through the text, since the query that is shown must give the same table.
    result = shop.query(format_query(translate_program(build_tree(actions), schema, literals)))
    return [
        tuple(cell for cell, column in zip(row, result.columns, strict=True) if column.requested) for row in result.rows
    ]


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("@orders show [region] show sum [amount] where = [product] `Lamp`", [("North", 320), ("South", 70)]),
        ('@orders show @customers desc sum [amount] top "2"', [("Birch",), ("Cedar",)]),
        ('@orders show @orders desc [amount] nth "second"', [("A4",)]),
        ('@orders show count where = [order_date] "last quarter"', [(3,)]),
        ('@orders show sum [amount] where between [order_date] "March" "June 2024"', [(1100,)]),
        ('@orders show @orders where = [order_date] "November"', [("A5",)]),
        ('@orders show @orders where = [order_date] "weekend" where = [region] `North`', [("A2",)]),
        ('@orders show @orders where < [weight (kg)] "800 g"', [("A3",)]),
        ('@orders show count where > [amount] "0.4k"', [(3,)]),
        ('@orders show count where > [amount] "400 metres"', [(3,)]),
        ('@orders show @orders where = [order_date] "November 30"', [("A5",)]),
        ("@orders show share count = [region] `South`", [(50,)]),
        ('@orders show growth only count = [order_date] "2023" only count = [order_date] "2024"', [(600,)]),
        ("@orders show [paid] show percent_of_total count", [(False, 37.5), (True, 62.5)]),
        ("@orders show avg count by [product] where != [product] `Chair`", [(3,)]),
        ('@orders show count_groups by @customers having > count "2"', [(2,)]),
        ("@customers show @customers where not has @orders", [("Marian",)]),
        (
            "@customers show [name] where has_where @orders = [paid] false where has_where @orders = [product] `Desk`",
            [("Cedar",)],
        ),
        ("@customers show count with @orders where = [city] `Porto`", [(2,)]),
        ("@customers show @customers where same [city] = [name] `Alder`", [("Cedar",)]),
        ("@customers show [name] where next = [name] `Birch`", [("Cedar",)]),
        ("@orders show @orders where > [amount] value_of [amount] = [order_id] `A4`", [("A2",)]),
        ("@orders whether = [region] `North` desc [amount] top 1", [(True,)]),
        ("@orders whether > only sum [amount] = [region] `North` only sum [amount] = [region] `South`", [(False,)]),
    ],
)
def test_program_gives_rows(shop, schema, program, expected):
    actions = parse_actions(schema, program)
    question = ", ".join(action.text for action in actions if isinstance(action, Span))
    assert run_actions(shop, schema, actions, question) == expected


def test_value_that_no_cell_holds_is_refused(shop, schema):
    with pytest.raises(MissingValueError, match='no value of region is "West"'):
        run_actions(shop, schema, parse_actions(schema, '@orders show count where = [region] "West"'), "orders in West")


@pytest.mark.parametrize(
    ("question", "value", "is_refused"),
    [("city of marion", "Marian", True), ("city of marian", "Marian", False), ("amount of A9", "A8", True)],
)
def test_near_miss_is_not_taken_for_a_value(schema, question, value, is_refused):
    words = split_words(question)
    mentions = Mentions(question, schema, words, link_values(question, words, schema), {})
    try:
        mentions.check_values([CellValue(value)])
    except MissingValueError:
        assert is_refused
    else:
        assert not is_refused


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Q2 2023", ("2023-Q2", "2023-Q2")),
        ("the first half of last year", ("2023-Q1", "2023-Q2")),
        ("last month", ("2024-06", "2024-06")),
        ("last August", ("2023-08", "2023-08")),
        ("last week", ("2024-07-01", "2024-07-07")),
        ("the past 30 days", ("2024-06-10", "2024-07-10")),
        ("YTD", ("2024-01-01", "2024-07-10")),
    ],
)
def test_period_is_read_as_of_today(text, expected):
    assert parse_period(text, TODAY, None).format_ends() == expected


def test_run_together_header_is_split():
    assert split_name("PRICEPERUNIT") == split_name("pricePerUnit") == ("price", "per", "unit")


def test_any_grammatical_program_runs_or_is_refused(shop, schema):
    rng, executed_count = random.Random(0), 0
    pointers = {
        TableRef: list(map(TableRef, schema.tables)),
        ColumnRef: [column.reference for column in schema.list_columns()],
        CellValue: [CellValue("Lamp")],
        Span: [Span("2024"), Span("3"), Span("March")],
    }
    for _ in range(600):
        actions, stack = [], grammar.START
        while stack and len(actions) < 40:
            leaves = [action for kind in grammar.POINTERS[stack[0]] for action in pointers[kind]]
            keywords = list(grammar.PRODUCTIONS[stack[0]]) + ["end"] * len(actions) * (stack[0] == "clauses")
            is_first_clause = stack[0] == "clauses" and rng.random() < 0.8 and "show" not in actions
            choices = (
                ["show"] if is_first_clause else leaves if leaves and (not keywords or rng.random() < 0.6) else keywords
            )
            actions.append(rng.choice(choices))
            stack = grammar.advance_stack(stack, actions[-1])
        with suppress(ProgramError, OqaError):
            if not stack and actions != ["unknown"]:
                run_actions(shop, schema, actions, "2024 3 March")
                executed_count += 1
    assert executed_count > 100


def test_annotated_programs_are_well_formed():
    stores = [store for path in sorted(ANNOTATED_DIRECTORY.glob("*-01.txt")) for store in read_annotated_stores(path)]
    assert stores
    assert [fault for store in stores for fault in check_store(store)] == []
