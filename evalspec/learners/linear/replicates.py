"""The coefficients that other samples give, lined up with those of all the rows."""

from contextlib import suppress

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.errors import FitError
from evalspec.learners.learner import Fits
from evalspec.learners.linear.fit import LinearFit
from evalspec.learners.linear.model import BatchedFits
from evalspec.solvers.basis import Basis

_INVOLVED = 1e-6


def coefficient_draws(fits: Fits, reference: LinearFit) -> Floats:
    """Samples × the reference's coefficients, flattened. The learner's design must be frozen.

    A failed or separated sample is all NaN, and so is a coefficient that a sample cannot
    estimate. A term that a procedure leaves out has the coefficient 0.
    """
    shape = (len(fits), len(reference.slopes), len(reference.columns))
    draws = np.full(shape, np.nan)
    if isinstance(fits, BatchedFits):
        found = fits.space.matrix.unscale(fits.slopes[fits.solved])
        draws[fits.solved] = found[..., reference.columns]
    for index in fits.singles:
        with suppress(FitError):
            if not fits[index].separated:
                draws[index] = _lined_up(fits[index], reference)
    draws[..., ~np.isin(reference.columns, reference.kept)] = np.nan
    return draws.reshape(len(fits), -1)


def _lined_up(fitted: LinearFit, reference: LinearFit) -> Floats:
    found, wanted = fitted.coefficients(), _meanings(reference, reference.columns)
    if len(fitted.kept) < len(fitted.columns):
        always_aliased = set(wanted) - set(_meanings(reference, reference.kept))
        found[:, _inestimable(fitted, always_aliased)] = np.nan
    position = {each: index for index, each in enumerate(_meanings(fitted, fitted.columns))}
    padded = np.hstack([found, np.zeros((len(found), 1))])
    return padded[:, [position.get(each, -1) for each in wanted]]


def _meanings(fitted: LinearFit, columns: Ints) -> list[object]:
    return [fitted.matrix.encoding.meanings[column] for column in columns]


def _inestimable(fitted: LinearFit, always_aliased: set[object]) -> Ints:
    """Aliasing spoils every coefficient that it involves, not only the one that is dropped.

    Without its reference level, for instance, no contrast of a category keeps its meaning.
    """
    matrix, present = fitted.matrix, fitted.sample.present
    places = np.flatnonzero(
        [each not in always_aliased for each in _meanings(fitted, fitted.columns)]
    )
    columns = fitted.columns[places]
    null = Basis.of(matrix.values[present][:, columns], fitted.sample.weights[present]).null_space()
    involved = np.abs(null).max(axis=0, initial=0) > _INVOLVED
    if matrix.encoding.design.intercept:
        # A constant column is all zero here, and its tie to the intercept is in its centre.
        scales = np.where(np.isinf(matrix.scales[columns]), 1, matrix.scales[columns])
        pulls = np.where(np.abs(null) > _INVOLVED, null, 0) * matrix.centres[columns] / scales
        involved[0] = (np.abs(pulls.sum(axis=1)) > _INVOLVED * np.abs(pulls).sum(axis=1)).any()
    return places[involved]
