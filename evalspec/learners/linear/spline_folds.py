"""Least squares on a fold with a spline of its own, whose columns are never built.

One sort serves every fold. In that order the knots are looked up, and each cubic piece is a run of
rows, whose moments give the Gram matrix.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from evalspec.arrays import Floats, Ints, take_rows
from evalspec.design.bases import Spline
from evalspec.design.encoding import Design
from evalspec.design.matrix import matrix_for
from evalspec.design.terms import Factor
from evalspec.errors import FitError
from evalspec.expressions.evaluate import evaluate
from evalspec.learners.linear.glm import GlmTarget
from evalspec.resampling.samples import Sample
from evalspec.solvers.gram import is_regular

_FAINTEST = 1e-6  # The mean square of a spline's column. Less may be rounding error, amid ties.
_LEAST_UNEXPLAINED = 1e-8  # Of the response's squares. A closer fit needs the plain path's digits.


def lone_spline(design: Design) -> tuple[Factor, Design] | None:
    """A spline that interacts with nothing, and the other terms, if those can share a matrix."""
    splines = [factor for factor in design.factors if factor.form in ("ns", "bs")]
    if len(splines) != 1 or design.frozen or design.offsets or not design.intercept:
        return None
    spline = splines[0]
    others = tuple(term for term in design.terms if term.key != {spline.key})
    rest = replace(design, terms=others)
    if any(factor.value.key == spline.value.key for factor in rest.factors):
        return None  # As in `ns(x, 3) + x`, which is aliased in every fold.
    return (spline, rest) if rest.is_shared and not spline.value.learns else None


@dataclass(frozen=True, eq=False)
class _Fold:
    """The rows of a sample that has each at most once, in the order of x."""

    x: Floats
    roots: Floats  # Of the weights. They multiply
    columns: Floats  # the other columns and last the centred response, as columns × rows.
    gram: Floats
    centre: float


@dataclass(frozen=True, eq=False)
class SortedRows:
    """What the folds share, and the candidates that differ only in their knots."""

    x: Floats
    y: Floats
    others: Floats
    order: Ints

    @classmethod
    def of(
        cls, spline: Factor, rest: Design, target: GlmTarget, root: Sample
    ) -> "SortedRows | None":
        def make() -> SortedRows | None:
            x = evaluate(spline.value, rest.inputs).values
            with suppress(FitError):
                if x.ndim and np.isfinite(x).all():
                    return cls(x, target.y, matrix_for(rest, root).values, x.argsort())
            return None

        return root.cache.get((cls, spline.value.key, rest.key, target), make)

    @property
    def nbytes(self) -> int:
        return self.others.nbytes + self.order.nbytes

    def means(self, factor: Factor, sample: Sample, tested: Ints) -> Floats | None:
        """What the sample's fit predicts for some rows; None where it needs the plain path."""
        fold = sample.cache.get(self, lambda: self._fold(sample))
        width = len(fold.columns) - 1
        if len(fold.x) <= width + max(factor.width, len(factor.knots) + 3):
            return None
        natural = factor.form == "ns"
        if factor.knots:
            spline = Spline.around(fold.x, factor.knots, natural)
        else:
            spline = Spline.of_sorted(fold.x, factor.width, natural)
        own, crossed = spline.moments(fold.x, fold.roots, fold.columns)
        if own.diagonal().min() < _FAINTEST * sample.total_weight:
            return None
        slopes = _solve(np.vstack([np.hstack([own, crossed]), np.hstack([crossed.T, fold.gram])]))
        if slopes is None:
            return None
        curve = spline.columns(self.x[tested]) @ slopes[:-width]
        return fold.centre + curve + take_rows(self.others, tested) @ slopes[-width:]

    def _fold(self, sample: Sample) -> _Fold:
        rows = self.order[(sample.counts > 0).take(self.order)]
        roots, y = np.sqrt(sample.weights.take(rows)), self.y.take(rows)
        centre = float(roots**2 @ y / sample.total_weight)
        columns = np.vstack([take_rows(self.others, rows).T, y - centre])
        columns *= roots
        return _Fold(self.x.take(rows), roots, columns, columns @ columns.T, centre)


def _solve(moments: Floats) -> Floats | None:
    """The slopes of the last column on the others, where moments determine them well."""
    scales = np.sqrt(moments.diagonal())
    if not (np.isfinite(scales) & (scales > 0)).all():
        return None
    moments = moments / scales / scales[:, None]
    gram, crossed = moments[:-1, :-1], moments[-1, :-1]
    if not is_regular(gram[None])[0]:
        return None
    slopes = np.linalg.solve(gram, crossed)
    return slopes * scales[-1] / scales[:-1] if 1 - slopes @ crossed > _LEAST_UNEXPLAINED else None
