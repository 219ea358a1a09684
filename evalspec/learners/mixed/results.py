"""`result.model` of a mixed model: the generic results, with the random effects."""

from typing import Any

import pandas as pd

from evalspec.learners.fit import Account
from evalspec.learners.generic_results import GenericResults
from evalspec.learners.linear.presentation import WrittenTerms
from evalspec.learners.mixed.predictor import MixedPredictor
from evalspec.learners.reported import NamedResults


def as_statsmodels(fit: MixedPredictor, account: Account) -> Any:
    return NamedResults(MixedResults(fit, account))


class MixedResults(GenericResults):
    """`cov_re` and `random_effects` have a frame for each random term.

    `llf` is the maximum, even where the estimates are REML's.
    """

    def __init__(self, fit: MixedPredictor, account: Account) -> None:
        terms = WrittenTerms(fit.fixed, account)
        super().__init__(
            fit, account, terms.of_inputs(fit.design.inputs, fit.sample.rows.numbers)[0]
        )
        self.fe_params, self.scale = pd.Series(self.params, terms.names), fit.sigma**2
        self.converged = fit.solution.minimum.converged
        self.method = "REML" if fit.restricted else "ML"
        self.cov_re: dict[str, pd.DataFrame] = {}
        self.random_effects = {}
        for each, root, effects in zip(fit.problem.groupings, fit.roots, fit.effects, strict=True):
            label, own = each.special.label, list(each.inner.names)
            self.cov_re[label] = pd.DataFrame(root @ root.T, own, own)
            groups = pd.Index(each.level_names, name=each.label)
            self.random_effects[label] = pd.DataFrame(effects, groups, own)

    def _title(self) -> str:
        return f"{super()._title()}, by {self.method}"

    def _further_tables(self) -> list[pd.DataFrame]:
        pairs = self.cov_re.items()
        return [each.rename(index=f"Covariance in {label}: ".__add__) for label, each in pairs]
