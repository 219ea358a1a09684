"""Whether the groups disagree on the fixed effects more than the model allows, and by how much.

A group's pull on an estimate is the sum of its rows' influence. Under the model, the squares of the
pulls add up to the estimate's variance. A slope that varies but has no random effect makes them
larger, and so do overdispersion and serial correlation. This is White's (1982) test, one estimate
at a time, and where it fails the sandwich over groups (Liang and Zeger 1986) takes over.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from evalspec.arrays import Bools, Floats, Ints, is_nested, sums_by
from evalspec.learners.counts import is_overdispersed
from evalspec.learners.mixed.predictor import MixedPredictor
from evalspec.solvers.links import special_functions

_LEVEL = 0.05  # The share of adequate models whose errors may be widened needlessly.
_DISCRETE_LEVEL = 0.025  # For classes and counts, whose pulls are only roughly normal.
_MATTERS = 1.2  # A lower ratio of variances changes no interval by as much as a tenth.
_WITHIN = 1e-6  # A smaller share of a column's variance within groups is rounding.
_MOST_LEVERAGE = 0.99


class Excess(NamedTuple):
    """What one grouping shows beyond the model's own covariance."""

    label: str
    estimates: Bools  # Those that its groups disagree on.
    covariance: Floats  # To be added.
    df: Floats


class _Pulls(NamedTuple):
    label: str
    levels: Ints
    sandwich: Floats  # Over these groups; with the model's own for effects that reach across them.
    df: Floats
    p: Floats
    is_tested: Bools  # The estimate's column varies within groups, and has no random effect there.


@dataclass(frozen=True, eq=False)
class Adequacy:
    fit: MixedPredictor

    @cached_property
    def overdispersion(self) -> float | None:
        """Pearson's ratio of counts or shares, where it is too high beyond doubt."""
        fit, family, problem = self.fit, self.fit.target.family, self.fit.problem
        if not (family.is_equidispersed or problem.has_trials):
            return None
        # The groups' effects take up degrees of freedom too.
        used = len(problem.x) + fit.solution.fitted_effects
        df, variances = max(fit.sample.n - used, 1), family.variance(fit.means, None)
        squares = (problem.y - fit.means) ** 2 / variances.clip(min=1e-12)
        ratio = float(problem.weights @ squares / df)
        mean = float((fit.means * problem.precision / problem.weight_scale).mean())
        return ratio if is_overdispersed(ratio, df, mean) else None

    @cached_property
    def _doubted(self) -> list[tuple[_Pulls, Bools]]:
        """Each grouping that the model fails on, with the estimates at fault."""
        if self.fit.separated or not len(self.fit.problem.x):
            return []
        every = self._pulls()
        if self.overdispersion:
            return [(each, each.df > 0) for each in every]
        # Bonferroni's rule decides whether anything is amiss.
        tested = np.concatenate([np.ones(0), *(each.p[each.is_tested] for each in every)])
        level = _LEVEL if self.fit.target.family.is_least_squares else _DISCRETE_LEVEL
        if not (tested * len(tested) < level).any():
            return []
        return [(each, own) for each in every if (own := each.is_tested & (each.p < _LEVEL)).any()]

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
            added = _beyond(covariance + sum(inner), pulls.sandwich, own)
            found.append((pulls.levels, Excess(pulls.label, own, added, pulls.df)))
        return [excess for _, excess in found]

    @cached_property
    def _names(self) -> np.ndarray:
        return np.array(self.fit.coefficients.names)[self.fit.fixed.kept]

    @cached_property
    def _loadings(self) -> Floats:
        """Estimates × rows: how far a unit of each row's score moves each estimate."""
        solution = self.fit.solution
        return self.fit.to_written.T @ solution.inverse_information() @ solution.adjusted_columns()

    def _fourth_cumulants(self) -> Floats | float:
        """Of each estimate. Small counts and rare events make the squares noisier than χ²."""
        if self.fit.target.family.is_least_squares:
            return 0.0
        of_rows = self.fit.scores**4 - 3 * self.fit.solution.information**2
        return (np.square(np.square(self._loadings)) @ of_rows).clip(min=0)

    def _pulls(self) -> list[_Pulls]:
        """Of each distinct grouping that has rows in common, the finest first."""
        problem = self.fit.problem
        by_label = {
            grouping.label: block.levels
            for grouping, block in zip(problem.groupings, problem.blocks, strict=True)
            if block.levels.max() + 1 < len(block.levels)
        }
        finest_first = sorted(by_label.items(), key=lambda each: -each[1].max())
        return [self._pulls_of(label, levels) for label, levels in finest_first]

    def _pulls_of(self, label: str, levels: Ints) -> _Pulls:
        scores, parts, across = self._within(levels)
        variances = parts.sum(axis=1)
        shares = (parts / variances[:, None]).clip(0, _MOST_LEVERAGE)
        pulls = _by_group(levels, self._loadings * scores)
        pulls -= shares * pulls.sum(axis=1, keepdims=True)
        df = (1 / np.vecdot(shares, shares) - 1).clip(min=1)
        # The test takes unbiased squares, and the errors the jackknife's, which are safer.
        p = _excess_p(
            (pulls**2 / (1 - shares)).sum(axis=1), variances, df, self._fourth_cumulants()
        )
        moves = pulls / (1 - shares)
        sandwich = moves @ moves.T * (1 - 1 / shares.shape[1]) + across
        groupings = (each for each in self.fit.problem.groupings if each.label == label)
        is_random = np.isin(self._names, [name for each in groupings for name in each.inner.names])
        columns: Any = np.linalg.inv(self.fit.to_written) @ self.fit.solution.x
        return _Pulls(label, levels, sandwich, df, p, _varies_within(levels, columns) & ~is_random)

    def _within(self, levels: Ints) -> tuple[Floats, Floats, Floats]:
        """Splits the estimates' errors into what arises within these groups, and the rest.

        Returns the rows' scores with the effects within groups put back, each group's part of
        each variance, and the covariance that is due to the other effects.
        """
        fit, information = self.fit, self.fit.solution.information
        scores, weighted = fit.scores, self._loadings * information
        parts = fit.solution.dispersion * _by_group(levels, weighted * self._loadings)
        across = np.zeros((len(parts), len(parts)))
        for block, effects, root in zip(fit.problem.blocks, fit.effects, fit.roots, strict=True):
            moves = np.array(
                [_by_group(block.levels, weighted * z) for z in root.T @ block.columns.T]
            )
            if is_nested(block.levels, levels):
                scores = scores + information * np.vecdot(block.columns, effects[block.levels])
                outer = np.empty(len(effects), dtype=np.intp)
                outer[block.levels] = levels
                parts += _by_group(outer, (moves**2).sum(axis=0))
            else:
                across += (moves @ moves.mT).sum(axis=0)
        return scores, parts, across


def _excess_p(squares: Floats, variances: Floats, df: Floats, tails: Floats | float) -> Floats:
    """From the χ² that has the mean and the variance which the squares should have."""
    df, ratios = 2 / (2 / df + tails / variances**2), squares / variances
    return np.where(ratios > _MATTERS, special_functions().chdtrc(df, df * ratios), 1)


def _by_group(levels: Ints, rows: Floats) -> Floats:
    return np.array([sums_by(levels, each) for each in rows])


def _varies_within(levels: Ints, columns: Floats) -> Bools:
    centred = columns - columns.mean(axis=1, keepdims=True)
    total = np.vecdot(centred, centred)
    between = (_by_group(levels, centred) ** 2 / np.bincount(levels)).sum(axis=1)
    return total - between > _WITHIN * total + 1e-20 * np.vecdot(columns, columns)


def _beyond(covariance: Floats, sandwich: Floats, own: Bools) -> Floats:
    """What lifts the block of these estimates to the sandwich, in each direction where it is less.

    The other estimates move with them as under the model, so a term's origin changes nothing.
    """
    scales = np.sqrt(covariance.diagonal()[own])
    values, axes = np.linalg.eigh(covariance[np.ix_(own, own)] / np.outer(scales, scales))
    whitening = axes / np.sqrt(values.clip(min=1e-15)) / scales[:, None]
    ratios, directions = np.linalg.eigh(whitening.T @ sandwich[np.ix_(own, own)] @ whitening)
    root = covariance[:, own] @ whitening @ directions * np.sqrt((ratios - 1).clip(min=0))
    return root @ root.T
