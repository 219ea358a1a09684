"""What a QR decomposition gives, for a matrix that may be `Factored`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from evalspec.arrays import Floats, Ints, sums_by
from evalspec.factored import Factored, mixed, summed

_DEPENDENT = 1e-10  # Of an indicator's squares. Others leave it far more, or rounding error.


def centred(values: Floats, labels: Ints, weights: Floats) -> Floats:
    """Less the weighted mean of the rows that have the same label."""
    totals = sums_by(labels, weights).clip(min=1e-300)
    return np.asarray(values - (summed(values, labels, 0, weights).T / totals).take(labels, 1).T)


def compact(values: Any, weights: Floats, strata: Ints | None = None) -> Floats:
    """A few rows that have the Gram matrix of the values, centred within any strata."""
    from scipy.linalg import lapack, solve_triangular
    from scipy.sparse import diags_array

    sparse = values.sparse
    gram = (sparse.T @ (diags_array(weights) @ sparse)).toarray()
    lengths = np.sqrt(gram.diagonal().clip(min=1e-300))
    within: Callable[[Floats], Floats] = np.asarray
    if strata is not None:
        roots = np.sqrt(sums_by(strata, weights).clip(min=1e-300))[strata]
        sums = summed(values, strata, 0, weights / roots).sparse
        gram -= (sums.T @ sums).toarray()
        within = lambda each: centred(each, strata, weights)  # noqa: E731
    factor, pivots, rank, _ = lapack.dpstrf(gram / lengths / lengths[:, None], _DEPENDENT)
    rank *= bool(factor[0, 0] ** 2 > _DEPENDENT)  # LAPACK takes any first pivot above zero.
    of_sparse = np.triu(factor[:rank])[:, np.argsort(pivots)] * lengths
    used, dense = pivots[:rank] - 1, within(values.dense)
    upper, own = of_sparse[:, used], sparse[:, used]
    crossed = solve_triangular(upper, own.T @ (dense * weights[:, None]), "T")
    rest = within(dense - own @ solve_triangular(upper, crossed))
    of_rest = np.linalg.qr(rest * np.sqrt(weights)[:, None], mode="r")
    rows = np.block([[of_sparse, crossed], [np.zeros((len(of_rest), len(gram))), of_rest]])
    return rows if values.right is None else np.asarray(rows @ values.right)


def compact_beside(values: Factored, last: Floats) -> tuple[Floats, Floats]:
    """As `compact`, with one more column. It is quick for rows that use few of the sparse ones."""
    split, used = values.sparse.shape[1], np.union1d(values.sparse.indices, 0)
    own = Factored(values.sparse[:, used], np.column_stack([values.dense, last]))
    found = compact(own, np.ones(len(last)))
    rows = np.zeros((len(found), split + values.dense.shape[1]))
    rows[:, used], rows[:, split:] = np.hsplit(found[:, :-1], [len(used)])
    return rows if values.right is None else rows @ values.right, found[:, -1]


def orthonormalised(values: Floats) -> tuple[Floats, Floats]:
    """Orthonormal columns, and the mix of them that gives the values."""
    if not isinstance(values, Factored):
        return _qr(values)
    if values.is_of_levels:
        sparse, dense = values.sparse, values.dense
        lengths = np.sqrt(sums_by(sparse.indices, sparse.data**2, sparse.shape[1]))
        sparse = (sparse * (1 / lengths)).tocsr()
        rest = np.linalg.qr(dense - sparse @ (shared := sparse.T @ dense))
        mix = np.block([[np.diag(lengths), shared], [np.zeros(shared.T.shape), rest.R]])
        return Factored(sparse, rest.Q), mix
    if values.right is not None:  # It may be ill conditioned, which a Gram matrix would square.
        basis, mix = orthonormalised(replace(values, right=None))
        found = np.linalg.qr(mix @ values.right)
        return mixed(basis, found.Q), found.R
    products = values.T @ values
    lengths = np.sqrt(products.diagonal().clip(min=1e-300))
    sizes, axes = np.linalg.eigh(products / lengths / lengths[:, None])
    is_kept = sizes > 1e-13 * sizes.max(initial=0)
    roots, axes = np.sqrt(sizes[is_kept]), axes[:, is_kept]
    return mixed(values, axes / roots / lengths[:, None]), (axes * roots).T * lengths


def _qr(values: Floats) -> tuple[Floats, Floats]:
    """By Cholesky's method where that keeps ten digits, since it is several times as quick."""
    products = values.T @ values
    lengths = np.sqrt(products.diagonal())
    if len(lengths) and lengths.all() and np.isfinite(products).all():
        sizes = np.linalg.eigvalsh(products / lengths / lengths[:, None])
        if sizes[0] > 1e-6 * sizes[-1]:
            upper = np.linalg.cholesky(products).T
            return mixed(values, np.linalg.inv(upper)), np.asarray(upper)
    found = np.linalg.qr(values)
    return found.Q, found.R
