"""A fit as statsmodels gives it, for the terms as they were written."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from evalspec.arrays import Floats
from evalspec.expressions.evaluate import Values
from evalspec.learners.linear import with_statsmodels
from evalspec.learners.linear.fit import LinearFit
from evalspec.learners.linear.model import statsmodels_fit
from evalspec.learners.linear.space import Space, space_of
from evalspec.results.common import Outcome
from evalspec.solvers.basis import Basis


class Refit:
    """statsmodels' covariance for the columns that a learner kept, in an orthonormal basis."""

    def __init__(self, fitted: LinearFit) -> None:
        matrix, kept = fitted.matrix, fitted.kept
        self.space = _space_of_kept(fitted)
        self.estimates = statsmodels_fit(self.space, fitted.target, fitted.theta, fitted.slopes)
        # Coordinates × reported coefficients, with a block for each linear predictor.
        one = matrix.unscale(self.space.basis.to_columns.T)[:, kept]
        self.to_written = np.kron(np.eye(len(fitted.slopes)), one)

    def covariance(self, in_basis: Floats | None = None) -> Floats:
        in_basis = self.estimates.covariance if in_basis is None else in_basis
        return self.to_written.T @ in_basis @ self.to_written


def _space_of_kept(fitted: LinearFit) -> Space:
    matrix, kept = fitted.matrix, fitted.kept
    if len(kept) == matrix.values.shape[1]:
        return space_of(matrix)
    own = Basis.of(matrix.values[:, kept], fitted.sample.weights)
    places = kept[:, None] == np.arange(matrix.values.shape[1])
    basis = Basis(own.triangle @ places, kept, places.T @ own.to_columns, own.condition)
    return Space(matrix, basis, fitted.columns, kept)


def as_statsmodels(
    fitted: LinearFit,
    outcome: Outcome,
    covariance: Floats | None,
    inputs_of: Callable[[pd.DataFrame], Values],
) -> Any:
    """Results whose parameters are the reported coefficients, aliased ones left out.

    statsmodels would lose digits on the columns as written, so it is handed the solution that
    was found in the orthonormal basis. `covariance` replaces the classical one.
    """
    family, matrix, rows = fitted.target.family, fitted.matrix, fitted.sample.rows
    if not len(fitted.kept):
        return None
    columns, offset = _as_written(fitted, matrix.encoding.design.inputs, rows.numbers)
    y = pd.Series(fitted.target.y, rows.numbers, name=outcome.response)
    if family.is_least_squares and offset is not None:
        y.name = f"{outcome.response} less the offset"
    model = with_statsmodels.Problem(family, columns, y, offset, rows.weights, fitted.theta).model()
    if fitted.separated:
        results = with_statsmodels.results_of(model, family, maxiter=25)
    else:
        refit = Refit(fitted)
        classical = refit.covariance() / refit.estimates.dispersion
        found = fitted.coefficients()[:, np.isin(fitted.columns, fitted.kept)].ravel()
        results = with_statsmodels.results_at(model, family, found, classical, covariance)
    for name in ("predict", "get_prediction"):
        vars(results)[name] = partial(_from_frame, getattr(results, name), fitted, inputs_of)
    return results


def _as_written(
    fitted: LinearFit, inputs: Values, index: Any
) -> tuple[pd.DataFrame, Floats | None]:
    encoding = fitted.matrix.encoding
    built = encoding.build(inputs, len(index))
    values: Any = built.values
    if encoding.to_powers is not None:
        values = np.linalg.solve(encoding.to_powers, values.T).T
    names = [encoding.names[each] for each in fitted.kept]
    return pd.DataFrame(values[:, fitted.kept], index, names), built.offset


def _from_frame(
    method: Callable[..., Any],
    fitted: LinearFit,
    inputs_of: Callable[[pd.DataFrame], Values],
    exog: Any = None,
    **options: Any,
) -> Any:
    """Takes a DataFrame as a model made from a formula would, not as the design itself."""
    names = [fitted.matrix.encoding.names[each] for each in fitted.kept]
    is_design = not isinstance(exog, pd.DataFrame) or (list(exog) == names and "Intercept" in names)
    if not is_design:
        exog, offset = _as_written(fitted, inputs_of(exog), exog.index)
        if offset is not None and not fitted.target.family.is_least_squares:
            options.setdefault("offset", offset)
    return method(exog, **options)
