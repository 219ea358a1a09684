"""The columns of terms with many levels as a sparse matrix: a row has entries only in its cell."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, groupby
from typing import Any, NamedTuple

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.design.terms import Parts, Shape
from evalspec.factored import Factored


class _Cells(NamedTuple):
    """A product of factors, with a cell for each combination of their levels and columns."""

    places: Ints  # Rows × entries.
    entries: Floats
    to_columns: Any  # Cells × the columns as they are coded.
    is_column: Bools  # Other cells are those of a reference level, or of one that was not seen.

    def times(self, other: "_Cells") -> "_Cells":
        """As in R, the leftmost factor varies fastest."""
        from scipy.sparse import kron

        places = other.places[:, :, None] * len(self.is_column) + self.places[:, None]
        entries = other.entries[:, :, None] * self.entries[:, None]
        shape = len(places), places.shape[1] * places.shape[2]
        return _Cells(
            places.reshape(shape),
            entries.reshape(shape),
            kron(other.to_columns, self.to_columns, "csr"),
            np.outer(other.is_column, self.is_column).ravel(),
        )

    def sparse(self) -> Any:
        from scipy.sparse import csr_array

        rows, each = self.places.shape
        stored = self.entries.ravel(), self.places.ravel(), np.arange(rows + 1) * each
        return csr_array(stored, (rows, len(self.is_column)))


def beside_cells(
    dense: Floats,
    columns: Sequence[Parts],
    is_sparse: Bools,
    factors: dict[int, Floats | Ints],
    shapes: Sequence[Shape],
) -> Factored:
    """All the `columns`, of which `dense` has those that are not sparse.

    Its sparse part has those columns, and after them any cells of levels that were not seen.
    """
    from scipy.sparse import block_diag, eye_array, hstack, vstack

    places = np.flatnonzero(is_sparse)
    runs = groupby(compress(columns, is_sparse), lambda parts: [at for at, _ in parts])
    pieces = [_product(next(run), factors, shapes) for _, run in runs]
    to_columns = block_diag([each.to_columns for each in pieces], "csr")
    is_column = np.concatenate([each.is_column for each in pieces])
    is_unseen = ~is_column & (np.diff(to_columns.indptr) > 0)
    used = np.r_[np.flatnonzero(is_column), np.flatnonzero(is_unseen)]
    identity = eye_array(len(columns), format="csr")
    right = vstack([to_columns[used] @ identity[places], identity[np.flatnonzero(~is_sparse)]])
    return Factored(
        hstack([each.sparse() for each in pieces], "csr")[:, used], dense, right.tocsr()
    )


def dense_columns(values: Any) -> Ints:
    """Which of the columns of `beside_cells` those of its dense part are, until it is restated."""
    return np.asarray(values.right[values.sparse.shape[1] :].indices)


def cells_restated(values: Any, centres: Floats, scales: Floats) -> Any:
    """Standardises the sparse columns of `beside_cells`. The intercept's column centres them."""
    from scipy.sparse import csr_array, diags_array

    width, dense = len(scales), dense_columns(values)
    factors, shifts = 1 / scales, -centres / scales
    factors[dense], shifts[dense] = 1, 0
    centring = csr_array((shifts, (np.zeros(width, np.intp), np.arange(width))), (width, width))
    return replace(values, right=values.right @ (diags_array(factors) + centring))


def _product(first: Parts, factors: dict[int, Floats | Ints], shapes: Sequence[Shape]) -> _Cells:
    """The `first` column of a run says which categories have no column for their reference."""
    found, *others = (_of_factor(factors[at], shapes[at], part) for at, part in first)
    for each in others:
        found = found.times(each)
    return found


def _of_factor(values: Any, shape: Shape, first: int) -> _Cells:
    from scipy.sparse import csr_array, eye_array, vstack

    own = eye_array(shape.width, format="csr")
    if not shape.is_category:
        places = np.broadcast_to(np.arange(shape.width), values.shape)
        return _Cells(places, values, own, np.ones(shape.width, bool))
    coding = vstack([own, csr_array([shape.shares])], "csr") if shape.shares else own
    cells = np.arange(coding.shape[0])
    is_column = (first <= cells) & (cells < shape.width)
    return _Cells(values[:, None], np.ones((len(values), 1)), coding[:, first:], is_column)
