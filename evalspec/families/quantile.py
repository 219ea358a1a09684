"""Quantile regression (Koenker and Bassett 1978), solved exactly."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from statistics import NormalDist
from typing import Any, Self, cast

import numpy as np

from evalspec.arrays import Floats
from evalspec.design.encoding import Design
from evalspec.errors import FitError
from evalspec.factored import column_squares, mixed
from evalspec.factored.triangles import orthonormalised
from evalspec.learners.arguments import Argument
from evalspec.learners.family import AnyTarget, Family
from evalspec.learners.fit import Remark
from evalspec.learners.inference import Gradient, WorkingRegression
from evalspec.learners.linear.model import need_more_rows_than
from evalspec.learners.parametric.columns import PredictorColumns
from evalspec.learners.parametric.learner import ParametricLearner
from evalspec.learners.parametric.model import (
    AsWritten,
    LibraryResults,
    ParametricModel,
    PointInference,
)
from evalspec.learners.prediction import NewRows, Prediction
from evalspec.metrics.quantiles import check_loss
from evalspec.resampling.samples import Sample
from evalspec.solvers.maximise import Peak, positive_inverse
from evalspec.solvers.quantile_scale import residue_in, spread_of, usual_size
from evalspec.solvers.remainder import remainder

_NORMAL = NormalDist()
_ON_THE_FIT = 1e-10  # A residual this small, as a share of the response's spread, is rounding.
_LEAST_SPARSITY = 0.25  # Of the mean over the rows.
_WILD_SPARSITY = 100  # Of their median. A small level's outlier must not set that mean.
_FEWEST_BEYOND = 10  # Rows beyond the quantile. With fewer, no standard error can be trusted.
_MANY_TIES = 0.1  # The share of rows on the fit, beyond those that any solution passes through.
_REACH = 1e4  # How many times farther out than the fit a response may lie, and cost it no digits.
_KEPT_DIGITS = 1e-12  # Of the largest fitted value. Anything smaller has under four digits left.


class QuantileModel(ParametricModel):
    copies_to_report = 6
    has_one_residual = True

    def __init__(self, design: Design, target: AnyTarget, sample: Sample) -> None:
        from evalspec.solvers.quantile_simplex import jitter_for

        self.design, self.target, self.tau = design, target, cast(float, target.family.quantile)
        self.columns = PredictorColumns.learn(design, sample)
        self.written = AsWritten.of(self.columns)
        y = self._response(sample)
        self._middle = float(np.median(y))
        self._size = usual_size(as_given := sample.pick(target.y))
        self._noise = max(1e-14 * self._size, residue_in(as_given))
        self._spread = spread_of(np.abs(y - self._middle), self._noise)
        self._jitter = jitter_for(target.y, self._spread)

    def solve(self, sample: Sample) -> Peak:
        need_more_rows_than(self.columns.rank, sample)
        near = self._within(_REACH * self._spread, self._response(sample))
        start = self.columns.nearest(sample, near + self._offset(sample))
        if peak := self._solve_from(sample, start):
            return peak
        raise FitError("the simplex method did not settle")

    def solve_near(self, sample: Sample, known: Peak) -> Peak | None:
        return None if self.columns.lacks_a_level(sample) else self._solve_from(sample, known.point)

    def solve_beside(self, sample: Sample, tau: float, known: Floats) -> Floats:
        """For a nearby quantile. It follows a vast response only as far as leaves it its digits."""
        farthest = np.abs(known @ self.columns.of(sample)[0] - self._middle).max()
        most = _REACH * max(self._size, _REACH * max(self._spread, farthest))
        peak = self._vertex(sample, tau, known, most)
        assert peak, "the same rows have just given a fit"
        return peak.point

    def _solve_from(self, sample: Sample, start: Floats) -> Peak | None:
        if not (peak := self._vertex(sample, self.tau, start, np.inf)):
            return None
        fitted = peak.point @ self.columns.of(sample)[0]
        largest = np.abs(fitted - self._middle).argmax()
        lost = _KEPT_DIGITS * abs(fitted[largest] - self._middle)
        if lost > self._spread and lost > np.median(np.abs(self._response(sample) - fitted)):
            raise FitError(
                f"it reaches a response of {fitted[largest]:g}, beside which the other rows are "
                "lost in rounding"
            )
        return peak

    def _vertex(self, sample: Sample, tau: float, start: Floats, most: float) -> Peak | None:
        """Only the side that a row lies on matters, so a vast response is first drawn nearer.

        As it stands, any step towards it would round away the other rows' residuals.
        """
        from evalspec.solvers.quantile_band import fit_by_band

        if not len(start):
            return Peak(start)
        x, y = self.columns.of(sample)[0], self._response(sample)
        jitter, weights = sample.pick(self._jitter), sample.pick(sample.weights)
        reach = _REACH * self._spread
        while found := fit_by_band(x, near := self._within(reach, y), jitter, weights, tau, start):
            start, far = found.coefficients, np.flatnonzero(near != y)
            beyond = (near[far] - start @ x.take(far, 1)) * np.sign(y[far] - near[far])
            if (beyond > reach / _REACH).all() or reach == most:
                return Peak(start, is_unique=found.is_unique)
            reach = min(most, _REACH * reach)
        return None

    def _within(self, reach: float, y: Floats) -> Floats:
        return y.clip(self._middle - reach, self._middle + reach)

    def _response(self, sample: Sample) -> Floats:
        """Less any offset."""
        return sample.pick(self.target.y) - self._offset(sample)

    def _offset(self, sample: Sample) -> Floats | float:
        offset = self.columns.matrix.offset
        return 0.0 if offset is None else sample.pick(offset)

    def rounding(self, fitted: Floats) -> float:
        """How far off the fit a row may seem that is on it."""
        return _ON_THE_FIT * self._spread + max(self._noise, 1e-14 * float(np.abs(fitted).max()))

    def predict(self, rows: NewRows, point: Floats) -> Prediction:
        """A quantile of a monotone function is that function of the quantile."""
        (eta, unseen), transform = self.columns.predictor(rows, point), self.target.transform
        return Prediction(transform.inverse(eta) if transform else eta, unseen)

    def gradients(self, rows: NewRows, point: Floats) -> list[Gradient] | None:
        return None if self.target.transform else [self.columns.gradient(rows, np.ones(rows.n))]

    def residuals(self, sample: Sample, point: Floats) -> Floats:
        fitted = point @ self.columns.of(sample)[0]
        found = self._response(sample) - fitted
        return np.where(np.abs(found) > self.rounding(fitted), found, 0)

    def inference(self, sample: Sample, peak: Peak) -> PointInference | None:
        found = _QuantileInference(self, sample, peak.point)
        return found if found.sparsities.any() else None

    def statistics(self, sample: Sample, peak: Peak) -> dict[str, float]:
        losses = check_loss(self.residuals(sample, peak.point), self.tau)
        return {"pinball": float(np.average(losses, weights=sample.pick(sample.weights)))}

    def remarks(self, sample: Sample, peak: Peak) -> Iterator[Remark]:
        if not peak.is_unique:
            message = (
                "Other coefficients fit just as well{where}, as an even count has two medians."
            )
            yield Remark("quantile-not-unique", message)
        if (beyond := sample.n * min(self.tau, 1 - self.tau)) < _FEWEST_BEYOND:
            message = (
                "Only about {figure:.0f} of the rows lie beyond the quantile{where}, so its "
                "estimates and intervals are rough."
            )
            yield Remark("quantile-extreme", message, figure=beyond)
        on_fit = sample.pick(sample.counts) @ (self.residuals(sample, peak.point) == 0)
        if on_fit - len(peak.point) > _MANY_TIES * sample.n:
            message = (
                "Many rows lie exactly on the fit{where}, so it has no standard errors that can be "
                "trusted. For a response of a few distinct values, use `ordinal`."
            )
            yield Remark("quantile-ties", message)

    def as_statsmodels(
        self, estimates: Floats, covariance: Floats, peak: Peak, name: str
    ) -> LibraryResults:
        import pandas as pd
        from statsmodels.regression.quantile_regression import QuantReg, QuantRegResults

        columns, offset = self.columns.as_written(), self.columns.matrix.offset
        y = pd.Series(self.target.y, columns.index, name=name)
        y = y if offset is None else (y - offset).rename(f"{name} less the offset")
        known = {"q": self.tau, "sparsity": np.nan, "bandwidth": np.nan}
        return LibraryResults(
            QuantRegResults, (QuantReg(y, columns), estimates, covariance), known=known
        )


class _QuantileInference(PointInference):
    """Sandwiches on each row's density at its quantile (Hendricks and Koenker 1992)."""

    _model: QuantileModel
    description = "Hendricks and Koenker's standard errors"
    assumes_variance = True
    # Refits jump from vertex to vertex, so their jackknife is inconsistent (Shao and Wu 1989).
    is_linear = True

    def __init__(self, model: QuantileModel, sample: Sample, point: Floats) -> None:
        super().__init__(model, point)
        self.df, self._sample = sample.n - len(point), sample
        self._x, self._weights = model.columns.of(sample)[0], sample.pick(sample.weights)

    @property
    def _bandwidth(self) -> float:
        """Hall and Sheather's (1988), on the scale of probability."""
        tau = self._model.tau
        z = _NORMAL.inv_cdf(tau)
        shape = 1.5 * _NORMAL.inv_cdf(0.975) ** 2 * _NORMAL.pdf(z) ** 2 / (2 * z * z + 1)
        width = (shape / self._sample.n) ** (1 / 3)
        while width >= min(tau, 1 - tau):
            width /= 2
        return width

    @property
    def telling_share(self) -> float:
        """Only the rows between the two fits tell of the density, and it enters squared."""
        return self._bandwidth

    @cached_property
    def sparsities(self) -> Floats:
        """One over each row's density, from the gap between the fits on either side."""
        tau, width = self._model.tau, self._bandwidth
        low, high = (
            self._model.solve_beside(self._sample, tau + h, self._point) for h in (-width, width)
        )
        gaps = (high - low) @ self._x
        return np.where(gaps > self._model.rounding(self._point @ self._x), gaps / (2 * width), 0)

    @cached_property
    def covariance(self) -> Floats:
        """R's `se = "nid"`, which gives a row no density where the two fits have crossed."""
        tau, x, weights = self._model.tau, self._x, self._weights
        densities = np.where(self.sparsities > 0, 1 / self.sparsities, 0)
        information, to_estimates = (x * (weights * densities)) @ x.T, self._to_estimates
        inverse, is_regular = positive_inverse(information)
        if not is_regular:  # No row of some rare level has a density. Only its estimate is lost.
            size = information.diagonal().max() or 1
            inverse, is_lost = remainder(
                np.zeros(len(inverse)), information / size, to_estimates, 1
            )
            inverse, to_estimates = inverse / size, np.where(is_lost, np.nan, to_estimates)
        loadings = mixed((x * weights).T, inverse @ to_estimates)
        return tau * (1 - tau) * (loadings.T @ loadings)

    @property
    def least_variances(self) -> Floats:
        """HC3 with each row's expected squared score, since few rows lie beyond a far quantile."""
        tau, working = self._model.tau, self.working_regression
        sides = tau - (self._model.residuals(self._sample, self._point) < 0)
        slack = np.where(working.leverages < 1 - 1e-8, 1 - working.leverages, 1)
        moves = working.loadings * (working.residuals / sides / slack)[:, None]
        return tau * (1 - tau) * column_squares(moves)

    @cached_property
    def working_regression(self) -> WorkingRegression:
        """Rows near where the two fits cross would seem to pin the estimates, so have a floor."""
        weights, residuals = self._weights, self._model.residuals(self._sample, self._point)
        most = _WILD_SPARSITY * np.median(self.sparsities[self.sparsities > 0])
        least = _LEAST_SPARSITY * np.average(self.sparsities.clip(max=most), weights=weights)
        roots = np.sqrt(weights / self.sparsities.clip(min=least))
        basis, triangle = orthonormalised((self._x * roots).T)
        scores = weights * (self._model.tau - (residuals < 0))
        return WorkingRegression(
            basis, scores / roots, np.linalg.inv(triangle).T @ self._to_estimates
        )


@dataclass(frozen=True, kw_only=True)
class _Quantile(Family):
    @property
    def label(self) -> str:
        return f"{self.name}({self.quantile:g})"

    @property
    def in_words(self) -> str:
        return (
            "median regression" if self.quantile == 0.5 else f"{self.quantile:g} {self.description}"
        )

    @property
    def arguments(self) -> tuple[Argument, ...]:
        return (Argument("tau", "share"),)

    def given(self, tau: float = 0.5, **_: Any) -> Self:
        return replace(self, quantile=tau)

    def coefficient_scale(self, classes: tuple[str, ...]) -> str:
        return f"Coefficients are changes in the {self.quantile:g} quantile of the response."


QUANTILE = _Quantile(
    name="quantile",
    description="quantile regression",
    response="number",
    learner=partial(ParametricLearner, QuantileModel),
    likelihood=None,
    metric="pinball",
    follows_engine=False,
    quantile=0.5,
)
