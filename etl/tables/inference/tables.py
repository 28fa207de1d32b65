"""Typing the tables of one file together, in memory that does not depend on their row counts."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import polars as pl

from oqa.etl.options import LoadOptions
from oqa.etl.report import FileReport
from oqa.etl.tables.inference.conversion import ColumnPlan, plan_inferred_column, plan_remark_column, plan_stated_column
from oqa.etl.tables.inference.parser import ColumnParser, Converter
from oqa.etl.tables.inference.profile import CODE_CONVERTER, ColumnProfile, count_cells
from oqa.etl.tables.raw import RawTable
from oqa.kbs.errors import OqaError
from oqa.kbs.tables.data import LINE_COLUMN, TableData
from oqa.kbs.units import find_header_unit, find_unit

_DECIMAL_MARKS = (".", ",")
_DATE_ORDERS = ("dmy", "mdy")
_QUESTIONS = {_DECIMAL_MARKS: "has a decimal or a thousands mark", _DATE_ORDERS: "has the day or the month first"}
_OPTION_NAMES = {_DECIMAL_MARKS: "--decimal", _DATE_ORDERS: "--date-order"}
# A convention wins in its column if it has this many times the cells of the other, which then become strays.
_MAJORITY_RATIO = 4


@dataclass
class _Analysis:
    """The state of each column, by index."""

    table: RawTable
    plans: dict[int, ColumnPlan] = field(default_factory=dict)
    profiles: dict[int, ColumnProfile] = field(default_factory=dict)
    parsers: dict[int, ColumnParser] = field(default_factory=dict)


def infer_tables(tables: list[RawTable], report: FileReport, options: LoadOptions) -> Iterator[TableData]:
    given = {_DECIMAL_MARKS: options.decimal, _DATE_ORDERS: options.date_order}
    for choices, choice in given.items():
        if choice not in (None, *choices):
            raise OqaError(f"{_OPTION_NAMES[choices]} {choice} is unknown; pass {' or '.join(map(repr, choices))}")
    analyses = [_analyze_table(table, report) for table in tables]
    shown_in_file = set().union(*map(_collect_conventions, analyses))
    for analysis in analyses:
        table, shown = analysis.table, [_collect_conventions(analysis), shown_in_file]
        remark_plans = []
        for index, parser in analysis.parsers.items():
            choice = ""
            if parser.evidence:
                choice = _choose_convention(analysis, index, given[parser.evidence.choices], shown, report)
            converter = parser.build_converter(choice, report.note) or CODE_CONVERTER
            analysis.plans[index] = plan_inferred_column(index, analysis.profiles[index], converter)
            if converter.has_remarks:
                remark_plans.append(plan_remark_column(analysis.plans[index]))
        plans = [plan for _, plan in sorted(analysis.plans.items())] + remark_plans
        # A data frame's index is saved as a first column with no header.
        has_index = table.headers[0] in ("", "Unnamed: 0", "__index_level_0__") and any(table.headers[1:])
        if has_index and len(plans) > 1 and _is_row_index(table, plans[0]):
            del plans[0]
        if plans:
            columns, batches = [plan.column for plan in plans], _convert_batches(table, plans)
            is_declared = table.strings == "verbatim"
            yield TableData(table.name, columns, batches, table.primary_key, table.foreign_keys, is_declared)


def _is_row_index(table: RawTable, plan: ColumnPlan) -> bool:
    """Integers from 1000 on may be years."""
    if plan.index or not plan.column.dtype.is_integer() or plan.column.has_overrides:
        return False
    return bool((plan.convert(next(table.read_batches([0]))["0"])[0] < 1000).any())


def _analyze_table(table: RawTable, report: FileReport) -> _Analysis:
    analysis = _Analysis(table)
    is_verbatim = table.strings == "verbatim"
    headers = [
        header if is_verbatim else " ".join(header.split()) or f"column {number}"
        for number, header in enumerate(table.headers, 1)
    ]
    units = [find_unit(table.units.get(index, "")) or find_header_unit(header) for index, header in enumerate(headers)]
    for batch in table.read_batches():
        for index, cells in enumerate(batch.get_columns()[1:]):
            if cells.dtype == pl.String and not is_verbatim:
                if index not in analysis.profiles:
                    analysis.profiles[index] = ColumnProfile(headers[index], units[index], table.strings == "stated")
                analysis.profiles[index].add_cells(cells)
            elif index not in analysis.plans and (is_verbatim or cells.count()):
                analysis.plans[index] = plan_stated_column(index, headers[index], cells.dtype, units[index])
    if is_verbatim and not analysis.plans:
        for index, dtype in enumerate(table.dtypes):
            analysis.plans[index] = plan_stated_column(index, headers[index], dtype, units[index])
    unsummarized = []
    for index, profile in analysis.profiles.items():
        chosen = profile.choose_type(report.note)
        if isinstance(chosen, Converter):
            analysis.plans[index] = plan_inferred_column(index, profile, chosen)
        elif chosen:
            analysis.parsers[index] = chosen
            if profile.distinct is None:
                unsummarized.append(index)
            else:
                chosen.observe_values(*profile.count_items(profile.distinct))
    for batch in table.read_batches(unsummarized) if unsummarized else ():
        for index, cells in zip(unsummarized, batch.get_columns()[1:], strict=True):
            analysis.parsers[index].observe_values(*analysis.profiles[index].count_items(count_cells(cells)))
    return analysis


def _collect_conventions(analysis: _Analysis) -> set[str]:
    return {choice for parser in analysis.parsers.values() if parser.evidence for choice in parser.evidence.examples}


def _choose_convention(
    analysis: _Analysis, index: int, option: str | None, shown: list[set[str]], report: FileReport
) -> str:
    """The column's own values decide, then the option, then the table, then the file, then the format."""
    parser, header = analysis.parsers[index], analysis.profiles[index].header
    evidence = parser.evidence
    assert evidence
    choices = evidence.choices

    def describe_cell(text: str) -> str:
        batches = analysis.table.read_batches([index])
        lines = (batch[LINE_COLUMN].filter(batch["0"].str.contains(text, literal=True)) for batch in batches)
        line = next((f":{found[0]}" for found in lines if len(found)), "")
        return f"{report.path}{line}: {text!r} under {header!r}"

    remedy = "pass " + " or ".join(f"{_OPTION_NAMES[choices]} {choice}" for choice in choices)
    if len(evidence.examples) == 1:
        return next(iter(evidence.examples))
    if option:
        return option
    if evidence.examples:
        (majority, majority_count), (minority, minority_count) = evidence.counts.most_common()
        if majority_count >= _MAJORITY_RATIO * minority_count:
            return majority
        raise OqaError(
            f"{describe_cell(evidence.examples[minority])} is not written the same way as "
            f"{evidence.examples[majority]!r}; correct one of them, or {remedy}"
        )
    if evidence.ambiguous is None:
        return choices[0]
    found = next((found for conventions in shown if (found := conventions.intersection(choices))), set())
    if len(found) == 1:
        return found.pop()
    if (not found or choices == _DATE_ORDERS) and (default := parser.get_default_choice(analysis.table.decimal)):
        return default
    raise OqaError(f"{describe_cell(evidence.ambiguous)}: cannot tell whether it {_QUESTIONS[choices]}; {remedy}")


def _convert_batches(table: RawTable, plans: list[ColumnPlan]) -> Iterator[pl.DataFrame]:
    for batch in table.read_batches([plan.index for plan in plans]):
        lines, *columns = batch.get_columns()
        converted = [lines]
        for position, (plan, cells) in enumerate(zip(plans, columns, strict=True)):
            values, overrides = plan.convert(cells)
            converted.append(values.alias(str(position)))
            if plan.column.has_overrides and overrides is not None:
                converted.append(overrides.alias(f"{position}_text"))
        yield pl.DataFrame(converted)
