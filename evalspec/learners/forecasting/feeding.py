"""Forecasts by any fit, whose lags of the response take its own forecasts past the origin.

For `y ~ lag(y, 1) + lag(y, 12)`, three steps ahead: the first step has true values for both lags,
the second takes the first's forecast for `lag(y, 1)`, and the third takes the second's.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from evalspec.arrays import Floats, Ints, blocks
from evalspec.column import Column
from evalspec.expressions import tree
from evalspec.expressions.evaluate import evaluate
from evalspec.expressions.tree import Expr
from evalspec.learners.prediction import NewRows, Prediction, When
from evalspec.learners.transform import Transform
from evalspec.resampling.samples import RowSets, generator

# Predicts rows, each by the fit that its number names.
Predict: TypeAlias = Callable[[NewRows, Ints], Prediction]

_CLASS_PATHS = 400  # Stratified, so that a probability two steps ahead is within 1/800.
_ROWS_AT_ONCE = 2**17


@dataclass(frozen=True, eq=False)
class Feed:
    """All that a statement's predictors are made from, and which part of it is the response."""

    columns: Mapping[str, Column]  # By `Expr.key`, each as series × steps.
    response: Expr  # What a forecast stands in for.
    transform: Transform | None = None  # From that to the scale of predictions.
    classes: Floats | None = None  # Its value for each class.

    def forecast(
        self, predict: Predict, inputs: Sequence[Expr], fits: Ints, when: When, shock: float = 0
    ) -> Prediction:
        """A forecast for each of `when`. Any `shock` is added to the first step that is fed."""
        if (when.steps - when.origins).max() <= self.least_lag(inputs):
            return self.at_once(predict, inputs, fits, when)
        if self.classes is None:
            return _Paths(self, fits, when).walk(predict, inputs, shock)
        # No lag can take a probability for a class. So classes are drawn, and the paths averaged.
        total, n = np.zeros(()), len(fits)
        for block in blocks(_CLASS_PATHS, max(1, _ROWS_AT_ONCE // n)):
            draws = np.arange(_CLASS_PATHS)[block]
            again = np.tile(np.arange(n), len(draws))
            paths = _Paths(self, fits[again], when.take(again), draws.repeat(n))
            found = paths.walk(predict, inputs, shock)
            total = total + found.centre.reshape(len(draws), n, *found.centre.shape[1:]).sum(axis=0)
        return replace(found.take(np.arange(n)), centre=total / _CLASS_PATHS)

    def at_once(
        self,
        predict: Predict,
        inputs: Sequence[Expr],
        fits: Ints,
        when: When,
        so_far: Floats | None = None,
    ) -> Prediction:
        """One prediction for each row, given any forecasts `so_far` of the steps just before."""
        before = np.zeros((len(fits), 0)) if so_far is None else so_far

        def predicted(rows: Ints, columns: Mapping[str, Column]) -> Prediction:
            lookup = _Lookup(columns, self.response.key, when.take(rows), before[rows])
            values = {each.key: lookup.value(each, 0) for each in inputs}
            return predict(NewRows(values, len(rows), lookup.when), fits[rows])

        found = predicted(np.arange(len(fits)), self.columns)
        # A value that is missing on the way must not lose the forecast beyond it.
        if len(lost := np.flatnonzero(np.isnan(found.centre).reshape(len(fits), -1).any(axis=1))):
            found.centre[lost] = predicted(lost, self.carried).centre
        return found

    def least_lag(self, exprs: Iterable[Expr]) -> float:
        """Up to so many steps ahead, these need no forecast."""
        return least_lag(exprs, {self.response.key})

    @cached_property
    def carried(self) -> Mapping[str, Column]:
        """The columns with each gap filled by the last value before it, which leaks nothing."""
        return {key: replace(each, values=carry(each.values)) for key, each in self.columns.items()}


def carry(values: Floats) -> Floats:
    """Fills each NaN with the last value to its left."""
    places = np.where(np.isnan(values), 0, np.arange(values.shape[1]))
    return np.take_along_axis(values, np.maximum.accumulate(places, axis=1), axis=1)


def least_lag(exprs: Iterable[Expr], keys: set[str], opaque: str | None = None) -> float:
    """The shortest lag at which these take a value of `keys`, other than within `opaque`."""
    exprs, direct, lagged = list(exprs), set(keys), dict[str, float]()
    for expr in tree.nodes_in(exprs):
        parts = () if expr.key in keys or expr.key == opaque else expr.parts
        least = min((lagged[part.key] for part in parts), default=np.inf)
        is_direct = any(part.key in direct for part in parts)
        if isinstance(expr, tree.Lag):
            least = expr.steps + (0 if is_direct else least)
        elif is_direct:
            direct.add(expr.key)
        lagged[expr.key] = least
    return min((lagged[expr.key] for expr in exprs), default=np.inf)


class _Paths:
    """The forecasts that are asked for, as the fewest walks from an origin that pass them all."""

    def __init__(self, feed: Feed, fits: Ints, when: When, draws: Ints | None = None) -> None:
        self.feed, self.ahead = feed, when.steps - when.origins
        draws = np.zeros_like(fits) if draws is None else draws
        labels = fits, draws, when.series, when.origins - when.origins.min()
        keys = np.ravel_multi_index(labels, [each.max() + 1 for each in labels])
        _, first, self.path = np.unique(keys, return_index=True, return_inverse=True)
        self.fits, self.draws = fits[first], draws[first]
        self.series, self.origins = when.series[first], when.origins[first]
        self.lengths = np.zeros(len(first), dtype=np.intp)
        np.maximum.at(self.lengths, self.path, self.ahead)
        self.values = np.full((len(first), self.lengths.max()), np.nan)

    def walk(self, predict: Predict, inputs: Sequence[Expr], shock: float) -> Prediction:
        parts, steps = [], self.values.shape[1]
        asked = RowSets.by_label(np.arange(len(self.ahead)), self.ahead, steps + 1)
        reach = sum(each.steps for each in tree.nodes_in(inputs) if isinstance(each, tree.Lag))
        for step in range(1, steps + 1):
            paths = np.flatnonzero(self.lengths >= step)
            when = When(self.series[paths], self.origins[paths], self.origins[paths] + step)
            so_far = self.values[paths, max(0, step - 1 - reach) : step - 1]
            found = self.feed.at_once(predict, inputs, self.fits[paths], when, so_far)
            self.values[paths, step - 1] = self._fed(
                found.centre + shock * (step == 1), paths, step
            )
            parts.append(found.take(np.searchsorted(paths, self.path[asked[step]])))
        return Prediction.joined(parts).take(np.argsort(asked.positions))

    def _fed(self, centre: Floats, paths: Ints, step: int) -> Floats:
        feed = self.feed
        if feed.classes is None:
            return feed.transform.inverse(centre) if feed.transform else centre
        strata = generator(0, "classes ahead", step).permutation(_CLASS_PATHS)
        shares = (strata[self.draws[paths], None] + 0.5) / _CLASS_PATHS
        below = 1 - centre[:, None] if centre.ndim == 1 else centre.cumsum(axis=1)[:, :-1]
        return feed.classes[(shares > below).sum(axis=1)] + 0 * below[:, 0]


@dataclass(frozen=True)
class _Lookup:
    """Values at one step of some paths."""

    columns: Mapping[str, Column]
    response: str
    when: When
    so_far: Floats  # Paths × the steps before this one, as far as any lag reaches.
    known: dict[tuple[str, int], Column] = field(default_factory=dict)

    def value(self, expr: Expr, lag: int) -> Column:
        if (expr.key, lag) not in self.known:
            self.known[expr.key, lag] = self._value(expr, lag)
        return self.known[expr.key, lag]

    def _value(self, expr: Expr, lag: int) -> Column:
        if (column := self.columns.get(expr.key)) is not None:
            steps = self.when.steps - lag
            if expr.key == self.response and lag <= self.so_far.shape[1]:
                return replace(column, values=self.so_far[:, self.so_far.shape[1] - lag])
            values = column.values[self.when.series, steps.clip(min=0)]
            return replace(column, values=np.where(steps < 0, np.nan, values))
        if isinstance(expr, tree.Lag):
            return self.value(expr.parts[0], lag + expr.steps)
        if isinstance(expr, tree.Defined):
            return self.value(expr.parts[0], lag)
        return evaluate(
            expr, {part.key: self.value(part, lag) for part in expr.parts if part.by_row}
        )
