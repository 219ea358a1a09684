"""The Gaussian lasso's whole path, followed from bend to bend, for many samples at once.

The path is straight until a column enters or leaves (Osborne, Presnell and Turlach, 2000). Each
bend changes the inverse Gram matrix of the columns in use by one outer product, where a solve at
each penalty would factorise it anew. Rounding errors add up on the way, so the end is checked.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.solvers.quadratic import Penalty

_BENDS_PER_PLACE = 8  # Tied columns can take turns for ever.
_DEPENDENT = 1e-10
_ACCURATE = 1e-3  # Of the last penalty: how far a gradient may be from where it belongs.
_TINY = 1e-30


class Moments(Protocol):
    """Each sample's Gram matrix G, which need not be formed. A `line` stands for a row of it."""

    @property
    def rounding(self) -> float:
        """A bound on the relative error of `spread`."""

    def lines(self, columns: Ints) -> Floats:
        """Samples × anything, for one column of each sample."""

    def entries(self, lines: Floats, columns: Ints) -> Floats:
        """Samples × lines: each line's entry in G at one column."""

    def spread(self, line: Floats) -> Any:
        """Samples × columns: the sum of rows of G that a sum of lines stands for."""


@dataclass(frozen=True)
class Formed:
    grams: Floats
    rounding = 1e-9

    def lines(self, columns: Ints) -> Floats:
        return self.grams[np.arange(len(columns)), columns]

    def entries(self, lines: Floats, columns: Ints) -> Floats:
        return lines[np.arange(len(columns)), :, columns]

    def spread(self, line: Floats) -> Floats:
        return line


@dataclass(frozen=True)
class Unformed:
    """For more columns than rows. A line is a column's weighted values."""

    values: Floats
    single: Any  # The values in single precision.
    weights: Floats
    rounding = 1e-5

    def lines(self, columns: Ints) -> Floats:
        return self.values.T[columns] * self.weights

    def entries(self, lines: Floats, columns: Ints) -> Floats:
        return (lines @ self.values.T[columns, :, None])[..., 0]

    def spread(self, line: Floats) -> Any:
        return line.astype(np.float32) @ self.single


class _InUse:
    """Each sample's columns in use. One that leaves frees its place for the next to enter."""

    def __init__(self, moments: Moments, count: int, places: int) -> None:
        self.moments, self.each = moments, np.arange(count)
        self.columns = np.full((count, places), -1)
        self.inverse = np.zeros((count, places, places))
        self.lines = np.zeros((count, places, moments.lines(self.each * 0).shape[1]))
        self.filled = 0  # No place from here on has been taken yet.
        self.is_sound = True

    def solve(self, pulls: Floats) -> tuple[Floats, Any]:
        """The coefficients, by place, that have these gradients; and all columns' gradients."""
        used, found = slice(self.filled), np.zeros(pulls.shape)
        own = pulls[:, None, used] @ self.inverse[:, used, used]
        found[:, used] = own[:, 0]
        return found, self.gradients(found)

    def gradients(self, coefficients: Floats) -> Any:
        used = slice(self.filled)
        return self.moments.spread((coefficients[:, None, used] @ self.lines[:, used])[:, 0])

    def change(self, enters: Bools, columns: Ints, leaves: Bools, places: Ints) -> Ints:
        """Takes `columns` in or empties `places`, in some samples. Gives the places concerned."""
        each = self.each
        places = np.where(enters, self.columns.argmin(axis=1), places)
        self.filled = max(self.filled, places.max() + 1)
        inverse, line = self.inverse[:, : self.filled, : self.filled], self.moments.lines(columns)
        self.lines[each[enters], places[enters]] = line[enters]
        overlap = self.moments.entries(self.lines[:, : self.filled], columns)
        along = (overlap[:, None] @ inverse)[:, 0]
        whole = overlap[each, places]
        pivots = np.where(enters, whole - np.vecdot(along, overlap), -inverse[each, places, places])
        is_new = (pivots > _DEPENDENT * whole) & (self.columns[each, places] < 0)
        self.is_sound &= bool(is_new[enters].all())
        along[each, places] = -1
        along = np.where(enters[:, None], along, inverse[each, places])
        scaled = along / np.where(enters | leaves, pivots, np.inf)[:, None]
        inverse += np.einsum("bi,bj->bij", along, scaled)
        self.columns[each[enters], places[enters]] = columns[enters]
        if leaves.any():
            who, where = each[leaves], places[leaves]
            self.columns[who, where], inverse[who, where], inverse[who, :, where] = -1, 0, 0
        return places


class _Stretch(NamedTuple):
    """A straight piece of each sample's path, down from the penalty `top`, by place."""

    top: Floats
    start: Floats
    direction: Floats
    columns: Ints


class _Walk:
    """Each sample's point on its path. Gradients are those of the scaled columns."""

    def __init__(self, moments: Moments, crossed: Floats, penalty: Penalty, places: int) -> None:
        (applies, reach, _), (count, width) = penalty, crossed.shape
        self.crossed, self.in_use = crossed, _InUse(moments, count, places)
        nobody, first = np.zeros(count, dtype=bool), np.zeros(count, dtype=np.intp)
        for column in np.flatnonzero(~applies):
            self.in_use.change(reach[:, column] > 0, first + column, nobody, first)
        self.coefficients, fitted = self.in_use.solve(self._by_place(crossed))
        # Of copies of a column, the first is to stand for them all.
        self.reach = reach * applies * (1 - 1e-11 * np.linspace(0, 1, width))
        self.waiting = self.reach.astype(fitted.dtype)  # 0 for a column in use.
        self.gradients = ((crossed - fitted) * self.reach).astype(fitted.dtype)
        self.size = np.abs(self.gradients).max(axis=1).astype(np.float64)
        self.pulls = np.zeros((count, places))  # Each one's gradient, for a penalty of 1.

    def bend(self, least: float) -> _Stretch:
        """Goes on to the next bend, but not below `least`. Gives the stretch that it passed."""
        each, in_use = self.in_use.each, self.in_use
        direction, falls = in_use.solve(self.pulls)
        passed = _Stretch(self.size, self.coefficients, direction, in_use.columns.copy())
        falls *= self.waiting
        entries = self._haste(falls)
        exits = -direction * self.pulls / np.maximum(self.coefficients * self.pulls, _TINY)
        columns, places = entries.argmax(axis=1), exits.argmax(axis=1)
        entry, exit, room = entries[each, columns], exits[each, places], self.size - least
        haste = np.maximum(entry, exit).clip(min=_TINY)
        bends = haste * room > 1
        step = np.where(bends, 1 / haste, room.clip(min=0))
        self.size = np.where(bends, self.size - step, np.minimum(self.size, least))
        self.coefficients = self.coefficients + step[:, None] * direction
        falls *= step[:, None].astype(falls.dtype)
        self.gradients -= falls
        self._turn(bends & (entry > exit), columns, bends & (entry <= exit), places)
        return passed

    def _haste(self, falls: Any) -> Any:
        """1 over how far the penalty must fall for each column's gradient to reach it."""
        size, pace = self.size[:, None].astype(falls.dtype), 1 - self.in_use.moments.rounding
        above = (pace - falls) / np.maximum(size - self.gradients, _TINY)
        below = (pace + falls) / np.maximum(size + self.gradients, _TINY)
        return np.maximum(above, below, out=above)

    def _turn(self, enters: Bools, columns: Ints, leaves: Bools, places: Ints) -> None:
        each = self.in_use.each
        if leaves.any():
            place = each[leaves], places[leaves]
            column = each[leaves], self.in_use.columns[place]
            self.waiting[column] = self.reach[column]
            self.gradients[column] = np.sign(self.pulls[place]) * self.size[leaves]
            self.coefficients[place] = self.pulls[place] = 0
        places = self.in_use.change(enters, columns, leaves, places * leaves)
        place, column = (each[enters], places[enters]), (each[enters], columns[enters])
        self.pulls[place] = np.sign(self.gradients[column]) / self.reach[column]
        self.waiting[column] = self.gradients[column] = 0

    def is_optimal(self) -> bool:
        gradients = self.crossed - self.in_use.gradients(self.coefficients)
        size, reach = self.size[:, None], self._by_place(self.reach)
        excess = np.abs(gradients) * self.reach - size
        errors = np.abs(self._by_place(gradients) - size * self.pulls) * reach
        return bool((excess <= _ACCURATE * size).all() and (errors <= _ACCURATE * size).all())

    def _by_place(self, values: Floats) -> Floats:
        columns = self.in_use.columns
        return np.take_along_axis(values, columns, axis=1) * (columns >= 0)


def lasso_path(
    moments: Moments, crossed: Floats, penalty: Penalty, sizes: Floats, rank: int
) -> Floats | None:
    """Samples × falling penalties × columns, from X′Wy. None where it has lost its way.

    `rank` is the most columns that can be in use together.
    """
    # The path scales with the response, and single precision has no room for extreme units.
    unit = np.abs(crossed).max() or 1.0
    walk, sizes = _Walk(moments, crossed / unit, penalty, rank), sizes / unit
    stretches = [walk.bend(sizes[-1])]
    while (walk.size > sizes[-1]).any():
        if not walk.in_use.is_sound or len(stretches) > _BENDS_PER_PLACE * rank:
            return None
        stretches.append(walk.bend(sizes[-1]))
    if not (walk.in_use.is_sound and walk.is_optimal()):
        return None
    return _at(
        sizes, _Stretch(*map(np.array, zip(*stretches, strict=True))), crossed.shape[1], unit
    )


def _at(sizes: Floats, path: _Stretch, width: int, unit: float) -> Floats:
    """The coefficients at these penalties, from arrays of stretches × samples."""
    stretch = (path.top[1:, :, None] > sizes).sum(axis=0)
    top, start, direction, columns = (
        each[stretch, np.arange(len(stretch))[:, None]] for each in path
    )
    by_place = start + (top - sizes).clip(min=0)[..., None] * direction
    found = np.zeros((*stretch.shape, width + 1))  # Empty places write to the last column.
    np.put_along_axis(found, columns, by_place * unit, axis=2)
    return found[..., :-1]
