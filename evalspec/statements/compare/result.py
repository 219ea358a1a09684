"""The result of `compare`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from evalspec.arrays import Floats, Ints
from evalspec.results.common import Outcome, Result, data_frame

if TYPE_CHECKING:
    import pandas as pd

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Ahead:
    """What a measure tested under `time`."""

    horizon: int  # The steps from the last response that is known to the one that is forecast.
    from_fit: int  # The most steps from the last row of a fit to one that it forecasts.
    first: float  # The times tested.
    last: float
    naive: float | None  # The score of repeating the last value.
    positions: Ints = field(compare=False, repr=False)  # Of the rows tested, among those used.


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
    ideal: float | None = None  # The best score, where that lies at neither end.
    baseline: float | None = None  # The score without any predictor,
    baseline_words: str = ""  # and what is predicted then: "predicting the mean".
    ahead: Ahead | None = None
    is_rolling: bool = False  # Whether each tested time has an origin of its own.

    @property
    def is_bare(self) -> bool:
        """Whether it is a metric of given predictions, for which nothing is split."""
        return self.name == self.metric


@dataclass(frozen=True)
class Score:
    value: float | None
    se: float | None = None
    distance: float | None = None  # From the best; never negative.
    distance_se: float | None = None  # Paired.
    weight: float | None = None  # Akaike's.
    error_rate: float | None = None
    leaked: float | None = None  # Invalid: selected once on all rows.
    lower: float | None = None  # Of its 95% interval.
    upper: float | None = None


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
    is_given: bool = False  # Whether it was predicted elsewhere.


@dataclass(frozen=True)
class Lead:
    """The winner against the best of the others."""

    rival: int
    measure: int  # The deciding measure; else the first that has a standard error.
    size: float  # In the measure's units; negative where this measure prefers the rival.
    se: float | None
    p: float | None  # Two-sided.
    real: bool | None  # None where no test suits the pair.
    # The few rows (numbered from 1) without which the rival would lead on this measure.
    deciding_rows: tuple[int, ...] = ()
    test: str | None = None  # For a sentence: "DeLong's test".


@dataclass(frozen=True)
class DroppedTerm:
    """A term that `drop_one` left out."""

    label: str
    whole: int  # The candidate that has all the terms,
    reduced: int  # and the one that lacks this.
    matters: bool | None  # Whether predictions are clearly worse without it; None if untested.


@dataclass(frozen=True)
class Corrected:
    """The winner's deciding score, less the luck of being the best of many."""

    value: float
    lower: float | None
    upper: float | None
    error_rate: float | None


@dataclass(frozen=True)
class RareClass:
    name: str
    rows: int  # Among those tested.
    caught: int
    false_alarms: int


@dataclass(frozen=True)
class Classified:
    """The winner's predicted classes."""

    error_rate: float | None
    baseline: float | None  # The error rate of always answering the commonest class.
    commonest: str
    rare: RareClass | None = None
    threshold: float | None = None  # Where the spec sets it, or has it tuned.
    is_tuned: bool = False


@dataclass(frozen=True)
class Predictions:
    """The winner's held-out predictions."""

    measure: int | None  # None where no measure holds rows out, and they are fitted values.
    observed: Floats  # For classes, positions in `Outcome.classes`.
    predicted: Floats  # For more than two classes, a column for each.
    weights: Floats
    classes: Floats | None = None  # Those that are predicted, where a threshold decides them.
    form: str | None = None  # Of those that are given: "probability", "class", "score" or "number".
    rows: int | None = None  # How many were tested, where a row may have been several times.


@dataclass(frozen=True, kw_only=True, repr=False)
class CompareResult(Result):
    kind = "compare"

    response: str  # The scale on which predictions are scored.
    measures: tuple[Measure, ...]
    candidates: tuple[Candidate, ...]
    deciding: int  # The measure that picks the winner.
    recommended: int  # The winner: the best by that measure, unless the simplest is asked for.
    contenders: tuple[int, ...]  # Those not shown to predict worse than the best.
    lead: Lead | None  # None where the winner has no rival.
    stated: int | None = None  # The measure whose score the verdict gives.
    rows_tested: int | None = None  # By that measure; None where it holds none out.
    corrected: Corrected | None = None
    dropped: tuple[DroppedTerm, ...] = ()
    classified: Classified | None = None
    predictions: Callable[[], Predictions | None] = field(compare=False)
    list_held_out: Callable[[], pd.DataFrame] = field(compare=False)

    @property
    def winner(self) -> Candidate:
        return self.candidates[self.recommended]

    @property
    def is_given(self) -> bool:
        return all(each.is_given for each in self.candidates)

    @property
    def noun(self) -> str:
        return "prediction" if self.is_given else "model"

    @property
    def table(self) -> pd.DataFrame:
        """The scores, and after them their standard errors and distances from the best."""
        candidates = self.candidates
        columns = {"parameters": [each.parameters for each in candidates]}
        for index, measure in enumerate(self.measures):
            columns[measure.label] = [each.scores[index].value for each in candidates]
        for index, measure in enumerate(self.measures):
            for heading, key in (("se", "se"), ("Δ", "distance"), ("Δ se", "distance_se")):
                figures = [getattr(each.scores[index], key) for each in candidates]
                if any(each is not None for each in figures) and (key == "se" or len(figures) > 1):
                    columns[f"{measure.label} {heading}"] = figures
        return data_frame("label", [each.label for each in candidates], columns)

    @property
    def held_out(self) -> pd.DataFrame:
        """A line for each prediction that a candidate made of a row that it had not seen."""
        return self.list_held_out()
