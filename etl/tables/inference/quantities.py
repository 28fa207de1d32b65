"""One number as people write it, with its sign, scale, unit and remark."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Context, Decimal
from functools import lru_cache

from oqa.etl.tables.inference.parser import APPROXIMATION_PATTERN, DECADE_PATTERN, REMARK_PATTERN
from oqa.etl.tables.raw import NUMBER_MARK
from oqa.kbs.units import Unit, find_unit, find_unit_candidates

# The digits that are valid under each decimal mark.
DIGIT_PATTERNS = {
    ".": r"(?:0|[1-9][0-9]*|[1-9][0-9]{0,2}(?:,[0-9]{2,3})*,[0-9]{3})(?:\.[0-9]+)?",
    ",": r"(?:0|[1-9][0-9]*|[1-9][0-9]{0,2}(?:\.[0-9]{3})+)(?:,[0-9]+)?",
}
EXACT_CONTEXT = Context(prec=200)

_DIGITS = {mark: re.compile(pattern) for mark, pattern in DIGIT_PATTERNS.items()}
_SCALE_EXPONENTS = {"k": 3, "thousand": 3, "m": 6, "mn": 6, "mio": 6, "million": 6} | {
    "b": 9,
    "bn": 9,
    "billion": 9,
    "trillion": 12,
}
_QUANTITY = re.compile(
    rf"(?P<approximation>{APPROXIMATION_PATTERN})?"
    r"(?P<sign>[-−–+(])? ?(?P<prefix>[^\d\s.,+−(-]{1,4}\.??)?? ?(?P<inner_sign>[-−(])?"
    r"(?P<digits>[0-9]{1,3}(?:[ '’][0-9]{3})+(?:[.,][0-9]+)?|[0-9.,]*[0-9])(?:[eE](?P<exponent>[+-]?[0-9]{1,3}))?"
    rf"(?:[.,]-)? ?(?P<suffix>[^\d\s()\[*†‡.,-][^()\[*†‡]{{0,30}}?)??(?P<end>[)-])?(?P<remark>{REMARK_PATTERN})?"
)
_DECADE_OR_ADDRESS = re.compile(DECADE_PATTERN + r"|[0-9]{1,3}(?:\.[0-9]{1,3}){3}")


@dataclass(frozen=True, slots=True)
class Quantity:
    # The number under each decimal mark that its digits allow.
    values: dict[str, Decimal]
    unit: str | None
    # The scale as written, such as `K`.
    scale: str | None = None
    has_exponent: bool = False
    has_remark: bool = False


@lru_cache(maxsize=1024)
def resolve_unit(spelling: str, preferred: Unit | None = None) -> Unit | None:
    """`$` is `preferred` if that is a dollar."""
    if preferred in find_unit_candidates(spelling):
        return preferred
    if unit := find_unit(spelling) or find_unit(spelling.removesuffix(".")):
        return unit
    return Unit(spelling, f"currency {spelling}") if unicodedata.category(spelling[-1]) == "Sc" else None


def _is_currency(spelling: str | None) -> bool:
    return bool(spelling and (unit := resolve_unit(spelling)) and unit.is_currency)


def parse_quantity(text: str, is_m_million: bool = False) -> Quantity | None:
    """Without a currency, a lower-case `m` is metres unless `is_m_million`."""
    if text.startswith(NUMBER_MARK):
        digits, _, stated_unit = text[1:].partition(" ")
        if not (match := _QUANTITY.fullmatch(digits)) or (stated_unit and not resolve_unit(stated_unit)):
            return None
        return Quantity(dict.fromkeys(".,", Decimal(digits)), stated_unit or None, None, bool(match["exponent"]))
    match = _QUANTITY.fullmatch(text)
    if not match or _DECADE_OR_ADDRESS.fullmatch(text):
        return None
    signs = (match["sign"] or "") + (match["inner_sign"] or "") + (match["end"] or "")
    prefix, suffix, scale = match["prefix"], match["suffix"], None
    if signs not in ("", "+", "-", "−", "–", "()") or (prefix and prefix != "%" and not _is_currency(prefix)):
        return None
    if suffix and (prefix or not resolve_unit(suffix) or (suffix == "m" and is_m_million)):
        word, remainder = re.split(r"(?<=[A-Za-z])(?![A-Za-z]) ?|$", suffix, maxsplit=1)
        if word.lower() in _SCALE_EXPONENTS:
            scale, suffix = word, remainder
    if suffix and not (resolve_unit(suffix) and (not prefix or _is_currency(suffix))):
        return None
    digits = re.sub(r"[ '’]", "", match["digits"])
    digits = f"0{digits}" if digits[0] in ".," else digits
    exponent = int(match["exponent"] or 0) + _SCALE_EXPONENTS.get((scale or "").lower(), 0)
    sign = "" if signs in ("", "+") else "-"
    values = {
        mark: Decimal(f"{sign}{digits.replace(other, '').replace(',', '.')}e{exponent}")
        for mark, other in ((".", ","), (",", "."))
        if _DIGITS[mark].fullmatch(digits)
    }
    has_remark = bool(match["remark"] or match["approximation"])
    return Quantity(values, suffix or prefix, scale, bool(match["exponent"]), has_remark) if values else None
