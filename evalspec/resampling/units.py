"""What a bootstrap draws whole: a row, a group, or the rows of one time."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.resampling.samples import RowSets


@dataclass(frozen=True, eq=False)
class Units:
    """Each row's unit, numbered from 0 without gaps; None where row i is unit i."""

    count: int
    of_row: Ints | None = None

    @classmethod
    def labelled(cls, labels: Ints) -> "Units":
        are_rows = np.array_equal(labels, np.arange(len(labels)))
        return cls(int(labels.max()) + 1, None if are_rows else labels)

    @property
    def rows(self) -> int:
        return self.count if self.of_row is None else len(self.of_row)

    @cached_property
    def sizes(self) -> Floats:
        return self.sum(np.ones(self.rows))

    @cached_property
    def members(self) -> RowSets:
        rows = np.arange(self.rows)
        return RowSets.by_label(rows, self.of(rows), self.count)

    def of(self, rows: Ints) -> Ints:
        return rows if self.of_row is None else self.of_row[rows]

    def sum(self, values: Floats) -> Floats:
        """Sums within each unit, along the last axis."""
        if self.of_row is None:
            return values
        members = self.members
        return members.sums(values.take(members.positions, -1))


class Features:
    """Some values of each row, summed within units: `values` is features × units."""

    is_stored = True

    def __init__(self, units: Units, features: Iterable[Floats]) -> None:
        self.values = np.array([units.sum(each) for each in features])
        self.count = len(self.values)

    def part(self, units: slice) -> Floats:
        return self.values[:, units]

    @cached_property
    def running(self) -> Floats:
        """The running sums of the features, as places × features."""
        # NumPy takes rows of four numbers twice as fast as rows of three.
        padded = np.pad(self.values, ((0, self.count == 3), (0, 0)))
        return np.ascontiguousarray(running_sums(padded).T)


class Products(Features):
    """The pairwise products of some columns, made anew for each batch to spare memory.

    Each unit must be one row.
    """

    is_stored = False

    def __init__(self, units: Units, columns: Floats) -> None:
        self.values = units.sum(columns)
        self.count = len(columns) * (len(columns) + 1) // 2

    def part(self, units: slice) -> Floats:
        return pairwise_products(self.values[:, units])


def pairwise_products(columns: Floats) -> Floats:
    """Returns the product of each pair of columns, in the order of `triu_indices`."""
    width, start = len(columns), 0
    products = np.empty((width * (width + 1) // 2, columns.shape[1]), columns.dtype)
    for index, column in enumerate(columns):
        np.multiply(column, columns[index:], out=products[start : start + width - index])
        start += width - index
    return products


def running_sums(values: Floats) -> Floats:
    """Sums along the last axis, from zero and twice around, so that a run may wrap."""
    return np.concatenate([np.zeros_like(values[..., :1]), values, values], axis=-1).cumsum(-1)
