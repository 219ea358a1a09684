"""How a mixed model divides the variance, and whether each random effect is needed."""

import numpy as np

from evalspec.errors import FitError
from evalspec.learners.learner import numerical_failures
from evalspec.learners.mixed.nesting import ratio_p
from evalspec.learners.mixed.predictor import MixedPredictor

# Of the error whose passing a threshold makes an event.
_LATENT_VARIANCES = {"logit": np.pi**2 / 3, "probit": 1.0, "cloglog": np.pi**2 / 6}


def term_variances(fit: MixedPredictor) -> list[float]:
    """What each random term adds to the linear predictor's, averaged over the rows."""
    counts, pairs = fit.problem.counts, zip(fit.problem.blocks, fit.roots, strict=True)
    rows = (root.T @ block.columns.T for block, root in pairs)
    return [float(np.einsum("ji,ji,i", each, each, counts) / counts.sum()) for each in rows]


def shares(fit: MixedPredictor) -> dict[str, float]:
    """The intraclass correlation and R², as Nakagawa, Johnson and Schielzeth (2017) define them."""
    fixed_part = fit.solution.slopes @ fit.solution.x
    counts = fit.problem.counts
    fixed_part -= counts @ fixed_part / counts.sum()
    fixed = float(np.einsum("i,i,i", fixed_part, fixed_part, counts) / counts.sum())
    if fit.separated:
        fixed = np.nan  # It would only say where the search stopped, on its way to infinity.
    random, residual = sum(term_variances(fit)), _residual_variance(fit)
    return {
        "icc": random / (random + residual),
        "marginal_r2": fixed / (fixed + random + residual),
        "conditional_r2": (fixed + random) / (fixed + random + residual),
    }


def _residual_variance(fit: MixedPredictor) -> float:
    """On the scale of the linear predictor. That of counts is the log-normal approximation."""
    family = fit.target.family
    if family.is_least_squares:
        return fit.solution.dispersion
    if family.response == "binary":
        return _LATENT_VARIANCES[family.link.name]
    mean = np.average(fit.problem.y, weights=fit.problem.weights)
    return float(np.log1p(family.variance(np.array(mean), fit.solution.theta) / mean**2))


def variance_p(fit: MixedPredictor, term: int, column: int) -> float | None:
    """Tests the model against the one without this effect. An intercept stays beside its slopes."""
    grouping, block = fit.problem.groupings[term], fit.problem.blocks[term]
    width = block.to_columns.shape[1] if block.is_correlated else 1
    if width > 1 and column == 0 and grouping.special.intercept:
        return None
    try:
        with numerical_failures():
            smaller = fit.problem.solve_without(term, column, fit.restricted)
    except FitError:
        return None
    return ratio_p(smaller.deviance - fit.solution.deviance, width, on_boundary=True)
