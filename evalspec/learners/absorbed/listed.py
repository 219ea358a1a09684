"""Fits that list each level of an absorbed category, as the model with its columns does."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from evalspec.arrays import Bools, Floats, Ints, is_nested
from evalspec.learners.absorbed.fit import AbsorbedFit, AbsorbedInference
from evalspec.learners.absorbed.solution import RUNNING, Within
from evalspec.learners.fit import Coefficients, Fit, Listed, Remark
from evalspec.learners.inference import WHOLE, LevelBasis, WorkingRegression
from evalspec.learners.linear.inference import least_variances
from evalspec.learners.linear.remarks import remarks_on, separation_remarks
from evalspec.learners.shortcuts import Shortcuts
from evalspec.resampling.units import Units
from evalspec.results.common import Uncertainty
from evalspec.results.exhibits import Exhibit

_INVOLVED = 1e-6  # A smaller part in a direction of the null space is rounding error.


@dataclass(frozen=True, eq=False, kw_only=True)
class LevelsFit(AbsorbedFit):
    """The estimates of its levels are the intercept, and then each level against the first."""

    @cached_property
    def _label(self) -> str:
        return self.categories.groupings[0].label

    @property
    def _level_names(self) -> tuple[str, ...]:
        return tuple(f"{self._label}[{each}]" for each in self.categories.groupings[0].level_names)

    def as_levels(self, slopes: Floats, effects: Floats) -> Floats:
        """The estimates of the levels, along the last axis."""
        found = effects - effects[..., :1]
        padded = np.insert(slopes, 0, 0, axis=-1)
        found[..., 0] = effects[..., 0] + self.matrix.unscale(padded)[..., 0]
        return found

    @cached_property
    def is_unlimited(self) -> Bools:
        """The estimates of the levels that separation leaves without limit."""
        found = self.solution.is_empty | self.solution.is_empty[0]
        drift = self.solution.drift
        return found if drift is None else found | (np.abs(self.as_levels(*drift)) > RUNNING)

    @cached_property
    def _slopes(self) -> Coefficients:
        return super().coefficients

    @cached_property
    def order(self) -> Ints:
        """Puts the slopes and then the levels' estimates in the order of the formula."""
        labels = [term.label for term in self.design.terms]
        earlier, terms = labels[: labels.index(self._label)], self._slopes.terms
        place, count = sum(term in earlier for term in terms), len(terms)
        return np.r_[count, :place, count + 1 : count + len(self.solution.effects), place:count]

    @property
    def _values(self) -> Floats:
        levels = self.as_levels(self.solution.slopes, self.solution.effects)
        return np.r_[self.as_written()[0, 1:], levels][self.order]

    @cached_property
    def _every(self) -> Coefficients:
        slopes, levels, order = self._slopes, self._level_names[1:], self.order.tolist()
        names = [*slopes.names, "Intercept", *levels]
        terms = [*slopes.terms, None, *[self._label] * len(levels)]
        return Coefficients(
            [names[each] for each in order], self._values, [terms[each] for each in order]
        )

    @cached_property
    def inference(self) -> AbsorbedInference | None:  # type: ignore[override]
        is_hopeless = self.is_unlimited.all() and super().inference is None
        return None if self.is_perfect or is_hopeless else _LevelInference(self._twin())

    def exhibits(self, level: float) -> Iterator[Exhibit]:
        return super(AbsorbedFit, self).exhibits(level)

    def remarks(self) -> Iterator[Remark]:
        is_infinite = np.r_[self.infinite[1:], self.is_unlimited][self.order]
        for remark in remarks_on(self, self.infinite[1:]):
            if remark.code == "separation":
                sparse = tuple(compress(self._level_names, self.solution.is_empty))
                names = tuple(compress(self._every.names, is_infinite))
                yield from separation_remarks(self, names, sparse)
            elif remark.code != "sparse-level":
                yield remark

    def regression_with(self, within: Within) -> WorkingRegression:
        """`within` has the kept columns, under the weights of the last step."""
        effects, to_columns = within.effects, within.basis.to_columns
        roots, scales = np.sqrt(effects.weights), effects.totals**-0.5
        slopes = to_columns.T @ np.eye(len(self.solution.slopes))[self.solution.kept]
        least = least_variances(self, np.eye(1))
        levels = LevelBasis(
            effects.codes[0],
            roots * scales[effects.codes[0]],
            scales,
            self.as_levels(slopes, -to_columns.T @ within.between),
            self.dispersion,
            0.0 if least is None else float(least[0]),
        )
        residuals = np.divide(self.scores()[0], roots, out=np.zeros(len(roots)), where=roots > 0)
        written = self.matrix.unscale(np.insert(slopes, 0, 0, axis=1))[:, self.solution.kept + 1]
        return WorkingRegression(
            (to_columns.T @ within.columns * roots).T, residuals, written, levels
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class ListedLevels(LevelsFit):
    """For `fit`, which gives each level its standard error."""

    @cached_property
    def listed_levels(self) -> dict[str, tuple[str, ...]]:
        return {self._label: self._level_names[1:]}

    @property
    def is_within_groups(self) -> bool:
        groups = self.sample.rows.declared_groups
        return (
            groups is not None
            and bool(groups.any())
            and is_nested(self.categories.codes[0], groups)
        )

    @cached_property
    def inference(self) -> AbsorbedInference | None:  # type: ignore[override]
        return super(LevelsFit, self).inference if self.is_within_groups else super().inference

    def remarks(self) -> Iterator[Remark]:
        yield from super().remarks()
        if self.is_within_groups:
            message = (
                "No standard error for `Intercept` or the levels of {names}: each estimate rests "
                "on a single group."
            )
            yield Remark("jackknife-failed", message, (self._label,))

    def lost_levels(self, uncertainty: Uncertainty) -> list[str]:
        is_lost = np.isnan(uncertainty.levels[0]) & ~self.is_unlimited if uncertainty.levels else ()
        return list(compress(("Intercept", *self._level_names[1:]), is_lost))

    def listed(self, uncertainty: Uncertainty | None, requested: str | None) -> Listed:
        slopes = super().listed(uncertainty, requested)
        variances, dfs = np.full((2, len(self.solution.effects)), np.nan)
        if uncertainty and uncertainty.levels:
            variances, dfs = uncertainty.levels
        errors = np.r_[slopes.errors, np.where(self.is_unlimited, np.nan, np.sqrt(variances))]
        return Listed(*self._every[:2], errors[self.order], np.r_[slopes.dfs, dfs][self.order])


class _LevelInference(AbsorbedInference):
    _fit: LevelsFit

    def _levels_that_pull(self) -> tuple[list[bool], bool]:
        return [False, False], True

    @cached_property
    def working_regression(self) -> WorkingRegression:
        return self._fit.regression_with(self.within)


@dataclass(frozen=True, eq=False, kw_only=True)
class DrawnLevels(LevelsFit):
    """For a bootstrap, whose `coefficients` are all that are listed. It needs no errors."""

    @property
    def coefficients(self) -> Coefficients:
        return self._every

    def aligned(self, reference: Fit) -> Floats:
        """Without its first level, no estimate of the category keeps its meaning."""
        assert isinstance(reference, DrawnLevels)
        is_lost = (is_absent := self.counts[0] == 0) | is_absent[0] | self.is_unlimited
        is_spoilt = self.infinite[1:]
        if len(self.kept) < len(reference.kept):
            kept, effects = reference.solution.kept, self.categories.effects
            x = self.sample.pick(self.matrix.values).T[kept + 1]
            within = Within.of(effects(self.sample, self.sample.pick(self.sample.weights)), x)
            null, is_spoilt = within.basis.null_space(), is_spoilt.copy()
            slopes = null @ np.eye(len(is_spoilt))[kept]
            levels = self.as_levels(slopes, -null @ within.between)
            is_lost |= (np.abs(levels) > _INVOLVED).any(axis=0)
            is_spoilt |= (np.abs(slopes) > _INVOLVED).any(axis=0)
        return np.where(np.r_[is_spoilt, is_lost][reference.order], np.nan, self._values)


@dataclass(frozen=True)
class LevelShortcuts(Shortcuts):
    fit: DrawnLevels
    units: Units

    @cached_property
    def _working(self) -> WorkingRegression:
        fit = self.fit
        information = fit.target.family.derivatives(fit.y, fit.own_linear[0], fit.theta)[1]
        effects = fit.categories.effects(fit.sample, information * fit.sample.weights)
        return fit.regression_with(Within.of(effects, fit.matrix.values.T[fit.solution.kept + 1]))

    @property
    def leverages(self) -> Floats:
        return self._working.leverages

    def without(self, pieces: Units) -> Floats | None:
        """One Newton step for each row of a piece."""
        if self.units.count < self.units.rows:
            return None
        fit, working, labels = self.fit, self._working, pieces.of(np.arange(self.units.rows))
        errors = working.residuals / np.where(self.leverages > WHOLE, np.inf, 1 - self.leverages)
        to_all = working.to_estimates @ np.eye(len(fit.solution.slopes))[fit.solution.kept]
        found = replace(working, to_estimates=to_all).moves(labels, -errors)
        for row in found:  # In place, since both the pieces and the levels may be thousands.
            row[:] = row[fit.order] + fit.coefficients.values
        return found
