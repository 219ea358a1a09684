"""The models behind `result.model`: statsmodels' own, with our terms in place of a formula."""

from typing import Any, Protocol

import pandas as pd
from statsmodels.genmod import generalized_linear_model as glm
from statsmodels.regression import linear_model as linear

from evalspec.arrays import Floats
from evalspec.learners.fit import Account
from evalspec.learners.linear.statsmodels_classes import WeightedMNLogit
from evalspec.learners.linear.statsmodels_results import (
    GivenEstimates,
    GLMResults,
    GLMResultsWrapper,
    MultinomialResults,
    MultinomialResultsWrapper,
    OLSResults,
    Optimum,
    RegressionResultsWrapper,
    WLSResults,
)

_SPEC_NAMES = ("model_spec", "design_info")  # statsmodels 0.15 renamed the second.


class Terms(Protocol):
    @property
    def account(self) -> Account: ...

    def design_info(self) -> Any: ...

    def of_frame(self, frame: Any) -> tuple[pd.DataFrame, Floats | None]: ...


class _WithTerms:
    """A model with a `DesignInfo`. Those that statsmodels derives from it have no `terms`."""

    data: Any
    terms: Any

    def __init__(
        self, *data: Any, terms: Terms | None = None, known_offset: Any = None, **options: Any
    ) -> None:
        super().__init__(*data, **options)
        self.terms, self.known_offset = terms, known_offset
        self._describe_terms()

    def _describe_terms(self) -> None:
        if self.terms is not None:
            vars(self.data).update(dict.fromkeys(_SPEC_NAMES, self.terms.design_info()))

    def __getstate__(self) -> dict[str, Any]:
        """A `DesignInfo` does not pickle, and statsmodels would look for a formula to run again."""
        data = object.__new__(type(self.data))
        vars(data).update({k: v for k, v in vars(self.data).items() if k not in _SPEC_NAMES})
        return vars(self) | {"data": data}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._describe_terms()


class _LeastSquares(_WithTerms):
    wexog: Floats

    def results_at(self, solution: GivenEstimates) -> Any:
        # As `fit` would leave them, for `get_influence` and `get_robustcov_results`.
        self.normalized_cov_params, self.rank = solution.unscaled_covariance, solution.params.size
        self.pinv_wexog = solution.unscaled_covariance @ self.wexog.T
        kind = OLSResults if isinstance(self, OLS) else WLSResults
        given = self, solution.params[0], solution.unscaled_covariance
        found = kind(*given, uncertainty=self.terms.account.uncertainty)
        return RegressionResultsWrapper(found)


class OLS(_LeastSquares, linear.OLS):  # type: ignore[misc]
    pass


class WLS(_LeastSquares, linear.WLS):  # type: ignore[misc]
    pass


class GLM(_WithTerms, glm.GLM):  # type: ignore[misc]
    def results_at(self, solution: GivenEstimates) -> Any:
        given = self, solution.params[0], solution.unscaled_covariance, solution.scale
        found = GLMResults(*given, solution=solution, uncertainty=self.terms.account.uncertainty)
        return GLMResultsWrapper(found)


class MNLogit(_WithTerms, WeightedMNLogit):
    def results_at(self, solution: GivenEstimates) -> Any:
        uncertainty = self.terms.account.uncertainty
        found = MultinomialResults(self, Optimum(self, solution), uncertainty=uncertainty)
        return MultinomialResultsWrapper(found)
