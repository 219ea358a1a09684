"""A basis for standardised columns that are `Factored`, in which the sparse ones stay so."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.factored import Factored
from evalspec.factored.triangles import compact
from evalspec.solvers.basis import ALIASED, OrthonormalBasis, independent_columns

_CLEAR = 1e-5  # Of a column's length. One that has more of its own is surely not aliased.


class SparseBasis(NamedTuple):
    """The kept sparse columns, and then what those leave of the others, orthonormal.

    The sparse ones have length 1, and are orthogonal too if they came in blocks.
    """

    kept: Ints
    to_columns: Floats  # Rank × columns.
    values: Any  # Rows × rank, `Factored`.
    null_space: Floats  # As `OrthonormalBasis` has it.


def sparse_basis(
    values: Any,
    weights: Floats,
    is_sparse: Bools,
    in_blocks: bool,
    baselines: tuple[Ints, Floats] | None = None,
) -> SparseBasis:
    """The first columns of `values.sparse` are multiples of those marked, but for their centres.

    `baselines` stand in for the intercept: each row's stratum, and its weight within that.
    """
    from scipy.sparse.linalg import splu

    strata, telling = baselines or (None, weights)
    first, count = int(strata is not None), int(is_sparse.sum())
    kept, null_space = _independent(_compact(values, telling, count, in_blocks, strata), first > 0)
    is_used = np.isin(np.arange(len(is_sparse)), np.r_[:first, kept])
    own, others = np.flatnonzero(is_used[is_sparse]), np.flatnonzero(is_used[~is_sparse])
    sparse, dense = values.sparse[:, own], values.dense[:, others]
    to_sparse = _within_blocks(sparse, weights, in_blocks)[0]
    sparse, rows = (sparse @ to_sparse).tocsr(), np.flatnonzero(weights)
    weighted = sparse[rows].T * weights[rows]
    slopes = splu((weighted @ sparse[rows]).tocsc()).solve(weighted @ dense[rows])
    dense = dense - sparse @ slopes
    basis = OrthonormalBasis.of(dense[rows], weights[rows])
    if basis.rank + sparse.shape[1] < is_used.sum():
        raise np.linalg.LinAlgError("the columns are too nearly dependent")
    to_dense = basis.to_columns[:, first:]
    of_sparse = np.hstack([to_sparse.toarray(), -to_sparse @ (slopes @ to_dense)])
    to_parts = np.vstack([of_sparse, np.pad(to_dense, ((0, 0), (len(own), 0)))])
    from_columns = values.right[np.r_[own, values.sparse.shape[1] + others]][:, is_used]
    to_columns = np.zeros((to_parts.shape[1], len(is_used)))
    to_columns[:, is_used] = splu(from_columns.tocsc()).solve(to_parts).T
    return SparseBasis(kept, to_columns, Factored(sparse, (to_dense.T @ dense.T).T), null_space)


def _compact(
    values: Any, weights: Floats, count: int, in_blocks: bool, strata: Ints | None
) -> Floats:
    """A Gram matrix of a level and its slope on a date would lose the digits that part them."""
    from scipy.sparse import vstack

    own = values[rows := np.flatnonzero(weights)]
    sparse, weights = own.sparse[:, :count], weights[rows]
    to_basis, from_basis = _within_blocks(sparse, weights, in_blocks)
    right = vstack([from_basis @ own.right[:count], own.right[own.sparse.shape[1] :]], "csr")
    conditioned = Factored((sparse @ to_basis).tocsr(), own.dense, right)
    return compact(conditioned, weights, None if strata is None else strata[rows])


def _within_blocks(sparse: Any, weights: Floats, in_blocks: bool) -> tuple[Any, Any]:
    """What takes the columns to a basis, and what takes that back.

    Columns that share rows are a block, whose basis is orthonormal. Otherwise each is only scaled.
    """
    from scipy.sparse import block_diag, diags_array
    from scipy.sparse.csgraph import connected_components

    sparse, weights = sparse[rows := np.flatnonzero(weights)], weights[rows]
    if not in_blocks or np.diff(sparse.indptr).max() <= 1:
        lengths = np.sqrt(weights @ sparse.multiply(sparse)).clip(min=1e-300)
        return diags_array(1 / lengths, format="csr"), diags_array(lengths, format="csr")
    count, of_column = connected_components(abs(sparse).T @ abs(sparse), directed=False)
    order = np.argsort(of_column, kind="stable")
    ordered, bases = sparse[:, order].tocsc(), []
    for start, stop in pairwise(np.searchsorted(of_column[order], np.arange(count + 1))):
        stored = slice(*ordered.indptr[[start, stop]])
        used, places = np.unique(ordered.indices[stored], return_inverse=True)
        block, sizes = (
            np.zeros((len(used), stop - start)),
            np.diff(ordered.indptr[start : stop + 1]),
        )
        block[places, np.repeat(np.arange(stop - start), sizes)] = ordered.data[stored]
        bases.append(OrthonormalBasis.of(block, weights[used]))
    back = np.argsort(order)
    to_basis = block_diag([each.to_columns for each in bases], "csr")[back]
    from_basis = [(each.triangle @ each.to_columns).T @ each.triangle for each in bases]
    return to_basis, block_diag(from_basis, "csr")[:, back]


def _independent(rows: Floats, skips_intercept: bool) -> tuple[Ints, Floats]:
    """The columns that earlier ones do not explain, and how each of the rest is explained."""
    from scipy.linalg import lapack, solve_triangular

    lengths = np.linalg.norm(rows, axis=0)
    kept = np.flatnonzero(lengths > ALIASED)
    aliased = np.flatnonzero(lengths <= ALIASED)[int(skips_intercept) :]
    scaled = rows[:, kept] / lengths[kept]
    factor, failed = lapack.dpotrf(scaled.T @ scaled)
    if failed or factor.diagonal().min(initial=1) < _CLEAR:
        kept = kept[independent_columns(scaled)]
        aliased = np.setdiff1d(np.arange(skips_intercept, len(lengths)), kept)
    directions = (aliased[:, None] == np.arange(len(lengths))).astype(float)
    if (is_mixed := lengths[aliased] > ALIASED).any():
        upper = np.linalg.qr(rows[:, np.r_[kept, aliased[is_mixed]]], mode="r")[: len(kept)]
        slopes = solve_triangular(*np.hsplit(upper, [len(kept)]))
        directions[np.ix_(is_mixed, kept)] = -slopes.T
    return kept, directions
