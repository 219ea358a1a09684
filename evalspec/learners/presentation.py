"""A fit as statsmodels gives it, for the terms as they were written."""

from typing import Any

import numpy as np
import pandas as pd

from evalspec.arrays import Floats
from evalspec.learners.fitted import Fitted
from evalspec.learners.model import statsmodels_fit
from evalspec.learners.space import Space
from evalspec.models import with_statsmodels
from evalspec.models.basis import Basis
from evalspec.results.common import Outcome


class Refit:
    """statsmodels' fit of the columns that a learner kept, made in an orthonormal basis."""

    def __init__(self, fitted: Fitted) -> None:
        matrix, sample, kept = fitted.matrix, fitted.sample, fitted.kept
        is_whole = len(kept) == matrix.values.shape[1]
        own = Basis.of(matrix.values if is_whole else matrix.values[:, kept], sample.weights)
        to_columns = np.zeros((matrix.values.shape[1], own.rank))
        to_columns[kept] = own.to_columns
        basis = Basis(own.triangle, kept, to_columns, own.is_well_conditioned)
        self.space = Space(matrix, basis, fitted.columns, kept)
        start = fitted.slopes[:, kept] @ own.triangle.T @ (own.triangle @ own.to_columns)
        self.estimates = statsmodels_fit(self.space, fitted.target, fitted.theta, start)
        # Coordinates × reported coefficients, with a block for each linear predictor.
        self.to_written = np.kron(np.eye(len(start)), matrix.unscale(to_columns.T)[:, kept])

    @property
    def coefficients(self) -> Floats:
        return self.estimates.coefficients.ravel() @ self.to_written

    def covariance(self, in_basis: Floats | None = None) -> Floats:
        in_basis = self.estimates.covariance if in_basis is None else in_basis
        return self.to_written.T @ in_basis @ self.to_written


def as_statsmodels(fitted: Fitted, outcome: Outcome, covariance: Floats | None) -> Any:
    """Results whose parameters are the reported coefficients, aliased ones left out.

    statsmodels would lose digits on the columns as written, so it is handed the solution that it
    found in the orthonormal basis. `covariance` replaces the classical one.
    """
    family, matrix, kept = fitted.target.family, fitted.matrix, fitted.kept
    if not len(kept):
        return None
    encoding, rows = matrix.encoding, fitted.sample.rows
    values = encoding.build(encoding.design.inputs, len(rows)).values
    if encoding.to_powers is not None:
        values = np.linalg.solve(encoding.to_powers, values.T).T.astype(float, copy=False)
    columns = pd.DataFrame(values[:, kept], rows.numbers, [encoding.names[each] for each in kept])
    y = pd.Series(fitted.target.y, rows.numbers, name=outcome.response)
    model = with_statsmodels.make_model(
        family, columns, y, matrix.offset, rows.weights, fitted.theta
    )
    if fitted.separated:
        return with_statsmodels.results_of(model, family, maxiter=25)
    refit = Refit(fitted)
    classical = refit.covariance() / refit.estimates.dispersion
    return with_statsmodels.results_at(model, family, refit.coefficients, classical, covariance)
