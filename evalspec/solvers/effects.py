"""Weighted least squares on the indicators of some categories, which are never built.

The largest category is removed by its means. The rest of the others' cross-products
(a Schur complement) is factored with pivoting, which also counts the levels that are redundant.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from evalspec.arrays import Floats, Ints, blocks, sums_by

_REDUNDANT = 1e-10  # The share of a level's indicator that the other levels leave unexplained.
_CELLS = 2**21  # Of a temporary matrix.


@dataclass(frozen=True, eq=False)
class Effects:
    """Effects are held end to end, in the order of the categories."""

    codes: tuple[Ints, ...]  # Each row's level of each category, the largest category first.
    sizes: tuple[int, ...]
    weights: Floats  # They may be zero, for some rows or for whole levels.

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum([0, *self.sizes])

    @cached_property
    def totals(self) -> Floats:
        return self.sums(self.weights)

    @property
    def rank(self) -> int:
        return int((self._shares > 0).sum()) + len(self._factor[0])

    def sums(self, values: Floats) -> Floats:
        pairs = zip(self.codes, self.sizes, strict=True)
        return np.concatenate([sums_by(codes, values, size) for codes, size in pairs])

    def at(self, effects: Floats, codes: tuple[Ints, ...] | None = None) -> Floats:
        """Each row's sum of its levels' effects, which lie along the last axis."""
        pairs = zip(codes or self.codes, self.starts, strict=False)
        first, *others = (effects[..., start:].take(own, axis=-1) for own, start in pairs)
        return sum(others, first)

    def fit(self, columns: Floats) -> Floats:
        """Columns × levels, from columns × rows. A redundant level has the effect 0."""
        effects = np.zeros((len(columns), self.starts[-1]))
        for own, column in zip(effects, columns, strict=True):
            own[:] = self.sums(column * self.weights)
        first, others = effects[:, : self.sizes[0]], effects[:, self.sizes[0] :]
        first *= self._shares
        if len(self.sizes) > 1:
            from scipy.linalg import cho_solve

            (kept, upper), left = self._factor, others - first @ self._crossed
            others[:] = 0
            if len(kept):
                others[:, kept] = cho_solve((upper, False), left[:, kept].T, check_finite=False).T
            first -= others @ self._means.T
        return effects

    def variances(self, codes: tuple[Ints, ...]) -> Floats:
        """Of each row's sum of effects, at a dispersion of 1. A level may be -1, for none."""
        found = np.where(codes[0] < 0, 0, self._shares[codes[0]])
        if not len(self._factor[0]):
            return found
        inverse, starts = self._root @ self._root.T, self.starts[1:-1] - self.sizes[0]
        places = [(own + start, own >= 0) for own, start in zip(codes[1:], starts, strict=True)]
        for place, is_known in places:
            found += sum(inverse[place, other] * (is_known & also) for other, also in places)
        for levels in blocks(self.sizes[0], max(1, _CELLS // len(inverse))):
            rows = np.flatnonzero((codes[0] >= levels.start) & (codes[0] < levels.stop))
            means, own = self._means[levels], codes[0][rows] - levels.start
            products = means @ inverse
            found[rows] += (means * products).sum(axis=1)[own]
            found[rows] -= 2 * sum(products[own, at[rows]] * known[rows] for at, known in places)
        return found

    def first_basis(self) -> Floats:
        """Levels × rows: the first category's indicators, orthonormal under the weights."""
        used = np.flatnonzero(self._shares)
        return (used[:, None] == self.codes[0]) * np.sqrt(self._shares[used, None])

    def further_basis(self) -> Floats:
        """Directions × rows: what the other categories add to `first_basis`."""
        if not len(self._factor[0]):
            return np.empty((0, len(self.weights)))
        return self.at(np.vstack([-(self._means @ self._root), self._root]).T)

    @cached_property
    def _shares(self) -> Floats:
        totals = self.totals[: self.sizes[0]]
        return 1 / np.where(totals > 0, totals, np.inf)

    @cached_property
    def _others(self) -> Any:
        """Rows × the levels of all but the first category, as a sparse matrix."""
        from scipy.sparse import csr_array

        places = np.column_stack(self.codes[1:]) + self.starts[1:-1] - self.sizes[0]
        bounds = np.arange(len(places) + 1) * places.shape[1]
        shape = len(places), sum(self.sizes[1:])
        return csr_array((np.ones(places.size), places.ravel(), bounds), shape)

    @cached_property
    def _crossed(self) -> Any:
        from scipy.sparse import csc_array

        shape, bounds = (self.sizes[0], len(self.weights)), np.arange(len(self.weights) + 1)
        return csc_array((self.weights, self.codes[0], bounds), shape).tocsr() @ self._others

    @cached_property
    def _means(self) -> Any:
        """Of the other categories' indicators, within each level of the first."""
        return (self._crossed * self._shares[:, None]).tocsr()

    @cached_property
    def _factor(self) -> tuple[Ints, Floats]:
        """The other categories' levels that are not redundant, and their Cholesky factor."""
        if len(self.sizes) == 1:
            return np.empty(0, dtype=np.intp), np.empty((0, 0))
        from scipy.linalg.lapack import dpstrf

        others, roots = self._others, np.sqrt(self.totals[self.sizes[0] :])
        gram = others.T @ (others * self.weights[:, None]) - self._crossed.T @ self._means
        gram, roots = gram.toarray(order="F"), np.where(roots > 0, roots, 1)
        gram /= roots
        gram /= roots[:, None]
        # LAPACK takes its first pivot however small that is.
        is_nested = gram.diagonal().max() <= _REDUNDANT
        upper, order, rank, _ = dpstrf(gram, tol=_REDUNDANT, overwrite_a=True)
        kept = order[: 0 if is_nested else rank].astype(np.intp) - 1
        return kept, upper[: len(kept), : len(kept)] * roots[kept]

    @cached_property
    def _root(self) -> Floats:
        """Its product with its transpose is the inverse of the Schur complement."""
        from scipy.linalg.lapack import dtrtri

        kept, upper = self._factor
        root = np.zeros((sum(self.sizes[1:]), len(kept)))
        root[kept] = np.triu(dtrtri(upper)[0])
        return root
