"""A fit as statsmodels gives it, for the terms as they were written."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from evalspec.arrays import Floats
from evalspec.expressions.evaluate import Values
from evalspec.learners.linear import with_statsmodels
from evalspec.learners.linear.inference import LinearInference
from evalspec.learners.linear.predictor import LinearPredictor
from evalspec.results.common import Outcome


def as_statsmodels(
    fitted: LinearPredictor,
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
        inference = LinearInference(fitted)
        found, classical = inference.estimates, inference.covariance / inference.dispersion
        results = with_statsmodels.results_at(model, family, found, classical, covariance)
    for name in ("predict", "get_prediction"):
        vars(results)[name] = partial(_from_frame, getattr(results, name), fitted, inputs_of)
    return results


def _as_written(
    fitted: LinearPredictor, inputs: Values, index: Any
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
    fitted: LinearPredictor,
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
