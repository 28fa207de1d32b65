"""Seeded forms on seeded data, against nested loops. The same data is loaded as tables, as a graph and as a mix."""

import operator
import random
import sqlite3
import statistics
from itertools import product

import pytest

import oqa
from oqa.logic.model import (
    AggregateCall,
    AttributePath,
    Call,
    Exact,
    Exists,
    Filter,
    Keywords,
    Limit,
    LogicalForm,
    Not,
    Output,
    Pattern,
    Scan,
    SetOperation,
    SortKey,
    Text,
    Value,
    Variable,
)
from oqa.logic.printing import format_query
from oqa.logic.traversal import find_aggregates, find_variables, is_grouped, list_group_keys

FORMS_PER_STORE = 50
OPERATORS = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq, "!=": operator.ne,
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": lambda left, right: left / right if right else None,
    "not": operator.not_,
}  # fmt: skip
AGGREGATES = {"sum": sum, "avg": statistics.fmean, "median": statistics.median, "min": min, "max": max}
NUMBER_PATHS = {"pet": [("mass",), ("age",), ("keeper", "income")], "keeper": [("income",)]}
TEXT_PATHS = {"pet": [("colour",), ("keeper", "town")], "keeper": [("town",)]}
TEXTS = {"colour": ["red", "grey", "tan"], "town": ["ashby", "brent"]}


def generate_data(rng):
    """Return the rows of each table. Few distinct values make ties, and any attribute may be null."""
    keepers = [
        {
            "name": f"keeper {letter}",
            "income": rng.choice([10, 10, 25, 40, None]),
            "town": rng.choice([*TEXTS["town"], None]),
        }
        for letter in "pqrsuv"
    ]
    pets = [
        {
            "name": f"pet {letter}",
            "mass": rng.choice([-3, 0, 2, 2, 9, None]),
            "age": rng.choice([1, 2, 2, 7]),
            "colour": rng.choice([*TEXTS["colour"], None]),
            "keeper": rng.choice([*keepers[:4], None]),
        }
        for letter in "bcdefghijklm"
    ]
    return {"keeper": keepers, "pet": pets}


def load_store(directory, data, table_names):
    """Load `table_names` as tables and the remaining rows as triples."""
    kb, triples = oqa.open(directory / "store.duckdb"), []
    database = sqlite3.connect(directory / "tables.sqlite")
    definitions = {
        "keeper": "name TEXT PRIMARY KEY, income INTEGER, town TEXT",
        "pet": "name TEXT PRIMARY KEY, mass INTEGER, age INTEGER, colour TEXT, keeper TEXT"
        + " REFERENCES keeper (name)" * ("keeper" in table_names),
    }
    for name, rows in data.items():
        records = [{key: cell["name"] if isinstance(cell, dict) else cell for key, cell in row.items()} for row in rows]
        if name in table_names:
            database.execute(f"CREATE TABLE {name} ({definitions[name]})")
            database.executemany(f"INSERT INTO {name} VALUES (:{', :'.join(rows[0])})", records)
            continue
        for record in records:
            subject = record.pop("name")
            triples += [
                (subject, key, str(cell)) for key, cell in (record | {"is a": name}).items() if cell is not None
            ]
    database.commit()
    database.close()
    if table_names:
        kb.load(directory / "tables.sqlite")
    if triples:
        kb.load_rows(triples, source="graph")
    return kb


class FormGenerator:
    """Generates well-typed forms. A variable is named after its table."""

    def __init__(self, rng, table_names):
        self.rng, self.table_names = rng, table_names

    def bind_variable(self, variable):
        table = variable.name.rstrip("_")
        return (
            Scan(variable, table)
            if table in self.table_names
            else Pattern(variable, (Keywords("is a"),), (Exact(table),))
        )

    def generate_path(self, variables, paths):
        variable = self.rng.choice(variables)
        return AttributePath(variable, self.rng.choice(paths[variable.name.rstrip("_")]))

    def generate_number(self, variables):
        if self.rng.random() < 0.8:
            return self.generate_path(variables, NUMBER_PATHS)
        return Call(self.rng.choice("+-*/"), (self.generate_number(variables), self.generate_number(variables)))

    def generate_condition(self, variables):
        rng = self.rng
        match rng.randrange(7):
            case 0:
                return Call(
                    rng.choice(["and", "or"]), (self.generate_condition(variables), self.generate_condition(variables))
                )
            case 1:
                return Call("not", (self.generate_condition(variables),))
            case 2:
                return Call("is missing", (self.generate_path(variables, rng.choice([NUMBER_PATHS, TEXT_PATHS])),))
            case 3:
                path = self.generate_path(variables, TEXT_PATHS)
                return Call(rng.choice(["=", "!="]), (path, Text(rng.choice(TEXTS[path.names[-1]]))))
        right = self.generate_number(variables) if rng.random() < 0.3 else Value(rng.choice(["2", "10"]))
        return Call(rng.choice(["<", "<=", ">", ">=", "=", "!="]), (self.generate_number(variables), right))

    def generate_aggregate(self, variables):
        rng, function = self.rng, self.rng.choice(["count", "count", "sum", *AGGREGATES])
        argument = self.generate_number(variables)
        if function == "count":
            argument = rng.choice([None, rng.choice(variables), argument])
        condition = self.generate_condition(variables) if rng.random() < 0.2 else None
        grain = (rng.choice(variables),) if argument and rng.random() < 0.15 else ()
        return AggregateCall(
            function, argument, isinstance(argument, AttributePath) and rng.random() < 0.2, grain, condition
        )

    def generate_clauses(self):
        rng, pet, keeper, other = self.rng, Variable("pet"), Variable("keeper"), Variable("pet_")
        variables = rng.choice([[pet], [pet], [keeper], [pet, keeper], [pet, keeper], [pet, keeper, other]])
        clauses = list(map(self.bind_variable, variables))
        if len(variables) > 1:
            clauses += [
                Filter(Call("=", (AttributePath(one, ("keeper",)), keeper))) for one in variables if one != keeper
            ]
        clauses += [Filter(self.generate_condition(variables)) for _ in range(rng.choice([0, 0, 1]))]
        if other not in variables and rng.random() < 0.3:
            link = Filter(Call("<", (self.generate_number([other]), self.generate_number(variables))))
            inner = (self.bind_variable(other), link)
            count = LogicalForm((Output(AggregateCall("count", other)),), inner)
            clauses.append(rng.choice([Not(inner), Exists(inner), Filter(Call(">", (count, Value("3"))))]))
        return variables, tuple(clauses)

    def generate_form(self):
        rng, (variables, clauses) = self.rng, self.generate_clauses()
        key = self.generate_path(variables, TEXT_PATHS)
        if rng.random() < 0.1:
            other_variables, other_clauses = self.generate_clauses()
            operand = LogicalForm((Output(self.generate_path(other_variables, TEXT_PATHS)),), other_clauses)
            operation = SetOperation(rng.choice(["union", "intersect", "except"]), operand)
            return LogicalForm((Output(key),), clauses, set_operations=(operation,))
        group_by, having = (), None
        if rng.random() < 0.6:
            head = [
                *rng.choice([[], [key], [key]]),
                self.generate_aggregate(variables),
                self.generate_aggregate(variables),
            ]
            group_by = (rng.choice(variables),) if rng.random() < 0.2 else ()
            having = Call(">", (self.generate_aggregate(variables), Value("1"))) if rng.random() < 0.3 else None
        else:
            head = [key, self.generate_number(variables)]
        order = (SortKey(head[-1], rng.random() < 0.5),) if rng.random() < 0.5 else ()
        limit = (
            Limit(rng.choice([1, 2]), rng.choice([0, 0, 2]), with_ties=True) if order and rng.random() < 0.7 else None
        )
        return LogicalForm(tuple(map(Output, head)), clauses, group_by, having, rng.random() < 0.15, (), order, limit)


def freeze_value(value):
    return (
        value["name"]
        if isinstance(value, dict)
        else round(float(value), 6) + 0.0
        if isinstance(value, int | float)
        else value
    )


class Interpreter:
    """A binding maps variables to rows. Expressions are evaluated on a group of bindings."""

    def __init__(self, data):
        self.data = data

    def solve_clauses(self, clauses, outer):
        variables = [
            one.variable if isinstance(one, Scan) else one.arg1 for one in clauses if isinstance(one, Scan | Pattern)
        ]
        tables = [self.data[variable.name.rstrip("_")] for variable in variables]
        bindings = [outer | dict(zip(variables, rows, strict=True)) for rows in product(*tables)]
        for clause in clauses:
            if isinstance(clause, Filter):
                bindings = [one for one in bindings if self.evaluate(clause.condition, [one])]
            elif isinstance(clause, Not | Exists):
                bindings = [
                    one
                    for one in bindings
                    if bool(self.solve_clauses(clause.clauses, one)) == isinstance(clause, Exists)
                ]
        return bindings

    def evaluate(self, expression, group):
        match expression:
            case Variable():
                return group[0][expression]
            case AttributePath(variable, names):
                value = group[0][variable]
                for name in names:
                    value = value and value[name]
                return value
            case Value(text):
                return int(text)
            case Text(text):
                return text
            case LogicalForm():
                return self.run_form(expression, group[0])[0][0]
            case AggregateCall():
                return self.evaluate_aggregate(expression, group)
        values = [self.evaluate(argument, group) for argument in expression.arguments]
        if expression.function in ("and", "or"):
            decisive = expression.function == "or"
            return decisive if decisive in values else None if None in values else not decisive
        if expression.function == "is missing":
            return values[0] is None
        return None if None in values else OPERATORS[expression.function](*values)

    def evaluate_aggregate(self, call, group):
        group = [binding for binding in group if call.condition is None or self.evaluate(call.condition, [binding])]
        if call.argument is None:
            return len(group)
        subgroups = self.group_bindings(
            group, [call.argument] if call.is_distinct else find_variables((call.argument, call.grain))
        )
        values = [value for one in subgroups if (value := self.evaluate(call.argument, one)) is not None]
        return len(values) if call.function == "count" else AGGREGATES[call.function](values) if values else None

    def group_bindings(self, bindings, keys):
        groups = {}
        for binding in bindings:
            groups.setdefault(tuple(freeze_value(self.evaluate(key, [binding])) for key in keys), []).append(binding)
        return list(groups.values())

    def run_form(self, form, outer):
        bindings, head = self.solve_clauses(form.clauses, outer), [output.expression for output in form.head]
        keys = list_group_keys(form) if is_grouped(form) else find_variables(head)
        groups = self.group_bindings(bindings, keys) if keys else [bindings]
        groups = [group for group in groups if form.having is None or self.evaluate(form.having, group)]
        rows = [tuple(freeze_value(self.evaluate(expression, group)) for expression in head) for group in groups]
        rows = list(dict.fromkeys(rows)) if form.is_distinct else rows
        for operation in form.set_operations:
            method = "difference" if operation.operator == "except" else operation.operator.replace("sect", "section")
            rows = list(getattr(set(rows), method)(self.run_form(operation.operand, outer)))
        for key in form.order_by:
            rows.sort(key=lambda row, key=key: (row[-1] is None, (row[-1] or 0) * (-1 if key.is_descending else 1)))
        if form.limit:
            kept = [row[-1] for row in rows[form.limit.offset : form.limit.offset + form.limit.count]]
            rows = [row for row in rows if row[-1] in kept]
        return [] if not keys and find_aggregates(head) and rows == [(None,) * len(head)] else rows


@pytest.mark.parametrize("table_names", [("keeper", "pet"), (), ("pet",)], ids=["tables", "graph", "mixed"])
def test_compiler_agrees_with_reference_interpreter(tmp_path, table_names):
    rng = random.Random(1 + len(table_names))
    data = generate_data(rng)
    kb, generator = load_store(tmp_path, data, table_names), FormGenerator(rng, table_names)
    nonempty_count = 0
    for _ in range(FORMS_PER_STORE):
        form = generator.generate_form()
        query, expected = format_query(form), Interpreter(data).run_form(form, {})
        actual = [tuple(map(freeze_value, row)) for row in kb.query(query).rows]
        assert sorted(actual, key=repr) == sorted(expected, key=repr), query
        if form.order_by:
            assert [row[-1] for row in actual] == [row[-1] for row in expected], query
        nonempty_count += bool(expected)
    assert nonempty_count > FORMS_PER_STORE / 2
