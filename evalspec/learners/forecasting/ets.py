"""`ets()`: exponential smoothing, in whichever of R's `ets` forms has the least AICc."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.design.encoding import Design
from evalspec.errors import FitError, counted
from evalspec.host import ignoring_warnings
from evalspec.learners.family import AnyTarget
from evalspec.learners.fit import Remark
from evalspec.learners.forecasting.baselines import NAIVE
from evalspec.learners.forecasting.series import SeriesLearner, SeriesModel, alone
from evalspec.learners.learner import Learner
from evalspec.learners.special import SpecialKind

_LONGEST_PERIOD = 24  # R's limit too: beyond it, the seasons are too many to estimate one by one.
_EDGE = 1e-4  # How near a smoothing parameter may come to 0 or 1.
_DAMPING = (0.8, 0.98)
_FIRST_ALPHAS = (0.1, 0.6)  # The likelihood often has one peak for a slow level and one for a fast.
_EXACT = 1e-10  # Of the series' size: errors so small are rounding.


class Form(NamedTuple):
    """As `solvers/smoothing.py` numbers them."""

    is_relative: int
    trend: int
    season: int
    period: int

    @property
    def name(self) -> str:
        trend = ("N", "A", "Ad")[self.trend]
        return f"ETS({'AM'[self.is_relative]},{trend},{'NAM'[self.season]})"

    @property
    def is_free(self) -> list[bool]:
        """For each of the kernel's parameters."""
        trend, season = self.trend > 0, self.season > 0
        return [True, trend, season, self.trend == 2, True, trend, *[True] * (self.period - 1)]


@dataclass(eq=False)
class Ets(SeriesModel):
    form: Form
    values: Floats  # The kernel's parameters, for the series divided by `scale`.
    y: Floats
    scale: float
    period: int  # Of the calendar, whether or not the form has seasons.
    is_finished: bool = False

    def __post_init__(self) -> None:
        self.parameters = sum(self.form.is_free)
        means = self._smoothed(self.y)[0][:-1]
        sizes = np.where(np.isnan(self.y), np.nan, means if self.form.is_relative else self.scale)
        errors = (self.y - means) / sizes
        self.n, squares = int(np.isfinite(errors).sum()), np.nansum(errors**2)
        self.is_perfect = bool(squares < _EXACT**2 * self.n)
        # In shares of the forecast or of the scale. As in Akaike's final prediction error, it
        # allows both for the fit's pull on its own errors, as R does, and for the estimates' error.
        self.variance = squares / (self.n - self.parameters) * (1 + self.parameters / self.n)
        self.log_likelihood = float(
            -self.n / 2 * (1 + np.log(2 * np.pi * squares / self.n)) - np.nansum(np.log(sizes))
        )

    def _smoothed(self, y: Floats) -> tuple[Floats, Floats]:
        """The forecast of each value and of the next, and the scaled state before each."""
        from evalspec.solvers.smoothing import smooth

        means, states = np.zeros(len(y) + 1), np.zeros((len(y) + 1, 2 + self.form.period))
        form = np.array(self.form, dtype=np.intp)
        smooth(self.values, form, np.append(y / self.scale, np.nan), means, states)
        return means * self.scale, states

    def _ahead(self, y: Floats, origins: Ints, steps: Ints) -> tuple[Floats, Floats]:
        """The level with its trend at each step, and the step's season."""
        states, ahead = self._smoothed(y)[1][origins + 1], steps - origins
        damped = np.cumsum(self.values[3] ** np.arange(1, ahead.max(initial=0) + 1))[ahead - 1]
        seasons = states[np.arange(len(steps)), 2 + steps % self.form.period]
        return states[:, 0] + damped * states[:, 1], seasons

    def forecast(self, y: Floats, origins: Ints, steps: Ints) -> Floats:
        levels, seasons = self._ahead(y, origins, steps)
        return self.scale * (levels * seasons if self.form.season == 2 else levels + seasons)

    def variances(self, y: Floats, horizon: int) -> Floats:
        """Hyndman, Koehler, Ord and Snyder (2008), chapter 6; for class 3, an approximation."""
        form, last = self.form, int(np.flatnonzero(~np.isnan(y))[-1])
        ahead = np.arange(1, len(y) - last + horizon)
        levels, seasons = self._ahead(y, np.full(len(ahead), last), last + ahead)
        alpha, beta, gamma, phi = self._smoothing
        carried = alpha + beta * np.cumsum(phi**ahead)  # How much of an error lasts so many steps.
        if form.season == 1:
            levels, carried = levels + seasons, carried + gamma * (ahead % form.period == 0)
        if not form.is_relative:
            variances = self.variance * (1 + np.r_[0, np.cumsum(carried[:-1] ** 2)])
            return self.scale**2 * variances[-horizon:]
        squares = levels**2
        for step in range(1, len(ahead)):
            squares[step] += self.variance * carried[:step] ** 2 @ squares[step - 1 :: -1]
        squares *= 1 + self.variance
        if form.season != 2:
            return self.scale**2 * (squares - levels**2)[-horizon:]
        squares *= (1 + gamma**2 * self.variance) ** ((ahead - 1) // form.period)
        return ((self.scale * seasons) ** 2 * (squares - levels**2))[-horizon:]

    def residuals(self, y: Floats) -> Floats:
        return y - self._smoothed(y)[0][:-1]

    @property
    def _smoothing(self) -> list[float]:
        alpha, beta, gamma, phi = self.values[:4].tolist()
        return [alpha, alpha * beta, (1 - alpha) * gamma, phi]

    def coefficients(self) -> dict[str, float]:
        named = zip(
            ("alpha", "beta", "gamma", "phi"), self._smoothing, self.form.is_free, strict=False
        )
        return {name: value for name, value, is_free in named if is_free}

    def remarks(self) -> Iterator[Remark]:
        message = (
            "On all rows, AICc chose {names}{where}: the letters are its error, trend and season."
        )
        yield Remark("ets-form", message, (self.form.name,))
        if self.period > _LONGEST_PERIOD:
            message = (
                f"`ets` leaves out the seasons, since the period is over {_LONGEST_PERIOD}. "
                "`snaive` and `seasonal` can use them."
            )
            yield Remark("ets-long-period", message)

    def finished(self) -> "Ets":
        """statsmodels has no smoothing across gaps."""
        if self.is_finished or self.is_perfect or np.isnan(self.y).any():
            return self
        with ignoring_warnings(""):
            model = self._library(self.y / self.scale)
            found = model.fit(self._as_library(1.0), disp=False, return_params=True)
        fitted = replace(self, values=self._from_library(np.array(found)), is_finished=True)
        # It starts a little way off from where it is told to, and may not get back.
        return fitted if fitted.log_likelihood >= self.log_likelihood else self

    def library_model(self, y: Any, regressors: Any) -> Any:
        with ignoring_warnings(""):
            return None if y.isna().any() else self._library(y).smooth(self._as_library(self.scale))

    def _library(self, y: Any) -> Any:
        from statsmodels.tsa.exponential_smoothing.ets import ETSModel

        form, kinds = self.form, (None, "add", "mul")
        trend = kinds[form.trend > 0], form.trend == 2
        return ETSModel(y, kinds[1 + form.is_relative], *trend, kinds[form.season], form.period)

    def _as_library(self, scale: float) -> Floats:
        """statsmodels lists the seasons backwards, and makes the first neutral, not their mean."""
        form, (level, slope), seasons = self.form, self.values[4:6], self.values[6:]
        seasons = np.append(seasons, form.period * (form.season == 2) - seasons.sum())
        if form.season == 2:
            level, slope, seasons = level * seasons[0], slope * seasons[0], seasons / seasons[0]
        else:
            level, seasons = level + seasons[0], (seasons - seasons[0]) * scale
        values = np.array([*self._smoothing, level * scale, slope * scale])
        return np.r_[values[form.is_free[:6]], seasons[::-1] if form.season else []]

    def _from_library(self, found: Floats) -> Floats:
        values, is_free = self.values.copy(), self.form.is_free[:6]
        values[np.flatnonzero(is_free)] = found[: sum(is_free)]
        values[1:3] /= values[0], 1 - values[0]
        seasons = found[sum(is_free) :][::-1]
        if self.form.season == 2:
            values[4:6], values[6:] = values[4:6] * seasons.mean(), seasons[:-1] / seasons.mean()
        elif self.form.season:
            values[4], values[6:] = values[4] + seasons.mean(), seasons[:-1] - seasons.mean()
        return values


def _forms(y: Floats, period: int) -> list[Form]:
    """Those that the series can support. Absolute errors about multiplied seasons are unstable."""
    n, is_positive = int(np.isfinite(y).sum()), np.nanmin(y) > 0
    has_seasons = 1 < period <= _LONGEST_PERIOD and n >= 2 * period
    forms = (
        Form(is_relative, trend, season, period if season else 1)
        for is_relative, trend, season in product(
            range(1 + is_positive), range(3), range(3 if has_seasons else 1)
        )
        if is_relative or season < 2
    )
    return [form for form in forms if n > sum(form.is_free) + 2]


def _first_states(y: Floats, form: Form) -> Floats:
    """The seasons of a classical decomposition, and a line through the adjusted start."""
    steps, period = np.arange(len(y)), form.period
    y = np.interp(steps, steps[~np.isnan(y)], y[~np.isnan(y)])
    seasons = np.zeros(1)
    if form.season:
        smoother = np.convolve(np.ones(period) / period, [0.5, 0.5] if period % 2 == 0 else [1])
        trend, inner = np.convolve(y, smoother, "valid"), steps[period // 2 : len(y) - period // 2]
        swings = y[inner] / trend if form.season == 2 else y[inner] - trend
        seasons = np.bincount(inner % period, swings) / np.bincount(inner % period)
        seasons = seasons / seasons.mean() if form.season == 2 else seasons - seasons.mean()
        y = y / seasons[steps % period] if form.season == 2 else y - seasons[steps % period]
    first = y[: max(10, 2 * period)]
    times = np.arange(len(first)) - (len(first) - 1) / 2
    slope = times @ first / (times @ times) if form.trend else 0.0
    level = first.mean() + slope * (times[0] - 1)
    if form.is_relative and level + slope <= 0:
        level, slope = first[0], 0.0
    return np.r_[level, slope, seasons[:-1]]


def _fit_form(y: Floats, form: Form) -> tuple[Floats, float]:
    """The kernel's parameters, and their AICc less a constant."""
    from evalspec.solvers.smoothing import descend

    states, is_free = _first_states(y, form), np.array(form.is_free)
    fixed = np.r_[0, 0, 0, 1, np.zeros(len(states))]
    lower = np.r_[[_EDGE] * 3, _DAMPING[0], np.full(len(states), -np.inf)]
    upper = np.r_[[1 - _EDGE] * 3, _DAMPING[1], np.full(len(states), np.inf)]
    lower, upper = np.where(is_free, [lower, upper], fixed)
    starts = (np.r_[alpha, 0.05, 0.1, 0.97, states].clip(lower, upper) for alpha in _FIRST_ALPHAS)
    peaks = (descend(start, lower, upper, np.array(form, dtype=np.intp), y) for start in starts)
    values, squares = min(peaks, key=lambda peak: peak[1])
    n, k = int(np.isfinite(y).sum()), is_free.sum() + 1
    return values, n * np.log(max(squares, _EXACT**2)) + 2 * k * n / (n - k - 1)


def _fit(engine: str, y: Floats, _: Floats, period: int) -> Ets:
    if not (forms := _forms(y, period)):
        raise FitError(f"`ets` needs 5 times, and has {counted(int(np.isfinite(y).sum()), 'time')}")
    scale = float(np.nanmean(np.abs(y))) or 1.0
    fitted = [_fit_form(y / scale, form) for form in forms]
    best = int(np.nanargmin([aicc for _, aicc in fitted]))
    model = Ets(forms[best], fitted[best][0], y, scale, period)
    return model.finished() if engine == "statsmodels" else model


def _learner(design: Design, target: AnyTarget, engine: str) -> Learner:
    alone(design, "ets")
    return SeriesLearner(design, target, partial(_fit, engine), NAIVE)


ETS = SpecialKind(
    name="ets",
    description="exponential smoothing, in the form that AICc chooses at each fit",
    families=("gaussian",),
    learner=_learner,
    takes="nothing",
    noun="exponential smoothing model",
    reads="series",
    picks_form=True,
    likelihood_of=lambda _: "exponential smoothing",
)
