"""`arima(p, d, q) + seasonal(P, D, Q)`: a regression with ARIMA errors, as R's `arima` fits it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.design.encoding import Design
from evalspec.design.terms import Special
from evalspec.errors import FitError, counted
from evalspec.host import ignoring_warnings
from evalspec.learners.arguments import Argument
from evalspec.learners.family import AnyTarget
from evalspec.learners.fit import Remark
from evalspec.learners.forecasting.baselines import NAIVE
from evalspec.learners.forecasting.series import SeriesLearner, SeriesModel
from evalspec.learners.learner import Learner
from evalspec.learners.special import SpecialKind

_LONGEST_LAG = 400  # A filter's work grows with its square.
_LIBRARY_PRODUCTS = 3e8  # Values × state³, beyond which statsmodels' filter takes many seconds.
_ALIASED = 1e-7  # The share of a regressor that is left beside those before it.
_EXACT = 1e-10  # Of the response's size: errors so small are rounding.
_NEAR_UNIT_ROOT = 1.01
_TIMES_FOR_EACH = 3  # ARMA coefficient. Fewer are fitted almost exactly, and leave no interval.
_SAME_PEAK = 1e-4  # Of the log-likelihood.


class Orders(NamedTuple):
    p: int
    d: int
    q: int
    P: int
    D: int
    Q: int
    period: int = 1

    @classmethod
    def of(cls, specials: Sequence[Special]) -> "Orders":
        given = {name: value for each in specials for name, value in each.arguments.items()}
        return cls(*(int(given.get(name, 0)) for name in "pdqPDQ"))

    @property
    def arma(self) -> Ints:
        """As the kernel takes them."""
        return np.array([self.p, self.q, self.P, self.Q, self.period], dtype=np.intp)

    @property
    def names(self) -> list[str]:
        counts = {"ar": self.p, "ma": self.q, "sar": self.P, "sma": self.Q}
        return [f"{name}{lag + 1}" for name, count in counts.items() for lag in range(count)]

    @property
    def differences(self) -> Floats:
        """The polynomial (1 − B)^d (1 − B^period)^D."""
        polynomial = np.zeros(1 + self.d + self.D * self.period)
        polynomial[0] = 1
        for lag in [1] * self.d + [self.period] * self.D:
            polynomial[lag:] = polynomial[lag:] - polynomial[:-lag]
        return polynomial

    @property
    def longest_lag(self) -> int:
        return max(self.p + self.d + (self.P + self.D) * self.period, self.q + self.Q * self.period)

    def parts(self, coefficients: Floats) -> list[Floats]:
        """Views of the AR, MA, seasonal AR and seasonal MA coefficients."""
        ends = accumulate((self.p, self.q, self.P, self.Q), initial=0)
        return [coefficients[start:stop] for start, stop in pairwise(ends)]


@dataclass(frozen=True)
class _Data:
    """A series as the kernel takes it: scaled, and differenced already unless it has gaps."""

    columns: Floats  # The regressors that can be estimated, and then the response, as rows.
    differences: Floats  # Those still to be taken; empty for none.
    kept: Ints  # The regressors' places in the design.
    scale: float  # Of the response.
    count: int  # Of the values that differencing leaves.

    @classmethod
    def of(cls, y: Floats, x: Floats, orders: Orders) -> "_Data":
        columns, differences = np.vstack([x.T, y]), orders.differences
        lost = len(differences) - 1
        if lost:  # The diffuse prior is centred on zero, and so should the series be.
            columns = columns - columns[:, :1]
        left = max(0, len(y) - lost)
        shifts = np.flatnonzero(differences)
        changes = sum(differences[k] * columns[:, lost - k : lost - k + left] for k in shifts)
        assert isinstance(changes, np.ndarray)
        whole = changes[:, ~np.isnan(changes[-1])]
        if not whole.shape[1]:
            raise FitError(f"differencing leaves nothing of {counted(len(y), 'time')}")
        kept = _estimable(whole[:-1])
        scale = float(whole[-1].std() or np.abs(y[0]) or 1)
        has_gaps = bool(np.isnan(y).any())
        columns = np.ascontiguousarray((columns if has_gaps else changes)[[*kept, -1]])
        columns[-1] /= scale
        return cls(columns, differences if has_gaps else np.zeros(0), kept, scale, whole.shape[1])


def _estimable(regressors: Floats) -> Ints:
    """Those that are no mixture of earlier ones. Before differencing, each had a size of 1."""
    basis, kept = np.zeros((0, regressors.shape[1])), []
    for index, column in enumerate(regressors):
        rest = column - (basis @ column) @ basis
        if (size := np.linalg.norm(rest)) > _ALIASED * max(1.0, float(np.linalg.norm(column))):
            basis = np.vstack([basis, rest / size])
            kept.append(index)
    return np.array(kept, dtype=np.intp)


@dataclass(eq=False)
class Arima(SeriesModel):
    orders: Orders
    data: _Data
    arma: Floats  # The coefficients, in the order of `Orders.names`.
    width: int  # Of the design.
    is_finished: bool = False

    def __post_init__(self) -> None:
        data = self.data
        deviance, variance, self.n, self._slopes = self._profile(self.arma, data.columns)
        self.variance, self.is_perfect = variance * data.scale**2, variance < _EXACT**2
        self.log_likelihood = -self.n / 2 * (deviance + 1 + np.log(2 * np.pi * data.scale**2))
        self.parameters = len(self.arma) + len(data.kept)
        self.slopes = np.full(self.width, np.nan)
        self.slopes[data.kept] = self._slopes * data.scale

    def _profile(self, arma: Floats, columns: Floats) -> tuple[float, float, int, Floats]:
        from evalspec.solvers.arima import profile

        return profile(arma, self.orders.arma, self.data.differences, columns, True)

    def _filtered(self, y: Floats, origins: Ints, steps: Ints) -> tuple[Floats, Floats]:
        from evalspec.solvers.arima import forecasts

        differences = self.orders.differences
        level = y[0] if len(differences) > 1 else 0.0
        means, variances = forecasts(
            self.arma, self.orders.arma, differences, np.append(y - level, np.nan), origins, steps
        )
        return means + level, variances

    def forecast(self, y: Floats, origins: Ints, steps: Ints) -> Floats:
        return self._filtered(y, origins, steps)[0]

    def variances(self, y: Floats, horizon: int) -> Floats:
        none = np.zeros(0, dtype=np.intp)
        longer = np.append(y, np.full(horizon - 1, np.nan))
        return self.variance * self._filtered(longer, none, none)[1][len(y) :]

    def residuals(self, y: Floats) -> Floats:
        """As in R, each is scaled to the variance of the last."""
        steps = np.arange(len(y))
        means, variances = self._filtered(y, steps - 1, steps)
        return np.where(np.isfinite(variances[:-1]), (y - means) / np.sqrt(variances[:-1]), np.nan)

    def coefficients(self) -> dict[str, float]:
        return dict(zip(self.orders.names, self.arma.tolist(), strict=True))

    def covariance(self) -> Floats:
        """The inverse of the observed information. It is NaN where the likelihood has no peak."""
        from statsmodels.tools.numdiff import approx_hess3

        columns, own = self.data.columns, len(self.arma)

        def minus_log_likelihood(at: Floats) -> float:
            errors = columns[-1] - at[own:] @ columns[:-1]
            return self.n / 2 * self._profile(at[:own].copy(), errors[None])[0]

        if not len(estimates := np.r_[self.arma, self._slopes]):
            return np.zeros((0, 0))
        sizes = np.r_[np.ones(own), np.abs(self._slopes).clip(min=1)]
        # The diffuse prior of a series with gaps costs the likelihood seven of its digits.
        step = 2e-3 if len(self.data.differences) > 1 else 1e-4
        information = approx_hess3(estimates, minus_log_likelihood, step * sizes)
        if not np.isfinite(information).all() or np.linalg.eigvalsh(information)[0] <= 0:
            return information * np.nan
        scales = np.r_[np.ones(own), np.full(len(self._slopes), self.data.scale)]
        return np.linalg.inv(information) * np.outer(scales, scales)

    def remarks(self) -> Iterator[Remark]:
        ar, ma, seasonal_ar, seasonal_ma = self.orders.parts(self.arma)
        if min(_nearest_root(-ar), _nearest_root(-seasonal_ar)) < _NEAR_UNIT_ROOT:
            advice = "The series may need one more difference."
            yield Remark("unit-root", f"The autoregression{{where}} is barely stationary. {advice}")
        if min(_nearest_root(ma), _nearest_root(seasonal_ma)) < _NEAR_UNIT_ROOT:
            advice = "Its standard error means little, and the series may be differenced too often."
            message = f"A moving average{{where}} is at the edge of its range. {advice}"
            yield Remark("over-differenced", message)

    def finished(self) -> "Arima":
        work = self.data.columns.shape[1] * self.orders.longest_lag**3
        if self.is_finished or self.is_perfect or not len(self.arma) or work > _LIBRARY_PRODUCTS:
            return self
        start = np.r_[self._slopes, self.arma]
        fit = replace(self, arma=_by_statsmodels(self.data, self.orders, start), is_finished=True)
        return fit if fit.log_likelihood > self.log_likelihood - _SAME_PEAK else self

    def library_model(self, y: Any, regressors: Any) -> Any:
        """Its filter runs on the series as written, so that it forecasts levels."""
        exog = regressors.iloc[:, self.data.kept] if len(self.data.kept) else None
        slopes = np.zeros(0)
        if exog is not None:
            whole = _Data.of(
                y.to_numpy(), exog.to_numpy() / (sizes := exog.abs().max().to_numpy()), self.orders
            )
            exog, sizes = exog.iloc[:, whole.kept], sizes[whole.kept]
            slopes = self._profile(self.arma, whole.columns)[3] * whole.scale / sizes
        with ignoring_warnings(""):
            model = _sarimax(y, exog, self.orders)
            return model.smooth(np.r_[slopes, self.arma, self.variance], cov_type="approx")


def _sarimax(y: Any, exog: Any, orders: Orders, **options: Any) -> Any:
    from statsmodels.tsa.statespace.sarimax import SARIMAX

    seasonal = orders[3:] if any(orders[3:6]) else (0, 0, 0, 0)
    options |= {"enforce_invertibility": False, "use_exact_diffuse": bool(orders.d or orders.D)}
    return SARIMAX(y, exog, order=orders[:3], seasonal_order=seasonal, **options)


def _by_statsmodels(data: _Data, orders: Orders, start: Floats | None) -> Floats:
    """The ARMA coefficients at the peak that statsmodels finds, from any `start`."""
    if not len(data.differences):
        orders = orders._replace(d=0, D=0)
    exog = np.nan_to_num(data.columns[:-1].T) if len(data.kept) else None
    with ignoring_warnings(""):
        model = _sarimax(data.columns[-1], exog, orders, concentrate_scale=True)
        estimates = model.fit(start, disp=False, maxiter=200, return_params=True)
    return _invertible(np.array(estimates[len(data.kept) :]), orders)


def _nearest_root(coefficients: Floats) -> float:
    return float(np.abs(np.roots(np.r_[coefficients[::-1], 1])).min(initial=np.inf))


def _invertible(arma: Floats, orders: Orders) -> Floats:
    """Turns the roots of each moving average out of the unit circle, which changes no forecast."""
    for part in orders.parts(arma)[1::2]:
        if np.abs(part).sum() > 1:
            inverse_roots = np.roots(np.r_[1, part])
            outside = np.abs(inverse_roots) > 1
            inverse_roots[outside] = 1 / inverse_roots[outside]
            part[:] = np.poly(inverse_roots)[1:].real
    return arma


def _by_kernel(data: _Data, orders: Orders) -> Floats:
    """From the conditional least-squares fit, as in R.

    AR and MA roots that nearly cancel make several peaks, so a mixed model also starts from zero.
    """
    from evalspec.solvers.arima import climb, stationary

    problem, zero = (orders.arma, data.differences, data.columns), np.zeros(len(orders.names))
    starts = [zero]
    if not len(data.differences) and data.count > 2 * orders.longest_lag:
        # Far out, the transform is so flat that no search comes back.
        conditional = climb(zero, *problem, False)[0].clip(-2.5, 2.5)
        is_mixed = (orders.p and orders.q) or (orders.P and orders.Q)
        starts = [_invertible(conditional, orders), zero][: 1 + bool(is_mixed)]
    peaks = [climb(start, *problem, True) for start in starts]
    free = min(peaks, key=lambda peak: np.fmin(peak[1], np.inf))[0]
    return _invertible(stationary(free, orders.arma), orders)


def _fit(orders: Orders, engine: str, y: Floats, x: Floats, period: int) -> Arima:
    orders = orders._replace(period=period)
    if orders.longest_lag > _LONGEST_LAG:
        raise FitError(
            f"it reaches back {orders.longest_lag:,} steps, and the limit is {_LONGEST_LAG}; "
            "for a long period, write sines and cosines of the date beside `arima`"
        )
    data = _Data.of(y, x, orders)
    size = len(orders.names) + len(data.kept)
    if data.count <= _TIMES_FOR_EACH * len(orders.names) + len(data.kept):
        times = f"{counted(data.count, 'time')}{' after differencing' * bool(orders.d or orders.D)}"
        raise FitError(f"{times} cannot determine {counted(size, 'coefficient')}")
    # statsmodels finds another peak where a gap falls among the values that fix the levels.
    starts_whole = not np.isnan(y[: len(orders.differences)]).any()
    by_library = engine == "statsmodels" and bool(orders.names) and starts_whole
    arma = _by_statsmodels(data, orders, None) if by_library else _by_kernel(data, orders)
    return Arima(orders, data, arma, x.shape[1], by_library)


def _learner(design: Design, target: AnyTarget, engine: str) -> Learner:
    return SeriesLearner(design, target, partial(_fit, Orders.of(design.specials), engine), NAIVE)


def _likelihood_of(specials: Sequence[Special]) -> str | None:
    orders = Orders.of(specials)
    parts = [counted(orders.d, "difference")] * bool(orders.d)
    parts += [counted(orders.D, "seasonal difference")] * bool(orders.D)
    return f"a series after {' and '.join(parts)}" if parts else None


def _kind(name: str, orders: str, description: str) -> SpecialKind:
    most = (30, 2, 30) if name == "arima" else (5, 2, 5)
    return SpecialKind(
        name=name,
        description=description,
        families=("gaussian",),
        learner=_learner,
        takes="nothing",
        arguments=tuple(
            Argument(order, "whole number", "required", least=0, most=limit)
            for order, limit in zip(orders, most, strict=True)
        ),
        noun="ARIMA model",
        reads="series" if name == "arima" else "seasons",
        likelihood_of=_likelihood_of,
    )


ARIMA = _kind("arima", "pdq", "an ARIMA model of the series; other terms beside it are regressors")
SEASONAL = _kind("seasonal", "PDQ", "the seasonal part of an `arima`")
