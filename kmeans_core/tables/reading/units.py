"""The units that numbers are written in, and conversions between them."""

import re

import numpy as np

CURRENCY = "[A-Z]{0,3}[$€£¥₹₩₽₺₪₫₴₦₱฿¢￥]"
MONEY_WORDS = (
    r"USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|RUB|AED"
    r"|[kK]r\.?|Fr\.|Rs\.?|Rp\.?|zł|Kč|Ft|руб\.?|元|円|원"
)
UNITS = (
    r"[mµkcd]?[gm]|[kcm]?m[23²³]|m?[lL]|t|lbs?|oz|in|ft|mi|ha|sq\.? ?ft|°[CF]?|℃|ms|s|sec|mins?|h"
    r"|hrs?|hours?|days?|weeks?|months?|years?|yrs?|km/h|m/s|mph|mpg|kmpl|rpm|[kM]?Wh?|b?hp|cc|CC"
    r"|k?cal|[kM]?J|[kMG]?Hz|[KkMGT]B|[hk]?Pa|bar|mmHg|bpm|ppm|mg/[dD]?[lL]|pcs|‰"
)
# One dictionary per physical quantity, from a unit's spellings to its size in a common unit.
# Horsepower, calories and bytes have rival definitions, and so are refused, not converted.
_QUANTITIES: tuple[dict[str, float], ...] = (
    {"µg": 1e-6, "mg": 1e-3, "g": 1, "kg": 1e3, "t": 1e6, "oz": 28.349523125, "lb|lbs": 453.59237},
    {"µm": 1e-3, "mm": 1, "cm": 10, "dm": 100, "m": 1e3, "km": 1e6}
    | {"in": 25.4, "ft": 304.8, "mi": 1_609_344},
    {"mm2|mm²": 1e-6, "cm2|cm²": 1e-4, "m2|m²": 1, "ha": 1e4, "km2|km²": 1e6}
    | {"sqft|sq ft|sq.ft|sq. ft": 0.09290304},
    {"mm3|mm³": 1e-3, "ml|mL|cc|CC|cm3|cm³": 1, "l|L": 1e3, "m3|m³": 1e6},
    {"ms": 1e-3, "s|sec": 1, "min|mins": 60, "h|hr|hrs|hour|hours": 3600}
    | {"day|days": 86_400, "week|weeks": 604_800},
    {"month|months": 1, "year|years|yr|yrs": 12},
    {"km/h": 1, "m/s": 3.6, "mph": 1.609344},
    {"W": 1, "kW": 1e3, "MW": 1e6},
    {"hp|bhp": 1},
    {"J": 1, "kJ": 1e3, "MJ": 1e6, "Wh": 3600, "kWh": 3.6e6, "MWh": 3.6e9},
    {"Hz": 1, "kHz": 1e3, "MHz": 1e6, "GHz": 1e9},
    {"Pa": 1, "hPa": 100, "kPa": 1e3, "bar": 1e5, "mmHg": 133.322387415},
    {"mg/l|mg/L": 1, "mg/dl|mg/dL|mg/Dl|mg/DL": 10},
    {"ppm": 1, "‰": 1e3, "%": 1e4},
    {"°C|℃": 9, "°F": 5},
)
_SIZES = {
    spelling: (quantity, size)
    for quantity, units in enumerate(_QUANTITIES)
    for spellings, size in units.items()
    for spelling in spellings.split("|")
}
_FREEZING = {"°F": 32}
# The currencies that a sign may stand for. A code stands for itself.
_CURRENCIES = {
    sign: set(codes.split())
    for signs, codes in {
        "$": "USD CAD AUD NZD MXN",
        "US$": "USD",
        "C$ CA$": "CAD",
        "A$ AU$": "AUD",
        "NZ$": "NZD",
        "MX$": "MXN",
        "R$": "BRL",
        "€": "EUR",
        "£": "GBP",
        "¥ ￥": "JPY CNY",
        "円": "JPY",
        "元 RMB": "CNY",
        "₹ Rs Rs.": "INR",
        "₩ 원": "KRW",
        "₽ руб руб.": "RUB",
        "kr kr. Kr Kr.": "SEK NOK DKK",
        "Fr.": "CHF",
        "Rp Rp.": "IDR",
        "zł": "PLN",
        "Kč": "CZK",
        "Ft": "HUF",
    }.items()
    for sign in signs.split()
}
MIXED = " and "  # between the signs of a column that has several


def is_unit(sign: str) -> bool:
    return bool(re.fullmatch(f"%|{CURRENCY}|{MONEY_WORDS}|{UNITS}", sign))


def ratio(source: str, target: str) -> float | None:
    """How many of `target` one `source` is, or None if they measure different things."""
    if source in _SIZES and target in _SIZES:
        (quantity, size), (other, other_size) = _SIZES[source], _SIZES[target]
        return size / other_size if quantity == other else None
    known = set().union(*map(_meanings, target.split(MIXED)))
    return 1.0 if all(_meanings(sign) & known for sign in source.split(MIXED)) else None


def shift(source: str, target: str) -> float:
    """What to add after multiplying by the `ratio`: temperatures start from different zeros."""
    return _FREEZING.get(target, 0) - _FREEZING.get(source, 0) * (ratio(source, target) or 0)


def as_percentages(fractions: np.ndarray) -> np.ndarray:
    """Fractions times 100, rounded so that 0.072 gives exactly the same float as the text 7.2%."""
    with np.errstate(over="ignore", invalid="ignore"):
        scaled = fractions * 100
        return np.asarray(np.where(np.abs(fractions) < 10, np.round(scaled, 12), scaled))


def _meanings(sign: str) -> set[str]:
    return _CURRENCIES.get(sign, {sign})
