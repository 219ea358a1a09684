"""The result of `forecast`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from evalspec.arrays import Floats
from evalspec.results.common import Outcome, Result
from evalspec.statements.continuation.forecasts import Forecasts

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Past:
    """What was observed of one series."""

    times: Floats
    values: Floats  # On the original scale, where the forecasts have one.


@dataclass(frozen=True, kw_only=True, repr=False)
class ForecastResult(Result):
    kind = "forecast"

    formula: str
    outcome: Outcome
    horizon: int
    level: float
    forecasts: Forecasts
    pasts: dict[str, Past]  # Of the first few series, by name.

    @property
    def table(self) -> pd.DataFrame:
        return self.forecasts.table(self.time or "time", self.group)

    def label(self, row: int) -> str:
        """A forecast's time, or how far ahead it is where uneven times do not tell."""
        assert self.timing is not None
        time = self.forecasts.times.values[row]
        return self.timing.spell(time) if time == time else f"+{self.forecasts.ahead[row]}"
