"""Least squares with an ordinary category of many levels, which is absorbed rather than built."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalspec.arrays import Floats, is_nested, numbered, sums_by
from evalspec.design.encoding import Design
from evalspec.design.terms import Term
from evalspec.design.widths import Widths
from evalspec.learners.absorbed.fit import AbsorbedFit, AbsorbedInference
from evalspec.learners.absorbed.model import AbsorbedModel
from evalspec.learners.fit import Fit, Listed, Remark
from evalspec.learners.inference import DF_BY_CARRIER, WHOLE
from evalspec.learners.learner import Learner
from evalspec.learners.linear.model import Model
from evalspec.resampling.samples import Rows, Sample
from evalspec.results.common import Uncertainty
from evalspec.results.exhibits import Exhibit

_MANY = 64  # With fewer levels, a category's columns are as quick to build as to absorb.
_VAST = 500  # With more, one fit of those columns takes a noticeable time.


def absorbing(learner: Learner) -> Learner:
    """The same scores, without the columns of a least-squares model's largest category."""
    if not isinstance(learner, Model) or not (largest := _largest_category(learner)):
        return learner
    category, levels = largest
    if levels < _MANY:
        return learner
    return ManyLevels(learner.design, learner.target, category=category, is_vast=levels >= _VAST)


def listing_levels(learner: Learner, rows: Rows) -> Learner:
    """The same table of coefficients, where each level's error needs no covariance of them all."""
    found = absorbing(learner)
    if not (isinstance(found, ManyLevels) and found.is_vast) or found.design.filling:
        return learner
    if (groups := rows.declared_groups) is None:
        is_simple = rows.times is None
    else:
        values = found.design.inputs[found.category.factors[0].value.key].values
        is_simple = bool(groups.any()) and is_nested(numbered(values)[1], groups)
    if not is_simple:
        return learner
    return ManyLevels(found.design, found.target, category=found.category, is_vast=True, lists=True)


def _largest_category(model: Model) -> tuple[Term, int] | None:
    design = model.design
    if model.engine != "auto" or not (model.target.family.is_least_squares and design.intercept):
        return None
    if all(term.width for term in design.terms):
        return None
    widths = Widths(design.inputs)
    levels = [(term, widths.of([term])) for term in _lone_categories(design)]
    return max(levels, key=lambda each: each[1], default=None)


def _lone_categories(design: Design) -> Iterator[Term]:
    uses = Counter(factor.key for term in design.terms for factor in term.factors)
    for term in design.terms:
        factor = term.factors[0]
        is_lone = factor.form == "category" and len(term.factors) == uses[factor.key] == 1
        column = design.inputs.get(factor.value.key) if is_lone else None
        if column is not None and np.isfinite(column.values).all():
            yield term


@dataclass(frozen=True, eq=False, kw_only=True)
class ManyLevels(AbsorbedModel):
    category: Term  # A fixed main effect, in no interaction.
    is_vast: bool
    lists: bool = False

    @property
    def _terms(self) -> tuple[Term, ...]:
        return (self.category,)

    def fit(self, sample: Sample) -> Fit:
        fitted = self._fitted(sample, ListedLevels if self.lists else AbsorbedFit)
        if self.is_vast or len(fitted.kept) == len(fitted.columns):
            return fitted
        # Which of some aliased columns is dropped decides what an unseen level is given.
        return Model(self.design, self.target).fit_alone(sample)

    def least_cells(self, rows: int, width: int) -> int:
        return rows * (width - Widths(self.design.inputs).of([self.category]))

    def shares_work(self, rows: int) -> bool:
        return True


@dataclass(frozen=True, eq=False, kw_only=True)
class ListedLevels(AbsorbedFit):
    """It lists the intercept and each level against the first, as the model with dummies does."""

    @cached_property
    def listed_levels(self) -> dict[str, tuple[str, ...]]:
        (grouping,), label = self.categories.groupings, self.categories.groupings[0].label
        return {label: tuple(f"{label}[{each}]" for each in grouping.level_names[1:])}

    def exhibits(self, level: float) -> Iterator[Exhibit]:
        return iter(())

    def remarks(self) -> Iterator[Remark]:
        yield from super().remarks()
        if self.sample.rows.declared_groups is not None:
            message = (
                "No standard error for `Intercept` or the levels of {names}: each estimate rests "
                "on a single group."
            )
            yield Remark("jackknife-failed", message, (self.categories.groupings[0].label,))

    def listed(self, uncertainty: Uncertainty | None, requested: str | None) -> Listed:
        slopes, grouping = super().listed(uncertainty, requested), self.categories.groupings[0]
        effects = self.solution.effects
        values = np.r_[effects[0] + self.as_written()[0, 0], effects[1:] - effects[0]]
        errors, dfs = np.full((2, len(values)), np.nan)
        if self.sample.rows.declared_groups is None and not self.is_perfect:
            errors, dfs = _errors(self, requested)
        names = ["Intercept", *self.listed_levels[grouping.label]]
        labels = [term.label for term in self.design.terms]
        earlier = labels[: labels.index(grouping.label)]
        place = sum(term in earlier for term in self.coefficients.terms)
        order = np.r_[
            len(slopes.names),
            :place,
            len(slopes.names) + 1 : len(slopes.names) + len(names),
            place : len(slopes.names),
        ]
        every = [*slopes.names, *names]
        figures = (
            np.r_[pair][order] for pair in zip(slopes[1:], (values, errors, dfs), strict=True)
        )
        return Listed([every[index] for index in order], *figures)


def _errors(fit: ListedLevels, requested: str | None) -> tuple[Floats, Floats]:
    """The standard errors of the intercept and the levels, and their degrees of freedom.

    A row's error moves such an estimate through the mean of its own level, through that of the
    first, and through the slopes. So a sum over the rows of squared loadings has three parts.
    """
    inference = AbsorbedInference(fit)
    within, df = inference.within, np.full(len(fit.solution.effects), inference.df)
    (codes,), roots = within.effects.codes, np.sqrt(within.effects.weights)
    basis, own = inference.slope_basis * roots, roots / within.effects.totals[codes]
    by_slopes = within.between[:, :1] - within.between
    by_slopes[:, 0] = fit.matrix.unscale(np.eye(len(fit.columns))[fit.kept[1:]])[:, 0]
    by_slopes[:, 0] -= within.between[:, 0]
    by_slopes = within.basis.to_columns.T @ by_slopes
    through = np.einsum("ji,ji->i", basis, by_slopes[:, codes])
    is_first, is_level = codes == 0, np.arange(len(df)) > 0

    def squares(variances: Floats) -> Floats:
        common = np.einsum("ji,ji->i", (basis * variances) @ basis.T @ by_slopes, by_slopes)
        first = own * variances * is_first
        against = first @ own - 2 * (basis @ first) @ by_slopes
        return common + sums_by(codes, variances * own * (own + 2 * through)) + against * is_level

    unscaled, residuals = squares(np.ones(len(codes))), roots * (fit.y - fit.means)
    if requested == "classical":
        return np.sqrt(inference.dispersion * unscaled), df
    if requested == "hc1":
        return np.sqrt(squares(residuals**2) * len(codes) / df), df
    is_alone = inference.leverages > WHOLE
    variances = squares((residuals / np.where(is_alone, np.inf, 1 - inference.leverages)) ** 2)
    is_lone = (lone := sums_by(codes, is_alone.astype(float)) > 0) | lone[0]
    # The rows of other levels each carry too little to count among the fourth powers.
    fourths = sums_by(codes, (own + through) ** 4) + (own[is_first] ** 4).sum() * is_level
    if requested is None:
        df = np.where(is_lone, df, np.minimum(DF_BY_CARRIER * unscaled**2 / fourths, df))
    return np.sqrt(np.where(is_lone, inference.dispersion * unscaled, variances)), df
