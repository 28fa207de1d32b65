"""Numbers and dates as spreadsheets write them, in a file of triples."""

import polars as pl

from oqa.etl.options import LoadOptions
from oqa.etl.report import FileReport
from oqa.etl.tables.inference.conversion import format_value
from oqa.etl.tables.inference.tables import infer_tables
from oqa.etl.tables.raw import RawTable
from oqa.etl.tables.spool import BatchSpool

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]{0,6}\.?"
_DAY = r"[0-9]{1,2}(?:st|nd|rd|th|\.)?"
_WITH_COMMA = r"[-+]?[0-9][0-9. ]*(?:,[0-9]+)+(?:\.[0-9]+)?"
_DOTTED_THOUSANDS = r"-?[1-9][0-9]{0,2}(?:\.[0-9]{3})+"
_DATE = (
    r"[0-9]{1,2}[./-][0-9]{1,2}[./-][0-9]{4}|[0-9]{1,2}/[0-9]{1,2}/[0-9]{2}|[0-9]{4}/[0-9]{1,2}/[0-9]{1,2}"
    rf"|{_DAY}[ -]{_MONTH},?[ -][0-9]{{2,4}}|{_MONTH} {_DAY},? [0-9]{{4}}"
)


def respell_values(facts: pl.DataFrame, report: FileReport, options: LoadOptions, decimal: str | None) -> pl.DataFrame:
    """Reads the objects of each relation as a table's column, where some are not in the store's spelling."""
    may_be_thousands = (options.decimal or decimal) != "."
    suspects = "|".join([_WITH_COMMA, _DATE, *[_DOTTED_THOUSANDS] * may_be_thousands])
    relations = facts.filter(pl.col("arg2").str.contains(f"^(?:{suspects})$"))["rel"].unique(maintain_order=True)
    if relations.is_empty():
        return facts
    may_change = pl.col("arg2").str.contains(f"^(?:{suspects}|{_DOTTED_THOUSANDS})$")
    respelt = []
    values = facts.select("rel", "arg2", "line").with_row_index().filter(pl.col("rel").is_in(relations.implode()))
    for (relation,), rows in values.group_by("rel", maintain_order=True):
        spool = BatchSpool()
        spool.append(rows.select(pl.col("line").cast(pl.Int64).fill_null(0), pl.col("arg2").alias("0")))
        raw = RawTable(None, [str(relation)], spool, decimal=decimal)
        for table in infer_tables([raw], FileReport(report.path, report.source), options):
            if table.columns[0].kind in ("number", "date") and not table.columns[0].dtype.is_nested():
                changed = rows.with_columns(value=pl.concat(batch["0"] for batch in table.batches))
                changed = changed.filter(may_change).drop_nulls("value")
                spellings = pl.Series(list(map(format_value, changed["value"])), dtype=pl.String)
                respelt.append(changed.with_columns(value=spellings))
    if not respelt:
        return facts
    changes = pl.concat(respelt)
    return facts.with_columns(facts["arg2"].clone().scatter(changes["index"], changes["value"]))
