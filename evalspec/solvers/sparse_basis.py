"""A basis for standardised columns that are `Factored`, in which the indicators stay sparse."""

from typing import Any, NamedTuple

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.factored import Factored
from evalspec.factored.triangles import compact
from evalspec.solvers.basis import ALIASED, OrthonormalBasis, independent_columns

_CLEAR = 1e-5  # Of a column's length. One that has more of its own is surely not aliased.


class SparseBasis(NamedTuple):
    """Each kept indicator, scaled, and then what those leave of the other columns, orthonormal."""

    kept: Ints
    to_columns: Floats  # Rank × columns.
    values: Any  # Rows × rank, `Factored`.
    null_space: Floats  # As `OrthonormalBasis` has it.


def sparse_basis(
    values: Any, weights: Floats, places: Ints, baselines: tuple[Ints, Floats] | None
) -> SparseBasis:
    """`values` has the intercept first, and indicators at `places`.

    `baselines` stand in for the intercept: each row's stratum, and its weight within that.
    """
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import splu

    strata, telling = baselines or (None, weights)
    kept, null_space = _independent(compact(values, telling, strata), strata is not None)
    width, is_kept = values.shape[1], np.isin(places, kept)
    others = np.setdiff1d(np.arange(width), places)
    used = np.isin(others, np.r_[0, kept])
    sparse = values.sparse[:, np.flatnonzero(is_kept)]
    lengths = np.sqrt(weights @ sparse)
    sparse, dense = sparse @ diags_array(1 / lengths), values.dense[:, used]
    weighted = diags_array(weights) @ sparse
    slopes = splu((weighted.T @ sparse).tocsc()).solve(weighted.T @ dense)
    dense = dense - sparse @ slopes
    basis = OrthonormalBasis.of(dense, weights)
    if basis.rank < used.sum():
        raise np.linalg.LinAlgError("the columns are too nearly dependent")
    to_dense = basis.to_columns[:, int(strata is not None) :]
    # A standardised indicator is a multiple of the plain one, plus a constant.
    right = values.right[:, places[is_kept]]
    factors = right[np.flatnonzero(is_kept)].diagonal() * lengths
    constants = right[[values.sparse.shape[1]]].toarray()[0]
    of_levels = np.zeros((len(lengths), width))
    of_levels[np.arange(len(lengths)), places[is_kept]] = 1 / factors
    of_levels[:, 0] = -constants / factors
    of_rest = to_dense.T @ (np.eye(width)[others[used]] - slopes.T @ of_levels)
    found = Factored(sparse.tocsr(), (to_dense.T @ dense.T).T)
    return SparseBasis(kept, np.vstack([of_levels, of_rest]), found, null_space)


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
