"""The coefficients that other samples give, lined up with those of all the rows."""

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.factored import Factored
from evalspec.factored.triangles import compact
from evalspec.learners.linear.predictor import LinearPredictor
from evalspec.solvers.basis import OrthonormalBasis

_INVOLVED = 1e-6  # A smaller part in a direction of the null space is rounding error.


def lined_up(fitted: LinearPredictor, reference: LinearPredictor, infinite: Bools) -> Floats:
    """Returns the coefficients of the reference's columns, with NaN for an inestimable one."""
    coefficients, wanted = fitted.as_written(), _meanings(reference, reference.columns)
    coefficients = np.where(infinite, np.nan, coefficients)
    if len(fitted.kept) < len(fitted.columns):
        always_aliased = set(wanted) - set(_meanings(reference, reference.kept))
        coefficients[:, _inestimable(fitted, always_aliased)] = np.nan
    position = {each: index for index, each in enumerate(_meanings(fitted, fitted.columns))}
    padded = np.hstack([coefficients, np.zeros((len(coefficients), 1))])
    return padded[:, [position.get(each, -1) for each in wanted]]


def _meanings(fitted: LinearPredictor, columns: Ints) -> list[object]:
    return [fitted.matrix.encoding.meanings[column] for column in columns]


def _inestimable(fitted: LinearPredictor, always_aliased: set[object]) -> Ints:
    """Aliasing spoils every coefficient that it involves, not only the one that is dropped.

    Without its reference level, for instance, no contrast of a category keeps its meaning.
    """
    matrix, present = fitted.matrix, fitted.sample.present
    places = np.flatnonzero(
        [each not in always_aliased for each in _meanings(fitted, fitted.columns)]
    )
    columns = fitted.columns[places]
    values, weights = matrix.values[present], fitted.sample.weights[present]
    if isinstance(values, Factored):
        values = compact(values, weights)
        weights = np.ones(len(values))
    null = OrthonormalBasis.of(values[:, columns], weights).null_space()
    involved = np.abs(null).max(axis=0, initial=0) > _INVOLVED
    if matrix.encoding.design.intercept:
        # A constant column is all zero here, and its tie to the intercept is in its centre.
        scales = np.where(np.isinf(matrix.scales[columns]), 1, matrix.scales[columns])
        shifts = np.where(np.abs(null) > _INVOLVED, null, 0) * matrix.centres[columns] / scales
        involved[0] = (np.abs(shifts.sum(axis=1)) > _INVOLVED * np.abs(shifts).sum(axis=1)).any()
    return places[involved]
