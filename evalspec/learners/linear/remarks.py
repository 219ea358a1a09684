"""What the reader must be told of a linear model's fit."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from evalspec.arrays import Bools
from evalspec.learners.fit import Remark
from evalspec.learners.linear.predictor import LinearPredictor
from evalspec.learners.linear.sparse_levels import sparse_names
from evalspec.solvers.theta import MOST_THETA

_OVERDISPERSED = 1.2  # A lower ratio changes no interval by as much as a tenth.


def remarks_on(fit: LinearPredictor, is_infinite: Bools) -> Iterator[Remark]:
    family = fit.target.family
    if aliased := _aliased(fit):
        message = "Dropped{where}, as constant or determined by earlier columns: {names}."
        yield Remark("aliased", message, tuple(aliased))
    if fit.separated:
        yield from separation_remarks(fit, tuple(compress(fit.coefficients.names, is_infinite)))
    if family.is_equidispersed and (ratio := _overdispersion(fit)):
        yield Remark(
            "overdispersed",
            "The counts are overdispersed{where}: about the fitted means they vary {figure:.1f} "
            "times as much as Poisson counts would, so Poisson's AIC and BIC favour large models. "
            "The default standard errors allow for it, and `as negbin` models it.",
            figure=ratio,
        )
    if fit.theta == MOST_THETA:
        message = "θ has no limit{where}: about its means the counts vary as Poisson's or less."
        yield Remark("theta-unbounded", message)
    if fit.target.transform and np.isinf(fit.likelihood.log_likelihood):
        yield Remark(
            "no-jacobian",
            "There is no likelihood{where}: the response's transformation is flat or vertical at "
            "one of its values, as `sqrt` is at 0. Held-out criteria still compare it.",
        )


def separation_remarks(
    fit: LinearPredictor, infinite: tuple[str, ...], unbuilt: tuple[str, ...] = ()
) -> Iterator[Remark]:
    """`unbuilt` are sparse levels that have no columns in the fit's matrix."""
    yield Remark(
        "separation",
        "Separation{where}: the predictors give some rows' outcomes exactly. There is no "
        "likelihood criterion, and no finite estimate or interval for {names}. Merge a sparse "
        "level with another, remove the term that does it, or shrink with `ridge(…)`.",
        infinite,
    )
    if levels := (*sparse_names(fit.sparse_levels()), *unbuilt):
        has_many = fit.target.family.predictors > 1
        lacks = "Some class never occurs" if has_many else "The outcome never varies"
        yield Remark("sparse-level", lacks + " within {names}{where}.", levels)


def _aliased(fit: LinearPredictor) -> list[str]:
    encoding, names = fit.matrix.encoding, []
    if len(fit.kept) < len(fit.columns):
        names = [encoding.names[each] for each in np.setdiff1d(fit.columns, fit.kept)]
    return names + encoding.empty_terms if fit.selected is None else names


def _overdispersion(fit: LinearPredictor) -> float | None:
    """Pearson's ratio, where it is too high."""
    df = fit.sample.n - fit.parameters
    if df < 1:
        return None
    means = fit.means.clip(min=1e-12)
    ratio = float(fit.sample.pick(fit.sample.weights) @ ((fit.y - means) ** 2 / means) / df)
    # Three standard errors of the ratio, which small means widen.
    noise = 3 * np.sqrt((2 + 1 / means.mean()) / df)
    return ratio if ratio > max(_OVERDISPERSED, 1 + noise) else None
