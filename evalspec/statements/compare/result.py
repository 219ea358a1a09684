"""The result of `compare`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from evalspec.arrays import Floats
from evalspec.results.common import Outcome, Result, data_frame

if TYPE_CHECKING:
    import pandas as pd

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Measure:
    """One column of scores: a criterion, with one of its metrics where it takes any."""

    name: str  # `cv`
    criterion: str  # As written, less its metric: `cv(5)`.
    metric: str | None  # `mse`
    label: str  # Unique in its result: `cv(5)`, or `cv(5, metric = mae)`.
    description: str  # For a sentence: "5-fold cross-validation".
    metric_description: str | None  # For a sentence: "mean squared error".
    better: Literal["lower", "higher"]
    held_out: bool
    ignores_search: bool  # In-sample, though a candidate searches.
    best: int | None  # Positions among the candidates.
    simplest: int | None  # The simplest within one standard error of the best.
    details: str = ""  # What follows the description in a paragraph of methods.


@dataclass(frozen=True)
class Score:
    value: float | None
    se: float | None = None
    distance: float | None = None  # From the best; never negative.
    distance_se: float | None = None  # Paired.
    weight: float | None = None  # Akaike's.
    error_rate: float | None = None
    leaked: float | None = None  # Invalid: selected once on all rows.


@dataclass(frozen=True)
class Candidate:
    label: str
    outcome: Outcome
    parameters: float | None
    scores: tuple[Score, ...]  # One for each measure.
    failure: str | None = None  # Why some or all of its scores are None.
    perfect: bool = False
    procedure: str | None = None  # For a sentence: "forward selection by AIC".
    selected: tuple[str, ...] | None = None
    agreement: dict[str, float] | None = None  # The share of training sets that chose each term.
    penalty: float | None = None


@dataclass(frozen=True)
class Lead:
    """The winner against the runner-up."""

    rival: int
    measure: int  # The deciding measure; else the first that has a standard error.
    size: float  # In the measure's units; negative where this measure prefers the rival.
    se: float | None
    p: float | None  # Two-sided, from the corrected paired t.
    real: bool | None  # None where no measure has a standard error to judge by.
    # The few rows (numbered from 1) without which the rival would lead on this measure.
    deciding_rows: tuple[int, ...] = ()


@dataclass(frozen=True)
class Predictions:
    """The winner's held-out predictions."""

    measure: int
    observed: Floats  # For classes, positions in `Outcome.classes`.
    predicted: Floats  # For more than two classes, a column for each.
    weights: Floats


@dataclass(frozen=True, kw_only=True, repr=False)
class CompareResult(Result):
    kind = "compare"

    response: str  # The scale on which predictions are scored.
    measures: tuple[Measure, ...]
    candidates: tuple[Candidate, ...]
    deciding: int  # The measure that picks the winner.
    lead: Lead | None  # None where the winner has no rival.
    predictions: Callable[[], Predictions | None] = field(compare=False)
    list_held_out: Callable[[], pd.DataFrame] = field(compare=False)

    @property
    def winner(self) -> Candidate:
        best = self.measures[self.deciding].best
        assert best is not None, "a comparison without a winner is an error"
        return self.candidates[best]

    @property
    def table(self) -> pd.DataFrame:
        candidates = self.candidates
        columns = {"parameters": [each.parameters for each in candidates]} | {
            measure.label: [each.scores[index].value for each in candidates]
            for index, measure in enumerate(self.measures)
        }
        return data_frame("label", [each.label for each in candidates], columns)

    @property
    def held_out(self) -> pd.DataFrame:
        """A line for each prediction that a candidate made of a row that it had not seen."""
        return self.list_held_out()
