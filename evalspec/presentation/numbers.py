"""Numbers as a reader sees them: no more digits than their uncertainty supports.

A `place` is the power of ten of the last digit shown: −2 for 0.58, and 2 for 34,400.
"""

import math
from typing import TypeGuard

MISSING = "—"
# Differences below this share of a value are rounding error, and vary from machine to machine.
NOISE = 1e-10
_UNITS = {6: "million", 9: "billion"}


def known(value: float | None) -> TypeGuard[float]:
    return value is not None and math.isfinite(value)


def steady(value: float) -> float:
    """The value less its rounding error, for an order that is the same on every machine."""
    return float(f"{value:.11e}")


def exponent(value: float) -> int:
    """The place of the first digit."""
    return int(f"{value:.9e}".partition("e")[2])


def place_of(value: float | None, error: float | None = None, digits: int = 3) -> int:
    """The place of the error's second digit; without an error, that of the value's last digit."""
    if not known(value):
        return 0
    if known(error) and error > 0:
        return exponent(error) - 1
    return exponent(value) - digits + 1 if value else 0


def to_place(value: float | None, place: int) -> str:
    if not known(value):
        return MISSING
    # Twice, so that 0.125 ± 1e-17 always rounds the same way.
    value = round(round(float(value), 6 - place), -place)
    if value == 0 and place < -7:
        text = "0"
    elif abs(value) >= 1e10 or (place < -7 and abs(value) < 1e-4):
        text = scientific(value, exponent(value) - place + 1)
    else:
        text = f"{value:z,.{max(-place, 0)}f}"
    return text.replace("-", "−")


def in_words(value: float | None, error: float | None, place: int, scale: float = 0) -> str:
    """For a sentence: `4.02 ± 0.40`, `15.7 ± 7.5 million`. A difference takes `scale`'s unit."""
    figures = [value, error] if known(error) and error else [value]
    power, unit = unit_of(max(abs(each) for each in [*figures, scale] if known(each)), place)
    texts = [to_place(each and each / 10**power, place - power) for each in figures]
    return f"{' ± '.join(texts)} {unit}".rstrip()


def unit_of(size: float, place: int) -> tuple[int, str]:
    """The power of ten, and its name, that spares large rounded numbers their zeros."""
    power = 3 * (exponent(size) // 3)
    return (power, _UNITS[power]) if power in _UNITS and place > 2 else (0, "")


def scientific(value: float, digits: int) -> str:
    """`3.2e12`."""
    mantissa, _, power = f"{value:.{min(max(digits, 1), 17) - 1}e}".partition("e")
    return f"{mantissa}e{int(power)}".replace("-", "−")


def number(value: float | None, error: float | None = None, digits: int = 3) -> str:
    return to_place(value, place_of(value, error, digits))


def exact(value: float | None, digits: int = 6) -> str:
    """A value that has no uncertainty, without trailing zeros."""
    text = number(value, digits=digits)
    mantissa, e, power = text.partition("e")
    return (mantissa.rstrip("0").rstrip(".") if "." in mantissa else mantissa) + e + power


def percent(share: float | None, decimals: int = 0) -> str:
    return f"{to_place(100 * share, -decimals)}%" if known(share) else MISSING


def level(share: float) -> str:
    """`95%`, `99.9%`."""
    return f"{exact(100 * share)}%"


def p_value(p: float | None) -> str:
    if known(p) and p < 0.001:
        return "<0.001"
    return to_place(p, -3)


def p_clause(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {to_place(p, -3 if p < 0.095 else -2)}"
