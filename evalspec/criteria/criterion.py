"""What every criterion can do, and the form of its answer."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np

from evalspec.arrays import Floats, Ints, blocks, sums_by
from evalspec.criteria.overlap import variance_over_time
from evalspec.criteria.units import UnitLosses, unit_labels
from evalspec.errors import FitError
from evalspec.learners.family import AnyTarget
from evalspec.learners.fit import Fit
from evalspec.learners.learner import Learner
from evalspec.learners.prediction import Prediction
from evalspec.metrics import Metric, Tested
from evalspec.resampling.samples import Rows, RowSets, Sample

_EXACT = 1e-10  # An error this small, as a share of the response's spread, is rounding.
_CACHED_CELLS = 2**16  # Fits the CPU's cache.
_MOST_PARTS = 100_000  # Merging more rows than this moves a standard error by about 0.2%.


@dataclass(frozen=True)
class Spread:
    """The mean loss of each part that was tested, from which standard errors follow."""

    losses: Floats  # Rounds × parts, as are the weights.
    weights: Floats
    slope: float  # Of the score, with respect to the mean loss.
    # Nadeau and Bengio's factor: the parts share their training rows, so they vary too little.
    inflation: float
    units: UnitLosses
    response_variance: float  # What R² is measured against.
    # Parts that were dealt the classes in proportion are too much alike to show a score's error.
    is_stratified: bool = False
    horizon: int | None = None  # Where each part is one time, forecast from so many steps before.

    @cached_property
    def uncertainty(self) -> tuple[float, float]:
        """The variance of the mean loss, and its degrees of freedom."""
        if self.horizon:
            return variance_over_time(self.losses[0], self.weights[0], self.horizon)
        return self.units.uncertainty()

    @cached_property
    def mean(self) -> float:
        return float((self.losses * self.weights).sum() / self.weights.sum())

    @property
    def df(self) -> int:
        return self.losses.shape[1] - 1


def errors_of(spreads: Sequence[Spread], rival: Spread | None = None) -> Floats:
    """The standard errors of scores on the same parts, or the corrected ones of their distances."""
    variances, first = np.full(len(spreads), np.nan), spreads[0]
    if not first.df:
        return variances
    for some in blocks(len(spreads), 1 + _CACHED_CELLS // first.losses.size):
        losses = np.array([each.losses for each in spreads[some]])
        gaps = losses - rival.losses if rival else losses
        if horizon := first.horizon:
            variances[some] = [variance_over_time(g[0], first.weights[0], horizon)[0] for g in gaps]
        else:
            variances[some] = variance_of_mean(gaps, first.weights)
    slopes = np.array([each.slope for each in spreads])
    if rival is None:
        return np.sqrt(variances) * slopes
    return np.sqrt(variances * first.inflation) * (slopes + rival.slope) / 2


def variance_of_mean(losses: Floats, weights: Floats) -> Floats:
    """The variance of one round's mean loss. The last two axes are rounds × parts."""
    shares, parts = weights / weights.sum(axis=-1, keepdims=True), weights.shape[-1]
    deviations = shares * (losses - (shares * losses).sum(axis=-1, keepdims=True))
    return (deviations**2).sum(axis=-1).mean(axis=-1) * parts / (parts - 1)


@dataclass(frozen=True)
class Assessment:
    value: float  # NaN where there is none.
    spread: Spread | None = None
    is_unbeatable: bool = False  # A perfect fit has no likelihood, yet nothing does better.


@dataclass(frozen=True, kw_only=True, eq=False)
class Criterion(ABC):
    """Scoring has three stages, so that the middle one can be shared out among workers."""

    held_out: ClassVar[bool] = False

    name: str
    label: str
    description: str
    details: str = ""  # What follows the description in a paragraph of methods.
    metrics: tuple[Metric, ...] = ()
    direction: Literal["lower", "higher"] = field(default="lower", repr=False)

    def better(self, measure: int) -> Literal["lower", "higher"]:
        return self.metrics[measure].better if self.metrics else self.direction

    def on_all_rows(self, fitted: Fit) -> Any:
        """What is needed of the fit to the whole sample. May raise `FitError`."""
        return None

    def pieces(self, sample: Sample, batch: int) -> Sequence[Any]:
        """The rest of the work, for learners that fit a `batch` of samples at once."""
        return ()

    @property
    def shared_work(self) -> Hashable:
        """Equal for criteria whose pieces are the same, and so are done only for the first."""
        return self

    def own_part(self, gathered: Any) -> Any:
        """What it needs of the findings of that work."""
        return gathered

    def on_piece(self, piece: Any, learners: Sequence[Learner], sample: Sample) -> list[Any]:
        """Each learner's findings on one piece, or its `FitError`."""
        raise NotImplementedError

    def gather(self, so_far: Any, findings: Any) -> Any:
        """Adds one piece's findings to those before it, which at first are None."""
        raise NotImplementedError

    def condense(self, gathered: Any, piece: Any, target: AnyTarget, sample: Sample) -> None:
        """Sums up what is complete once this piece is gathered, so that it need not be kept."""
        return

    @abstractmethod
    def assess(self, whole: Any, gathered: Any, sample: Sample) -> list[Assessment]:
        """Returns a score for each metric, or just one for a criterion that takes none."""

    def fits(self, sample: Sample) -> int:
        """How many times each candidate is fitted."""
        return 0

    def has_formula(self, sample: Sample) -> bool:
        """Whether a learner's `leave_one_out` can stand in for those fits."""
        return False


def tested(
    target: AnyTarget, observed: Floats, prediction: Prediction, weights: Floats, numbers: Ints
) -> Tested:
    """Rows that are ready to be scored. Raises `FitError` if one has no prediction."""
    predicted = prediction.centre
    if not (finite := np.isfinite(predicted)).all():
        row = numbers[finite.reshape(len(numbers), -1).all(axis=1).argmin()] + 1
        raise FitError(f"its prediction for row {row} is not a finite number")
    if predicted.ndim == 1 and _is_exact(observed, predicted, target):
        predicted = observed
    fields = vars(prediction).items()
    parts = {name: each for name, each in fields if each is not None and name != "centre"}
    lacks_shape = not parts.keys() >= set(target.family.shape or ())
    deviance = target.family.scoring_deviance
    return Tested(observed, predicted, weights, deviance, parts, lacks_shape=lacks_shape)


def _is_exact(observed: Floats, predicted: Floats, target: AnyTarget) -> bool:
    """Perfect fits must tie, not be ranked by their rounding errors."""
    limit = _EXACT * target.spread
    return abs(observed[0] - predicted[0]) <= limit and np.abs(observed - predicted).max() <= limit


def observed_in(sample: Sample, target: AnyTarget) -> Floats:
    return target.observed if sample.response is None else sample.response


def tested_in(
    sample: Sample, target: AnyTarget, rows: RowSets | Sample, prediction: Prediction
) -> Tested:
    observed = rows.pick(observed_in(sample, target))
    weights, numbers = rows.pick(sample.weights), rows.pick(sample.rows.numbers)
    return tested(target, observed, prediction, weights, numbers)


def mean_losses(metrics: Sequence[Metric], rows: Tested) -> Floats:
    return np.array([rows.weights @ metric.loss(rows) for metric in metrics]) / rows.weights.sum()


def variance_of(values: Floats, weights: Floats) -> float:
    """The mean squared deviation from the mean, which is what R² is measured against."""
    return float(weights @ (values - weights @ values / weights.sum()) ** 2 / weights.sum())


def from_parts(
    metric: Metric,
    sums: Floats,
    weights: Floats,
    variance: float,
    inflation: float,
    units: UnitLosses | None = None,
    is_stratified: bool = False,
) -> Assessment:
    """The score, from the weighted loss and the weight of each part: rounds × parts.

    Without `units`, the parts of the first round stand for them.
    """
    loss = sums.sum() / weights.sum()
    value, nudge = metric.finish(loss, variance), 1e-6 * abs(loss)
    slope = abs(metric.finish(loss + nudge, variance) - value) / nudge if nudge else 1.0
    units = units or UnitLosses(sums[0], weights[0])
    spread = Spread(
        sums / weights, weights, float(slope), inflation, units, variance, is_stratified
    )
    return Assessment(float(value), spread)


def from_rows(
    metrics: Sequence[Metric], scored: Tested, rows: Rows, inflation: float
) -> list[Assessment]:
    """The scores of one set of predictions for all these rows."""
    parts = unit_labels(rows, _MOST_PARTS)
    weights = sums_by(parts, scored.weights)[None]
    variance = variance_of(scored.observed, scored.weights)
    sums = (sums_by(parts, scored.weights * each.loss(scored))[None] for each in metrics)
    return [
        from_parts(metric, metric_sums, weights, variance, inflation)
        for metric, metric_sums in zip(metrics, sums, strict=True)
    ]
