"""The columns of an additive model: the ordinary ones that are not aliased, then each smooth's."""

from dataclasses import dataclass

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.design.matrix import Matrix
from evalspec.design.terms import Special
from evalspec.factored import beside, selected
from evalspec.learners.linear.fit import LinearFit
from evalspec.learners.prediction import NewRows
from evalspec.learners.smooth.spline import CubicSpline

DEFAULT_K = 10


@dataclass(frozen=True, eq=False)
class Smooth:
    special: Special
    spline: CubicSpline  # Centred on the rows that it was learned from.
    values: Floats  # Its predictor, on every row of the statement.
    line: int  # The matrix's column of that predictor.
    part: slice  # Its columns among the model's.

    @property
    def label(self) -> str:
        return self.special.label


@dataclass(frozen=True, eq=False)
class Smooths:
    matrix: Matrix  # Of the model in which every smooth is straight.
    ordinary: Ints
    each: tuple[Smooth, ...]

    def columns(self, values: Floats, lines: list[Floats]) -> Floats:
        """Rows × columns, from some rows of the matrix and of each smooth's predictor."""
        curves = (e.spline.columns(x).T for e, x in zip(self.each, lines, strict=True))
        return beside([selected(values, self.ordinary), *curves])

    def lines(self, rows: NewRows) -> list[Floats]:
        """Each smooth's predictor."""
        column = self.matrix.encoding.column
        return [column(e.special.factors[0], rows.n, rows.inputs).values for e in self.each]

    def slopes(self, coefficients: Floats) -> Floats:
        """Along the last axis: the matrix's own, of which the smooths take none."""
        slopes = np.zeros((*coefficients.shape[:-1], len(self.matrix.scales)))
        slopes[..., self.ordinary] = coefficients[..., : len(self.ordinary)]
        return slopes

    def like(self, straight: LinearFit) -> Floats:
        """Coefficients that give the straight model's fit: exactly, if it has an intercept."""
        slopes, matrix = straight.slopes[0], self.matrix
        found = np.zeros(self.each[-1].part.stop)
        found[: len(self.ordinary)] = slopes[self.ordinary]
        for each in self.each:
            knots, slope = each.spline.knots, slopes[each.line] / matrix.scales[each.line]
            found[each.part.start] = slope * (knots[-1] - knots[0])
            if matrix.encoding.design.intercept:
                found[0] += slope * (knots[0] - matrix.centres[each.line])
                found[0] -= found[each.part.start] * each.spline.heights[0, 0]
        return found

    def heights(self, coefficients: Floats) -> Floats:
        """Along the last axis: each curve at every knot but its first, which centring fixes."""
        own = [coefficients[..., each.part] @ each.spline.heights[1:].T for each in self.each]
        return np.concatenate(own, axis=-1)
