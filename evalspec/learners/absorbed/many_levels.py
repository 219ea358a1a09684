"""A model with an ordinary category of many levels, which is absorbed rather than built."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from evalspec.arrays import is_nested, numbered
from evalspec.design.encoding import Design
from evalspec.design.terms import Term
from evalspec.design.unbuilt import lone_categories
from evalspec.design.widths import Widths
from evalspec.errors import FitError
from evalspec.learners.absorbed.listed import DrawnLevels, LevelsFit, LevelShortcuts, ListedLevels
from evalspec.learners.absorbed.model import AbsorbedModel
from evalspec.learners.fit import Fit
from evalspec.learners.learner import Learner
from evalspec.learners.linear.model import Model
from evalspec.learners.shortcuts import Shortcuts
from evalspec.resampling.samples import Rows, Sample
from evalspec.resampling.units import Units

_MANY = 64  # With fewer levels, a category's columns are as quick to build as to absorb.
_VAST = 500  # With more, one fit of those columns takes a noticeable time.
# Rows × levels². With fewer, a jackknife can afford to refit a model that is not least squares.
_UNAFFORDABLE = 2**30
_MOST_MOVES = 2**23  # Times × levels: the errors of levels under `time` need each one's series.
_CELL_COST = 300  # Of a cell that is built, where a sparse fit costs its columns, cubed.
_CELL_COST_REPEATED = 30  # The same, where it is built once for many resamples, groups or times.
_LINKS = ("identity", "log", "logit", "probit", "cloglog")  # Newton's method is quick for these.


def absorbing(learner: Learner, cell_cost: int = _CELL_COST) -> Learner:
    """The same scores, without the columns of a model's largest category."""
    if not isinstance(learner, Model) or not (largest := _largest_category(learner)):
        return learner
    category, levels = largest
    # Absorbing builds the columns of every other term, where the plain model may keep them sparse.
    others = max(0, learner.unbuilt - levels) * len(learner.target.y)
    if levels < _MANY or cell_cost * others > learner.unbuilt**3:
        return learner
    return ManyLevels(learner.design, learner.target, category=category, levels=levels)


def listing_levels(learner: Learner, rows: Rows) -> Learner:
    """The same table of coefficients, where each level's error needs no covariance of them all."""
    is_plain = rows.declared_groups is None and rows.times is None
    if not (found := _vast(learner, ListedLevels, _CELL_COST if is_plain else _CELL_COST_REPEATED)):
        return learner
    groups, is_exact = rows.declared_groups, found.target.family.is_least_squares
    if groups is not None and not is_exact and len(rows) * found.levels**2 < _UNAFFORDABLE:
        return learner
    if rows.times is None or (rows.times.max() + 1) * found.levels <= _MOST_MOVES:
        return found
    codes = numbered(found.design.inputs[found.category.factors[0].value.key].values)[1]
    return found if groups is not None and groups.any() and is_nested(codes, groups) else learner


def drawing_levels(learner: Learner) -> Learner:
    """The same coefficients for each resample."""
    return _vast(learner, DrawnLevels, _CELL_COST_REPEATED) or learner


def _vast(learner: Learner, kind: type[LevelsFit], cell_cost: int) -> "ManyLevels | None":
    found = absorbing(learner, cell_cost)
    if isinstance(found, ManyLevels) and found.levels >= _VAST and not found.design.filling:
        return replace(found, kind=kind)
    return None


def _largest_category(model: Model) -> tuple[Term, int] | None:
    design, family = model.design, model.target.family
    suits = family.predictors == 1 and family.response != "classes" and family.link.name in _LINKS
    if model.engine != "auto" or not (suits and design.intercept):
        return None
    if all(term.width for term in design.terms):
        return None
    widths = Widths(design.inputs)
    levels = [(term, widths.of([term])) for term in _lone_categories(design)]
    return max(levels, key=lambda each: each[1], default=None)


def _lone_categories(design: Design) -> Iterator[Term]:
    for term in lone_categories(design):
        column = design.inputs.get(term.factors[0].value.key)
        if column is not None and np.isfinite(column.values).all():
            yield term


@dataclass(frozen=True, eq=False, kw_only=True)
class ManyLevels(AbsorbedModel):
    category: Term  # A fixed main effect, in no interaction.
    levels: int
    kind: type[LevelsFit] = LevelsFit
    lists_levels: ClassVar[bool] = True

    @property
    def _terms(self) -> tuple[Term, ...]:
        return (self.category,)

    def fit(self, sample: Sample) -> Fit:
        if self.levels >= _VAST:
            return self._fitted(sample, self.kind)
        # Which of some aliased columns is dropped decides what an unseen level is given, and where
        # a separated fit stops decides how much its mistakes cost.
        with suppress(FitError):
            fitted = self._fitted(sample, self.kind)
            if len(fitted.kept) == len(fitted.columns) and not fitted.separated:
                return fitted
        return Model(self.design, self.target).fit_alone(sample)

    def shortcuts(self, fit: Fit, units: Units) -> Shortcuts:
        assert isinstance(fit, DrawnLevels)
        return LevelShortcuts(fit, units)

    def least_cells(self, rows: int, width: int) -> int:
        return super().least_cells(rows, width - self.levels)

    def shares_work(self, rows: int) -> bool:
        return self.target.family.is_least_squares and self.kind is LevelsFit
