"""One linear predictor's columns: orthonormal for the solver, and as written for the reader."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.design.encoding import Design
from evalspec.design.indicators import FactoredMatrix, factored_matrix_for
from evalspec.design.levels import Levels
from evalspec.design.matrix import Matrix, frozen_like
from evalspec.factored import Factored
from evalspec.factored.triangles import centred
from evalspec.learners.inference import Gradient
from evalspec.learners.linear.sparse_levels import averaging_the_rest, sparse_levels
from evalspec.learners.prediction import NewRows
from evalspec.resampling.samples import Sample
from evalspec.solvers.basis import ALIASED, OrthonormalBasis
from evalspec.solvers.sparse_basis import sparse_basis

_MOVED = 0.05  # A drift moves what it carries off by about 1 a step, and the rest by far less.


@dataclass(frozen=True, eq=False)
class PredictorColumns:
    """With a category of many levels, its `values` are `Factored`."""

    matrix: Matrix
    first: int  # 1 where a baseline, such as cut points, stands in for the intercept.
    kept: Ints  # The columns, from the first, that are not aliased.
    to_columns: Floats  # Rank × columns.
    values: Floats  # Rank × all the statement's rows.
    null_space: Floats  # For each aliased column, a mix of the columns that tells nothing.
    # Of the sample's rows. A level that lacks one of these kinds has an effect without limit.
    outcomes: Sequence[Bools] = ()

    @classmethod
    def learn(
        cls,
        design: Design,
        sample: Sample,
        has_baseline: bool = False,
        strata: tuple[Ints, Bools] | None = None,
        outcomes: Sequence[Bools] = (),
    ) -> "PredictorColumns":
        """With `strata`, only differences within each tell anything, among the rows marked."""
        if has_baseline and not design.intercept:
            design = frozen_like(design, replace(design, intercept=True, frozen=None), sample)
        matrix, first = factored_matrix_for(design, sample), int(has_baseline)
        shares = sample.weights / sample.total_weight
        if isinstance(matrix, FactoredMatrix):
            labels, tells = strata or (np.zeros(len(shares), np.intp), shares > 0)
            baselines = (labels, shares * tells) if has_baseline else None
            own = sparse_basis(
                matrix.values, shares, matrix.is_sparse, matrix.is_in_blocks, baselines
            )
            return cls(matrix, first, *own[:2], own.values.T, own.null_space, outcomes)
        values = matrix.training[:, first:]
        if strata:
            labels, tells = sample.pick(strata[0]), strata[1][sample.present]
            values = centred(values, labels, tells.astype(float)) * tells[:, None]
            values *= np.abs(values).max(axis=0) > ALIASED
        basis = OrthonormalBasis.of(values, sample.pick(shares))
        to_columns, null_space = (
            np.hstack([np.zeros((len(each), first)), each])
            for each in (basis.to_columns.T, basis.null_space())
        )
        values = basis.orthonormal(matrix.values[:, first:]).T
        return cls(matrix, first, basis.kept + first, to_columns, values, null_space, outcomes)

    @property
    def rank(self) -> int:
        return len(self.kept)

    @property
    def is_factored(self) -> bool:
        return isinstance(self.matrix, FactoredMatrix)

    @cached_property
    def extents(self) -> Floats:
        own: Any = self.matrix.sample.pick(self.values.T)
        if isinstance(own, Factored):
            of_sparse = abs(own.sparse).max(axis=0).toarray().ravel()
            return np.r_[of_sparse, np.abs(own.dense).max(axis=0)]
        return np.asarray(np.abs(own).max(axis=0))

    def lacks_a_level(self, sample: Sample) -> bool:
        """Of a category of many, which is far quicker seen here than in a singular system."""
        values: Any = self.values
        return self.is_factored and not (sample.counts @ abs(values.sparse)).all()

    def nearest(self, sample: Sample, wanted: Floats) -> Floats:
        """The point whose predictor is closest to what is `wanted` of the sample's rows."""
        (x, offset), shares = self.of(sample), sample.pick(sample.weights)
        shares = shares / sample.total_weight
        sums = x @ (shares * (wanted - offset))
        # The sparse columns of two terms are not orthogonal.
        return np.linalg.solve((x * shares) @ x.T, sums) if self.is_factored else sums  # type: ignore[return-value]

    def at(self, positions: Ints) -> tuple[Floats, Floats | float]:
        """The `values` of some rows, and their offset."""
        offset = self.matrix.offset
        # "clip" spares a check of every position, which is most of the time that it takes.
        values = self.values.take(positions, 1, mode="clip")
        return values, 0.0 if offset is None else offset[positions]

    def of(self, sample: Sample) -> tuple[Floats, Floats | float]:
        """The `values` and offset of a sample's rows. Never write to them: they may be no copy."""
        if isinstance(sample.present, slice):
            return self.values, 0.0 if self.matrix.offset is None else self.matrix.offset
        return self.at(sample.positions)

    def predictor(self, rows: NewRows, point: Floats) -> tuple[Floats, Bools]:
        """The linear predictor of any rows, and which of them have an unseen level."""
        matrix = self._on(rows)
        eta = matrix.values @ (point @ self.to_columns)
        return eta if matrix.offset is None else eta + matrix.offset, matrix.unseen

    def gradient(self, rows: NewRows, rates: Floats) -> Gradient:
        """Of predictions that move at these rates with the predictor, in the matrix's columns."""
        return Gradient(self._on(rows).values, rates.reshape(rows.n, -1))

    def _on(self, rows: NewRows) -> Matrix:
        matrix = rows.columns_of(self.matrix)
        if self.outcomes and matrix.unseen.any() and self._finite is not self.matrix:
            return rows.columns_of(self._finite)
        return matrix

    @cached_property
    def sparse_levels(self) -> list[tuple[str, Levels, Bools]]:
        return list(sparse_levels(self.matrix, self.kept, self.matrix.sample, self.outcomes))

    @cached_property
    def _finite(self) -> Matrix:
        return averaging_the_rest(self.matrix, self.sparse_levels)

    @cached_property
    def to_written(self) -> Floats:
        """Rank × every column as written, the intercept's included."""
        return self.matrix.unscale(self.to_columns)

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
        directions = np.where(np.abs(self.null_space) < 1e-6, 0, self.null_space)
        entangled = np.count_nonzero(directions, axis=0) > 0
        if self.matrix.encoding.design.intercept:
            entangled[0] = (np.abs(self.matrix.unscale(directions)[:, 0]) > 1e-6).any()
        return entangled

    def is_moved_by(self, drift: Floats) -> bool:
        """Whether a drift moves the predictor, if only by its intercept."""
        return bool(np.abs(self.matrix.sample.pick(drift @ self.values)).max() > _MOVED)

    def running_off(self, drift: Floats) -> list[str]:
        """The names of the columns along which a drift moves the predictor."""
        moves = np.abs(drift @ self.to_columns) * self.matrix.ranges
        return [self.names[each] for each in np.flatnonzero(moves > _MOVED * moves.max(initial=1))]

    def as_written(self) -> Any:
        """The kept columns of the statement's rows, as the terms give them, in a DataFrame."""
        import pandas as pd

        encoding, numbers = self.matrix.encoding, self.matrix.sample.rows.numbers
        values = encoding.build(encoding.design.inputs, len(numbers)).values
        if encoding.to_powers is not None:
            values = np.linalg.solve(encoding.to_powers, values.T).T.astype(float)
        return pd.DataFrame(values, numbers, self.names).iloc[:, self.kept]
