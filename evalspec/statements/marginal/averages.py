"""Mean slopes, contrasts and curves: predictions with one predictor changed, averaged over rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from evalspec.arrays import Floats, Ints, blocks
from evalspec.column import Column
from evalspec.design.levels import Levels
from evalspec.expressions.tree import Expr
from evalspec.statements.marginal.delta import about_mean
from evalspec.statements.marginal.model import Questioned
from evalspec.statements.marginal.predictors import (
    Predictor,
    columns_in,
    factors_with_effects,
    moving_with,
    predictors_of,
    steps_in,
)
from evalspec.statements.predictions import Bounded
from evalspec.student import critical

_GRID_POINTS = 41
_CURVE_ROWS = 1_000  # Of more rows, a curve takes its shape from so many, and its height from all.
_ERROR_ROWS = 20_000  # Of more, so many give the gradient for a standard error.
_STEP = 1e-5  # Of a predictor's standard deviation, for a numerical derivative.
_NEAR_ZERO = 1e-3  # Of a positive value: the most that a step may be, since `log` bends there,
_LEAST_STEP = 1e-3  # but no less than this share of the usual step, or rounding would swamp it.
_WIDE_STEP = 0.25  # In standard deviations, for a learner whose predictions move in jumps.
_ROUNDING = 1e-13  # Of a mean, or of its shifts.

# From positions among some copies of the rows to the values that those are given, by key.
Change: TypeAlias = Callable[[Ints], Mapping[str, Column]]


class Summed(NamedTuple):
    """Quantities × classes, and axes × those for the delta method."""

    values: Floats
    shifts: Floats | None

    def part(self, rows: slice) -> "Summed":
        return Summed(self.values[rows], None if self.shifts is None else self.shifts[:, rows])

    def minus(self, other: "Summed") -> "Summed":
        """Exactly 0 where they differ only by rounding, as for a level that the fit dropped."""
        values = self.values - other.values
        if self.shifts is None or other.shifts is None:
            return Summed(values, None)
        shifts = self.shifts - other.shifts
        is_same = np.abs(shifts).max(axis=0) < _ROUNDING * np.abs(other.shifts).max(axis=0)
        is_same &= np.abs(values) <= _ROUNDING * np.abs(other.values)
        return Summed(np.where(is_same, 0, values), np.where(is_same, 0, shifts))


@dataclass(frozen=True)
class Curve:
    """The mean prediction when every row is given one value of a predictor, for each value."""

    name: str
    x: Column
    is_category: bool
    lines: dict[str, Bounded]  # By class, where there are more than two; else under "".
    rows: int | None  # How many gave its shape, where that is not all.

    @property
    def plain_x(self) -> list[float | str | bool]:
        return [self.x.plain(each) for each in self.x.values]


@dataclass(frozen=True, eq=False)
class Averages:
    model: Questioned
    among: Ints | None = None  # The rows to average over, where that is not all.

    @cached_property
    def predictors(self) -> list[Predictor]:
        return predictors_of(factors_with_effects(self.model.fit.design))

    @cached_property
    def jumps(self) -> dict[str, list[Expr]]:
        """What changes in steps with a predictor, by its key."""
        return moving_with(steps_in(factors_with_effects(self.model.fit.design)))

    @cached_property
    def followers(self) -> dict[str, list[str]]:
        """The names of the other predictors that move with one, by its key."""
        names = {each.value.key: each.name for each in self.predictors}
        found = moving_with(each.value for each in self.predictors)
        return {key: [names[each.key] for each in own] for key, own in found.items()}

    @cached_property
    def _column_keys(self) -> list[str]:
        return [each.key for each in columns_in(self.model.fit.design.values)]

    @cached_property
    def positions(self) -> Ints:
        return self.model.fit.sample.positions if self.among is None else self.among

    @property
    def is_smooth(self) -> bool:
        return "coefficients" in self.model.entry.offers

    def slope(self, predictor: Predictor) -> Summed:
        """The mean derivative. Any jumps, such as that of `x > 30`, are held as they are."""
        rows, column = self.model.rows, self.model.rows.column(predictor.value)
        x, among = column.values, self.positions[np.isfinite(column.values[self.positions])]
        low, high, spread = np.nanmin(x), np.nanmax(x), np.nanstd(x)
        step = np.full(len(x), (_STEP if self.is_smooth else _WIDE_STEP) * spread)
        if self.is_smooth and low > 0:
            step = (_NEAR_ZERO * x).clip(_LEAST_STEP * step, step)
        above, below = np.minimum(x + step, high), np.maximum(x - step, low)
        held = {each.key: rows.column(each) for each in self.jumps.get(predictor.value.key, ())}

        def summed(positions: Ints, with_shifts: bool) -> Summed:
            weights = self._shares(positions) / (above - below)[positions]

            def side(values: Floats) -> Summed:
                changed = held | {predictor.value.key: replace(column, values=values)}
                return self._sum(
                    positions,
                    lambda lines: {k: each.take(positions[lines]) for k, each in changed.items()},
                    weights,
                    with_shifts,
                )

            return side(above).minus(side(below))

        return _with_errors(summed, among)

    def levels(self, predictor: Predictor) -> Column:
        """Those of the rows used, the reference first."""
        column = self.model.rows.column(predictor.value)
        column = column.take(np.isfinite(column.values))
        return Levels.learn(column, np.ones(len(column.values)), predictor.reference).seen

    def means(self, predictor: Predictor, values: Column) -> Summed:
        """The mean prediction with all the rows at each of these values."""
        return _with_errors(lambda *given: self._at(predictor, values, *given), self.positions)

    def curve(self, predictor: Predictor, level: float) -> Curve:
        """Over a category's levels, or a number's range. `level` is that of the band."""
        if predictor.is_category:
            levels = self.levels(predictor)
            return self.curve_of(predictor, levels, self.means(predictor, levels), level)
        grid = _grid(self.model.rows.column(predictor.value).take(self.positions))
        is_alone = self._column_keys == [predictor.value.key]
        some = self.positions[:1] if is_alone else _some(self.positions, _CURVE_ROWS)
        found = self._at(predictor, grid, some, True)
        if is_alone or len(some) == len(self.positions):
            return self.curve_of(predictor, grid, found, level)
        found = found._replace(values=self._at_full_height(predictor, grid, found.values))
        return replace(self.curve_of(predictor, grid, found, level), rows=len(some))

    def _at_full_height(self, predictor: Predictor, grid: Column, values: Floats) -> Floats:
        """A curve from some of the rows, moved to agree with that of all in its middle."""
        middle = slice(len(values) // 2, len(values) // 2 + 1)
        exact = self._at(predictor, grid.take(middle), self.positions, False).values
        if self.model.fit.target.family.response == "number":
            return values + exact - values[middle]
        ratio = np.nan_to_num(exact / values[middle], nan=1, posinf=1)
        if not self.model.is_chance:
            return values * ratio
        if self.model.classes:
            return values * ratio / (values * ratio).sum(axis=1, keepdims=True)
        others = np.nan_to_num((1 - exact) / (1 - values[middle]), nan=1, posinf=1)
        return values * ratio / (values * ratio + (1 - values) * others)

    def curve_of(self, predictor: Predictor, x: Column, means: Summed, level: float) -> Curve:
        half, delta = np.full(means.values.shape, np.nan), self.model.delta
        if delta and means.shifts is not None:
            df = min(delta.df(means.shifts[:, end, 0]) for end in (0, -1))
            half = critical(df, level) * delta.errors(means.shifts)
        lines = {
            name: about_mean(self.model.fit.target, means.values[:, index], half[:, index])
            for index, name in enumerate(self.model.classes or [""])
        }
        return Curve(predictor.name, x, predictor.is_category, lines, None)

    def _at(self, predictor: Predictor, values: Column, rows: Ints, with_shifts: bool) -> Summed:
        def change(lines: Ints) -> dict[str, Column]:
            return {predictor.value.key: values.take(lines // len(rows))}

        return self._sum(rows, change, self._shares(rows), with_shifts, len(values.values))

    def _shares(self, positions: Ints) -> Floats:
        weights = self.model.fit.sample.weights[positions]
        return weights / weights.sum()

    def _sum(
        self, rows: Ints, change: Change, weights: Floats, with_shifts: bool, copies: int = 1
    ) -> Summed:
        """The weighted sum of the predictions, for each of several copies of the rows."""
        model, delta = self.model, self.model.delta if with_shifts else None
        values = np.zeros((copies, max(1, len(model.classes))))
        shifts = np.zeros((delta.width, *values.shape)) if delta else None
        at_once = model.altered_at_once(frozenset(change(np.arange(1))))
        for part in blocks(copies * len(rows), at_once):
            lines = np.arange(*part.indices(copies * len(rows)))
            copy, row = np.divmod(lines, len(rows)) if copies > 1 else (0 * lines, part)
            changed, starts = model.rows.at(rows[row], change(lines)), np.diff(copy, prepend=-1)
            starts, shares = np.flatnonzero(starts), weights[row, None]
            found = model.predict(changed).reshape(len(lines), -1)
            values[copy[starts]] += np.add.reduceat(found * shares, starts)
            if delta and shifts is not None:
                shifts[:, copy[starts]] += delta.summed_shifts(changed, weights[row], starts)
        return Summed(values, shifts)


def _with_errors(summed: Callable[[Ints, bool], Summed], positions: Ints) -> Summed:
    if len(positions) <= _ERROR_ROWS:
        return summed(positions, True)
    return Summed(
        summed(positions, False).values, summed(_some(positions, _ERROR_ROWS), True).shifts
    )


def _some(positions: Ints, most: int) -> Ints:
    if len(positions) <= most:
        return positions
    return positions[_drawn(len(positions), most)]


@lru_cache(maxsize=4)
def _drawn(count: int, most: int) -> Ints:
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def _grid(column: Column) -> Column:
    """Its values, if they are few; else even steps, and as many quantiles for where rows crowd."""
    values = np.sort(column.values[np.isfinite(column.values)])
    if len(distinct := values[np.r_[True, values[1:] > values[:-1]]]) > _GRID_POINTS // 2:
        even = np.linspace(distinct[0], distinct[-1], _GRID_POINTS * 2 // 3)
        crowded = values[np.linspace(0, len(values) - 1, _GRID_POINTS // 3, dtype=np.intp)]
        distinct = np.unique(np.r_[even, crowded])
    return replace(column, values=distinct)
