"""Rules as TSV and Parquet files, and as the name-value records of the 2014 release."""

import csv
import gzip
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import polars as pl

from oqa.kbs.decoding import decode_stream
from oqa.kbs.errors import OqaError
from oqa.kbs.formulas import escape_formula_cells
from oqa.kbs.permissions import replace_atomically
from oqa.kbs.rule_tables import schema_of
from oqa.kbs.rules import IMPORTED, ORIGINS, RuleTable

# The strength of a rule whose file gives no evidence for it.
UNSCORED = 0.5

TRUTH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


@contextmanager
def text_file(path: Path) -> Iterator[TextIO]:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file, decode_stream(file) as text:
            yield text
    except UnicodeDecodeError:
        raise OqaError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except (EOFError, zlib.error, gzip.BadGzipFile, csv.Error) as error:
        raise OqaError(f"{path} is damaged ({error}): save or fetch it again") from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise OqaError(f"cannot read {path} ({error.strerror}): name a file that you can read") from None


def records_of(path: Path, file: TextIO) -> Iterator[list[str]]:
    """Comma-separated in a `.csv` file, and otherwise tab-separated without quoting."""
    if ".csv" in (suffix.lower() for suffix in path.suffixes[-2:]):
        return csv.reader(file)
    return (line.rstrip("\n").split("\t") for line in file)


def write_rules(rules: pl.DataFrame, path: Path, store_path: Path) -> int:
    suffix = path.suffix.lower()
    if suffix not in (".parquet", ".tsv", ".txt"):
        raise OqaError(f"cannot tell what to write to {path}: end its name with .tsv or .parquet")
    try:
        with replace_atomically(path, [store_path]) as draft, draft.open("wb") as file:
            if suffix == ".parquet":
                rules.write_parquet(file)
            else:
                escape_formula_cells(rules).write_csv(file, separator="\t", quote_style="never")
    except OSError as error:
        raise OqaError(f"cannot write {path} ({error.strerror}): name a file in a folder that you can write") from None
    return rules.height


def read_rules(
    path: Path, table: RuleTable, normalise: Callable[[str], str | None], evidence: tuple[str, str, str]
) -> pl.DataFrame:
    """The table's columns, null where the file has none, with `both`, `first` and `second` from the `evidence` counts.

    A side that `normalise` refuses is null. `line` is the row's place in the file.
    """
    fields = _parquet_fields(path) if path.suffix.lower() == ".parquet" else _text_fields(path, table)
    if not set(table.sides) <= set(fields.columns):
        raise OqaError(f"{path} does not hold {table.name}: it needs tab-separated columns {' and '.join(table.sides)}")
    types = {**schema_of(table), **dict.fromkeys(evidence, pl.Int64())}
    rules = pl.DataFrame([fields["line"], *(_typed(path, fields, name, kind) for name, kind in types.items())])
    refuse_rows(path, rules, ~pl.col(table.strength).is_between(0, 1), f"give a {table.strength} from 0 to 1")
    rules = rules.with_columns(pl.col("origin").str.to_lowercase().fill_null(IMPORTED))
    refuse_rows(path, rules, ~pl.col("origin").is_in(ORIGINS), f"give one of the origins {', '.join(ORIGINS)}")
    refuse_rows(path, rules, pl.any_horizontal(pl.col(table.sides).is_null()), f"give {' and '.join(table.sides)}")
    texts = pl.concat([rules[side] for side in table.sides]).unique()
    forms = pl.Series([normalise(text) or None for text in texts], dtype=pl.String)
    rules = rules.with_columns(pl.col(table.sides).replace_strict(texts, forms, return_dtype=pl.String))
    return rules.rename(dict(zip(evidence, ("both", "first", "second"), strict=True)))


def refuse_rows(path: Path, rules: pl.DataFrame, faulty: pl.Expr, remedy: str) -> None:
    if (lines := rules.filter(faulty)["line"]).len():
        raise OqaError(f"{path}, line {lines[0]}: {remedy}")


def _parquet_fields(path: Path) -> pl.DataFrame:
    try:
        rows = pl.read_parquet(path, glob=False)
        return rows.select(pl.exclude("line").cast(pl.String)).with_row_index("line", 1)
    except OSError, pl.exceptions.PolarsError:
        raise OqaError(f"cannot read {path} as a Parquet file of rules: check its name and content") from None


def _text_fields(path: Path, table: RuleTable) -> pl.DataFrame:
    with text_file(path) as file:
        records = ((line, record) for line, record in enumerate(records_of(path, file), 1) if "".join(record).strip())
        start = list(islice(records, 2))
        # A release record has each field's name before its value.
        if start and all(len(record) % 2 == 0 and set(table.sides) <= set(record[::2]) for _, record in start):
            rows = [dict(zip(row[::2], row[1::2], strict=False), line=line) for line, row in chain(start, records)]
        else:
            header = [name.strip(' "').lower() for _, record in start[:1] for name in record]
            if not set(table.sides) <= set(header):
                return pl.DataFrame()
            rows = [_named(path, line, header, record) for line, record in chain(start[1:], records)]
            rows = rows or [dict.fromkeys([*header, "line"])]
    return pl.DataFrame(rows, infer_schema_length=None).drop_nulls("line")


def _named(path: Path, line: int, header: list[str], record: list[str]) -> dict[str, object]:
    if "".join(record[len(header) :]).strip():
        raise OqaError(f"{path}, line {line}: more fields than the header names: remove them or name them")
    return {**dict.fromkeys(header), **dict(zip(header, record, strict=False)), "line": line}


def _typed(path: Path, fields: pl.DataFrame, name: str, kind: pl.DataType) -> pl.Series:
    if name not in fields.columns:
        return pl.repeat(None, fields.height, dtype=kind, eager=True).alias(name)
    text = pl.col(name).cast(pl.String).str.strip_chars(' "\u00a0').replace("", None)
    if kind == pl.Boolean:
        value = text.str.to_lowercase().replace_strict(TRUTH, default=None, return_dtype=kind)
    else:
        value = text if kind == pl.String else text.cast(pl.Float64, strict=False).cast(kind, strict=False)
    wanted = "true or false" if kind == pl.Boolean else "a plain number, such as 12 or 0.5"
    refuse_rows(path, fields, value.is_null() & text.is_not_null(), f"write {name} as {wanted}")
    if kind == pl.Int64:
        refuse_rows(path, fields, value < 0, f"give a {name} of 0 or more")
    return fields.select(value.alias(name)).to_series()
