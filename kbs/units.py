"""The table of units of measure and currencies, and exact conversion between units of one dimension."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction
from functools import cache

_CURRENCY_PREFIX = "currency "
# A quotient that does not terminate is rounded to the digits that a float holds.
_INEXACT_CONTEXT = Context(prec=15)


@dataclass(frozen=True, slots=True)
class Unit:
    """A value in the dimension's base unit is `(value + offset) * factor`. Each currency is its own dimension."""

    symbol: str
    dimension: str
    factor: Fraction = Fraction(1)
    offset: Fraction = Fraction(0)

    @property
    def is_currency(self) -> bool:
        return self.dimension.startswith(_CURRENCY_PREFIX)


# For each dimension: "symbols; names" and the factor. The first symbol is canonical. Names also match in the plural,
# and `metre` and `litre` in their American spellings.
_FACTORS: dict[str, dict[str, str]] = {
    "length": {
        "nm; nanometre": "1e-9",
        "µm, μm, um; micrometre, micron": "1e-6",
        "mm; millimetre": "0.001",
        "cm; centimetre": "0.01",
        "m; metre": "1",
        "km, kms; kilometre": "1000",
        "in; inch, inches": "0.0254",
        "ft; foot, feet": "0.3048",
        "yd, yds; yard": "0.9144",
        "mi; mile": "1609.344",
        "nmi; nautical mile": "1852",
    },
    "area": {
        "cm², cm2; square centimetre": "1e-4",
        "m², m2, sqm, sq m; square metre": "1",
        "ha; hectare": "1e4",
        "km², km2, sq km, sqkm; square kilometre": "1e6",
        "sq ft, sqft, ft², ft2; square foot, square feet": "0.09290304",
        "acres; acre": "4046.8564224",
        "sq mi, mi², mi2; square mile": "2589988.110336",
    },
    "volume": {
        "ml, cc, cm³, cm3; millilitre, cubic centimetre": "0.001",
        "cl; centilitre": "0.01",
        "dl; decilitre": "0.1",
        "l, L; litre": "1",
        "m³, m3; cubic metre": "1000",
        "km³, km3; cubic kilometre": "1e12",
        "gal; gallon": "3.785411784",
    },
    "mass": {
        "µg, μg, ug, mcg; microgram": "1e-9",
        "mg; milligram": "1e-6",
        "g; gram, gramme": "0.001",
        "kg, kgs; kilogram, kilogramme, kilo": "1",
        "t; tonne, ton, metric ton": "1000",
        "oz; ounce": "0.028349523125",
        "lb, lbs; pound": "0.45359237",
    },
    "time": {
        "ns; nanosecond": "1e-9",
        "µs, μs; microsecond": "1e-6",
        "ms, msec; millisecond": "0.001",
        "s, sec, secs; second": "1",
        "min, mins; minute": "60",
        "h, hr, hrs; hour": "3600",
        "days; day, night": "86400",
        "weeks, wk, wks; week": "604800",
    },
    # Months and years have no fixed number of days.
    "calendar": {"months; month": "1", "years, yr, yrs; year": "12"},
    "speed": {
        "m/s; metre per second, metres per second": "1",
        "km/h, kph, kmh; kilometre per hour, kilometres per hour": "5/18",
        "mph; mile per hour, miles per hour": "0.44704",
        "kn; knot": "463/900",
    },
    "data": {
        "bytes; byte": "1",
        "kB, KB, kb; kilobyte": "1e3",
        "MB, mb; megabyte": "1e6",
        "GB, gb; gigabyte": "1e9",
        "TB; terabyte": "1e12",
        "PB; petabyte": "1e15",
        "KiB; kibibyte": "1024",
        "MiB; mebibyte": "1048576",
        "GiB; gibibyte": "1073741824",
        "TiB; tebibyte": "1099511627776",
        "Mbit, Mb; megabit": "125e3",
        "Gbit, Gb; gigabit": "125e6",
    },
    "data rate": {"bps": "1", "kbps, kbit/s": "1e3", "Mbps, Mbit/s": "1e6", "Gbps, Gbit/s": "1e9"},
    "power": {
        "mW; milliwatt": "0.001",
        "W, w; watt": "1",
        "kW; kilowatt": "1e3",
        "MW; megawatt": "1e6",
        "GW; gigawatt": "1e9",
        "hp; horsepower": "745.69987158227",
    },
    "energy": {
        "J; joule": "1",
        "kJ; kilojoule": "1e3",
        "mJ; millijoule": "0.001",
        "MJ; megajoule": "1e6",
        "mWh; milliwatt hour": "3.6",
        "Wh; watt hour": "3600",
        "kWh; kilowatt hour": "3.6e6",
        "MWh; megawatt hour": "3.6e9",
        "GWh; gigawatt hour": "3.6e12",
        "TWh; terawatt hour": "3.6e15",
        # On food labels a calorie is a kilocalorie.
        "kcal, cal; kilocalorie, calorie": "4184",
    },
    "frequency": {"Hz; hertz": "1", "kHz; kilohertz": "1e3", "MHz; megahertz": "1e6", "GHz; gigahertz": "1e9"},
    "voltage": {"mV; millivolt": "0.001", "V; volt": "1", "kV; kilovolt": "1e3", "MV; megavolt": "1e6"},
    "current": {"mA; milliampere, milliamp": "0.001", "amps; ampere, amp": "1"},
    "charge": {"mAh": "0.001", "Ah": "1"},
    "pressure": {
        "Pa; pascal": "1",
        "hPa, mbar; hectopascal, millibar": "100",
        "kPa; kilopascal": "1e3",
        "mPa; millipascal": "0.001",
        "MPa; megapascal": "1e6",
        "bar": "1e5",
        "psi": "6894.757293168",
    },
    "temperature": {
        "°C, ℃; celsius, degree celsius, degrees celsius": "1",
        "°F, ℉; fahrenheit, degree fahrenheit, degrees fahrenheit": "5/9",
        "kelvin": "1",
    },
    "angle": {"°; degree": "1"},
    "ratio": {"%, pct; percent, per cent": "1", "‰; per mille": "0.1"},
    "pieces": {"pcs; piece": "1"},
    "pages": {"pages; page": "1"},
}
_OFFSETS = {"°C": "273.15", "°F": "459.67"}

# A spelling that several currencies share resolves to the first of them.
_CURRENCIES = (
    "USD, $, US$; dollar, US dollar, United States dollar",
    "EUR, €; euro",
    "GBP, £; pound, pound sterling, pounds sterling, British pound",
    "JPY, ¥, JP¥; yen, Japanese yen",
    "CNY, CN¥, RMB, ¥; yuan, renminbi",
    "CHF; Swiss franc, franc",
    "CAD, C$, CA$, $; Canadian dollar, dollar",
    "AUD, A$, AU$, $; Australian dollar, dollar",
    "NZD, NZ$, $; New Zealand dollar, dollar",
    "HKD, HK$, $; Hong Kong dollar, dollar",
    "SGD, S$, $; Singapore dollar, dollar",
    "MXN, MX$, $; Mexican peso, peso",
    "BRL, R$; Brazilian real, reais",
    "INR, ₹, Rs, Rs.; rupee, Indian rupee",
    "KRW, ₩; South Korean won",
    "RUB, ₽; rouble, ruble, Russian ruble",
    "SEK, kr, kr.; Swedish krona, krona, kronor",
    "NOK, kr, kr.; Norwegian krone, krone, kroner",
    "DKK, kr, kr.; Danish krone, krone, kroner",
    "PLN, zł; zloty, złoty",
    "CZK, Kč; Czech koruna, koruna",
    "HUF; forint",
    "ZAR; South African rand",
    "ILS, ₪; shekel",
    "UAH, ₴; hryvnia",
    "THB, ฿; baht",
    "NGN, ₦; naira",
    "VND, ₫",
    "IDR; rupiah",
    "AED; dirham",
    "₺; Turkish lira",
    "₱; Philippine peso, peso",
)
_BRACKETED = re.compile(r"[(\[]\s*(?:in )?([^()\[\]]+?)\s*[)\]]")
# Symbols that, unbracketed at the end of a header, are more often words: `check in`, `price min`, `birth year`.
_HEADER_WORD = re.compile(
    "(?i)in|min|bar|pa|ma|ah|cc|cal|gal|amp|page|degree|second|minute|hour|day|night|week|month|year|yr"
)


def _iterate_definitions() -> Iterator[tuple[Unit, list[str], list[str]]]:
    """Yield each unit with its symbols and its names."""
    entries = [
        (dimension, entry, factor) for dimension, factors in _FACTORS.items() for entry, factor in factors.items()
    ]
    entries += [(_CURRENCY_PREFIX + re.split("[,;]", entry)[0], entry, "1") for entry in _CURRENCIES]
    for dimension, entry, factor in entries:
        symbol_list, _, name_list = entry.partition("; ")
        symbols = symbol_list.split(", ")
        names = [name + ending for name in name_list.lower().split(", ") if name for ending in ("", "s")]
        names += [name.replace("metre", "meter").replace("litre", "liter") for name in names]
        yield Unit(symbols[0], dimension, Fraction(factor), Fraction(_OFFSETS.get(symbols[0], 0))), symbols, names


@cache
def _build_indexes() -> tuple[dict[str, list[Unit]], dict[str, list[Unit]]]:
    """Return the units by exact spelling and by lower-case spelling."""
    exact: dict[str, list[Unit]] = defaultdict(list)
    folded: dict[str, list[Unit]] = defaultdict(list)
    for unit, symbols, names in _iterate_definitions():
        for spelling in dict.fromkeys(symbols + names):
            exact[spelling].append(unit)
            # The case of a single letter always counts: `5 m` is a length, `5M` and `5G` are not.
            if len(spelling) > 1 and unit not in folded[spelling.lower()]:
                folded[spelling.lower()].append(unit)
    return dict(exact), dict(folded)


def list_unit_spellings() -> list[str]:
    """Return every symbol and name, longest first, for use in a case-insensitive regular expression."""
    return sorted(_build_indexes()[0], key=lambda spelling: (-len(spelling), spelling))


def find_unit_candidates(text: str) -> tuple[Unit, ...]:
    """Return every unit that `text` may denote: `pounds` is a mass or a currency, `mw` is mW or MW."""
    exact, folded = _build_indexes()
    spelling = " ".join(text.replace("-", " ").split())
    return tuple(exact.get(spelling) or folded.get(spelling.lower(), ()))


def find_unit(text: str) -> Unit | None:
    """Return the usual meaning of `text`, or None if it is unknown or only its lost letter case could decide it."""
    candidates = find_unit_candidates(text)
    is_ambiguous = len({unit.dimension for unit in candidates}) < len(candidates)
    return candidates[0] if candidates and not is_ambiguous else None


def find_header_unit(header: str) -> Unit | None:
    """Return the unit that a column header or relation states: `Length (m)`, `weight_kg`, `height in metres`."""
    for remark in _BRACKETED.findall(header):
        if unit := find_unit(remark):
            return unit
    words = re.sub(r"(?<=[a-z]{3})(?=[A-Z])|_", " ", _BRACKETED.sub("", header)).split()
    # `W` and `L` are wins and losses far more often than watts and liters.
    if len("".join(words)) == 1 and words[0].isalpha():
        return None
    for start in range(max(len(words) - 3, 0), len(words)):
        spelling, previous = " ".join(words[start:]), words[start - 1].lower() if start else ""
        if previous == "per":
            break
        if (previous == "in" or not _HEADER_WORD.fullmatch(spelling)) and (unit := find_unit(spelling)):
            return unit
    return None


def convert_value(value: Decimal, source: Unit, target: Unit) -> Decimal:
    """Convert exactly, or to 15 significant digits if the result has no finite decimal expansion."""
    if source.dimension != target.dimension:
        raise ValueError(f"cannot convert {source.symbol} ({source.dimension}) to {target.symbol} ({target.dimension})")
    if source == target:
        return value
    result = (Fraction(value) + source.offset) * source.factor / target.factor - target.offset
    decimal_places = result.denominator.bit_length()
    is_terminating = 10**decimal_places % result.denominator == 0
    context = Context(prec=len(str(result.numerator)) + decimal_places) if is_terminating else _INEXACT_CONTEXT
    return context.divide(result.numerator, result.denominator)
