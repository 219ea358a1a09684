"""How far new observations scatter about their predictions: by the model, or by held-out errors."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import numpy as np

from evalspec.arrays import Floats, numbered
from evalspec.errors import FitError
from evalspec.learners.absorbed.many_levels import absorbing
from evalspec.learners.learner import numerical_failures
from evalspec.learners.prediction import Prediction
from evalspec.resampling.samples import generator
from evalspec.resampling.splits import KFold
from evalspec.statements.marginal.model import Questioned
from evalspec.student import critical

_ENOUGH_ERRORS = 10_000  # No further fold is fitted.
_ERRORS_PER_TAIL = 5  # With fewer beyond each end, the two tails are taken to be alike.
_ROWS_PER_BIN = 30
_MOST_BINS = 10
_BEYOND_CHANCE = 0.01  # The p-value at which the errors' size is taken to vary.
_POISSON = 1e-7  # An excess variance so small that the negative binomial is Poisson's.


class Scatter(NamedTuple):
    # From predictions, and the variances of their own errors, to the ends of the intervals.
    ends: Callable[[Prediction, Floats], tuple[Floats, Floats]]
    source: str  # For a sentence, after "come from".


def scatter_of(model: Questioned, level: float) -> Scatter | None:
    """None where the response is no number, or there are too few rows to tell."""
    fit, family = model.fit, model.fit.target.family
    if family.has_classes or family.response == "survival":
        return None
    # Weights may be precisions or sampling weights, and new rows do not say which.
    if model.delta and fit.sample.rows.weights is None and family.quantile is None:
        statistics = fit.statistics()
        if family.response == "count":
            return _of_counts(model, level)
        if family.response == "positive" and "dispersion" in statistics:
            return _of_gamma(statistics["dispersion"], model.delta.inference.df, level)
        if "sigma" in statistics:
            return _of_normal(model, statistics["sigma"], level)
    with suppress(FitError), numerical_failures():
        return _of_held_out(model, level)
    return None


@dataclass(frozen=True)
class _Sizes:
    """The root mean square of errors along the predictions, as a share of that of them all."""

    centres: Floats
    shares: Floats

    @classmethod
    def learn(cls, predicted: Floats, errors: Floats) -> "_Sizes":
        """There is one bin, unless the sizes differ by more than chance (Levene's test)."""
        from scipy.special import fdtrc

        count = min(_MOST_BINS, len(errors) // _ROWS_PER_BIN)
        if count > 1 and np.ptp(predicted) > 0:
            # Equal predictions share a bin.
            edges = np.unique(np.sort(predicted)[np.arange(1, count) * len(errors) // count])
            bins = numbered(edges.searchsorted(predicted, "right"))[1]
            rows, sizes = np.bincount(bins), np.abs(errors)
            means, df = np.bincount(bins, sizes) / rows, (len(rows) - 1, len(errors) - len(rows))
            between, within = rows @ (means - sizes.mean()) ** 2, ((sizes - means[bins]) ** 2).sum()
            if df[0] and fdtrc(*df, between / within * df[1] / df[0]) < _BEYOND_CHANCE:
                shares = np.sqrt(np.bincount(bins, errors**2) / rows / np.mean(errors**2))
                return cls(np.bincount(bins, predicted) / rows, shares.clip(min=1e-3))
        return cls(np.zeros(1), np.ones(1))

    @property
    def vary(self) -> bool:
        return len(self.shares) > 1

    def at(self, predicted: Floats) -> Floats:
        return np.interp(predicted, self.centres, self.shares)


def _own_errors(model: Questioned) -> tuple[Prediction, Floats]:
    fitted = model.fit.predict_at(model.fit.sample.positions)
    return fitted, model.fit.target.y - fitted.centre


def _of_normal(model: Questioned, sigma: float, level: float) -> Scatter:
    assert model.delta is not None
    (fitted, errors), delta = _own_errors(model), model.delta
    is_as_in_r = "se" in model.candidates.setting.options and delta.uncertainty.is_classical
    sizes = _Sizes.learn(fitted.centre * (not is_as_in_r), errors)
    df = max(delta.inference.df, len(errors) - (model.fit.parameters or 0))
    # Each variance has its own degrees of freedom (Banerjee, 1961).
    own, of_mean = critical(df / len(sizes.shares), level), critical(delta.uncertainty.df, level)

    def ends(found: Prediction, variances: Floats) -> tuple[Floats, Floats]:
        half = np.sqrt((own * sigma * sizes.at(found.centre)) ** 2 + of_mean**2 * variances)
        return found.centre - half, found.centre + half

    varies = ", which varies with the prediction," * sizes.vary
    return Scatter(ends, f"the residual variance{varies} and that of the estimates")


def _of_counts(model: Questioned, level: float) -> Scatter:
    """A negative binomial with the variance of the counts and that of the estimates together."""
    fitted, errors = _own_errors(model)
    kept = 1.0 if fitted.extra_zeros is None else 1 - fitted.extra_zeros
    squares, excess = fitted.centre**2 / kept, 0.0
    if fitted.theta is None:  # What the counts vary by beyond Poisson's rule (moments).
        surplus = errors**2 - fitted.centre - squares * (1 - kept)
        excess = max(0.0, float(surplus.sum() / squares.sum()))

    def ends(found: Prediction, variances: Floats) -> tuple[Floats, Floats]:
        from scipy.stats import nbinom

        zeros = 0.0 if found.extra_zeros is None else found.extra_zeros
        own = excess if found.theta is None else 1 / found.theta
        shape = 1 / np.maximum((1 + own) * (1 + variances / found.centre**2) - 1, _POISSON)
        chance = shape / (shape + found.centre / (1 - zeros))
        lower, upper = (
            nbinom.ppf(np.clip((tail - zeros) / (1 - zeros), 0, 1), shape, chance).clip(min=0)
            for tail in ((1 - level) / 2, (1 + level) / 2)
        )
        return lower, upper

    source = "the model's distribution of counts, widened by the error of the estimates"
    return Scatter(ends, source + " and by any overdispersion" * (fitted.theta is None))


def _of_gamma(dispersion: float, df: float, level: float) -> Scatter:
    from scipy.special import gammaincinv, ndtr

    tail = ndtr(-critical(df, level))  # Further out, since the dispersion is an estimate.

    def ends(found: Prediction, variances: Floats) -> tuple[Floats, Floats]:
        shape = 1 / ((1 + dispersion) * (1 + variances / found.centre**2) - 1)
        lower, upper = (gammaincinv(shape, e) * found.centre / shape for e in (tail, 1 - tail))
        return lower, upper

    return Scatter(ends, "the model's gamma distribution, widened by the error of the estimates")


def _of_held_out(model: Questioned, level: float) -> Scatter:
    """Cross-conformal intervals (Vovk, 2015), about the fit to all rows."""
    predicted, errors = _held_out(model)
    sizes = _Sizes.learn(predicted, errors)
    low, high = _limits(errors / sizes.at(predicted), level)
    response = model.fit.target.family.response
    least = -np.inf if response == "number" else 0

    def ends(found: Prediction, _: Floats) -> tuple[Floats, Floats]:
        size = sizes.at(found.centre)
        lower, upper = ((found.centre + each * size).clip(min=least) for each in (low, high))
        return (lower.round(), upper.round()) if response == "count" else (lower, upper)

    varies = ", whose size varies with the prediction" * sizes.vary
    return Scatter(ends, f"{len(errors):,} held-out errors of cross-validation{varies}")


def _held_out(model: Questioned) -> tuple[Floats, Floats]:
    """Predictions and their errors. Any search is made afresh, and folds keep groups and times."""
    learner, sample = absorbing(model.final.finalist.learner), model.candidates.everything
    splits = KFold().split(sample, generator(model.candidates.setting.seed, "predict"))
    tested = np.cumsum(np.diff(splits.tested.bounds)[::-1])
    first = max(0, len(splits) - 1 - int(tested.searchsorted(_ENOUGH_ERRORS)))
    samples, rows = splits.batch(sample, first, len(splits))
    predicted = learner.fit_many(samples).predict(rows).centre
    errors = learner.target.y[rows.positions] - predicted
    if (is_known := np.isfinite(errors)).sum() < 2:
        raise FitError("it predicts too few held-out rows")
    return predicted[is_known], errors[is_known]


def _limits(errors: Floats, level: float) -> tuple[float, float]:
    count = len(errors)
    if (beyond := int((count + 1) * (1 - level) / 2 + 1e-9)) >= _ERRORS_PER_TAIL:
        ordered = np.sort(errors)
        return ordered[beyond - 1], ordered[-beyond]
    # A quantile, or a prediction made elsewhere, need not lie amid the observations.
    centre = float(errors.mean())
    sizes = np.sort(np.abs(errors - centre)) * np.sqrt((count + 1) / (count - 1))
    if (rank := ceil((count + 1) * level - 1e-9)) <= count:
        half = sizes[rank - 1]
    else:
        half = max(critical(count - 1, level) * np.sqrt(np.mean(sizes**2)), sizes[-1])
    return centre - half, centre + half
