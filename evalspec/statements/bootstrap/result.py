"""The result of `bootstrap`."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from evalspec.arrays import Floats
from evalspec.results.common import Outcome, Result, data_frame

if TYPE_CHECKING:
    import pandas as pd

_TABLE = ("estimate", "se", "bias", "lower", "upper", "failed")


@dataclass(frozen=True)
class Estimate:
    name: str
    estimate: float | None
    se: float | None = None
    bias: float | None = None
    lower: float | None = None
    upper: float | None = None
    interval: str | None = None  # The kind of interval given: `bca`.
    # Monte Carlo errors: how far another seed would move `se`, `lower` and `upper`.
    se_error: float | None = None
    lower_error: float | None = None
    upper_error: float | None = None
    failed: int = 0  # Replicates that gave no value.
    is_share: bool = False  # Of `selection`: `estimate` is the share that picked the term.


@dataclass(frozen=True, kw_only=True, repr=False)
class BootstrapResult(Result):
    kind = "bootstrap"

    estimates: tuple[Estimate, ...]
    reps: int
    level: float
    scheme: str  # As in a spec: `rows`, `stationary(12)`.
    scheme_description: str  # For a sentence: "resampling whole rows".
    interval_descriptions: dict[str, str]  # For a sentence, by kind.
    unique_share: float | None  # The mean share of distinct rows in a resample.
    columns: tuple[str, ...] = ()  # As written after `from`, where that is no formula.
    formula: str | None = None
    outcome: Outcome | None = None
    selected: tuple[str, ...] | None = None  # What a procedure picks on all rows.
    draws: Floats = field(compare=False)  # Reps × estimates; NaN where one failed.

    @property
    def table(self) -> pd.DataFrame:
        """The main figures. `estimates` has them all."""
        columns = {name: [getattr(each, name) for each in self.estimates] for name in _TABLE}
        return data_frame("name", self._labels, columns)

    @property
    def replicates(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.draws, columns=self._labels, copy=True)

    @property
    def _labels(self) -> list[str]:
        """Beside coefficients, which have the terms' names, a share is `selected(term)`."""
        is_mixed = not all(each.is_share for each in self.estimates)
        return [
            f"selected({e.name})" if e.is_share and is_mixed else e.name for e in self.estimates
        ]
