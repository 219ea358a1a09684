"""The matrix A = Λ′Z′WZΛ + I of a mixed model, and its Cholesky factor.

Rows that agree in every grouping make a *cell*. A cell touches one effect for each column of the
random terms, so A is a sum of one small block for each cell, and Λ is one small `factor`.

The effects of the largest grouping come first, and then those of the groupings that it is nested
in. Eliminating them fills in nothing but the corner of the crossed groupings, which is factored
densely. So nested models take time in proportion to their groups.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from evalspec.arrays import Bools, Floats, Ints, is_nested, numbered
from evalspec.errors import FitError
from evalspec.solvers.compiled import contiguous
from evalspec.solvers.mixed import loops

MOST_CROSSED = 8000  # Effects in the dense corner. Each copy of it then takes half a gigabyte.


class RandomTerm(NamedTuple):
    levels: Ints  # Of each row, numbered from 0 without gaps.
    columns: Floats  # The effects of one level × rows.
    is_correlated: bool
    is_fixed: bool = False  # Then nothing shrinks its effects, and its part of Λ is I.


class System:
    """What depends on the random terms alone, and not on weights or parameters."""

    def __init__(self, terms: Sequence[RandomTerm]) -> None:
        self.z = contiguous(
            np.vstack([each.columns for each in terms]) if terms[1:] else terms[0].columns
        )
        self.widths = [len(term.columns) for term in terms]
        ends = np.cumsum(self.widths).tolist()
        self.parts = [slice(end - k, end) for end, k in zip(ends, self.widths, strict=True)]
        self.free: Bools = np.eye(len(self.z), dtype=bool)  # The entries of Λ that are parameters.
        for term, part, width in zip(terms, self.parts, self.widths, strict=True):
            self.free[part, part] |= np.tri(width, dtype=bool) & term.is_correlated
        self._fixed = np.diag(np.repeat([term.is_fixed for term in terms], self.widths))
        self.free &= ~self._fixed

        self.cell = _cells(terms)
        self.cells = int(self.cell.max()) + 1
        example = np.empty(self.cells, dtype=np.intp)
        example[self.cell] = np.arange(len(self.cell))
        self.levels = [term.levels[example] for term in terms]  # Of each cell.
        self._number_effects()
        self._lay_out()

    def terms(self) -> Iterator[RandomTerm]:
        for levels, part in zip(self.levels, self.parts, strict=True):
            yield RandomTerm(levels[self.cell], self.z[part], bool(self.free[part, part][-1, 0]))

    def _number_effects(self) -> None:
        sizes = [(int(own.max()) + 1) * k for own, k in zip(self.levels, self.widths, strict=True)]
        chain = max(_chains(self.levels), key=lambda chain: sum(sizes[each] for each in chain))
        self.size, self.sizes, self.firsts = 0, sizes, [0] * len(sizes)
        self.effects = np.empty((self.cells, len(self.z)), dtype=np.intp)  # Those of each cell.
        for each in [*chain, *(each for each in range(len(sizes)) if each not in chain)]:
            width, self.firsts[each] = self.widths[each], self.size
            first = self.size + self.levels[each] * width
            self.effects[:, self.parts[each]] = first[:, None] + np.arange(width)
            self.size += sizes[each]
        self.sparse = sum(sizes[each] for each in chain)
        self.corner = self.size - self.sparse
        if self.corner > MOST_CROSSED:
            raise FitError(
                f"beside its largest grouping it has {self.corner:,} crossed effects, and the "
                f"limit is {MOST_CROSSED:,}"
            )

    def _lay_out(self) -> None:
        """Finds the place in a matrix's `values` of each entry of each cell's block."""
        pairs = self.effects[:, :, None], self.effects[:, None, :]
        column, row = np.minimum(*pairs), np.maximum(*pairs)
        is_sparse = column < self.sparse
        keys, places = np.unique((column * self.size + row)[is_sparse], return_inverse=True)
        self.starts = np.searchsorted(keys, np.arange(self.sparse + 1) * self.size)
        self.rows = keys % self.size
        self.slots = len(keys) + (column - self.sparse) * self.corner + row - self.sparse
        self.slots[is_sparse] = places
        diagonal = np.r_[self.starts[:-1], len(keys) + np.arange(self.corner) * (self.corner + 1)]
        self.shrunk = np.delete(diagonal, self.effects[:, self._fixed.diagonal()])

    @property
    def identity(self) -> Floats:
        """The parameters of Λ = I."""
        return np.eye(len(self.free))[self.free]

    def factor(self, parameters: Floats) -> Floats:
        """Λ for one cell. No sign matters, so a variance of zero is no edge of the search."""
        factor = self._fixed.astype(float)
        factor[self.free] = parameters
        return factor

    def products(self, weights: Floats, columns: Floats) -> Floats:
        """Each cell's Z′W × the columns, which are given as columns × rows."""
        return loops.cell_products(self.cell, self.cells, weights, self.z, columns)

    def totals(self, values: Floats) -> Floats:
        """Each cell's Z′ × one value for each row."""
        return self.products(values, np.ones((1, len(values))))

    def spherical(self, parts: Floats, factor: Floats) -> Floats:
        """Λ′ × the cells' `products`, as effects × columns."""
        return loops.scatter(self.effects, self.size, parts, factor)

    def predictor(self, modes: Floats, factor: Floats) -> Floats:
        """ZΛu."""
        return loops.row_products(self.cell, self.z, modes.take(self.effects).dot(factor.T))

    def forms(self, blocks: Floats, factor: Floats) -> Floats:
        """Each row's z′Λ × its cell's block × Λ′z."""
        return loops.row_forms(self.cell, factor.T @ self.z, blocks)

    def gradient(
        self, blocks: Floats, inverse: Floats, factor: Floats, linear: Floats, modes: Floats
    ) -> Floats:
        """In Λ's parameters, of Σ tr(Λ′ × block × Λ × inverse) + 2 tr(linear′ × Λ × modes)."""
        found = loops.factor_gradient(self.effects, blocks, inverse, factor, linear, modes)
        return 2 * found[self.free]


class Cholesky:
    """Of A, given each cell's Z′WZ."""

    def __init__(self, system: System, blocks: Floats, factor: Floats) -> None:
        self.system = system
        self._pattern = system.starts, system.rows
        values = loops.assemble(system.slots, len(system.rows) + system.corner**2, blocks, factor)
        values[system.shrunk] += 1
        loops.eliminate(*self._pattern, system.corner, values)
        self._values = values
        self.log_determinant = float(np.log(values.take(system.starts[:-1])).sum())
        if system.corner:
            self._dense, failed = lapack.dpotrf(self._corner(values), lower=1, overwrite_a=1)
            self.log_determinant += np.nan if failed else 2 * np.log(self._dense.diagonal()).sum()

    def _corner(self, values: Floats) -> Floats:
        """A view in Fortran's order, which LAPACK changes in place."""
        return values[len(self.system.rows) :].reshape(self.system.corner, -1).T

    def solve(self, right: Floats) -> Floats:
        solution, sparse = right.copy(), self.system.sparse
        loops.forward(*self._pattern, self._values, solution)
        if self.system.corner:
            solution[sparse:] = lapack.dpotrs(self._dense, solution[sparse:], lower=1)[0]
        loops.backward(*self._pattern, self._values, solution)
        return solution

    def inverse_blocks(self) -> Floats:
        """Each cell's block of the inverse of A."""
        inverse = np.zeros(len(self._values))
        if self.system.corner:
            self._corner(inverse)[:] = self._dense
            lapack.dpotri(self._corner(inverse), lower=1, overwrite_c=1)
        loops.invert(*self._pattern, self.system.corner, self._values, inverse)
        return inverse.take(self.system.slots)


def _cells(terms: Sequence[RandomTerm]) -> Ints:
    cell = terms[0].levels
    for term in terms[1:]:
        if not is_nested(cell, term.levels):
            cell = numbered(cell * (term.levels.max() + 1) + term.levels)[1]
    return contiguous(cell, np.intp)


def _chains(levels: Sequence[Ints]) -> list[list[int]]:
    """From each term, those that it is nested in, the finest first."""
    order = sorted(range(len(levels)), key=lambda each: -levels[each].max())
    chains = [[each] for each in order]
    for place, chain in enumerate(chains):
        for each in order[place + 1 :]:
            if is_nested(levels[chain[-1]], levels[each]):
                chain.append(each)
    return chains
