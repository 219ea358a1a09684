"""What the reader must be told of a mixed model's fit."""

from collections.abc import Iterator

from evalspec.learners.fit import Remark
from evalspec.learners.mixed.adequacy import Adequacy
from evalspec.learners.mixed.components import term_variances
from evalspec.learners.mixed.predictor import MixedPredictor
from evalspec.solvers.theta import MOST_THETA

# The remarks that fixed terms settle alone.
_OF_FIXED = ("aliased", "separation", "sparse-level", "no-jacobian")
_FEW_GROUPS = 5  # The usual advice: with fewer, a variance is little more than a guess.
_HUGE_VARIANCE = 100  # On the scale of a link. Then nearly every group has one outcome only.


def remarks_on(fit: MixedPredictor, adequacy: Adequacy) -> Iterator[Remark]:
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
    if varying := adequacy.varying:
        yield Remark(
            "slope-varies",
            "The groups disagree on {names} more than the model allows{where}. The default errors "
            "of `fit` allow for that, and a random slope, as in `(x | g)`, would model it.",
            tuple(dict.fromkeys(varying)),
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
    if ratio := adequacy.overdispersion:
        yield Remark(
            "overdispersed-mixed",
            "Within their groups, the counts vary {figure:.1f} times as much as the family "
            "allows{where}. The default errors of `fit` allow for that, and `negbin` or a random "
            "intercept for each row would model it.",
            figure=ratio,
        )
    if (fit.solution.theta or 0) > 0.99 * MOST_THETA:
        message = "θ has no limit{where}: the counts vary no more than Poisson's."
        yield Remark("theta-unbounded", message)
