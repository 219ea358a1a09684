"""The times of a result's rows, and how to write one."""

from dataclasses import dataclass, field

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.column import Column

# What is left of a date and time once whatever a step cannot change is dropped.
_CHARACTERS = {"year": 4, "half-year": 7, "quarter": 7, "month": 7}


@dataclass(frozen=True, eq=False)
class Timing:
    times: Floats = field(repr=False)  # Of the rows used, which are in their order.
    series: Ints = field(repr=False)
    steps: Ints = field(repr=False)
    groups: Column | None = field(repr=False)  # The value of `group` for each series.
    is_date: bool
    unit: str  # Of one step, for a sentence: "month".
    period: int

    def name_of(self, series: int) -> str:
        return self.groups.spell(self.groups.values[series]) if self.groups else ""

    def plain(self, time: float) -> float | str | None:
        """For JSON: a number, or a date in ISO 8601."""
        if np.isnan(time):
            return None
        return Column("date", self.times).spell(time) if self.is_date else float(time)

    def spell(self, time: float) -> str:
        if not self.is_date:
            return f"{time:.10g}"
        text = str(np.datetime64(round(time * 86_400), "s")).replace("T", " ")
        has_hours = bool((self.times[-100:] % 1).any())
        return text[: _CHARACTERS.get(self.unit, 19 if has_hours else 10)].removesuffix(":00")
