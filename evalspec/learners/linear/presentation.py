"""A fit as statsmodels' results, for the terms as they were written."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from evalspec.arrays import Floats
from evalspec.design.coding import named_design
from evalspec.expressions.evaluate import Values
from evalspec.host import ignoring_warnings
from evalspec.learners.fit import Account
from evalspec.learners.linear import statsmodels_models as classes
from evalspec.learners.linear.inference import LinearInference
from evalspec.learners.linear.predictor import LinearPredictor
from evalspec.learners.linear.statsmodels_results import GivenEstimates
from evalspec.learners.linear.with_statsmodels import statsmodels_family
from evalspec.pickling import Portable


@dataclass(frozen=True)
class WrittenTerms(Portable):
    """What a formula is to statsmodels: it names the terms, and builds them for new rows."""

    fit: LinearPredictor
    account: Account

    @cached_property
    def names(self) -> list[str]:
        """Of the columns that are not aliased."""
        encoding = self.fit.matrix.encoding
        pairs = ((encoding.names[each], encoding.term_of_column[each]) for each in self.fit.kept)
        return [name if term < 0 else _apart_from_intercept(name) for name, term in pairs]

    def design_info(self) -> Any:
        terms = self.fit.design.terms
        labels = [tuple(_apart_from_intercept(f.label) for f in term.factors) for term in terms]
        owners = self.fit.matrix.encoding.term_of_column[self.fit.kept]
        return named_design(
            self.names, Counter(labels[each] if each >= 0 else () for each in owners)
        )

    def of_frame(self, frame: Any) -> tuple[pd.DataFrame, Floats | None]:
        return self.of_inputs(*self.account.inputs_of(frame))

    def of_inputs(self, inputs: Values, index: Any) -> tuple[pd.DataFrame, Floats | None]:
        """The columns, and the offset."""
        encoding = self.fit.matrix.encoding
        with np.errstate(all="ignore"):
            built = encoding.build(inputs, len(index))
        values: Any = built.values
        if encoding.to_powers is not None:
            values = np.linalg.solve(encoding.to_powers, values.T).T
        return pd.DataFrame(values[:, self.fit.kept], index, self.names), built.offset


def _apart_from_intercept(name: str) -> str:
    """patsy refuses two columns of one name."""
    return f"`{name}`" if name == "Intercept" else name


def as_statsmodels(
    fit: LinearPredictor, inference: LinearInference | None, account: Account
) -> Any:
    """Results whose parameters are the reported coefficients, aliased ones left out.

    They are statsmodels' fit in the orthonormal basis, carried over to the columns as written.
    """
    with ignoring_warnings():
        model = _model(fit, WrittenTerms(fit, account))
    params = fit.as_written()[:, np.isin(fit.columns, fit.kept)]
    model.df_model = params.size - len(params) * model.k_constant
    model.df_resid = len(model.endog) - params.size
    if inference is None:  # Separated or perfect: as in the report, there are no errors.
        unscaled = np.full((params.size, params.size), np.nan)
        solution = GivenEstimates(params, unscaled, 1.0, 0, not fit.separated)
    else:
        unscaled, scale = inference.covariance / inference.dispersion, inference.dispersion
        solution = GivenEstimates(params, unscaled, scale, inference.iterations, not fit.separated)
    return model.results_at(solution)


def _model(fit: LinearPredictor, terms: WrittenTerms) -> Any:
    """Of the class that a user of statsmodels would expect."""
    target, rows, name = fit.target, fit.sample.rows, terms.account.outcome.response
    columns, offset = terms.of_inputs(fit.design.inputs, rows.numbers)
    y, weights = pd.Series(target.y, rows.numbers, name=name), rows.weights
    if target.family.is_least_squares:
        y = y if offset is None else (y - offset).rename(f"{name} less the offset")
        if weights is None:
            return classes.OLS(y, columns, terms=terms, known_offset=offset)
        return classes.WLS(y, columns, weights, terms=terms, known_offset=offset)
    if target.family.response == "classes":
        labels = pd.Categorical.from_codes(target.y.astype(np.intp), target.classes)
        weights = np.ones(len(y)) if weights is None else weights
        return classes.MNLogit(pd.Series(labels, y.index, name=name), columns, weights, terms=terms)
    family = statsmodels_family(target.family, fit.theta)
    options = {"offset": offset, "var_weights": weights}
    return classes.GLM(y, columns, family, terms=terms, known_offset=offset, **options)
