"""A description as lines of text."""

from collections.abc import Iterator, Sequence

from oqa.description import ColumnSummary, DescriptionData, EntitySummary, SourceSummary, TableSummary, Term
from oqa.display.text import counted, printable, shortened
from oqa.display.values import format_value

MAX_VALUE_LENGTH = 40
MAX_FACT_LENGTH = 200


def format_description(description: DescriptionData) -> Iterator[str]:
    joins = [
        f"  {join.table}.{'+'.join(join.columns)} → {join.target_table}.{'+'.join(join.target_columns)}"
        for join in description.joins
    ]
    terms = [f"  {format_term(term)}" for term in description.terms]
    blocks = [
        [line for source in description.sources for line in _format_source(source)],
        *map(_format_table, description.tables),
        _add_heading("Joins", joins),
        *_format_relations(description),
        _add_heading("Terms", terms),
        *map(_format_entity, description.entities),
        _add_heading("Example questions", [f"  {question}" for question in description.example_questions]),
        [f"Note: {note}" for note in description.notes],
    ]
    for index, block in enumerate(filter(None, blocks)):
        yield from map(printable, ["", *block] if index else block)


def format_term(term: Term) -> str:
    return f"{term.name} ({term.kind}): {term.interpretation}"


def _format_column_values(column: ColumnSummary) -> str:
    """Such as `47000 to 97000; 2 missing` or `Research (3), Sales (2), …`."""
    if column.minimum is not None:
        bounds = dict.fromkeys(format_value(each, is_computed=False) for each in (column.minimum, column.maximum))
        text = " to ".join(bounds)
    else:
        values = [
            shortened(value.text, MAX_VALUE_LENGTH) + (f" ({value.count:,})" if value.count > 1 else "")
            for value in column.common_values
        ]
        text = ", ".join(values + [f"… {column.distinct_count:,} distinct"] * (column.distinct_count > len(values)))
    return "; ".join(filter(None, [text, f"{column.missing_count:,} missing" if column.missing_count else ""]))


def _add_heading(heading: str, lines: list[str]) -> list[str]:
    return [heading, *lines] if lines else []


def _format_remainder(total: int, shown: Sequence[object], noun: str) -> list[str]:
    return [f"  … {counted(total - len(shown), f'more {noun}')}"] if total > len(shown) else []


def _format_source(source: SourceSummary) -> list[str]:
    origin = source.files[0] if source.file_count == 1 else counted(source.file_count, "file")
    passages = f" and {counted(source.passage_count, 'passage')}" if source.passage_count else ""
    skipped = f"; {counted(source.skipped_row_count, 'row')} skipped" if source.skipped_row_count else ""
    return [
        f"Source {source.name}: {counted(source.fact_count, 'fact')}{passages} from {origin}{skipped}",
        *(f"  {warning}" for warning in source.load_warnings),
        *_format_remainder(source.load_warning_count, source.load_warnings, "warning"),
    ]


def _format_table(table: TableSummary) -> list[str]:
    rows = [
        (column.name, column.type + (f" ({column.unit})" if column.unit else ""), _format_column_values(column))
        for column in table.columns
    ]
    return [
        f"Table {table.name}: {counted(table.row_count, 'row')}",
        *_align_rows(rows),
        *_format_remainder(table.column_count, table.columns, "column"),
    ]


def _format_relations(description: DescriptionData) -> Iterator[list[str]]:
    totals = {source.name: source.relation_count for source in description.sources}
    for source in dict.fromkeys(relation.source for relation in description.relations):
        rows = [
            (
                shortened(each.name, MAX_VALUE_LENGTH) + (f" ({each.unit})" if each.unit else ""),
                f"{each.fact_count:,}",
                " → ".join(shortened(text, MAX_VALUE_LENGTH) for text in (each.example_arg1, each.example_arg2)),
            )
            for each in description.relations
            if each.source == source
        ]
        share = f" ({len(rows)} of {totals[source]:,})" if totals.get(source, 0) > len(rows) else ""
        yield [f"Relations in {source}{share}", *_align_rows(rows)]


def _format_entity(entity: EntitySummary) -> list[str]:
    return [
        f"{entity.name}: {counted(entity.fact_count, 'fact')}",
        *(f"  {shortened(str(fact), MAX_FACT_LENGTH)}  {fact.source}" for fact in entity.facts),
        *_format_remainder(entity.fact_count, entity.facts, "fact"),
    ]


def _align_rows(rows: Sequence[tuple[str, str, str]]) -> list[str]:
    widths = [max((len(row[index]) for row in rows), default=0) for index in (0, 1)]
    return [f"  {first:{widths[0]}}  {second:{widths[1]}}  {third}".rstrip() for first, second, third in rows]
