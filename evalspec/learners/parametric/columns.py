"""One linear predictor's columns: orthonormal for the solver, and as written for the reader."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.design.encoding import Design
from evalspec.design.matrix import Matrix, frozen_like, matrix_for
from evalspec.learners.linear.sparse_levels import averaging_the_rest, sparse_levels
from evalspec.learners.prediction import NewRows
from evalspec.resampling.samples import Sample
from evalspec.solvers.basis import ALIASED, OrthonormalBasis

_MOVED = 0.05  # A drift moves what it carries off by about 1 a step, and the rest by far less.


@dataclass(frozen=True, eq=False)
class PredictorColumns:
    matrix: Matrix
    first: int  # 1 where a baseline, such as cut points, stands in for the intercept.
    basis: OrthonormalBasis  # Of the columns from the first.
    # Of the sample's rows. A level that lacks one of these kinds has an effect without limit.
    outcomes: Sequence[Bools] = ()

    @classmethod
    def learn(
        cls,
        design: Design,
        sample: Sample,
        has_baseline: bool = False,
        informative: Callable[[Floats], Floats] | None = None,
        outcomes: Sequence[Bools] = (),
    ) -> "PredictorColumns":
        """`informative` takes from the training values whatever the model cannot learn from."""
        if has_baseline and not design.intercept:
            design = frozen_like(design, replace(design, intercept=True, frozen=None), sample)
        matrix, first = matrix_for(design, sample), int(has_baseline)
        values = matrix.training[:, first:]
        if informative:
            values = informative(values)
            values = values * (np.abs(values).max(axis=0) > ALIASED)
        shares = sample.pick(sample.weights) / sample.total_weight
        return cls(matrix, first, OrthonormalBasis.of(values, shares), outcomes)

    @property
    def rank(self) -> int:
        return self.basis.rank

    @cached_property
    def values(self) -> Floats:
        """Rank × all the statement's rows."""
        return self.basis.orthonormal(self.matrix.values[:, self.first :]).T

    @cached_property
    def extents(self) -> Floats:
        return np.abs(self.values[:, self.matrix.sample.present]).max(axis=1)

    def at(self, positions: Ints) -> tuple[Floats, Floats | float]:
        """The `values` of some rows, and their offset."""
        offset = self.matrix.offset
        # "clip" spares a check of every position, which is most of the time that it takes.
        values = self.values.take(positions, 1, mode="clip")
        return values, 0.0 if offset is None else offset[positions]

    def predictor(self, rows: NewRows, point: Floats) -> tuple[Floats, Bools]:
        """The linear predictor of any rows, and which of them have an unseen level."""
        matrix = self._on(rows)
        eta = matrix.values @ (point @ self._to_columns)
        return eta if matrix.offset is None else eta + matrix.offset, matrix.unseen

    def sums(self, rows: NewRows, pulls: Floats, runs: list[slice]) -> Floats:
        """Rank × runs × classes: each run's `values` times its `pulls`, of rows × classes."""
        x = self._on(rows).values
        return np.stack([self._to_columns @ (x[run].T @ pulls[run]) for run in runs], axis=1)

    def _on(self, rows: NewRows) -> Matrix:
        matrix = self.matrix.on(rows.inputs, rows.n)
        if self.outcomes and matrix.unseen.any() and self._finite is not self.matrix:
            return self._finite.on(rows.inputs, rows.n)
        return matrix

    @cached_property
    def _finite(self) -> Matrix:
        sparse = sparse_levels(self.matrix, self.kept, self.matrix.sample, self.outcomes)
        return averaging_the_rest(self.matrix, sparse)

    @cached_property
    def _to_columns(self) -> Floats:
        return self._padded(self.basis.to_columns.T)

    def _padded(self, slopes: Floats) -> Floats:
        return np.hstack([np.zeros((len(slopes), self.first)), slopes])

    @cached_property
    def to_written(self) -> Floats:
        """Rank × every column as written, the intercept's included."""
        return self.matrix.unscale(self._to_columns)

    @cached_property
    def kept(self) -> Ints:
        return self.basis.kept + self.first

    @cached_property
    def names(self) -> list[str]:
        return list(self.matrix.encoding.names)

    @cached_property
    def terms(self) -> list[str | None]:
        encoding = self.matrix.encoding
        terms = encoding.design.terms
        return [terms[each].label if each >= 0 else None for each in encoding.term_of_column]

    @cached_property
    def is_aliased(self) -> Bools:
        aliased = np.ones(len(self.names), bool)
        aliased[: self.first] = aliased[self.kept] = False
        return aliased

    @cached_property
    def is_entangled(self) -> Bools:
        """The columns whose coefficients would be others if the aliased ones were kept."""
        if not self.is_aliased.any():
            return self.is_aliased
        directions = self._padded(self.basis.null_space())
        directions[np.abs(directions) < 1e-6] = 0
        entangled = np.count_nonzero(directions, axis=0) > 0
        if self.matrix.encoding.design.intercept:
            entangled[0] = (np.abs(self.matrix.unscale(directions)[:, 0]) > 1e-6).any()
        return entangled

    def is_moved_by(self, drift: Floats) -> bool:
        """Whether a drift moves the predictor, if only by its intercept."""
        return bool(np.abs(drift @ self.values[:, self.matrix.sample.present]).max() > _MOVED)

    def running_off(self, drift: Floats) -> list[str]:
        """The names of the columns along which a drift moves the predictor."""
        moves = np.abs(drift @ self._to_columns) * np.ptp(self.matrix.training, axis=0)
        return [self.names[each] for each in np.flatnonzero(moves > _MOVED * moves.max(initial=1))]

    def as_written(self) -> Any:
        """The kept columns of the statement's rows, as the terms give them, in a DataFrame."""
        import pandas as pd

        encoding, numbers = self.matrix.encoding, self.matrix.sample.rows.numbers
        values = encoding.build(encoding.design.inputs, len(numbers)).values
        if encoding.to_powers is not None:
            values = np.linalg.solve(encoding.to_powers, values.T).T.astype(float)
        return pd.DataFrame(values, numbers, self.names).iloc[:, self.kept]
