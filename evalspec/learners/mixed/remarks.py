"""What the reader must be told of a mixed model's fit."""

from collections.abc import Iterator

import numpy as np

from evalspec.learners.fit import Remark
from evalspec.learners.mixed.components import term_variances
from evalspec.learners.mixed.predictor import MixedPredictor
from evalspec.solvers.theta import MOST_THETA

_OF_FIXED = ("aliased", "separation", "no-jacobian")  # The remarks that fixed terms settle alone.
_FEW_GROUPS = 5  # The usual advice: with fewer, a variance is little more than a guess.
_HUGE_VARIANCE = 100  # On the scale of a link. Then nearly every group has one outcome only.
_OVERDISPERSED = 1.2  # A lower ratio changes no interval by as much as a tenth.


def remarks_on(fit: MixedPredictor) -> Iterator[Remark]:
    family, problem = fit.target.family, fit.problem
    yield from (
        each for each in (problem.separation or fit.fixed).remarks() if each.code in _OF_FIXED
    )
    if not fit.solution.minimum.converged:
        yield Remark(
            "not-converged",
            "The search for the variances did not settle{where}, so the estimates may be off the "
            "likelihood's peak. Simplify the random effects.",
        )
    if singular := fit.singular_terms:
        yield Remark(
            "singular",
            "Singular fit{where}: in {names}, a variance is estimated as zero or a correlation as "
            "±1. The estimates stand, but these rows do not support so many random effects.",
            tuple(singular),
        )
    if few := [each.label for each in problem.groupings if len(each.keys) < _FEW_GROUPS]:
        yield Remark(
            "few-groups",
            f"Fewer than {_FEW_GROUPS} groups of {{names}}{{where}} say little about their "
            "variance. To compare just these groups, write them as an ordinary category.",
            tuple(few),
        )
    if family.is_least_squares:
        return
    if max(term_variances(fit)) > _HUGE_VARIANCE:
        yield Remark(
            "groups-separate",
            "The groups all but decide the outcome{where}. Laplace's approximation is poor there, "
            "so trust neither the variances nor the intervals; model one row for each group.",
        )
    if fit.sample.rows.weights is not None and not problem.has_trials:
        yield Remark(
            "weights-rescaled",
            "The weights were scaled to a mean of 1{where}, since their size would pass for "
            "information on each group. If a row stands for many, write `frequency = …`.",
        )
    if (family.is_equidispersed or problem.has_trials) and (ratio := _overdispersion(fit)):
        yield Remark(
            "overdispersed-mixed",
            "Within their groups, the counts vary {figure:.1f} times as much as the family "
            "allows{where}, so the intervals are too narrow. Allow for it with `negbin`, or with "
            "a random intercept for each row.",
            figure=ratio,
        )
    if (fit.solution.theta or 0) > 0.99 * MOST_THETA:
        message = "θ has no limit{where}: the counts vary no more than Poisson's."
        yield Remark("theta-unbounded", message)


def _overdispersion(fit: MixedPredictor) -> float | None:
    """Pearson's ratio, where it is more than three standard errors too high."""
    df, means = max(fit.sample.n - fit.parameters, 1), fit.means
    variances = fit.target.family.variance(means, None).clip(min=1e-12)
    ratio = float(fit.problem.weights @ ((fit.problem.y - means) ** 2 / variances) / df)
    noise = 3 * np.sqrt((2 + 1 / means.mean()) / df)
    return ratio if ratio > max(_OVERDISPERSED, 1 + noise) else None
