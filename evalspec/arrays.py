"""The array types that the package passes around, and some small tools for them.

A matrix of rows × columns is stored column by column, since NumPy is slow along short rows.
"""

from collections.abc import Callable
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]
Bools: TypeAlias = NDArray[np.bool_]
Array = TypeVar("Array", Floats, Ints)

_FEW = 1000  # So few values are sorted as quickly as they are counted.
_LOCKED_CELLS = 500  # For a result no larger, `@` holds Python's lock.
_LAST_TERM = 1e-13  # Of a series, as a share of its first.


def take_rows(values: Array, rows: Ints) -> Array:
    """Returns `values[rows]`, several times as fast. Both are stored column by column."""
    return values.T.take(rows, axis=-1).T


def sums_by(labels: Ints, values: Floats, count: int = 0) -> Floats:
    """The sum of the values under each label. NumPy's annotations say that it is a count."""
    return np.asarray(np.bincount(labels, values, count), dtype=np.float64)


def blocks(count: int, step: int) -> list[slice]:
    """Consecutive slices of `step` items, which together cover `count`."""
    return [slice(start, start + step) for start in range(0, count, step)]


def product(left: Floats, right: Floats) -> Floats:
    """`left @ right`, for long sums with a small result, during which `@` would stop other threads.

    `dot` never does, but it copies a matrix that is not contiguous.
    """
    return left @ right if len(left) * right.shape[1] > _LOCKED_CELLS else left.dot(right)


def solve_each(matrices: Floats, vectors: Floats) -> Floats:
    """Solves a stack of systems, each with one right-hand side."""
    return np.asarray(np.linalg.solve(matrices, vectors[..., None]))[..., 0]


def binomial_series(
    hat: Callable[[Floats], Floats], residuals: Floats, leverage: float, power: float = 1
) -> Floats:
    """(I − H)^−`power` times the residuals. `hat` applies H, whose norm is at most `leverage`."""
    total, term, order = residuals.copy(), residuals, 1
    while leverage**order > _LAST_TERM:
        total += (term := hat(term) * ((power + order - 1) / order))
        order += 1
    return total


def is_nested(inner: Ints, outer: Ints) -> bool:
    """Whether rows that share an inner label always share an outer one."""
    of_inner = np.empty(inner.max() + 1, dtype=outer.dtype)
    of_inner[inner] = outer
    return bool((of_inner.take(inner) == outer).all())


def narrowed(rows: Ints | slice, kept: Bools) -> Ints | slice:
    """Those of `rows` that are kept. A slice stands for all rows, so that nothing is copied."""
    if kept.all():
        return rows
    return np.flatnonzero(kept) if isinstance(rows, slice) else rows[kept]


def row_numbers(rows: Ints | slice, total: int) -> Ints:
    return np.arange(total)[rows] if isinstance(rows, slice) else rows


def mask_of(rows: Ints | slice, total: int) -> Bools:
    mask = np.zeros(total, dtype=bool)
    mask[rows] = True
    return mask


def numbered(values: Array) -> tuple[Array, Ints]:
    """The distinct values in order, and each value's place among them.

    Categories, folds and groups are mostly small whole numbers, which need no sorting.
    """
    if len(values) > _FEW and values.max() - (least := values.min()) < len(values):
        steps = (values - least).astype(np.intp, copy=False)
        if values.dtype == np.intp or (steps + least == values).all():
            occurs = np.bincount(steps) > 0
            return occurs.nonzero()[0] + least, (occurs.cumsum() - 1).take(steps)
    return np.unique(values, return_inverse=True)
