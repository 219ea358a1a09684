"""How far a forecast may miss: by the model's own account, or by its errors in the past."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.errors import FitError
from evalspec.learners.fit import Fit
from evalspec.learners.forecasting.origins import Forecaster, fit_spans, fits_together
from evalspec.learners.learner import Learner, numerical_failures
from evalspec.learners.prediction import NewRows, Prediction, When
from evalspec.plan.candidates import Candidates
from evalspec.resampling.origins import MOST_BY_DEFAULT, clock_of
from evalspec.results.common import Uncertainty
from evalspec.statements.continuation.future import Future
from evalspec.student import critical

_REFITS = 10  # Of a learner whose fits are slow. Each then serves the origins up to the next.
# As shares of the times: the later, where too few rows precede the first.
_FIRST_ORIGINS = (0.5, 0.8)
_FEWEST_ERRORS = 4
_MOST_ERRORS = 2_000_000
_THINNED_FROM = 10_000_000  # Errors. Where a long horizon would take more, origins are spaced out.
_NUDGE = 1e-3  # Of a standard error, for a numerical derivative.
_LEAST_LAGS = 4  # Over which the errors' correlation is counted, however short the horizon.


class Width(NamedTuple):
    """The standard deviation of each forecast's error, and its degrees of freedom."""

    sd: Floats
    df: Floats | float

    def half(self, level: float) -> Floats:
        return self.sd * critical(self.df, level)


@dataclass(frozen=True)
class Continued:
    """A fit to all of a candidate's own rows, and the future that it is asked about."""

    candidates: Candidates
    learner: Learner
    fit: Fit
    future: Future

    @property
    def is_fed(self) -> bool:
        when = self.future.when
        return (
            self.future.feed.least_lag(self.fit.design.values) < (when.steps - when.origins).max()
        )

    def forecast(self, predict: Callable[[NewRows], Prediction], shock: float = 0) -> Prediction:
        when, inputs = self.future.when, Forecaster({0: self.fit}).inputs
        fits = np.zeros_like(when.steps)
        return self.future.feed.forecast(lambda rows, _: predict(rows), inputs, fits, when, shock)

    def by_series(self, values: Floats) -> Floats:
        return values.reshape(len(np.unique(self.future.when.series)), -1)


def of_mean(model: Continued, means: Floats, uncertainty: Uncertainty) -> Width:
    """What the estimates leave uncertain, by the delta method through every step that is fed."""
    inference = model.fit.inference
    assert inference is not None
    errors = np.sqrt(np.diag(uncertainty.covariance))

    def slope(move: Floats) -> Floats:
        estimates = inference.estimates + move
        moved = model.forecast(lambda rows: inference.predict(rows, estimates))
        return (moved.centre - means) / _NUDGE

    slopes = np.array([slope(move) for move in _NUDGE * np.diag(errors)])
    correlations = uncertainty.covariance / np.outer(errors, errors)
    return Width(np.sqrt(np.einsum("ki,kl,li->i", slopes, correlations, slopes)), uncertainty.df)


def of_regression(model: Continued, means: Floats, mean: Width) -> Width:
    """Each step's error lasts as long as the lags pass it on, which a small shock traces."""
    assert model.fit.inference is not None
    sigma = model.fit.statistics()["sigma"]
    shocked = model.forecast(model.fit.predict, _NUDGE * sigma).centre
    lasting = model.by_series(shocked - means) / _NUDGE
    lasting[:, 0] = sigma
    return Width(np.sqrt((lasting**2).cumsum(axis=1).ravel() + mean.sd**2), model.fit.inference.df)


def of_past_errors(model: Continued) -> tuple[Width, int] | None:
    """From forecasts of the later times; and the longest horizon at which there were enough.

    Beyond that, errors are taken to grow as a random walk's do.
    """
    for share in _FIRST_ORIGINS:
        with suppress(FitError), numerical_failures():
            errors, spacing = _past_errors(model, share)
            break
    else:
        return None
    errors = errors[np.unique(model.future.when.series)]
    counts, squares = np.isfinite(errors).sum(axis=1), np.nansum(errors**2, axis=1)
    df = counts / _overlap(np.nan_to_num(errors), spacing)
    is_few = counts < _FEWEST_ERRORS  # Such a series borrows from all the others.
    sd = np.sqrt(np.where(is_few, squares.sum(axis=0) / counts.sum(axis=0), squares / counts))
    if not (reach := int((~is_few).any(axis=0).cumprod().sum())):
        return None
    horizons = np.arange(len(model.future.when.steps) // len(sd))
    seen = horizons.clip(max=reach - 1)
    sd = np.maximum.accumulate(sd[:, seen] * np.sqrt((horizons + 1) / (seen + 1)), axis=1)
    return Width(sd.ravel(), df[:, seen].clip(min=_FEWEST_ERRORS).ravel()), reach


def _overlap(errors: Floats, spacing: int) -> Floats:
    """For each horizon, how many errors tell as much of their variance as one independent error."""
    times, horizons = errors.shape[1:]
    sizes = np.sqrt((errors**2).sum(axis=1, keepdims=True))
    scaled = errors / np.where(sizes > 0, sizes, 1)
    power = (np.abs(np.fft.rfft(scaled, 2 * times, axis=1)) ** 2).mean(axis=0)
    correlations = np.fft.irfft(power, axis=0)[1:times]
    counts = np.arange(1, times)[:, None] <= (np.arange(horizons) // spacing).clip(min=_LEAST_LAGS)
    return 1 + 2 * (correlations**2 * counts).sum(axis=0)


def _past_errors(model: Continued, share: float) -> tuple[Floats, int]:
    """Series × origins × horizons, with NaN where there is none; and the origins' spacing."""
    sample, future = model.candidates.everything, model.future
    clock, horizon = clock_of(sample), int((future.when.steps - future.when.origins).max())
    times = np.unique(clock.steps)
    first, each = max(int(share * len(times)) - 1, 0), horizon * len(clock.names)
    most = min(MOST_BY_DEFAULT + horizon, max(2 * _FEWEST_ERRORS + horizon, _MOST_ERRORS // each))
    origins, spacing = times[first:-1][-most:], 1
    if len(origins) > (room := max(4 * _FEWEST_ERRORS, _THINNED_FROM // each)):
        origins = times[first:-1][-2 * horizon :]  # Half of these see the whole horizon.
        spacing = -(-len(origins) // room)
        # In step with the last time: if that keeps them to one season, it is the forecast's own.
        origins = origins[len(origins) % spacing :: spacing]
    if not len(origins):
        raise FitError("there is one time")
    ends = (
        origins if fits_together(model.learner, sample) else origins[:: -(-len(origins) // _REFITS)]
    )
    stops = clock.steps.searchsorted(ends, "right")
    forecaster = fit_spans(model.learner, sample, 0 * stops, stops)
    horizon = min(horizon, int(times[-1] - origins[0]))
    rows, ahead = _pairs(clock.steps, origins, horizon)
    when = When.of(clock.take(rows), ahead)
    fits = ends.searchsorted(when.origins, "right") - 1
    found = forecaster.forecast(fits, when, future.feed, model.candidates.inputs, rows)
    errors = np.full((len(clock.names), len(origins), horizon), np.nan)
    places = when.series, origins.searchsorted(when.origins), ahead - 1
    errors[places] = model.learner.target.observed[rows] - found.centre
    return errors, spacing


def _pairs(steps: Ints, origins: Ints, horizon: int) -> tuple[Ints, Ints]:
    """Each row that lies within the horizon of an origin, once for each, and how far beyond it."""
    starts, stops = steps.searchsorted([origins, origins + horizon], "right")
    rows = np.concatenate([np.arange(*ends) for ends in zip(starts, stops, strict=True)])
    return rows, steps[rows] - origins.repeat(stops - starts)
