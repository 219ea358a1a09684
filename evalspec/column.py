"""One typed column, in the form that all the computing shares."""

import unicodedata
from dataclasses import dataclass
from functools import cache
from typing import Literal, TypeAlias

import numpy as np

from evalspec.arrays import Bools, Floats, Ints

Kind: TypeAlias = Literal["number", "boolean", "text", "date"]


@dataclass(frozen=True, eq=False)
class Column:
    """Values of any kind as float64, with NaN where one is missing.

    A boolean is 0 or 1, text is a position in `levels`, and a date counts days from 1970, with
    the time of day as a fraction. A column read from a table holds no infinity.
    """

    kind: Kind
    values: Floats
    levels: tuple[str, ...] = ()

    def take(self, rows: Ints | Bools | slice) -> "Column":
        return Column(self.kind, self.values[rows], self.levels)

    def spell(self, value: float) -> str:
        """One of the column's values, as a person would write it."""
        if self.kind == "text":
            return self.levels[int(value)]
        if self.kind == "boolean":
            return "true" if value else "false"
        if self.kind == "date":
            return str(np.datetime64(round(value * 86_400), "s")).removesuffix("T00:00:00")
        return f"{value:.15g}"

    def plain(self, value: float) -> float | str | bool:
        """One of the column's values, as JSON would hold it."""
        if self.kind in ("text", "date"):
            return self.spell(value)
        return bool(value) if self.kind == "boolean" else float(value)


def level_order(level: str) -> tuple[str, str, str]:
    """Sort as a dictionary does, and R in English: by the letters, then accents, then case."""
    accented = unicodedata.normalize("NFKD", level.casefold())
    return "".join(map(_primary_weight, accented)), accented.translate(_ACCENTS), level.swapcase()


# In the order of Unicode's collation, where all of them come before the digits.
_SIGNS = "\t\n _-–—,;:!¡?¿.'‘’\"“”()[]{}@*/\\&#%`^+<=>|~"
_PLAIN_LETTERS = {"æ": "ae", "œ": "oe", "ø": "o", "đ": "d", "ð": "d", "ł": "l", "ı": "i"}
_ACCENTS = str.maketrans("\u0300\u0301", "\u0301\u0300")  # The acute comes before the grave.


@cache
def _primary_weight(char: str) -> str:
    category = unicodedata.category(char)
    if "\u0300" <= char <= "\u036f":
        return ""
    if char in _SIGNS:
        return "\x01" + chr(_SIGNS.index(char))
    if category[0] in "PSZC":
        return ("\x03" if category == "Sc" else "\x02") + char
    return _PLAIN_LETTERS.get(char, char)
