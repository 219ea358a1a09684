"""What one random term learns from a sample: its groups, and the columns that vary over them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evalspec.arrays import Bools, Floats, Ints, numbered, take_rows
from evalspec.design.encoding import Design, Encoding
from evalspec.design.levels import Levels
from evalspec.design.terms import Special, Term
from evalspec.learners.prediction import NewRows
from evalspec.resampling.samples import Sample


class Placed(NamedTuple):
    """Some rows, as one random term sees them."""

    levels: Ints  # -1 for a group that the sample lacks.
    columns: Floats  # As they were written. NaN in a row that lacks an input.

    def take(self, rows: Ints) -> "Placed":
        return Placed(self.levels[rows], take_rows(self.columns, rows))


@dataclass(frozen=True, eq=False)
class Grouping:
    special: Special
    inner: Encoding
    outer: Encoding  # Of the categories, whose joint levels are the groups.
    keys: Ints  # The groups of the sample, in ascending order.
    own: Placed  # Every row of the statement.

    @classmethod
    def learn(cls, design: Design, special: Special, sample: Sample) -> "Grouping":
        categories = Design(tuple(Term((g,)) for g in special.groups), False, (), design.inputs)
        rows = NewRows(design.inputs, len(sample.rows))

        def groups() -> tuple[Encoding, Ints, Ints, Bools]:
            keys, is_missing = _keys(outer := categories.learn(sample), rows)
            known = numbered(sample.pick(keys))[0]
            return outer, known, _places(known, keys), is_missing

        outer, known, levels, is_missing = sample.cache.get((cls, categories.key), groups)
        inner = design.inside(special).learn(sample)
        return cls(special, inner, outer, known, Placed(levels, _columns(inner, rows, is_missing)))

    def place(self, rows: NewRows) -> Placed:
        keys, is_missing = _keys(self.outer, rows)
        return Placed(_places(self.keys, keys), _columns(self.inner, rows, is_missing))

    @property
    def label(self) -> str:
        return Term(self.special.groups).label

    @property
    def is_correlated(self) -> bool:
        return bool(self.special.arguments["correlated"])

    @cached_property
    def level_names(self) -> list[str]:
        coders = _coders(self.outer)
        codes = np.unravel_index(self.keys, [len(each.shares) + 1 for each in coders])
        spelled = (
            map(coder.seen.spell, coder.seen.values[own])
            for coder, own in zip(coders, codes, strict=True)
        )
        return [":".join(parts) for parts in zip(*spelled, strict=True)]


def _coders(outer: Encoding) -> list[Levels]:
    return [each for each in outer.coders if isinstance(each, Levels)]


def _keys(outer: Encoding, rows: NewRows) -> tuple[Ints, Bools]:
    """A number for each row's joint level, and whether the row lacks one."""
    on_rows = replace(outer, design=replace(outer.design, inputs=rows.inputs))
    keys, is_missing = np.zeros(rows.n, dtype=np.intp), np.zeros(rows.n, dtype=bool)
    for factor, coder in zip(outer.design.factors, _coders(outer), strict=True):
        column = on_rows.column(factor, rows.n)
        is_missing |= (lacking := ~np.isfinite(column.values))
        filled = replace(column, values=np.where(lacking, 0, column.values))
        keys = keys * (len(coder.shares) + 1) + coder.codes(filled)
    return keys, is_missing


def _places(known: Ints, keys: Ints) -> Ints:
    distinct, of_row = numbered(keys)
    nearest = np.searchsorted(known, distinct).clip(max=len(known) - 1)
    return np.where(known[nearest] == distinct, nearest, -1).take(of_row)


def _columns(inner: Encoding, rows: NewRows, is_missing: Bools) -> Floats:
    columns = inner.build(rows.inputs, rows.n).values
    if inner.to_powers is not None:
        columns = np.asarray(np.linalg.solve(inner.to_powers, columns.T).T, dtype=np.float64)
    columns[is_missing] = np.nan
    return columns
