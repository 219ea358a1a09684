"""The loops of a mixed model: passes over rows, and the sparse columns of an LDL′ factor.

A symmetric matrix is one array of `values`. Column j of its sparse part has the entries from
`starts[j]`, the diagonal first, in the ascending `rows`. The dense corner follows, row by row.
"""

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.solvers.compiled import compiled

_ROWS_AT_ONCE = 512  # The cells that they touch stay in the CPU's cache for all the columns.


@compiled
def cell_products(cell: Ints, count: int, weights: Floats, left: Floats, right: Floats) -> Floats:
    """Each cell's weighted cross-products of two sets of columns, given as columns × rows."""
    products = np.zeros((count, len(left), len(right)))
    for start in range(0, len(cell), _ROWS_AT_ONCE):
        own = cell[start : start + _ROWS_AT_ONCE]
        for a in range(len(left)):
            for b in range(len(right)):
                w, z, x, sums = (
                    weights[start:],
                    left[a, start:],
                    right[b, start:],
                    products[:, a, b],
                )
                for row in range(len(own)):
                    sums[np.uintp(own[row])] += w[row] * z[row] * x[row]
    return products


@compiled
def row_products(cell: Ints, columns: Floats, effects: Floats) -> Floats:
    """Each row of the columns, times its cell's effects."""
    products = np.zeros(len(cell))
    for a in range(len(columns)):
        for row in range(len(cell)):
            products[row] += columns[a, row] * effects[np.uintp(cell[row]), a]
    return products


@compiled
def row_forms(cell: Ints, columns: Floats, blocks: Floats) -> Floats:
    """Each row's quadratic form in its cell's block."""
    forms = np.zeros(len(cell))
    for a in range(len(columns)):
        for b in range(len(columns)):
            for row in range(len(cell)):
                forms[row] += columns[a, row] * blocks[cell[row], a, b] * columns[b, row]
    return forms


@compiled
def assemble(slots: Ints, size: int, blocks: Floats, factor: Floats) -> Floats:
    """The `values` of the sum over cells of factor′ × block × factor."""
    values, width = np.zeros(size), len(factor)
    half = np.empty(width)
    for cell in range(len(blocks)):
        for a in range(width):
            for i in range(width):
                half[i] = 0.0
                for j in range(a, width):
                    half[i] += blocks[cell, i, j] * factor[j, a]
            for b in range(a + 1):
                total = 0.0
                for i in range(b, width):
                    total += factor[i, b] * half[i]
                values[slots[cell, a, b]] += total
    return values


@compiled
def scatter(effects: Ints, count: int, parts: Floats, factor: Floats) -> Floats:
    """Sums factor′ × each cell's part into the rows of its effects."""
    totals = np.zeros((count, parts.shape[2]))
    for cell in range(len(parts)):
        for a in range(len(factor)):
            own = np.uintp(effects[cell, a])
            for i in range(a, len(factor)):
                share = factor[i, a]
                for column in range(parts.shape[2]):
                    totals[own, column] += share * parts[cell, i, column]
    return totals


@compiled
def factor_gradient(
    effects: Ints, blocks: Floats, inverse: Floats, factor: Floats, linear: Floats, modes: Floats
) -> Floats:
    """The lower triangle of the sum over cells of block × factor × inverse + linear × modes′.

    `inverse` and `linear` have a part for each cell, and `modes` a row for each effect.
    """
    width = len(factor)
    gradient = np.zeros((width, width))
    for cell in range(len(blocks)):
        for a in range(width):
            for b in range(width):
                scaled = 0.0
                for i in range(b, width):
                    scaled += blocks[cell, a, i] * factor[i, b]
                for j in range(a + 1):
                    gradient[a, j] += scaled * inverse[cell, b, j]
            for j in range(a + 1):
                own, total = np.uintp(effects[cell, j]), 0.0
                for each in range(modes.shape[1]):
                    total += linear[cell, a, each] * modes[own, each]
                gradient[a, j] += total
    return gradient


@compiled
def add_squares(effects: Ints, modes: Floats, blocks: Floats) -> None:
    """Adds to each cell's block its rows of `modes`, times their transpose."""
    for cell in range(len(blocks)):
        for a in range(effects.shape[1]):
            for b in range(a + 1):
                one, other, total = np.uintp(effects[cell, a]), np.uintp(effects[cell, b]), 0.0
                for each in range(modes.shape[1]):
                    total += modes[one, each] * modes[other, each]
                blocks[cell, a, b] += total
                blocks[cell, b, a] = blocks[cell, a, b]


@compiled
def eliminate(starts: Ints, rows: Ints, corner: int, values: Floats) -> None:
    """Turns the sparse columns into those of L and D, and the corner into its Schur complement."""
    sparse = len(starts) - 1
    for column in range(sparse):
        end, pivot = starts[column + 1], values[starts[column]]
        for a in range(starts[column] + 1, end):
            ratio = values[a] / pivot
            if rows[a] >= sparse:
                at = len(rows) + (rows[a] - sparse) * corner - sparse
                for b in range(a, end):
                    values[at + rows[b]] -= ratio * values[b]
            else:
                at = starts[rows[a]]
                for b in range(a, end):
                    while rows[at] < rows[b]:
                        at += 1
                    values[at] -= ratio * values[b]
            values[a] = ratio


@compiled
def forward(starts: Ints, rows: Ints, values: Floats, right: Floats) -> None:
    """Solves LD x = right in place, so far as the sparse columns go."""
    for column in range(len(starts) - 1):
        for a in range(starts[column] + 1, starts[column + 1]):
            row, value = np.uintp(rows[a]), values[a]
            for each in range(right.shape[1]):
                right[row, each] -= value * right[column, each]
        scale = 1 / values[starts[column]]
        for each in range(right.shape[1]):
            right[column, each] *= scale


@compiled
def backward(starts: Ints, rows: Ints, values: Floats, right: Floats) -> None:
    """Solves L′ x = right in place, where the corner's part is solved already."""
    for column in range(len(starts) - 2, -1, -1):
        for a in range(starts[column] + 1, starts[column + 1]):
            row, value = np.uintp(rows[a]), values[a]
            for each in range(right.shape[1]):
                right[column, each] -= value * right[row, each]


@compiled
def invert(starts: Ints, rows: Ints, corner: int, values: Floats, inverse: Floats) -> None:
    """Takahashi's recurrence: fills the inverse's sparse columns, which start as zeros."""
    sparse = len(starts) - 1
    for column in range(sparse - 1, -1, -1):
        first, end = starts[column], starts[column + 1]
        for a in range(first + 1, end):
            is_dense = rows[a] >= sparse
            origin = len(rows) + (rows[a] - sparse) * corner - sparse
            at = 0 if is_dense else starts[rows[a]]
            for b in range(a, end):
                if is_dense:
                    at = origin + rows[b]
                else:
                    while rows[at] < rows[b]:
                        at += 1
                inverse[a] -= inverse[at] * values[b]
                if b > a:
                    inverse[b] -= inverse[at] * values[a]
        inverse[first] = 1 / values[first]
        for a in range(first + 1, end):
            inverse[first] -= values[a] * inverse[a]
