"""Whether the groups disagree on the fixed effects more than the model allows, and by how much.

A group's pull on an estimate is the sum of its rows' influence. Under the model, the squares of the
pulls add up to the estimate's variance. A slope that varies but has no random effect makes them
larger, and so do overdispersion and serial correlation. This is White's (1982) test, one estimate
at a time, and where it fails the sandwich over groups (Liang and Zeger 1986) takes over.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from evalspec.arrays import Bools, Floats, Ints, blocks, is_nested, sums_by
from evalspec.design.indicators import FactoredMatrix
from evalspec.factored import Factored, summed
from evalspec.learners.counts import is_overdispersed
from evalspec.learners.mixed.predictor import MixedPredictor
from evalspec.solvers.links import special_functions

_LEVEL = 0.05  # The share of adequate models whose errors may be widened needlessly.
_DISCRETE_LEVEL = 0.025  # For classes and counts, whose pulls are only roughly normal.
_MATTERS = 1.2  # A lower ratio of variances changes no interval by as much as a tenth.
_WITHIN = 1e-6  # A smaller share of a column's variance within groups is rounding.
_MOST_LEVERAGE = 0.99
_CERTAIN = 1e-8  # A row of so small a variance is one that separation gives exactly.
_BLOCK_CELLS = 2**17  # Estimates × rows, taken at once. Fits the CPU's cache.


class Excess(NamedTuple):
    """What one grouping shows beyond the model's own covariance."""

    label: str
    estimates: Bools  # Those that its groups disagree on.
    covariance: Floats  # To be added.
    df: Floats


@dataclass(frozen=True, eq=False)
class Adequacy:
    fit: MixedPredictor

    @cached_property
    def overdispersion(self) -> float | None:
        """Pearson's ratio of counts or shares, where it is too high beyond doubt."""
        fit, family, problem = self.fit, self.fit.target.family, self.fit.problem
        if not (family.is_equidispersed or problem.has_trials):
            return None
        variances = family.variance(fit.means, None)
        # The groups' effects take up degrees of freedom too, and separated rows have none to give.
        used = len(problem.x) + fit.solution.fitted_effects
        used += problem.counts[variances < _CERTAIN].sum() if fit.separated else 0
        df = max(fit.sample.n - used, 1)
        squares = (problem.y - fit.means) ** 2 / variances.clip(min=1e-12)
        ratio = float(problem.weights @ squares / df)
        mean = float((fit.means * problem.precision / problem.weight_scale).mean())
        return ratio if is_overdispersed(ratio, df, mean) else None

    @cached_property
    def _doubted(self) -> list[tuple["_Pulls", Bools]]:
        """Each grouping that the model fails on, with the estimates at fault."""
        if self.fit.is_infinite.all():
            return []
        every = self._pulls()
        if self.overdispersion:
            return [(each, ~self.fit.is_infinite) for each in every]
        # Bonferroni's rule decides whether anything is amiss.
        tested = np.concatenate([np.ones(0), *(each.p[each.is_tested] for each in every)])
        level = _LEVEL if self.fit.target.family.is_least_squares else _DISCRETE_LEVEL
        if not (tested * len(tested) < level).any():
            return []
        return [(each, own) for each in every if (own := each.p < _LEVEL).any()]

    @property
    def varying(self) -> list[str]:
        """The coefficients that seem to need a random effect."""
        doubted = [] if self.overdispersion else self._doubted
        return [name for _, own in doubted for name in self._names[own].tolist()]

    def excesses(self, covariance: Floats) -> list[Excess]:
        """Crossed groupings add theirs up, but a grouping's includes those of any within it."""
        found: list[tuple[Ints, Excess]] = []
        for pulls, own in self._doubted:
            inner = (each.covariance for levels, each in found if is_nested(levels, pulls.levels))
            sandwich, df = pulls.sandwich(own)
            added = _beyond(covariance + sum(inner), sandwich, own)
            found.append((pulls.levels, Excess(pulls.label, own, added, df)))
        return [excess for _, excess in found]

    @cached_property
    def _names(self) -> np.ndarray:
        return np.array(self.fit.coefficients.names)[self.fit.fixed.kept]

    def _pulls(self) -> list["_Pulls"]:
        """Of each distinct grouping that has rows in common, the finest first."""
        problem = self.fit.problem
        by_label = {
            grouping.label: block.levels
            for grouping, block in zip(problem.groupings, problem.blocks, strict=True)
            if block.levels.max() + 1 < len(block.levels)
        }
        finest_first = sorted(by_label.items(), key=lambda each: -each[1].max())
        return [
            _Pulls(self.fit, label, levels, self._tested(label, levels), bool(self.overdispersion))
            for label, levels in finest_first
        ]

    def _tested(self, label: str, levels: Ints) -> Bools:
        """The finite estimates whose columns vary within groups, and have no random effect."""
        fit, sizes = self.fit, np.bincount(levels)
        groupings = (each for each in fit.problem.groupings if each.label == label)
        found = ~np.isin(self._names, [name for each in groupings for name in each.inner.names])
        found &= ~fit.is_infinite
        to_columns, is_built = np.linalg.inv(fit.to_written), np.ones(len(found), dtype=bool)
        if isinstance(x := fit.problem.x, Factored):
            is_built = ~cast(FactoredMatrix, fit.fixed.matrix).is_sparse[fit.fixed.kept]
            counts = summed(replace(x.T, sparse=x.sparse.sign()), levels).sparse
            totals = counts.sum(axis=0)
            within = totals - (1 / sizes) @ counts**2
            found[~is_built] &= within > _WITHIN * totals * (1 - totals / len(levels))
        for some in _in_blocks(np.flatnonzero(found & is_built), len(levels)):
            found[some] = _varies_within(levels, sizes, to_columns[some] @ fit.problem.x)
        return found


class _Pulls:
    """Those of one grouping. An estimate that is not tested waits until the model is doubted."""

    def __init__(
        self, fit: MixedPredictor, label: str, levels: Ints, is_tested: Bools, doubts_all: bool
    ) -> None:
        self._fit, self.label, self.levels, self.is_tested = fit, label, levels, is_tested
        self.p, self._df = np.ones(len(is_tested)), np.full(len(is_tested), np.nan)
        self._doubts_all = doubts_all
        self._roots: dict[int, Floats] = {}  # Of the sandwich, for estimates that may need it.
        # The rows' scores with the effects within groups put back, and the group of each effect.
        system = fit.solution.system
        self._owners = np.full(system.size, -1)
        of_cells = np.empty(system.cells, dtype=np.intp)
        of_cells[system.cell] = levels
        for block, part in zip(fit.problem.blocks, system.parts, strict=True):
            if is_nested(block.levels, levels):
                self._owners[system.effects[:, part]] = of_cells[:, None]
        within = system.predictor(fit.solution.modes * (self._owners >= 0), fit.solution.factor)
        self._scores = fit.scores + fit.solution.information * within
        self._measure(is_tested)

    def sandwich(self, own: Bools) -> tuple[Floats, Floats]:
        """That of these estimates, and the degrees of freedom of all.

        It is over these groups, with the model's own covariance for effects that reach across them.
        """
        self._measure(np.isnan(self._df) & ~self._fit.is_infinite)
        roots = np.array([self._roots[each] for each in np.flatnonzero(own).tolist()])
        return roots @ roots.T, self._df

    def _measure(self, wanted: Bools) -> None:
        for some in _in_blocks(np.flatnonzero(wanted), len(self.levels)):
            p, self._df[some], roots = self._of(some)
            self.p[some] = np.where(self.is_tested[some], p, 1)
            for each, root in zip(some.tolist(), roots, strict=True):
                if self._doubts_all or self.p[each] < _LEVEL:
                    self._roots[each] = root.copy()

    def _of(self, estimates: Ints) -> tuple[Floats, Floats, Floats]:
        solution, levels, is_within = self._fit.solution, self.levels, self._owners >= 0
        # How far a unit of each row's score, and of each mode, moves each estimate.
        loadings, modes = solution.adjusted(self._fit.to_estimates[estimates])
        pulls = _by_group(levels, loadings * self._scores)
        squares = np.square(loadings, out=loadings)
        tails = self._fourth_cumulants(squares)
        squares *= solution.information
        parts = _by_group(levels, squares)  # Each group's, of each variance.
        parts += _by_group(self._owners[is_within], modes[:, is_within] ** 2)
        variances = parts.sum(axis=1)
        shares = (parts / variances[:, None]).clip(0, _MOST_LEVERAGE)
        pulls -= shares * pulls.sum(axis=1, keepdims=True)
        df = (1 / np.vecdot(shares, shares) - 1).clip(min=1)
        # The test takes unbiased squares, and the errors the jackknife's, which are safer.
        unbiased = (pulls**2 / (1 - shares)).sum(axis=1)
        p = _excess_p(unbiased, solution.dispersion * variances, df, tails)
        moves = pulls / (1 - shares) * np.sqrt(1 - 1 / shares.shape[1])
        return p, df, np.hstack([moves, modes[:, ~is_within] * np.sqrt(solution.dispersion)])

    def _fourth_cumulants(self, squares: Floats) -> Floats | float:
        """Of each estimate. Small counts and rare events make the squares noisier than χ²."""
        if self._fit.target.family.is_least_squares:
            return 0.0
        return (np.square(squares) @ self._of_rows).clip(min=0)

    @cached_property
    def _of_rows(self) -> Floats:
        return np.square(np.square(self._fit.scores)) - 3 * self._fit.solution.information**2


def _in_blocks(estimates: Ints, rows: int) -> list[Ints]:
    return [estimates[some] for some in blocks(len(estimates), max(1, _BLOCK_CELLS // rows))]


def _excess_p(squares: Floats, variances: Floats, df: Floats, tails: Floats | float) -> Floats:
    """From the χ² that has the mean and the variance which the squares should have."""
    df, ratios = 2 / (2 / df + tails / variances**2), squares / variances
    return np.where(ratios > _MATTERS, special_functions().chdtrc(df, df * ratios), 1)


def _by_group(levels: Ints, rows: Floats) -> Floats:
    return np.array([sums_by(levels, each) for each in rows])


def _varies_within(levels: Ints, sizes: Ints, columns: Floats) -> Bools:
    rounding = 1e-20 * np.vecdot(columns, columns)
    columns -= columns.mean(axis=1, keepdims=True)
    total, between = np.vecdot(columns, columns), _by_group(levels, columns) ** 2 @ (1 / sizes)
    return total - between > _WITHIN * total + rounding


def _beyond(covariance: Floats, sandwich: Floats, own: Bools) -> Floats:
    """What lifts the block of these estimates to the sandwich, in each direction where it is less.

    The other estimates move with them as under the model, so a term's origin changes nothing.
    """
    scales = np.sqrt(covariance.diagonal()[own])
    values, axes = np.linalg.eigh(covariance[np.ix_(own, own)] / np.outer(scales, scales))
    whitening = axes / np.sqrt(values.clip(min=1e-15)) / scales[:, None]
    ratios, directions = np.linalg.eigh(whitening.T @ sandwich @ whitening)
    root = covariance[:, own] @ whitening @ directions * np.sqrt((ratios - 1).clip(min=0))
    return root @ root.T
