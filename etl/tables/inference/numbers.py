"""A column of numbers: its decimal mark, its unit and the narrowest dtype that holds every value exactly."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import partial

import polars as pl

from oqa.etl.tables.inference.parser import Converter, Evidence, Strays, convert_remainder
from oqa.etl.tables.inference.quantities import DIGIT_PATTERNS, EXACT_CONTEXT, Quantity, parse_quantity, resolve_unit
from oqa.etl.tables.raw import NUMBER_MARK
from oqa.kbs.units import Unit, convert_value

_MAX_FLOAT_EXPONENT = 307
_FLOAT_DIGITS = 17
_INT64_DIGITS = 18
_MAX_PRECISION = 38
# Longer fractions are the output of float arithmetic.
_MAX_SCALE = 9
# The largest share of cells whose unit may be incompatible with the column's.
_MAX_STRAY_SHARE = 0.3
_ONES = dict.fromkeys("023456789", "1")


@dataclass(slots=True)
class _Shape:
    """The cells that differ only in their digits, represented by one of them."""

    text: str
    quantity: Quantity
    count: int = 0


class NumberParser:
    def __init__(self, header: str, header_unit: Unit | None, is_m_million: bool) -> None:
        self.evidence: Evidence | None = Evidence((".", ","))
        self._header, self._header_unit, self._is_m_million = header, header_unit, is_m_million
        self._shapes: dict[object, _Shape] = {}
        self._strays = Strays()
        self._has_leading_zero = False

    def observe_values(self, values: pl.Series, counts: pl.Series) -> None:
        assert self.evidence
        text = pl.col("text")
        shapes = pl.DataFrame({"text": values, "count": counts}).group_by(
            shape=text.str.replace_many(_ONES),
            starts_with_zero=text.str.contains(r"^[^1-9]*0"),
            exponent=text.str.extract("[0-9][eE]([+-]?[0-9]+)") if values.str.contains("[eE]").any() else pl.lit(""),
            maintain_order=True,
        )
        for *_, example, count in shapes.agg(text.first(), pl.col("count").sum()).iter_rows():
            if (quantity := self._parse_text(example)) is None:
                self._has_leading_zero |= bool(re.fullmatch("0[0-9]+", example))
                self._strays.add_value(example, count)
                continue
            self.evidence.add_value(example, count, quantity.values.get("."), quantity.values.get(","))
            extents = tuple((mark, v.adjusted(), v.as_tuple().exponent) for mark, v in quantity.values.items())
            key = (quantity.unit, quantity.has_exponent, quantity.has_remark, example == "0", extents)
            self._shapes.setdefault(key, _Shape(example, quantity)).count += count

    def _parse_text(self, text: str) -> Quantity | None:
        quantity = parse_quantity(text, self._is_m_million)
        is_finite = quantity and all(abs(v.adjusted()) <= _MAX_FLOAT_EXPONENT for v in quantity.values.values())
        return quantity if is_finite else None

    def get_default_choice(self, decimal: str | None) -> str | None:
        """`1.200 €`, or `1.200` beside `950`, is as likely to have a thousands mark in any format."""
        ambiguous = (self.evidence and self.evidence.ambiguous) or ""
        if "." in ambiguous and (quantity := self._parse_text(ambiguous)):
            unit = self._get_unit(quantity)
            is_foreign_money = unit and unit.is_currency and not re.search("[$£]|USD|GBP", ambiguous)
            has_hundreds = any(re.fullmatch(r"\D*[0-9]{3}\D*", shape.text) for shape in self._shapes.values())
            if is_foreign_money or (has_hundreds and re.search(r"\.[0-9]{2}0", ambiguous)):
                return None
        return decimal

    def _get_unit(self, quantity: Quantity) -> Unit | None:
        return resolve_unit(quantity.unit, self._header_unit) if quantity.unit else None

    def build_converter(self, choice: str, note: Callable[[str], None]) -> Converter | None:
        unit_counts: Counter[Unit] = Counter()
        for shape in self._shapes.values():
            if unit := self._get_unit(shape.quantity):
                unit_counts[unit] += shape.count
        target = self._choose_unit(unit_counts)
        convert = partial(self._convert_quantity, choice, target, unit_counts)
        converted, incompatible_count = [], 0
        for shape in self._shapes.values():
            if (value := convert(shape.text, shape.quantity)) is None:
                self._strays.add_value(shape.text, shape.count)
                incompatible_count += shape.count * (choice in shape.quantity.values)
            else:
                converted.append((shape.quantity, value))
        total = sum(shape.count for shape in self._shapes.values())
        if sum(unit.is_currency for unit in unit_counts) > 1 or incompatible_count > _MAX_STRAY_SHARE * total:
            symbols = sorted(unit.symbol for unit in unit_counts)
            listed = ", ".join(symbols if len({unit.dimension for unit in unit_counts}) > 1 else [*symbols, "none"])
            note(f"{self._header!r} mixes units ({listed}), so it was kept as text; use one unit")
            return None
        dtype = self._choose_dtype(converted, target) if converted else None
        if dtype is None or (self._has_leading_zero and dtype.is_integer() and not unit_counts):
            return None
        if target and any(unit != target and unit.dimension == target.dimension for unit in unit_counts):
            note(f"the values under {self._header!r} were converted to {target.symbol}")
        if self._strays.count:
            note(self._strays.describe(self._header, "number"))
        has_overrides = self._strays.count > 0 or any(_is_rounded(*pair, dtype) for pair in converted)

        def convert_text(text: str) -> tuple[object, str | None]:
            quantity = self._parse_text(text)
            if quantity is None or (value := convert(text, quantity)) is None:
                return None, text.removeprefix(NUMBER_MARK)
            override = text.removeprefix(NUMBER_MARK) if _is_rounded(quantity, value, dtype) else None
            if isinstance(dtype, pl.Decimal):
                return value.quantize(Decimal(1).scaleb(-dtype.scale), context=EXACT_CONTEXT), override
            return (float(value) if dtype.is_float() else int(value)), override

        def convert_texts(texts: pl.Series) -> tuple[pl.Series, pl.Series]:
            is_uniform = not has_overrides and set(unit_counts) <= {target}
            values = _cast_simple(texts, choice, dtype) if is_uniform else pl.Series(dtype=dtype).clear(len(texts))
            return convert_remainder(texts, values, convert_text)

        has_remarks = any(quantity.has_remark for quantity, _ in converted)
        return Converter("number", dtype, convert_texts, target.symbol if target else None, has_overrides, has_remarks)

    def _choose_unit(self, unit_counts: Counter[Unit]) -> Unit | None:
        dimensions: Counter[str] = Counter()
        for unit, count in unit_counts.items():
            dimensions[unit.dimension] += count
        if not dimensions or (self._header_unit and self._header_unit.dimension in dimensions):
            return self._header_unit
        dimension = dimensions.most_common(1)[0][0]
        candidates = (unit for unit in unit_counts if unit.dimension == dimension)
        return max(candidates, key=lambda unit: (unit_counts[unit], -unit.factor))

    def _convert_quantity(
        self, mark: str, target: Unit | None, unit_counts: Counter[Unit], text: str, quantity: Quantity
    ) -> Decimal | None:
        value, unit = quantity.values.get(mark), self._get_unit(quantity)
        if value is None or target is None or unit == target:
            return value
        if unit:
            return convert_value(value, unit, target) if unit.dimension == target.dimension else None
        if target == self._header_unit or text.removeprefix(NUMBER_MARK) == "0":
            return value
        # A bare 0.5 among percentages may be a half, and a bare 500 among GB and TB may be either.
        is_fraction = target.symbol == "%" and abs(value) < 1
        return None if is_fraction or sum(u.dimension == target.dimension for u in unit_counts) > 1 else value

    def _choose_dtype(self, converted: list[tuple[Quantity, Decimal]], target: Unit | None) -> pl.DataType:
        scale, integer_digits, significant_digits, is_float = 0, 1, 1, False
        for quantity, value in converted:
            digits, exponent = value.as_tuple()[1:]
            unit = self._get_unit(quantity)
            if unit and target and unit != target:
                # The digits of the example bound those of its shape only if the conversion shifts the decimal point.
                ratio = convert_value(Decimal(1), unit, target).normalize().as_tuple()
                is_float |= ratio.digits != (1,)
                exponent = min(int(v.as_tuple().exponent) for v in quantity.values.values()) + int(ratio.exponent)
            is_float |= quantity.has_exponent and not (target and target.is_currency)
            scale = max(scale, -int(exponent))
            integer_digits = max(integer_digits, value.adjusted() + 1)
            significant_digits = max(significant_digits, len(digits))
        is_exact = scale <= _MAX_SCALE or significant_digits > _FLOAT_DIGITS or (target and target.is_currency)
        if is_float or not is_exact or integer_digits + scale > _MAX_PRECISION:
            return pl.Float64()
        if integer_digits + scale > _INT64_DIGITS:
            return pl.Decimal(_MAX_PRECISION, scale)
        return pl.Decimal(_INT64_DIGITS, scale) if scale else pl.Int64()


def _is_rounded(quantity: Quantity, value: Decimal, dtype: pl.DataType) -> bool:
    return dtype.is_float() and not quantity.unit and len(value.as_tuple().digits) > _FLOAT_DIGITS


def _cast_simple(texts: pl.Series, mark: str, dtype: pl.DataType) -> pl.Series:
    """Convert plain digits with at most a currency or percent sign, and leave null elsewhere."""
    if mark == "." and texts.str.contains(r"^-?[0-9]+(?:\.[0-9]+)?$").all():
        return texts.cast(dtype, strict=False)
    is_stated = texts.str.contains(rf"^{NUMBER_MARK}-?[0-9.]+(?: [\p{{Sc}}%])?$")
    is_simple = texts.str.contains(rf"^-?\p{{Sc}}? ?-?{DIGIT_PATTERNS[mark]} ?[\p{{Sc}}%]?$")
    digits = texts.str.replace_all(f"[^0-9{mark}-]", "").str.replace(",", ".", literal=True)
    digits = digits.zip_with(~is_stated, texts.str.replace_all("[^0-9.-]", ""))
    return digits.set(~(is_simple | is_stated), None).cast(dtype, strict=False)
