"""A matrix of many rows and columns that is kept as its factors, and never built.

A category of many levels has a column for each, and so do the scores and the influence of its
rows. The functions here take an array or a `Factored` alike, so no caller has two paths.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evalspec.arrays import Floats, Ints, blocks, sums_by, take_rows

_CELLS = 2**20  # Of a part that is built.
_CROWDED = 0.05  # A share of cells. With more in use, to pair each row's own is the slower way.
_SMALL = 2**23  # Cells. An operator's sums that are no more are quicker built once.


@dataclass(frozen=True, eq=False)
class Factored:
    """`[sparse, dense] @ right`, which multiplies as an array would, and so stands in for one."""

    # Rows × any, as SciPy's `csr_array`. A `LinearOperator` will do where no row is picked.
    sparse: Any
    dense: Floats  # Rows × a few.
    right: Any = None  # Sparse or dense. None is the identity.
    is_transposed: bool = False

    __array_ufunc__ = None  # An array on the left then leaves the product to this class.

    @property
    def shape(self) -> tuple[int, int]:
        own = self.sparse.shape[1] + self.dense.shape[1]
        shape = len(self.dense), own if self.right is None else self.right.shape[1]
        return shape[::-1] if self.is_transposed else shape

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def is_of_levels(self) -> bool:
        """Whether its first columns are those of one category, so that no two share a row."""
        is_plain = self.right is None and not _is_operator(self.sparse)
        return is_plain and bool(np.diff(self.sparse.indptr).max() <= 1)

    @property
    def nbytes(self) -> int:
        return int(self.dense.nbytes + 2 * self.sparse.data.nbytes)

    @property
    def T(self) -> Any:
        return replace(self, is_transposed=not self.is_transposed)

    def take(self, rows: Ints, axis: int = 0, mode: str = "raise") -> Any:
        """Some of the rows, whichever way it lies."""
        assert bool(axis) == self.is_transposed
        return replace(self, sparse=self.sparse[rows], dense=take_rows(self.dense, rows))

    def __getitem__(self, rows: slice | Ints) -> Any:
        if not isinstance(rows, slice):
            return self.take(rows)
        return self if rows == slice(None) else self.take(np.arange(len(self))[rows])

    def __mul__(self, weights: Floats) -> Any:
        """Scales the rows."""
        from scipy.sparse import diags_array

        own = weights if self.is_transposed else weights[:, 0]
        return replace(
            self, sparse=_product(diags_array(own), self.sparse), dense=self.dense * own[:, None]
        )

    def __matmul__(self, other: Any) -> Any:
        if not self.is_transposed:
            other = other if self.right is None else self.right @ other
            split = self.sparse.shape[1]
            found = self.sparse @ other[:split]
            if self.dense.size:
                found += self.dense @ other[split:]
            return found
        if isinstance(other, Factored):
            found = self._inner(other)
            found = found if other.right is None else found @ other.right
        else:
            found = np.concatenate([self.sparse.T @ other, self.dense.T @ other])
        return found if self.right is None else self.right.T @ found

    dot = __matmul__

    def __rmatmul__(self, other: Floats) -> Any:
        return (self.T @ other.T).T

    def _inner(self, other: "Factored") -> Floats:
        rows, columns = self.sparse.shape[1], other.sparse.shape[1]
        found = np.empty((rows + self.dense.shape[1], columns + other.dense.shape[1]))
        if _is_operator(other.sparse):
            for some, own in _columns_of(other.sparse, np.eye(columns)):
                found[:rows, :columns][:, some] = self.sparse.T @ own
        else:
            found[:rows, :columns] = (self.sparse.T @ other.sparse).toarray()
        if other.dense.size:
            found[:rows, columns:] = self.sparse.T @ other.dense
        if self.dense.size:
            found[rows:, :columns] = (other.sparse.T @ self.dense).T
        found[rows:, columns:] = self.dense.T @ other.dense
        return found


def of_products(
    shape: tuple[int, int],
    times: Callable[[Floats], Floats],
    transposed: Callable[[Floats], Floats],
) -> Any:
    """A matrix of which all that is known is how it, and its transpose, multiply another."""
    from scipy.sparse.linalg import LinearOperator

    of_vectors = (lambda v, f=each: f(v.reshape(-1, 1)) for each in (times, transposed))
    operator = LinearOperator(shape, *of_vectors, matmat=times, rmatmat=transposed, dtype=float)
    return Factored(operator, np.empty((shape[0], 0)))


def indicators(codes: Ints, count: int) -> Any:
    """Rows × levels."""
    from scipy.sparse import csr_array

    rows = len(codes)
    sparse = csr_array((np.ones(rows), codes, np.arange(rows + 1)), (rows, count))
    return Factored(sparse, np.empty((rows, 0)))


def less(values: Floats, others: Floats, mix: Floats) -> Any:
    """`values - others @ mix`, of arrays or of operators."""
    if not (isinstance(values, Factored) and isinstance(others, Factored)):
        return values - others @ mix
    from scipy.sparse.linalg import aslinearoperator

    return replace(values, sparse=values.sparse - others.sparse @ aslinearoperator(mix))


def _is_operator(values: Any) -> bool:
    return not hasattr(values, "nnz")


def _product(sparse: Any, other: Any) -> Any:
    from scipy.sparse.linalg import aslinearoperator

    return (aslinearoperator(sparse) if _is_operator(other) else sparse) @ other


def _at_once(rows: int) -> int:
    """How many columns to build. Fewer than eight would waste the CPU's vector instructions."""
    return 8 * (1 + _CELLS // (8 * rows))


def _columns_of(values: Any, mix: Floats) -> Iterator[tuple[slice, Floats]]:
    for some in blocks(mix.shape[1], _at_once(values.shape[0])):
        yield some, values @ mix[:, some]


def column_blocks(values: Floats) -> Iterator[Floats]:
    """Its columns as arrays, some at a time."""
    if isinstance(values, Factored):
        yield from (own for _, own in _columns_of(values, np.eye(values.shape[1])))
    else:
        yield values


def built(values: Floats) -> Floats:
    """As an array, for a part that is known to be small."""
    if not isinstance(values, Factored):
        return values
    if not _is_operator(values.sparse):
        if values.right is None:
            return np.hstack([values.sparse.toarray(), values.dense])
        right = values.right if _is_operator(values.right) else values.right.toarray()
        split = values.sparse.shape[1]
        return np.asarray(values.sparse @ right[:split] + values.dense @ right[split:])
    return np.hstack([np.empty((len(values), 0)), *column_blocks(values)])


def gathered(values: Floats, rows: Ints) -> Floats:
    """`values[rows]`, built, for rows in any shape."""
    return built(values[rows.ravel()]).reshape(*rows.shape, values.shape[1])


def mixed(values: Floats, mix: Any) -> Any:
    """`values @ mix`, still unbuilt."""
    if not isinstance(values, Factored):
        return values @ mix
    return replace(values, right=mix if values.right is None else values.right @ mix)


def selected(values: Floats, columns: Ints | slice) -> Any:
    """`values[:, columns]`, still unbuilt."""
    if not isinstance(values, Factored):
        return values[:, columns]
    from scipy.sparse import eye_array

    return mixed(values, eye_array(values.shape[1], format="csc")[:, columns])


def beside(parts: Sequence[Floats]) -> Any:
    """The columns of them all."""
    if len(parts) == 1:
        return parts[0]
    if not any(isinstance(each, Factored) for each in parts):
        return np.vstack([each.T for each in parts]).T
    from scipy.sparse import block_diag, csr_array, eye_array, hstack

    every: list[Any] = [
        each if isinstance(each, Factored) else Factored(csr_array((len(each), 0)), each)
        for each in parts
    ]
    rights = [eye_array(each.shape[1]) if each.right is None else each.right for each in every]
    is_dense = [np.repeat([0, 1], [e.sparse.shape[1], e.dense.shape[1]]) for e in every]
    right = csr_array(block_diag(rights))[np.argsort(np.concatenate(is_dense), kind="stable")]
    dense = beside([each.dense for each in every])
    return Factored(hstack([each.sparse for each in every], "csr"), dense, right)


def summed(values: Floats, labels: Ints, count: int = 0, weights: Floats | None = None) -> Any:
    """Labels × columns: the weighted sum of each label's rows, which may still be unbuilt."""
    count = count or int(labels.max()) + 1
    if not isinstance(values, Factored):
        own = (each if weights is None else each * weights for each in values.T)
        return np.reshape([sums_by(labels, each, count) for each in own], (-1, count)).T
    from scipy.sparse import csr_array

    rows = np.arange(len(labels))
    entries = np.ones(len(rows)) if weights is None else weights
    sets = csr_array((entries, (labels, rows)), (count, len(rows)))
    if not _is_operator(values.sparse) or count * values.shape[1] > _SMALL:
        return replace(values, sparse=_product(sets, values.sparse), dense=sets @ values.dense)
    if count < values.shape[1]:
        step = _at_once(len(rows))
        return np.vstack([sets[some].toarray() @ values for some in blocks(count, step)])
    return np.hstack([sets @ each for each in column_blocks(values)])


def row_squares(values: Floats) -> Floats:
    """Each row's sum of squares."""
    if not isinstance(values, Factored):
        return np.asarray(np.einsum("ij,ij->i", values, values))
    if _is_operator(values.sparse) or values.sparse.nnz > _CROWDED * np.prod(values.shape):
        return np.sum([row_squares(each) for each in column_blocks(values)], axis=0)
    right = np.eye(values.shape[1]) if values.right is None else values.right
    return row_forms(replace(values, right=None), right @ right.T)


def fourth_powers(values: Floats) -> Floats:
    """Each column's sum of them."""
    squares = (each.T**2 for each in column_blocks(values))
    return np.concatenate([np.vecdot(each, each) for each in squares])


def column_squares(values: Floats) -> Floats:
    """Each column's sum of squares."""
    return (values.T @ values).diagonal() if isinstance(values, Factored) else row_squares(values.T)


def row_forms(values: Floats, form: Any) -> Floats:
    """The diagonal of `values @ form @ values.T`, for a symmetric form."""
    if not isinstance(values, Factored):
        return np.asarray(np.einsum("ij,ij->i", values @ form, values))
    sparse, dense, split = values.sparse, values.dense, values.sparse.shape[1]
    form = form if values.right is None else values.right @ form @ values.right.T
    form = form.toarray() if hasattr(form, "toarray") else form
    mixes = 2 * (sparse @ form[:split, split:]) + dense @ form[split:, split:]
    found, own = np.einsum("ij,ij->i", mixes, dense), np.ascontiguousarray(form[:split, :split])
    sizes = np.diff(sparse.indptr)
    for size in np.unique(sizes[sizes > 0]).tolist():
        alike = np.flatnonzero(sizes == size)
        for some in blocks(len(alike), 1 + _CELLS // size**2):
            places = sparse.indptr[alike[some], None] + np.arange(size)
            columns, entries = sparse.indices[places], sparse.data[places]
            pairs = own[columns[:, :, None], columns[:, None]]
            found[alike[some]] += np.einsum("ij,ijk,ik->i", entries, pairs, entries)
    return np.asarray(found)
