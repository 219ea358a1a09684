"""A fitted additive model. A smooth's coefficients are the heights of its curve at its knots."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.design.encoding import Design
from evalspec.factored import Factored, mixed
from evalspec.learners.fit import Coefficients, Fit, Remark
from evalspec.learners.inference import Gradient, WorkingRegression
from evalspec.learners.linear.extended import ExtendedFit, ExtendedInference
from evalspec.learners.linear.fit import LinearFit
from evalspec.learners.prediction import NewRows, Prediction
from evalspec.learners.smooth.exhibits import exhibits_of
from evalspec.learners.smooth.other_penalties import spread_over_penalties
from evalspec.learners.smooth.smooths import DEFAULT_K, Smooth, Smooths
from evalspec.results.common import Uncertainty
from evalspec.results.exhibits import Exhibit
from evalspec.solvers.reml import Smoothed, penalised_root

_NEARLY_ALL = 0.95  # Of a smooth's degrees of freedom. Past it, the knots limit the curve.
_NEARLY_WHOLE = 0.05  # A test's rank is rounded up, but for a fraction as small as this.


@dataclass(frozen=True, eq=False, kw_only=True)
class SmoothFit(ExtendedFit):
    smooths: Smooths
    solution: Smoothed
    root: Floats  # Its product with its transpose is the inverse of the penalised information.

    @classmethod
    def of(
        cls, design: Design, straight: LinearFit, smooths: Smooths, solution: Smoothed
    ) -> "SmoothFit":
        target, root = straight.target, penalised_root(solution.gram, solution.penalty)
        edf = len(root) - solution.penalty @ np.vecdot(root, root)
        columns = np.setdiff1d(straight.columns, [each.line for each in smooths.each])
        return cls(
            target,
            straight.sample,
            float(edf) + target.family.has_theta,
            straight.matrix,
            smooths.slopes(solution.coefficients)[None],
            columns,
            smooths.ordinary,
            solution.theta,
            separated=straight.separated,
            infinite=straight._infinite[0, columns],
            whole_design=design,
            smooths=smooths,
            solution=solution,
            root=root,
        )

    def linear(self, rows: Ints | slice) -> Floats:
        values = [each.values[rows] for each in self.smooths.each]
        return super().linear(rows) + self._curves(self.solution.coefficients, values)

    @cached_property
    def own_linear(self) -> Floats:
        return self.linear(self.sample.present)

    def predict(self, rows: NewRows) -> Prediction:
        return self.predict_by(self.solution.coefficients, rows)

    def predict_by(self, coefficients: Floats, rows: NewRows) -> Prediction:
        linear = self.linear_by(coefficients, rows)
        return self.prediction(self._mean(linear[None]), rows.columns_of(self.predicting).unseen)

    def linear_by(self, coefficients: Floats, rows: NewRows) -> Floats:
        built = rows.columns_of(self.predicting)
        linear = built.values @ self.smooths.slopes(coefficients)
        linear += self._curves(coefficients, self.smooths.lines(rows))
        return linear if built.offset is None else linear + built.offset

    def columns_rebuilt(self, changed: frozenset[str]) -> int | None:
        straight = super().columns_rebuilt(changed)
        return straight and straight + max(each.spline.width for each in self.smooths.each)

    def _curves(self, coefficients: Floats, values: list[Floats]) -> Floats:
        pairs = zip(self.smooths.each, values, strict=True)
        return np.sum([e.spline.curve(coefficients[e.part], x) for e, x in pairs], axis=0)

    @cached_property
    def coefficients(self) -> Coefficients:
        names, values, terms = super().coefficients
        knots = [(e.label, k + 2) for e in self.smooths.each for k in range(e.spline.width)]
        return Coefficients(
            [*names, *(f"{label}[{knot}]" for label, knot in knots)],
            np.r_[values, self.smooths.heights(self.solution.coefficients)],
            [*terms, *(label for label, _ in knots)],
        )

    @property
    def unlisted(self) -> frozenset[str]:
        return frozenset(each.label for each in self.smooths.each)

    def aligned(self, reference: Fit) -> Floats:
        return np.r_[super().aligned(reference), self.smooths.heights(self.solution.coefficients)]

    @cached_property
    def inference(self) -> "SmoothInference | None":  # type: ignore[override]
        return None if self.is_perfect else SmoothInference(self._twin())

    @cached_property
    def shrinkage(self) -> Floats:
        """It takes unpenalised coefficients to these, and its trace is the degrees of freedom."""
        return np.eye(len(self.root)) - self.root @ self.root.T * self.solution.penalty

    def edf(self, smooth: Smooth) -> float:
        return float(self.shrinkage.diagonal()[smooth.part].sum())

    def remarks(self) -> Iterator[Remark]:
        yield from super().remarks()
        smooths, lines = self.smooths.each, {e.special.terms[0].key for e in self.smooths.each}
        if held := tuple(term.label for term in self.design.terms if term.key in lines):
            yield Remark("within-smooth", "Dropped{where}, as part of its smooth: {names}.", held)
        few = [
            e for e in smooths if len(e.spline.knots) < int(e.special.arguments.get("k", DEFAULT_K))
        ]
        if few:
            message = (
                "There are fewer distinct values than `k` for {names}{where}, so each is a knot."
            )
            yield Remark("fewer-knots", message, tuple(each.label for each in few))
        full = (e for e in smooths if e not in few and self.edf(e) > _NEARLY_ALL * e.spline.width)
        if names := tuple(each.label for each in full):
            message = (
                "The knots may be too few for {names}{where}, where nearly all the degrees of "
                "freedom are used. Compare a larger `k`, as in `s(x, k = {{10, 20, 40}})`."
            )
            yield Remark("too-few-knots", message, names)

    def uncertain_exhibits(
        self, level: float, uncertainty: Callable[[], Uncertainty | None]
    ) -> Iterator[Exhibit]:
        edfs, link = {each: self.edf(each) for each in self.smooths.each}, self.target.family.link
        return exhibits_of(edfs, self.solution.coefficients, uncertainty(), level, link.name)


class SmoothInference(ExtendedInference):
    """Its `covariance` takes the smoothing parameters as known."""

    description = "the model's own standard errors, which allow for the bias of smoothing"
    is_linear = True  # A refit would choose its penalties again, and have its own bias.

    def __init__(self, fit: SmoothFit) -> None:
        self._fit, smooths, every = fit, fit.smooths, np.eye(len(fit.root))
        ordinary = fit.matrix.unscale(smooths.slopes(every))[:, fit.kept]
        self._to_written = np.hstack([ordinary, smooths.heights(every)])
        self._to_estimates = fit.root.T @ self._to_written
        is_infinite = fit.infinite[np.isin(fit.columns, fit.kept)]
        super().__init__(fit, np.pad(is_infinite, (0, len(every) - len(fit.kept))))

    @cached_property
    def working_regression(self) -> WorkingRegression:
        fit = self._fit
        lines = [fit.sample.pick(each.values) for each in fit.smooths.each]
        x = fit.smooths.columns(fit.matrix.training, lines)
        basis = mixed(x, fit.root).T if isinstance(x, Factored) else fit.root.T @ x.T
        return self._regression_on(basis, self._to_estimates)

    @cached_property
    def bias_covariance(self) -> Floats:
        """The Bayesian covariance less the frequentist one (Marra and Wood 2012)."""
        fit = self._fit
        half = np.sqrt(fit.solution.penalty)[:, None] * fit.root @ self._to_estimates
        return self.dispersion * half.T @ half

    @cached_property
    def tuning_covariance(self) -> Floats:
        fit, found = self._fit, np.zeros((len(self.estimates), len(self.estimates)))
        for each in fit.smooths.each:
            part, spline = each.part, each.spline
            own = spread_over_penalties(fit.solution, part, spline.penalty, self.dispersion)
            found[part, part] = spline.heights[1:] @ own @ spline.heights[1:].T
        return found

    def contrasts_of(self, term: str) -> Floats | None:
        """The directions in which the fitted curve is most free to vary (Wood 2013)."""
        fit = self._fit
        smooth = next((each for each in fit.smooths.each if each.label == term), None)
        if smooth is None:
            return None
        part, shrinkage = smooth.part, fit.shrinkage
        freedom = (2 * shrinkage - shrinkage @ shrinkage).diagonal()[part].sum()
        rank = int(np.clip(np.ceil(freedom - _NEARLY_WHOLE), 1, smooth.spline.width))
        columns = smooth.spline.columns(fit.sample.pick(smooth.values))
        to_fitted = np.asarray(np.linalg.qr(columns.T, mode="r"))
        directions = np.linalg.svd(to_fitted @ fit.root[part], full_matrices=False)[0][:, :rank]
        contrasts = np.zeros((rank, len(self.estimates)))
        contrasts[:, part] = directions.T @ to_fitted @ np.linalg.inv(smooth.spline.heights[1:])
        return contrasts

    def predict(self, rows: NewRows, estimates: Floats) -> Prediction:
        steps = np.linalg.solve(self._to_written.T, estimates - self.estimates)
        return self._fit.predict_by(self._fit.solution.coefficients + steps, rows)

    def gradients(self, rows: NewRows) -> list[Gradient] | None:
        fit, link = self._fit, self._fit.target.family.link
        if fit.target.transform:
            return None
        eta, smooths = fit.linear_by(fit.solution.coefficients, rows), fit.smooths
        rates = link.slope(eta, link.inverse(eta))[:, None]
        lines = zip(smooths.each, smooths.lines(rows), strict=True)
        curves = (each.spline.columns(x).T for each, x in lines)
        return [Gradient(x, rates) for x in (rows.columns_of(fit.predicting).values, *curves)]

    @property
    def from_gradients(self) -> Floats:
        inverse, smooths = np.linalg.inv(self._to_written).T, self._fit.smooths
        of_matrix = np.zeros((len(smooths.matrix.scales), len(inverse)))
        of_matrix[smooths.ordinary], of_curves = np.vsplit(inverse, [len(smooths.ordinary)])
        return np.vstack([of_matrix, of_curves])
