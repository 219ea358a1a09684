"""A design's matrix in which the columns of terms with many levels are never built."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from evalspec import factored
from evalspec.arrays import Bools, Floats, Ints
from evalspec.design.cells import cells_restated
from evalspec.design.encoding import Built, Design
from evalspec.design.matrix import Matrix, are_codes, check_scales, matrix_for, restate, standardise
from evalspec.design.terms import Term
from evalspec.design.unbuilt import categories_of, unbuilt_terms
from evalspec.expressions.evaluate import Values
from evalspec.resampling.samples import Sample

_ROUNDING = 1e-14  # Of a column's squares. One that varies by less is constant.


@dataclass(frozen=True, eq=False)
class FactoredMatrix(Matrix):
    """Its `values` are `Factored`, and the sparse part is as written: `right` standardises it."""

    terms: tuple[Term, ...]  # Those that are sparse.
    is_sparse: Bools  # Of each column.

    @property
    def is_in_blocks(self) -> bool:
        """Whether each of many levels has sparse columns of its own, which no other's rows use."""
        return any(
            all(categories_of(term) <= each.key for each in self.terms) for term in self.terms
        )

    def on(self, inputs: Values, n: int) -> "FactoredMatrix":
        built: Any = self.encoding.build(inputs, n, self.terms)
        restate(built.values.dense, self.centres[~self.is_sparse], self.scales[~self.is_sparse])
        return self._with(built)

    def _with(self, built: Built) -> "FactoredMatrix":
        """The dense columns are standardised already."""
        values = cells_restated(built.values, self.centres, self.scales)
        return replace(self, values=values, offset=built.offset, unseen=built.unseen)

    def part(self, columns: Ints, sample: Sample) -> Matrix:
        values = factored.built(factored.selected(self.values, columns))
        rows = sample, values, sample.pick(values), self.offset, self.unseen
        return Matrix(self.encoding, *rows, self.centres, self.scales)

    @property
    def ranges(self) -> Floats:
        sparse, dense = self._parts
        spans = (sparse.max(axis=0) - sparse.min(axis=0)).toarray().ravel()
        return self._joined(spans / self.scales[self.is_sparse], np.ptp(dense, axis=0))

    @property
    def is_coded(self) -> Bools:
        (sparse, dense), is_built = self._parts, ~self.is_sparse
        others = are_codes(dense, self.centres[is_built], self.scales[is_built])
        return self._joined(abs(sparse - sparse.sign()).sum(axis=0) == 0, others)

    @cached_property
    def _parts(self) -> tuple[Any, Floats]:
        training: Any = self.training
        return training.sparse[:, : self.is_sparse.sum()], training.dense

    def _joined(self, sparse: Any, dense: Any) -> Any:
        return _in_order(self.is_sparse, sparse, dense)


def factored_matrix_for(design: Design, sample: Sample, lone_only: bool = False) -> Matrix:
    """As `matrix_for`, for a caller whose arithmetic a `Factored` can do."""

    def learn() -> Matrix | None:
        terms = tuple(unbuilt_terms(design, lone_only))
        return _learn(design, terms, sample) if terms else None

    key = "factored", design.key, lone_only
    return sample.cache.get(key, learn) or matrix_for(design, sample)


def _learn(design: Design, terms: tuple[Term, ...], sample: Sample) -> FactoredMatrix | None:
    encoding = design.learn(sample)
    if not (is_sparse := encoding.are_of(terms)).any():  # The sample has but one of the levels.
        return None
    built: Any = encoding.build(design.inputs, len(sample.rows), terms)
    shares = sample.pick(sample.weights) / sample.total_weight
    sparse = sample.pick(built.values).sparse[:, : is_sparse.sum()]
    of_sparse = _moments(sparse, shares, design.intercept)
    of_dense = standardise(built.values.dense, sample, design.intercept)[1:]
    centres, scales = (
        _in_order(is_sparse, *each) for each in zip(of_sparse, of_dense, strict=True)
    )
    check_scales(scales, encoding)
    given = encoding, sample, built.values, built.values, None, built.unseen, centres, scales
    found = FactoredMatrix(*given, terms, is_sparse)._with(built)
    return replace(found, training=sample.pick(found.values))


def _moments(sparse: Any, shares: Floats, centred: bool) -> Sequence[Floats]:
    """The centres and scales of its columns, as `standardise` gives them."""
    centres, squares = shares @ sparse * centred, shares @ sparse.multiply(sparse)
    variances = squares - centres**2
    scales = np.where(variances > _ROUNDING * squares, np.sqrt(np.abs(variances)), np.inf)
    return centres, np.where(np.isfinite(variances), scales, np.nan)


def _in_order(is_sparse: Bools, sparse: Any, dense: Any) -> Any:
    found = np.empty(len(is_sparse), sparse.dtype)
    found[is_sparse], found[~is_sparse] = sparse, dense
    return found
