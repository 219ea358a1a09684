"""The levels of a category, as one sample teaches them."""

from dataclasses import dataclass, replace

import numpy as np

from evalspec.arrays import Floats, Ints, numbered
from evalspec.column import Column
from evalspec.expressions.evaluate import renumber


@dataclass(frozen=True)
class Levels:
    """The values of a category that a sample holds, the reference first."""

    seen: Column
    shares: Floats

    @classmethod
    def learn(cls, column: Column, counts: Floats, reference: str | None) -> "Levels":
        values, codes = numbered(column.values)
        others = [reference is None or column.spell(value) != reference for value in values]
        order = np.argsort(others, kind="stable")
        shares = np.bincount(codes, counts) / counts.sum()
        return cls(replace(column, values=values[order]), shares[order])

    def codes(self, column: Column) -> Ints:
        """Each row's level; one past the last where it is none of them."""
        values = renumber(column, self.seen.levels) if column.kind == "text" else column.values
        (distinct, places), seen = numbered(values), self.seen.values
        order = np.argsort(seen)
        nearest = order[np.searchsorted(seen[order], distinct).clip(max=len(seen) - 1)]
        return np.where(seen[nearest] == distinct, nearest, len(seen)).take(places)
