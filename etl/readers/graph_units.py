"""One unit for each property of a graph, so that its numbers compare."""

from collections import Counter, defaultdict
from decimal import Decimal

import duckdb
import polars as pl

from oqa.etl.readers.statements import WIKIDATA
from oqa.etl.report import FileReport
from oqa.kbs.units import Unit, convert_value, find_unit
from oqa.kbs.values import format_decimal

# Below this share of convertible values, a ranking of only those would mislead.
_MIN_CONVERTIBLE_SHARE = 0.95
# For a load that lacks the items of its units.
_WIKIDATA_UNITS = {
    11573: "m",
    828224: "km",
    174728: "cm",
    174789: "mm",
    3710: "ft",
    218593: "in",
    253276: "mi",
    482798: "yd",
    11570: "kg",
    41803: "g",
    191118: "t",
    100995: "lb",
    48013: "oz",
    11582: "l",
    25517: "m³",
    25343: "m²",
    712226: "km²",
    35852: "ha",
    81292: "acres",
    232291: "sq mi",
    11574: "s",
    7727: "min",
    25235: "h",
    573: "days",
    23387: "weeks",
    5151: "months",
    577: "years",
    25236: "W",
    6982035: "MW",
    180154: "km/h",
    182429: "m/s",
    25267: "°C",
    42289: "°F",
    11579: "kelvin",
    11229: "%",
    4917: "USD",
    4916: "EUR",
    25224: "GBP",
    8146: "JPY",
}
_SYMBOLS_BY_IRI = {f"{WIKIDATA}Q{number}": symbol for number, symbol in _WIKIDATA_UNITS.items()}
_UNIT_COUNTS = """
SELECT predicate, unit, name, uses
FROM (SELECT predicate, unit, count(*) AS uses FROM statements WHERE unit IS NOT NULL GROUP BY ALL)
LEFT JOIN subjects ON node = unit ORDER BY ALL
"""


class PropertyUnits:
    """Converts each property's quantities to its most frequent unit. Those that cannot be converted become text."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._units: dict[str, Unit] = {}
        counts: dict[str, Counter[Unit]] = defaultdict(Counter)
        for predicate, spelling, label, use_count in connection.execute(_UNIT_COUNTS).fetchall():
            name = label or spelling.removeprefix(WIKIDATA)
            self._units[spelling] = find_unit(name) or find_unit(_SYMBOLS_BY_IRI.get(spelling, "")) or Unit(name, name)
            counts[predicate][self._units[spelling]] += use_count
        self._targets = {predicate: _choose_target(unit_counts) for predicate, unit_counts in counts.items()}

    def convert_quantities(self, statements: pl.DataFrame, report: FileReport) -> pl.DataFrame:
        is_quantity = pl.col("predicate").is_in(list(self._targets)) & ~pl.col("is_node")
        rows = statements.with_row_index().filter(is_quantity).select("index", "predicate", "object", "unit", "is_text")
        if rows.is_empty():
            return statements
        converted = pl.DataFrame(
            [self._convert_quantity(*row[1:]) for row in rows.iter_rows()],
            {"object": pl.String, "unit": pl.String, "is_text": pl.Boolean},
            orient="row",
        )
        for predicate in rows.filter(converted["is_text"] & rows["unit"].is_not_null())["predicate"].unique().sort():
            report.note(f"{predicate} has units that do not convert, so those values are text and are not compared")
        return statements.with_columns(
            statements[column.name].clone().scatter(rows["index"], column) for column in converted
        )

    def _convert_quantity(
        self, predicate: str, text: str, spelling: str | None, is_text: bool
    ) -> tuple[str, str | None, bool]:
        target = self._targets[predicate]
        if spelling is None:
            return text, None, is_text or target is None
        unit = self._units[spelling]
        if target is None or unit.dimension != target.dimension:
            return f"{text} {unit.symbol}", None, True
        if unit != target:
            text = format_decimal(convert_value(Decimal(text), unit, target))
        return text, target.symbol, False


def _choose_target(counts: Counter[Unit]) -> Unit | None:
    """Among equally frequent units, prefer the dimension's base unit."""
    target = max(counts, key=lambda unit: (counts[unit], unit.factor == 1))
    convertible_count = sum(count for unit, count in counts.items() if unit.dimension == target.dimension)
    min_share = 1 if target.is_currency else _MIN_CONVERTIBLE_SHARE
    return target if convertible_count >= min_share * counts.total() else None
