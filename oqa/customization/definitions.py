"""Turns a user's definition into a synonym, a measure or a filter."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import reduce

from oqa.description import Term
from oqa.kbs.errors import OqaError
from oqa.kbs.lookup import entities_named
from oqa.kbs.tables.catalog import Catalog, read_catalog
from oqa.kbs.tables.model import StoredTable
from oqa.kbs.text import name_key, plain, relation_words, text_hash
from oqa.language.words import FUNCTION_WORDS
from oqa.logic.english import describe_form
from oqa.logic.model import AttributePath, Call, Expression, Filter, Limit, LogicalForm, Output, Scan, Variable
from oqa.logic.naming import format_words, make_plural, normalize_name
from oqa.logic.printing import format_expression, format_query
from oqa.logic.syntax import parse_query
from oqa.logic.traversal import find_aggregates, is_grouped, transform_nodes
from oqa.query.executor import Executor

# Stands for the row in the query of a measure or a filter: `EXPRESSION: ?row in TABLE`.
ROW = Variable("row")
MAX_TERM_LENGTH = 80

_MAX_JOIN_COUNT = 2
_OPERATORS = {
    "times|multiplied by|×": "*",
    "divided by|÷": "/",
    "plus": "+",
    "minus": "-",
    "(?:is )?at least": ">=",
    "(?:is )?at most": "<=",
    "(?:is )?(?:(?:more|greater) than|over|above|after)": ">",
    "(?:is )?(?:(?:less|fewer) than|under|below|before)": "<",
    "is not missing": "is not missing",
    "is missing": "is missing",
    "is not|<>": "!=",
    "is|equals|==": "=",
    "and": "and",
    "or": "or",
    "not": "not",
    "contains": "contains",
    "between": "between",
    r"(?:is )?in ?\(": "in (",
}
_SEPARATOR = re.compile(
    r'("[^"]*"|(?<![\w.])\d{4}-(?:Q\d|\d\d(?:-\d\d)?)\b|\b(?:is )?in ?\(|\w+\('
    r"|[<>!=]=|<>|[*/+(),<>=×÷]|(?<!\w)-|-(?![^\W\d])"
    rf"|(?<![\w.-])(?:{'|'.join(_OPERATORS)})(?![\w.-]))",
    re.IGNORECASE,
)
_COMPARISONS = ("=", "!=", "contains", "in (")


class TermCompiler:
    def __init__(self, executor: Executor, parse_question: Callable[[str], list[LogicalForm]]) -> None:
        """`parse_question` gives the table forms of a question that agree with its accepted answer."""
        self._executor, self._store, self._parse_question = executor, executor.store, parse_question
        with self._store.read() as cursor:
            self._catalog = read_catalog(cursor)

    def compile_term(self, name: str, definition: str) -> tuple[Term, set[str]]:
        """Return the term, and the sources that it refers to."""
        name, definition = " ".join(name.split()), definition.strip()
        if FUNCTION_WORDS.issuperset(plain(name).split()) or len(name) > MAX_TERM_LENGTH or not definition:
            raise OqaError(f"give a term of up to {MAX_TERM_LENGTH} characters with a content word, and its definition")
        self._check_unused(name)
        if synonym := self._find_synonym_target(definition):
            target, sources = synonym
            self._check_not_cell_value(name)
            return Term(name, "synonym", definition, target, target), sources
        # A term that names a table, such as `active customer`, is about that table's rows.
        tables = [table for table in self._catalog.values() if _mentions_table(name, table)]
        form = self._compile_formula(definition, tables) or self._compile_english(definition, tables)
        if form is None:
            raise OqaError(
                f"cannot interpret the definition {definition!r}{self._describe_unknown_words(definition)}: give"
                " the name of a column or a value, a formula such "
                "as 'price * quantity', or a condition such as 'status = \"Open\"'; `oqa describe` lists the columns"
            )
        table = get_term_table(form, self._catalog)
        assert table
        is_filter = self._find_type(form) == "boolean"
        expression = form.head[0].expression
        if isinstance(expression, Call) and isinstance(rows := expression.arguments[-1], LogicalForm):
            interpretation = describe_form(rows)
        else:
            interpretation = describe_form(form).rpartition(", over ")[0]
        interpretation = interpretation[:1].lower() + interpretation[1:]
        term = Term(name, "filter" if is_filter else "measure", definition, format_query(form), interpretation)
        return term, {segment.source for segment in table.segments}

    def _describe_unknown_words(self, definition: str) -> str:
        names = [normalize_name(column.name) for table in self._catalog.values() for column in table.columns]
        pieces = (piece.strip() for piece in _SEPARATOR.split(definition)[::2] if re.search(r"[^\W\d]", piece))
        unknown = [
            repr(piece)
            for piece in pieces
            if not any(normalize_name(piece) in name for name in names) and not entities_named(self._store, piece, 1)
        ]
        return f" (no column or value is named {' or '.join(unknown)})" if unknown else ""

    def _check_unused(self, name: str) -> None:
        key = normalize_name(name)
        for table in self._catalog.values():
            if key in map(normalize_name, (table.name, *table.types, *(column.name for column in table.columns))):
                raise OqaError(
                    f"{name!r} already names the table {table.name!r} or a column of it: choose another term"
                )

    def _check_not_cell_value(self, name: str) -> None:
        """A synonym is substituted in every question, which would make that value unreachable."""
        with self._store.read() as cursor:
            select = "SELECT source FROM oqa.names JOIN oqa.parts USING (part) WHERE key = ? AND layout = 'table'"
            for (source,) in cursor.execute(select, [text_hash(name_key(name))]).fetchall():
                raise OqaError(f"{name!r} already names a value in {source!r}: choose another term")

    def _find_synonym_target(self, definition: str) -> tuple[str, set[str]] | None:
        key = normalize_name(definition)
        for table in self._catalog.values():
            sources = {segment.source for segment in table.segments}
            for column in table.columns:
                if key in (normalize_name(column.name), normalize_name(f"{table.name} {column.name}")):
                    return format_words(column.name), sources
            if key in map(normalize_name, (table.name, *table.types)):
                return make_plural(table.types[0]), sources
        if re.search(r"[*/<>=]| [-+] ", definition) and not self._has_exact_name(definition):
            return None
        with self._store.read() as cursor:
            select = "SELECT text, source FROM oqa.relations JOIN oqa.parts USING (part) WHERE words = ? LIMIT 1"
            for text, source in cursor.execute(select, [relation_words(definition)]).fetchall():
                return format_words(text), {source}
            for match in entities_named(self._store, definition, 1):
                select = "SELECT min(source) FROM oqa.names JOIN oqa.parts USING (part) WHERE key = ?"
                [(source,)] = cursor.execute(select, [text_hash(name_key(match.name))]).fetchall()
                return match.name, {source}
        return None

    def _has_exact_name(self, text: str) -> bool:
        return any(match.name.casefold() == text.casefold() for match in entities_named(self._store, text))

    def _compile_formula(self, definition: str, named_tables: list[StoredTable]) -> LogicalForm | None:
        """The formula belongs to the table that reaches all its columns with the fewest joins."""
        if re.match(r"\s*[?$]", definition):
            return self._compile_query(parse_query(definition))
        forms = []
        for table in named_tables or self._catalog.values():
            with suppress(OqaError):
                text = "".join(self._translate_formula(definition, table))
                form = LogicalForm(parse_query(f"{text}: ?row in t").head, (Scan(ROW, table.name),))
                if len(form.head) == 1 and self._find_type(form) in ("number", "boolean", "duration"):
                    forms.append((text.count("."), form))
        forms.sort(key=lambda item: item[0])
        if forms and find_aggregates(forms[0][1].head):
            raise OqaError("a measure is computed for each row: leave the aggregate out, and ask for its total")
        if len(forms) > 1 and forms[0][0] == forms[1][0]:
            first, second = (get_term_table(form, self._catalog) for _, form in forms[:2])
            assert first and second
            raise OqaError(f"the definition fits {first.name!r} and {second.name!r}: write a column as TABLE.COLUMN")
        return forms[0][1] if forms else None

    def _translate_formula(self, definition: str, table: StoredTable) -> Iterator[str]:
        """Yield the formula in the query language, with English operators as symbols and names as attributes."""
        paths, operator = list(_list_paths(self._catalog, table)), ""
        for index, piece in enumerate(map(str.strip, _SEPARATOR.split(definition))):
            if index % 2:
                symbols = (symbol for words, symbol in _OPERATORS.items() if re.fullmatch(words, piece, re.IGNORECASE))
                symbol = next(symbols, piece)
                operator = operator if symbol in ("(", ",") or symbol.startswith('"') else symbol
                yield f" {symbol} "
            elif not piece or re.fullmatch(r"\d+(?:\.\d+)?|true|false", piece, re.IGNORECASE):
                yield piece
            elif operator in _COMPARISONS and (operator == "contains" or entities_named(self._store, piece, 1)):
                yield '"' + piece.replace("\\", "\\\\").replace('"', '\\"') + '"'
            else:
                yield format_expression(_find_path(paths, piece))

    def _compile_english(self, definition: str, named_tables: list[StoredTable]) -> LogicalForm | None:
        """The definition selects rows: `customers with more than 3 orders`."""
        phrase = re.sub(r"(?i)^(?:an?|the|any|all) ", "", definition)
        is_complete = any(_mentions_table(" ".join(phrase.split()[:1]), table) for table in self._catalog.values())
        if not named_tables and not is_complete:
            return None
        if not is_complete:
            phrase = f"{make_plural(named_tables[0].types[0])} {phrase}"
        for query in self._parse_question(f"List the {phrase}"):
            with suppress(OqaError):
                form = self._compile_query(query)
                if not named_tables or get_term_table(form, self._catalog) in named_tables:
                    return form
        return None

    def _compile_query(self, query: LogicalForm) -> LogicalForm:
        """`query` lists rows, or a column of them."""
        shown = query.head[0].expression if query.head else None
        variable = shown.variable if isinstance(shown, AttributePath) else shown
        scan = next((each for each in query.clauses if isinstance(each, Scan) and each.variable == variable), None)
        if (
            not scan
            or not isinstance(scan.source, str)
            or query == replace(query, clauses=(scan,), having=None, limit=None)
        ):
            raise OqaError("a filter's query selects rows of a table, as in '?c: ?c in customers ?c.city = \"Leeds\"'")
        others = [clause for clause in query.clauses if clause != scan]
        condition: Expression
        if all(isinstance(each, Filter) for each in others) and not (
            is_grouped(query) or query.limit or query.set_operations
        ):
            conditions = (clause.condition for clause in others if isinstance(clause, Filter))
            condition = reduce(lambda left, right: Call("and", (left, right)), conditions)
            condition = transform_nodes(condition, lambda node: ROW if node == variable else None)
        elif query.set_operations and shown != variable:
            raise OqaError("a set operation in a filter's query must list rows, not columns")
        else:
            rows = replace(query, head=(Output(scan.variable),), group_by=(), is_distinct=False)
            condition = Call("in", (ROW, rows))
        form = LogicalForm((Output(condition),), (Scan(ROW, scan.source),))
        self._find_type(form)
        return form

    def _find_type(self, form: LogicalForm) -> str:
        """Raise OqaError if the form is ill-typed."""
        columns, _ = self._executor.fetch_rows(replace(form, limit=Limit(1)))
        return columns[0].type if columns else "text"


def get_term_table(form: LogicalForm, catalog: Catalog) -> StoredTable | None:
    [scan] = form.clauses
    assert isinstance(scan, Scan)
    return next(
        (table for table in catalog.values() if normalize_name(table.name) == normalize_name(str(scan.source))), None
    )


def _mentions_table(text: str, table: StoredTable) -> bool:
    return any(f" {normalize_name(text)}".endswith(f" {normalize_name(noun)}") for noun in (table.name, *table.types))


def _list_paths(
    catalog: Catalog, table: StoredTable, steps: tuple[str, ...] = ()
) -> Iterator[tuple[AttributePath, StoredTable]]:
    yield from ((AttributePath(ROW, (*steps, column.name)), table) for column in table.columns)
    for key in table.foreign_keys if len(steps) < _MAX_JOIN_COUNT else ():
        if key.relation:
            yield from _list_paths(catalog, catalog[key.target_table], (*steps, key.relation))


def _find_path(paths: list[tuple[AttributePath, StoredTable]], name: str) -> AttributePath:
    """The nearest column with this name, or else the only one whose name has these words: `price` for `unit_price`."""
    key = normalize_name(re.sub(r"(?i)^(?:the|its|their|whose|with|where) ", "", name))
    exact = [
        path
        for path, table in paths
        if any(key == normalize_name(f"{owner} {path.names[-1]}") for owner in ("", table.name, *table.types))
    ]
    partial = [path for path, _ in paths if f" {key} " in f" {normalize_name(path.names[-1])} "]
    if not exact and len(partial) != 1:
        raise OqaError(f"no single column is named {name!r}")
    return min(exact or partial, key=lambda path: len(path.names))
