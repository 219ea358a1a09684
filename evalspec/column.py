"""One typed column, in the form that all the computing shares."""

from dataclasses import dataclass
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


def level_order(level: str) -> tuple[str, str]:
    """Sort as R does in an English locale, so that `no` comes before `Yes`."""
    return level.casefold(), level.swapcase()
