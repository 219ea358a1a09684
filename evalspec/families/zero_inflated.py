"""Counts with extra zeros (Lambert 1992): a logistic part for those, and a count for the rest."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, cast

import numpy as np

from evalspec.arrays import Floats, numbered
from evalspec.design.encoding import Design
from evalspec.design.matrix import frozen_like
from evalspec.errors import FitError
from evalspec.factored import beside, row_forms
from evalspec.learners.counts import count_exhibits, is_overdispersed
from evalspec.learners.family import AnyTarget, Family
from evalspec.learners.fit import Remark
from evalspec.learners.inference import Gradient
from evalspec.learners.parametric.columns import PredictorColumns
from evalspec.learners.parametric.learner import ParametricLearner
from evalspec.learners.parametric.model import AsWritten, LibraryResults, LikelihoodModel, optimum
from evalspec.learners.prediction import NewRows, Prediction
from evalspec.resampling.samples import Sample
from evalspec.results.common import Ratio
from evalspec.results.exhibits import Exhibit
from evalspec.solvers.links import LOGIT, special_functions
from evalspec.solvers.maximise import Derivatives, Objective, Peak, positive_inverse
from evalspec.solvers.theta import MOST_THETA

_MOST_LOG_THETA = float(np.log(MOST_THETA))
_UNSETTLED = 1e-4  # A gain in log-likelihood that was still to be had.
_COUNT, _ZERO, _THETA = range(3)  # The predictors: log mean, log odds of an extra zero, log θ.


class _ByRow(NamedTuple):
    log_likelihood: Floats
    scores: dict[int, Floats]  # For each predictor.
    information: dict[tuple[int, int], Floats]  # For each pair of them, the earlier first.


def _poisson(values: Floats, places: Any, eta: Floats) -> _ByRow:
    """The counts come as their few distinct `values`, since gamma functions are slow."""
    y, mu = values.take(places), np.exp(eta)
    own = y * eta - mu - special_functions().gammaln(values + 1).take(places)
    return _ByRow(own, {_COUNT: y - mu}, {(_COUNT, _COUNT): mu})


def _negative_binomial(values: Floats, places: Any, eta: Floats, log_theta: float) -> _ByRow:
    special, theta = special_functions(), np.exp(log_theta)
    y, mu = values.take(places), np.exp(eta)
    total, log_ratio = mu + theta, np.log1p(mu / theta)
    ways = -special.betaln(values + 1, theta) - np.log(values + theta)
    gap = (mu - y) / total
    first = (special.digamma(values + theta) - special.digamma(theta)).take(places)
    second = (special.zeta(2, values + theta) - special.zeta(2, theta)).take(places)
    of_theta = theta * (first - log_ratio + gap)
    return _ByRow(
        ways.take(places) - (theta + y) * log_ratio + y * (eta - log_theta),
        {_COUNT: -theta * gap, _THETA: of_theta},
        {
            (_COUNT, _COUNT): theta * mu * (theta + y) / total**2,
            (_COUNT, _THETA): theta * mu * gap / total,
            (_THETA, _THETA): -(theta**2) * (second + (mu / theta - gap) / total) - of_theta,
        },
    )


def _inflated(count: _ByRow, is_zero: Any, log_odds: Floats) -> _ByRow:
    """Louis's (1982) identity: the information of both parts, less what is lost in their mixing."""
    chance, own = LOGIT.inverse(log_odds), count.log_likelihood.copy()
    extra = np.zeros(len(own))  # The chance that a row is an extra zero, given its count.
    extra[is_zero] = LOGIT.inverse(log_odds[is_zero] - own[is_zero])
    own[is_zero] = np.logaddexp(own[is_zero], log_odds[is_zero])
    own -= np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))
    counted, doubt = 1 - extra, extra * (1 - extra)
    information = {
        (a, b): counted * each - doubt * count.scores[a] * count.scores[b]
        for (a, b), each in count.information.items()
    }
    information |= {(min(a, _ZERO), max(a, _ZERO)): doubt * s for a, s in count.scores.items()}
    information[_ZERO, _ZERO] = chance * (1 - chance) - doubt
    scores = {a: counted * each for a, each in count.scores.items()} | {_ZERO: extra - chance}
    return _ByRow(own, scores, information)


class ZeroInflatedModel(LikelihoodModel):
    lack = "Every count is zero"

    def __init__(self, design: Design, target: AnyTarget, sample: Sample) -> None:
        self.design, self.target = design, target
        if not (is_positive := sample.pick(target.y) > 0).any():
            raise FitError("all its counts are zero")
        self._has_theta = cast(_ZeroInflated, target.family).has_theta
        self._values, self._places = numbered(target.y)
        of_zeros = next(map(design.inside, design.specials), Design((), True, (), design.inputs))
        self.columns = PredictorColumns.learn(design, sample, outcomes=[is_positive])
        self._zeros = PredictorColumns.learn(
            frozen_like(design, of_zeros, sample), sample, outcomes=[is_positive, ~is_positive]
        )
        zeros = AsWritten.of(self._zeros)
        zeros = zeros._replace(
            names=[f"zero: {name}" for name in zeros.names],
            terms=[term and f"zero: {term}" for term in zeros.terms],
            from_point=np.pad(zeros.from_point, ((0, int(self._has_theta)), (0, 0))),
        )
        self.written = AsWritten.of(self.columns).joined(zeros)
        extents = [self.columns.extents, self._zeros.extents, np.ones(int(self._has_theta))]
        self.extents = np.concatenate(extents)
        self._parts = [slice(*ends) for ends in pairwise(accumulate(map(len, extents), initial=0))]

    def start(self, sample: Sample) -> Floats:
        """One least-squares step from flat guesses: the mean positive count, and half the zeros."""
        y, shares = sample.pick(self.target.y), sample.pick(sample.weights) / sample.total_weight
        zeros = np.clip(shares @ (y == 0), 0.01, 0.99)
        guesses = np.log((y + shares @ y / (1 - zeros)) / 2), np.log(zeros / (2 - zeros))
        found = self.columns.nearest(sample, guesses[0]), self._zeros.nearest(sample, guesses[1])
        return np.concatenate([*found, np.zeros(int(self._has_theta))])

    def _on(self, sample: Sample) -> tuple[list[Floats], Any]:
        """Each predictor's columns, and a function from a point to the rows' derivatives."""
        rows, places = sample.positions, sample.pick(self._places)
        (x, offset), (z, zero_offset) = self.columns.at(rows), self._zeros.at(rows)
        is_zero = np.flatnonzero(self._values.take(places) == 0)

        def by_row(point: Floats) -> _ByRow:
            eta = point[self._parts[_COUNT]] @ x + offset
            if self._has_theta:
                count = _negative_binomial(
                    self._values, places, eta, min(point[-1], _MOST_LOG_THETA)
                )
            else:
                count = _poisson(self._values, places, eta)
            return _inflated(count, is_zero, point[self._parts[_ZERO]] @ z + zero_offset)

        return [x, z, np.ones((1, len(rows)))], by_row

    def _is_poisson(self, point: Floats) -> bool:
        return self._has_theta and point[-1] >= _MOST_LOG_THETA

    def objective(self, sample: Sample) -> Objective:
        (columns, by_row), parts, weights = (
            self._on(sample),
            self._parts,
            sample.pick(sample.weights),
        )

        def derivatives(point: Floats) -> Derivatives:
            rows = by_row(point)
            gradient, information = np.zeros(len(point)), np.zeros((len(point), len(point)))
            for a, score in rows.scores.items():
                gradient[parts[a]] = columns[a] @ (weights * score)
            for (a, b), each in rows.information.items():
                block = columns[a] @ (columns[b] * (weights * each)).T
                information[parts[a], parts[b]], information[parts[b], parts[a]] = block, block.T
            if self._is_poisson(point) and gradient[-1] > 0:  # θ stays at its limit.
                gradient[-1] = information[-1] = information[:, -1] = 0
                information[-1, -1] = sample.total_weight
            return Derivatives(weights @ rows.log_likelihood, gradient, information)

        return derivatives

    def solve(self, sample: Sample) -> Peak:
        peak = super().solve(sample)
        if peak.gain > _UNSETTLED:
            raise FitError("its likelihood has no clear peak; give `zero(…)` fewer terms")
        return peak

    def is_separated(self, peak: Peak) -> bool:
        """Where only the extra zeros' chance runs to 0 or 1, the counts' estimates still exist."""
        drift = peak.drift
        return drift is not None and bool(self.columns.running_off(drift[self._parts[_COUNT]]))

    def scores(self, sample: Sample, point: Floats) -> Floats:
        columns, by_row = self._on(sample)
        scores = [(columns[a] * each).T for a, each in sorted(by_row(point).scores.items())]
        return beside(scores) * sample.pick(sample.weights)[:, None]

    def log_densities(self, sample: Sample, point: Floats) -> Floats:
        return sample.pick(sample.weights) * self._on(sample)[1](point).log_likelihood

    def predict(self, rows: NewRows, point: Floats) -> Prediction:
        eta, unseen = self.columns.predictor(rows, point[self._parts[_COUNT]])
        log_odds, also_unseen = self._zeros.predictor(rows, point[self._parts[_ZERO]])
        theta = np.full(rows.n, self._theta(point)) if self._has_theta else None
        mean, extra = np.exp(eta) * LOGIT.inverse(-log_odds), LOGIT.inverse(log_odds)
        return Prediction(mean, unseen | also_unseen, theta=theta, extra_zeros=extra)

    def gradients(self, rows: NewRows, point: Floats) -> list[Gradient]:
        found = self.predict(rows, point)
        assert found.extra_zeros is not None
        of_zeros = self._zeros.gradient(rows, -found.centre * found.extra_zeros)
        return [self.columns.gradient(rows, found.centre), of_zeros]

    @property
    def from_gradients(self) -> Floats:
        from scipy.linalg import block_diag

        return np.asarray(block_diag(super().from_gradients, self._zeros.to_columns.T))

    def _theta(self, point: Floats) -> float:
        return float(np.exp(min(point[-1], _MOST_LOG_THETA)))

    def statistics(self, sample: Sample, peak: Peak) -> dict[str, float]:
        return {"theta": self._theta(peak.point)} if self._has_theta else {}

    def remarks(self, sample: Sample, peak: Peak) -> Iterator[Remark]:
        if sample.pick(self.target.y).all():
            message = "There are no zeros{where}, so the part for extra zeros adds nothing."
            yield Remark("no-zeros", f"{message} Use `poisson` or `negbin`.")
        elif peak.drift is not None and self._zeros.is_moved_by(peak.drift[self._parts[_ZERO]]):
            yield Remark(
                "zero-part-unbounded",
                "The chance of an extra zero runs to 0 or 1{where}, for some rows or all, so the "
                "coefficients of that part mean nothing. Those of the counts stand. Give `zero(…)` "
                "fewer terms, or use `poisson` or `negbin`.",
            )
        if self._is_poisson(peak.point):
            message = "θ has no limit{where}: the counts vary no more than Poisson's."
            yield Remark("theta-unbounded", message)
        if ratio := self._overdispersion(sample, peak.point):
            message = (
                "Beside their extra zeros, the counts vary {figure:.1f} times as much as the model "
                "allows{where}, which biases its coefficients. `zinb` allows for it."
            )
            yield Remark("overdispersed-beside-zeros", message, figure=ratio)

    def refuted_leverages(self, sample: Sample, point: Floats, inverse: Floats) -> Floats | None:
        """Those of the counts' part, where alone the variance is in doubt."""
        if not self._overdispersion(sample, point):
            return None
        ((x, *_), by_row), own = self._on(sample), self._parts[_COUNT]
        information = sample.pick(sample.weights) * by_row(point).information[_COUNT, _COUNT]
        return information * row_forms(x.T, inverse[own, own])

    def _overdispersion(self, sample: Sample, point: Floats) -> float | None:
        """Pearson's ratio of the counts above zero, where it is three standard errors too high."""
        if self._has_theta:
            return None
        rows = np.flatnonzero(sample.counts * self.target.y)
        x, offset = self.columns.at(rows)
        mu = np.exp(point[self._parts[_COUNT]] @ x + offset).clip(min=1e-6)
        mean = mu / -np.expm1(-mu)
        squares = (self.target.y[rows] - mean) ** 2 / (mean * (1 + mu - mean))
        ratio = float(np.average(squares, weights=sample.weights[rows]))
        df = sample.counts[rows].sum()
        return ratio if is_overdispersed(ratio, df, (mean - 1).mean()) else None

    def exhibits(self, sample: Sample, peak: Peak) -> Iterator[Exhibit]:
        y, weights = sample.pick(self.target.y), sample.pick(sample.weights)
        return count_exhibits(y, weights, self.own_predictions(sample, peak.point))

    def as_statsmodels(
        self, estimates: Floats, covariance: Floats, peak: Peak, name: str
    ) -> LibraryResults | None:
        """Its zero part comes first, and α = 1/θ last. That part can have no offset."""
        import pandas as pd
        from statsmodels.discrete import count_model

        if self._zeros.matrix.offset is not None or not self._zeros.rank:
            return None
        x, z = self.columns.as_written(), self._zeros.as_written()
        order = np.roll(np.arange(len(estimates)), self._zeros.rank)
        params, covariance = estimates[order], covariance[np.ix_(order, order)]
        kind = count_model.ZeroInflatedPoisson
        if self._has_theta:
            information = self.objective(self.columns.matrix.sample)(peak.point).information
            kind, alpha = count_model.ZeroInflatedNegativeBinomialP, 1 / self._theta(peak.point)
            params, covariance = np.r_[params, alpha], np.pad(covariance, (0, 1))
            covariance[-1, -1] = alpha**2 * positive_inverse(information)[0][-1, -1]
        y = pd.Series(self.target.y, x.index, name=name)
        model = kind(y, x, z, self.columns.matrix.offset)
        return LibraryResults(
            model.result_class, (model, optimum(model, params, covariance)), order
        )


@dataclass(frozen=True, kw_only=True)
class _ZeroInflated(Family):
    has_theta: bool = False

    @property
    def ratio(self) -> Ratio:
        return Ratio("rate or odds ratio", "the rate")

    def coefficient_scale(self, classes: tuple[str, ...]) -> str:
        return (
            "Coefficients are changes in the logarithm of the count's mean and, in the zero part, "
            "in the log odds of an extra zero."
        )


ZIP = _ZeroInflated(
    name="zip",
    description="zero-inflated Poisson regression",
    response="count",
    learner=partial(ParametricLearner, ZeroInflatedModel),
    likelihood="probability",
    shape=("extra_zeros",),
    follows_engine=False,
)
ZINB = replace(
    ZIP,
    name="zinb",
    description="zero-inflated negative binomial regression",
    has_theta=True,
    shape=("theta", "extra_zeros"),
    overdisperses=ZIP.label,
)
