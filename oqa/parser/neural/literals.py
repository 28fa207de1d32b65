"""Gives words copied from the question their value, by the type of the operand that they are compared with."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from oqa.kbs.schema import Kind
from oqa.kbs.text import plain
from oqa.kbs.units import convert_value, find_header_unit, find_unit
from oqa.kbs.values import format_decimal, parse_duration, typed_value
from oqa.language import quantities
from oqa.language.tokens import tokenize
from oqa.language.words import ORDINALS
from oqa.logic.model import Call, Expression, Quantity, Text, Value
from oqa.parser.neural.grammar import ProgramError
from oqa.parser.neural.linking import ValueMatch, split_name
from oqa.parser.neural.periods import find_year, parse_months, parse_period, parse_weekdays
from oqa.parser.neural.schema import ColumnSchema

_IMPLIED_NUMBERS = {
    **ORDINALS,
    "first": 1,
    "once": 1,
    "single": 1,
    "twice": 2,
    "both": 2,
    "double": 2,
    "couple": 2,
    "thrice": 3,
    "dozen": 12,
    "no": 0,
    "none": 0,
    "half": Decimal("0.5"),
}
_ORDINAL = re.compile(r"#?(\d+)(?:st|nd|rd|th)?")
_DATE_KINDS = ("date", "timestamp", "instant")


class MissingValueError(ProgramError):
    """The question names a value that the column does not hold."""

    def __init__(self, text: str, column: ColumnSchema | None) -> None:
        super().__init__(f'no value{f" of {column.stored.header}" if column else ""} is "{text}".')
        self.text = text


@dataclass(frozen=True)
class Operand:
    """`type` is a column kind, `row`, or the name of a date part. `column` is the one that gives values and unit."""

    expression: Expression
    type: str
    column: ColumnSchema | None = None


class LiteralResolver:
    def __init__(self, question: str, matches: Sequence[ValueMatch], today: date) -> None:
        self.question, self._matches, self.today = question, matches, today

    def resolve_count(self, text: str) -> int:
        number = self.resolve_number(text)
        if not (isinstance(number, Value) and number.text.isdecimal() and int(number.text)):
            raise ProgramError(f"{text!r} is not a count")
        return int(number.text)

    def resolve_number(self, text: str, other: Operand | None = None) -> Expression:
        if (implied := _IMPLIED_NUMBERS.get(text.lower())) is not None:
            return Value(str(implied))
        quantity = self._read_quantity(text)
        if quantity is None and text.lower().startswith(("a ", "an ")):
            quantity = self._read_quantity(f"1 {text.partition(' ')[2]}")
        if quantity is None and (ordinal := _ORDINAL.fullmatch(text)):
            return Value(str(int(ordinal[1])))
        if quantity is None or (typed_value(quantity.text) or (None,))[0] != Kind.NUMBER:
            raise ProgramError(f"{text!r} is not a number")
        column = other.column if other else None
        # Bare degrees are those of the column, whatever its scale.
        if other and quantity.units and quantity.units[0].symbol != "°":
            if other.type == "duration" or (column and (column.stored.unit or find_header_unit(column.stored.header))):
                return Quantity(quantity.text, self._choose_unit(quantity, column))
            unit, years = quantity.units[0], find_unit("years")
            if column and "age" in split_name(column.stored.header) and years and unit.dimension == years.dimension:
                return Value(format_decimal(convert_value(Decimal(quantity.text), unit, years)))
            if re.search(rf"(?i){re.escape(quantity.text)}m\b", self.question):
                raise ProgramError(f"{text!r} may be in metres or in millions")
            if quantity.units[0].symbol == "%" and column and column.number_range and column.number_range[1] <= 1:
                return Value(format_decimal(Decimal(quantity.text) / 100))
        return Value(quantity.text)

    def _choose_unit(self, quantity: quantities.QuantityPhrase, column: ColumnSchema | None) -> str:
        """`pounds` is a mass or a currency."""
        symbols = [unit.symbol for unit in quantity.units]
        return column.stored.unit if column and column.stored.unit in symbols and column.stored.unit else symbols[0]

    def _read_quantity(self, text: str) -> quantities.QuantityPhrase | None:
        """Reads on in the question, so that a multiplier or a unit that the span leaves out still counts."""
        found = re.search(rf"[$€£¥]?-?(?<![\w.,]){re.escape(text)}(?![.,]?\d)", self.question, re.IGNORECASE)
        for phrase in (self.question[found.start() :] if found else text, text):
            phrase = phrase.removeprefix("-") if found and self.question[: found.start()][-1:].isalnum() else phrase
            tokens = tokenize(f"on {phrase.removeprefix('the ')}")
            if quantity := quantities.parse_quantity(tokens, 1):
                return quantity
        return None

    def resolve_value(self, text: str) -> Expression:
        """For an operand of arithmetic or of an interval, which has no column to go by."""
        if period := parse_period(text, self.today, None):
            return Value(period.first.isoformat())
        quantity = self._read_quantity(text)
        return Value(quantity.text) if quantity and quantity.is_date else self.resolve_number(text)

    def compare(self, left: Operand, operator: str, text: str, other_end: str = "") -> Expression:
        """`other_end` is the other bound of a range, which may state the year for both."""
        if left.type in ("text", "code", "row"):
            return self._compare_text(left, operator, text)
        if left.type == "weekday" or (left.type in _DATE_KINDS and parse_weekdays(text)):
            weekday = left.expression if left.type == "weekday" else Call("weekday", (left.expression,))
            if not (names := parse_weekdays(text)) or operator not in ("=", "!="):
                raise ProgramError(f"{text!r} is not a weekday")
            test = Call("in" if len(names) > 1 else "=", (weekday, *map(Text, names)))
            return test if operator == "=" else Call("not", (test,))
        if left.type in ("month", "quarter", "year_month", "year_quarter", "year_week"):
            assert isinstance(left.expression, Call)
            if not text.isdecimal() or len(text) == 4:
                left = Operand(left.expression.arguments[0], "date", left.column)
        if left.type in _DATE_KINDS:
            return self._compare_date(left, operator, text, other_end)
        quantity = self._read_quantity(text)
        if left.type in ("time", "duration", "hour") and quantity and (clock := self._choose_clock(left, quantity)):
            return Call(operator, (left.expression, clock))
        if left.type == "boolean":
            return Call(operator, (left.expression, Text(text)))
        if quantity and quantity.until:
            return _compare_range(left.expression, operator, quantity.text, quantity.until)
        if (months := parse_months(text)) and not find_year(text, self.today):
            return _compare_range(left.expression, operator, *map(str, months))
        if not quantity and (period := parse_period(text, self.today, None)) and len(period.format_ends()[0]) == 4:
            return _compare_range(left.expression, operator, *period.format_ends())
        return Call(operator, (left.expression, self.resolve_number(text, left)))

    def _choose_clock(self, left: Operand, quantity: quantities.QuantityPhrase) -> Expression | None:
        kind = Kind.DURATION if left.type == "duration" else Kind.TIME
        texts = [text for text in (quantity.text, *quantity.alternatives) if (typed_value(text) or (None,))[0] == kind]
        if not texts:
            return None
        if left.type == "hour":
            return Value(str(int(texts[0][:2])))
        if kind == Kind.TIME:
            return Value(texts[0])
        # `4:30` is in minutes among short durations.
        sizes = [parse_duration(value) or 0 for value in (left.column.values if left.column else ())]
        seconds = parse_duration(texts[-1] if sizes and max(sizes) < 3600 else texts[0])
        return Quantity(format_decimal(seconds or Decimal(0)), "s")

    def _compare_date(self, left: Operand, operator: str, text: str, other_end: str) -> Expression:
        bounds = left.column.number_range if left.column and left.column.is_complete else None
        only_year = int(bounds[0]) if bounds and bounds[0] == bounds[1] else None
        year = find_year(other_end, self.today) or find_year(self.question, self.today) or only_year
        if period := parse_period(text, self.today, year):
            return _compare_range(left.expression, operator, *period.format_ends())
        if (months := parse_months(text)) and (operator in ("=", "!=") or other_end):
            return _compare_range(Call("month", (left.expression,)), operator, *map(str, months))
        quantity = self._read_quantity(text)
        if quantity and quantity.lacks_year and not year and operator == "=":
            month, day = (Value(str(int(part))) for part in quantity.text.split("-")[1:3])
            tests = (
                Call("=", (Call(part, (left.expression,)), value)) for part, value in (("month", month), ("day", day))
            )
            return Call("and", tuple(tests))
        if quantity is None or (quantity.lacks_year and not year):
            raise ProgramError(f"{text!r} is not a date with a known year")
        first = f"{year}{quantity.text[4:]}" if quantity.lacks_year else quantity.text
        if quantity.is_date and quantity.alternatives and left.column:
            first = _choose_date([first, *quantity.alternatives], operator, left.column)
        return _compare_range(left.expression, operator, first, quantity.until or first)

    def _compare_text(self, left: Operand, operator: str, text: str) -> Expression:
        column = left.column
        if column is None:
            return Call(operator, (left.expression, Text(text)))
        if operator not in ("=", "!="):
            if column.is_numeric_text:
                return Call(operator, (convert_to_number(left).expression, self.resolve_number(text)))
            quantity = self._read_quantity(text) if column.number_range else None
            return Call(operator, (left.expression, Text(quantity.text if quantity else text)))
        linked = [match.text for match in self._matches if match.column == column.reference]
        spellings = [each for each in linked if plain(each) == plain(text)]
        if text.lower() in column.lower_case_values or spellings:
            return Call(operator, (left.expression, Text(spellings[0] if spellings else text)))
        quantity = self._read_quantity(text)
        if quantity and column.number_range and quantity.is_date | quantity.may_be_year:
            test = Call("starts with", (left.expression, Text(quantity.text)))
        elif plain(text) and re.search(rf"\b{re.escape(plain(text))}\b", column.search_text):
            test = Call("contains", (left.expression, Text(text)))
        elif column.is_numeric_text and (text.lower() in _IMPLIED_NUMBERS or text.isdecimal()):
            test = Call("=", (convert_to_number(left).expression, self.resolve_number(text)))
        else:
            raise MissingValueError(text, column)
        return test if operator == "=" else Call("not", (test,))


def convert_to_number(operand: Operand) -> Operand:
    """Text is read by the number in it, unless it is a code with units: amounts in mixed currencies."""
    if operand.type not in ("text", "code"):
        return operand
    column = operand.column
    if column is None or not column.is_numeric_text or has_mixed_units(column):
        raise ProgramError("the operand is not numeric")
    return Operand(Call("number", (operand.expression,)), "number")


def has_mixed_units(column: ColumnSchema) -> bool:
    if column.stored.kind == "code":
        return len({re.sub(r"[\d\s.,()+-]", "", value) for value in column.values}) > 1
    return len({symbol for value in column.values for symbol in re.findall("[$€£¥₹]", value)}) > 1


def _choose_date(readings: list[str], operator: str, column: ColumnSchema) -> str:
    """`03/04/2024` is read in the order of the column's file, or else only where the data leave one reading."""
    if column.stored.date_order and len(readings) == 2 and readings[0][:4] == readings[1][:4]:
        return readings[column.stored.date_order == "mdy"]
    days = sorted(value[:10] for value in column.values)
    supported = [day for day in readings if (day in days if operator == "=" else days and days[0] <= day <= days[-1])]
    if len(supported) != 1:
        raise ProgramError(f"the date is {' or '.join(readings)}")
    return supported[0]


def _compare_range(left: Expression, operator: str, first: str, last: str) -> Expression:
    if first == last or operator not in ("=", "!="):
        return Call(operator, (left, Value(first if operator in ("<", ">=") else last)))
    test = Call("between", (left, Value(first), Value(last)))
    return test if operator == "=" else Call("not", (test,))
