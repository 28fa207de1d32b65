"""Which chart suits a grouped result."""

import re
from typing import Any

from oqa.result_data import ResultData

MAX_BAR_COUNT = 60
MAX_POINT_COUNT = 1000

_PERIOD = re.compile(r"\d{4}-(?:\d\d|Q\d|W\d\d)")
_DATE_PART = re.compile(r"(?i)(?:^|[\W_])(?:year|quarter|month|week|day|hour)(?:$|[\W_])")


def choose_chart(result: ResultData) -> dict[str, Any] | None:
    """Return `type`, and the indexes of `label_columns` and `value_columns`. None if the result is not grouped."""
    columns, rows = result.columns, result.rows
    if len(rows) < 2 or result.answers[0].row_count is None:
        return None
    values = [index for index, column in enumerate(columns) if index and column.is_computed and column.type == "number"]
    labels = [index for index in range(len(columns)) if index not in values]
    if not values:
        return None
    key = columns[0]
    is_temporal = len(labels) == 1 and (
        key.type in ("date", "timestamp", "time")
        or (key.type == "number" and _DATE_PART.search(key.name))
        or all(isinstance(row[0], str) and _PERIOD.fullmatch(row[0]) for row in rows)
    )
    if len(rows) > (MAX_POINT_COUNT if is_temporal else MAX_BAR_COUNT):
        return None
    return {"type": "line" if is_temporal else "bar", "label_columns": labels, "value_columns": values}
