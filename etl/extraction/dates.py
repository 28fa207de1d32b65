"""Dates written in words, as ISO 8601."""

import re
from datetime import date

MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905

_MONTH = "(?:" + "|".join(f"{month}|{month[:3]}\\.?" for month in MONTHS) + r"|Sept\.?)"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
DATE = re.compile(
    rf"\b(?:(?:(?P<early_day>{_DAY}) (?:of )?)?(?P<month>{_MONTH})(?: (?P<late_day>{_DAY}))? ?,? )?"
    r"(?P<year>\d{3,4})\b"
)
_NUMBERS = {month[:3]: number for number, month in enumerate(MONTHS, 1)}


def iso_date(text: str) -> str | None:
    """`25 February 1943` is 1943-02-25. Anything but one whole, real date gives None."""
    match = DATE.fullmatch(text.removeprefix("the "))
    if match is None or match["month"] is None:
        return match and match["year"]
    day = match["early_day"] or match["late_day"]
    try:
        iso = date(
            int(match["year"]), _NUMBERS[match["month"][:3]], int(day.rstrip("stndrh")) if day else 1
        ).isoformat()
    except ValueError:
        return None
    return iso if day else iso[:7]
