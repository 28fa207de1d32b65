"""Changes the store's rule tables. What a user decided outlives any mining or import."""

from collections.abc import Iterable

import polars as pl
from duckdb import DuckDBPyConnection

from oqa.kbs.rules import IMPORTED, MINED, USER, VETO, RuleTable

_POLARS_TYPES = {"VARCHAR": pl.String, "BIGINT": pl.Int64, "DOUBLE": pl.Float64, "BOOLEAN": pl.Boolean}


def schema_of(table: RuleTable) -> pl.Schema:
    return pl.Schema({name: _POLARS_TYPES[kind]() for name, kind in table.columns.items()})


def no_rules(table: RuleTable) -> pl.DataFrame:
    return pl.DataFrame(schema=schema_of(table))


def frame_of(cursor: DuckDBPyConnection, query: str) -> pl.DataFrame:
    return pl.DataFrame(cursor.sql(query).to_arrow_table())


def stored_rules(cursor: DuckDBPyConnection, table: RuleTable) -> pl.DataFrame:
    return frame_of(cursor, f"FROM oqa.{table.name} ORDER BY ALL")


def execute_with(connection: DuckDBPyConnection, statement: str, rows: pl.DataFrame) -> None:
    """Runs a statement that reads the rows as `given`."""
    connection.register("given", rows.to_arrow())
    connection.execute(statement)
    connection.unregister("given")


def replace_mined(connection: DuckDBPyConnection, table: RuleTable, rules: pl.DataFrame) -> None:
    connection.execute(f"DELETE FROM oqa.{table.name} WHERE origin = '{MINED}'")
    execute_with(connection, f"INSERT INTO oqa.{table.name} BY NAME FROM given", rules)


def add_rules(connection: DuckDBPyConnection, table: RuleTable, rules: pl.DataFrame) -> int:
    """A rule replaces the one with its key and origin. Returns how many different rules were given."""
    key = [*table.key, "origin"]
    origin = pl.when(pl.col("origin").is_in([USER, VETO])).then("origin").otherwise(pl.lit(IMPORTED))
    rules = rules.with_columns(origin=origin).sort(table.strength, descending=True).unique(key, keep="first").sort(key)
    same = " AND ".join(f"old.{column} = given.{column}" for column in key)
    execute_with(connection, f"DELETE FROM oqa.{table.name} old USING given WHERE {same}", rules)
    execute_with(connection, f"INSERT INTO oqa.{table.name} BY NAME FROM given", rules)
    return rules.height


def forget_decisions(connection: DuckDBPyConnection, table: RuleTable, pairs: Iterable[tuple[str, str]]) -> int:
    """Deletes the user's rules and vetoes between each pair, in either order. Returns how many there were."""
    first, second = table.sides
    statement = f"""
        DELETE FROM oqa.{table.name} WHERE origin IN ('{USER}', '{VETO}')
        AND (({first} = $1 AND {second} = $2) OR ({first} = $2 AND {second} = $1))
    """
    return sum(int(connection.execute(statement, pair).fetchall()[0][0]) for pair in pairs)
