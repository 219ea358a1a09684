"""Weighted least squares on the indicators of some categories, which are never built.

The largest category is removed by its means. The rest of the others' cross-products
(a Schur complement) is factored with pivoting, which also counts the levels that are redundant.
Where those levels are many, conjugate gradients take its place, and only variances need the factor.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from evalspec.arrays import Floats, Ints, blocks, sums_by
from evalspec.errors import FitError
from evalspec.limits import Limit

_REDUNDANT = 1e-10  # The share of a level's indicator that the other levels leave unexplained.
_CELLS = 2**21  # Of a temporary matrix.
_QUICKLY_FACTORED = 800  # Levels.
_MOST_ITERATIONS = 3_000  # Levels that need more are barely connected, and are factored.
_PATIENCE = 10  # Iterations for each level, where they are too many to factor. A chain needs one.
_SOLVED = 1e-13  # Of the length of a column.
_QUICKLY_INVERTED = 4_000  # Levels. The exact leverages of so many take about two seconds.
_FEW_ITERATIONS = 300  # Where a solution needs more, the probes may take longer than the inverse.
_PROBES = 32  # The errors of the rows' leverages average out in a standard error.
_FACTORED = Limit(
    8_000,  # Their factor and its inverse take a gigabyte.
    "levels beside the largest absorbed category for exact leverages",
    "in `compare`, use `cv` in place of `loo`; in place of `predict`, use `result.predict` in "
    "Python",
)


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

    @cached_property
    def rank(self) -> int:
        further = self._iterated_rank() if self._is_iterated else None
        return int((self._shares > 0).sum()) + (
            len(self._factor[0]) if further is None else further
        )

    def sums(self, values: Floats) -> Floats:
        pairs = zip(self.codes, self.sizes, strict=True)
        return np.concatenate([sums_by(codes, values, size) for codes, size in pairs])

    def at(self, effects: Floats, codes: tuple[Ints, ...] | None = None) -> Floats:
        """Each row's sum of its levels' effects, which lie along the last axis."""
        pairs = zip(codes or self.codes, self.starts, strict=False)
        first, *others = (effects[..., start:].take(own, axis=-1) for own, start in pairs)
        return sum(others, first)

    def fit(self, columns: Floats) -> Floats:
        """Columns × levels, from columns × rows. Redundant levels have any effects that fit."""
        effects = np.zeros((len(columns), self.starts[-1]))
        for own, column in zip(effects, columns, strict=True):
            own[:] = self.sums(column * self.weights)
        first, others = effects[:, : self.sizes[0]], effects[:, self.sizes[0] :]
        first *= self._shares
        if len(self.sizes) > 1:
            lengths = np.sqrt(np.square(columns) @ self.weights)
            others[:] = self._solve(others - first @ self._crossed, lengths)
            first -= others @ self._means.T
        return effects

    def variances(self, codes: tuple[Ints, ...]) -> Floats:
        """Of each row's sum of effects, at a dispersion of 1. A level may be -1, for none."""
        found = np.where(codes[0] < 0, 0, self._shares[codes[0]])
        if not len(self._factor[0]):
            return found
        kept, inverse = self._factor[0], self._inverse
        where, all_means = np.full(sum(self.sizes[1:]), -1), self._means[:, kept]
        where[kept], starts = np.arange(len(kept)), self.starts[1:-1] - self.sizes[0]
        places = [
            (at := where[own + start], (own >= 0) & (at >= 0))
            for own, start in zip(codes[1:], starts, strict=True)
        ]
        for place, is_known in places:
            found += sum(inverse[place, other] * (is_known & also) for other, also in places)
        for levels in blocks(self.sizes[0], max(1, _CELLS // len(inverse))):
            rows = np.flatnonzero((codes[0] >= levels.start) & (codes[0] < levels.stop))
            means, own = all_means[levels], codes[0][rows] - levels.start
            products = means @ inverse
            found[rows] += (means * products).sum(axis=1)[own]
            found[rows] -= 2 * sum(products[own, at[rows]] * known[rows] for at, known in places)
        return found

    def leverages(self, beside: Floats) -> Floats:
        """With some directions × rows that are orthonormal, and orthogonal to the levels."""
        return self.weights * (self.variances(self.codes) + np.einsum("ij,ij->j", beside, beside))

    @cached_property
    def estimates_leverages(self) -> bool:
        """Whether the exact ones are out of reach, or much the slower."""
        levels = int(np.count_nonzero(self._scales)) if self._is_iterated else 0
        if levels > _FACTORED.most or levels <= _QUICKLY_INVERTED:
            return levels > _FACTORED.most
        from scipy.sparse.linalg import cg

        right = self._scaled @ np.random.default_rng(0).normal(size=len(self._scales))
        return not cg(self._scaled, right, rtol=_SOLVED, maxiter=_FEW_ITERATIONS)[1]

    def estimated_leverages(self, beside: Floats) -> Floats:
        """The further levels' part is from how random signs divide between them and the residuals.

        It is meant for 1 / (1 − leverage), which the noise of a divisor would make too large.
        """
        weights, squares = self.weights, np.einsum("ij,ij->j", beside, beside)
        first, rng = self.codes[0], np.random.default_rng(0)
        roots, (further, left) = np.sqrt(weights), np.zeros((2, len(weights)))
        for _ in range(_PROBES):
            probe = rng.choice([-1, 1], len(roots)) / np.where(roots > 0, roots, np.inf)
            probe -= (sums_by(first, probe * weights, self.sizes[0]) * self._shares)[first]
            fitted = self.at(self.fit(probe[None])[0])
            further += fitted**2
            left += (probe - fitted - beside @ (probe * weights) @ beside) ** 2
        further *= 1 - 2 / _PROBES  # The inverse of the mean of an F ratio.
        known = weights * (self._shares[first] + squares)
        return known + (1 - known) * further / (further + left).clip(min=np.finfo(float).tiny)

    def check_variances(self) -> None:
        """Refuses now what `variances` would."""
        if sum(self.sizes[1:]) > _FACTORED.most:
            _FACTORED.check(int(np.count_nonzero(self._scales)))

    def first_basis(self) -> Floats:
        """Levels × rows: the first category's indicators, orthonormal under the weights."""
        used = np.flatnonzero(self._shares)
        return (used[:, None] == self.codes[0]) * np.sqrt(self._shares[used, None])

    def further_basis(self) -> Floats:
        """Directions × rows: what the other categories add to `first_basis`."""
        if not len(self._factor[0]):
            return np.empty((0, len(self.weights)))
        from scipy.linalg.lapack import dtrtri

        kept, upper = self._factor
        root = np.zeros((sum(self.sizes[1:]), len(kept)))
        root[kept] = np.triu(dtrtri(upper)[0])
        return self.at(np.vstack([-(self._means @ root), root]).T)

    @property
    def _is_iterated(self) -> bool:
        return sum(self.sizes[1:]) > _QUICKLY_FACTORED

    def _solve(self, sums: Floats, lengths: Floats) -> Floats:
        """The other categories' effects, for columns of these `lengths`."""
        from scipy.linalg import cho_solve

        if self._is_iterated and (found := self._iterated(sums, lengths)) is not None:
            return found
        (kept, upper), found = self._factor, np.zeros(sums.shape)
        if len(kept):
            found[:, kept] = cho_solve((upper, False), sums[:, kept].T, check_finite=False).T
        return found

    def _iterated(self, sums: Floats, lengths: Floats) -> Floats | None:
        from scipy.sparse.linalg import cg

        found, scales = np.zeros(sums.shape), self._scales
        can_factor = (levels := np.count_nonzero(scales)) <= _FACTORED.most
        most = _MOST_ITERATIONS if can_factor else _PATIENCE * levels
        share = max(_SOLVED, self._rounding)
        for own, right, length in zip(found, sums * scales, lengths, strict=True):
            own[:], failed = cg(self._scaled, right, rtol=0, atol=share * length, maxiter=most)
            if failed and can_factor:
                return None
            if failed:
                raise FitError(
                    "the absorbed effects did not converge, since few rows link their levels: "
                    "absorb fewer categories, or coarser ones"
                )
        return found * scales

    def _iterated_rank(self) -> int | None:
        """The second category loses a level to each set of levels that rows connect.

        What the later ones lose shows in the parts of random effects that no row feels.
        """
        from scipy.sparse import block_array
        from scipy.sparse.csgraph import connected_components

        links = self._crossed[:, : self.sizes[1]] > 0
        labels = connected_components(block_array([[None, links], [links.T, None]]))[1]
        is_used = self.totals[self.sizes[0] :] > 0
        sets = len(np.unique(labels[self.sizes[0] :][is_used[: self.sizes[1]]]))
        later = self.sizes[1] + np.flatnonzero(self._scales[self.sizes[1] :])
        rank = int(is_used[: self.sizes[1]].sum()) - sets + len(later)
        rng, unfelt = np.random.default_rng(0), np.empty((0, len(later)))
        while len(later) and np.linalg.matrix_rank(unfelt, tol=1e-5) == len(unfelt):
            probes = rng.normal(size=(max(3, len(unfelt)), len(is_used))) * self._scales
            felt = probes @ self._gram - probes @ self._means.T @ self._crossed
            lengths = np.sqrt(np.square(probes) @ self.totals[self.sizes[0] :])
            if (found := self._iterated(felt, lengths)) is None:
                return None
            unfelt = np.vstack([unfelt, (probes - found)[:, later] / self._scales[later]])
        return rank - (int(np.linalg.matrix_rank(unfelt, tol=1e-5)) if len(later) else 0)

    @cached_property
    def _rounding(self) -> float:
        """Of a sum over the largest level. No solution gets nearer, and one that tries diverges."""
        return float(np.finfo(float).eps * max(np.bincount(each).max() for each in self.codes))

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
    def _gram(self) -> Any:
        return self._others.T @ (self._others * self.weights[:, None])

    @cached_property
    def _scales(self) -> Floats:
        """They give the Schur complement a diagonal of 1, or 0 for a level that it has lost."""
        totals = self.totals[self.sizes[0] :]
        left = totals - (self._crossed * self._means).sum(axis=0)
        return np.where(left > _REDUNDANT * totals, left, np.inf) ** -0.5

    @cached_property
    def _scaled(self) -> Any:
        """The scaled Schur complement as an operator, since it may have far more entries."""
        from scipy.sparse.linalg import aslinearoperator

        scales = self._scales
        gram = (self._gram * scales * scales[:, None]).tocsr()
        half = (self._crossed * scales * np.sqrt(self._shares)[:, None]).tocsr()
        return aslinearoperator(gram) - aslinearoperator(half.T) @ aslinearoperator(half)

    @cached_property
    def _factor(self) -> tuple[Ints, Floats]:
        """The other categories' levels that are not redundant, and their Cholesky factor."""
        if len(self.sizes) == 1 or not len(used := np.flatnonzero(self._scales)):
            return np.empty(0, dtype=np.intp), np.empty((0, 0))
        from scipy.linalg.lapack import dpstrf

        _FACTORED.check(len(used))
        gram = (self._gram - self._crossed.T @ self._means)[used][:, used].toarray(order="F")
        gram /= (roots := np.sqrt(self.totals[self.sizes[0] + used]))
        gram /= roots[:, None]
        upper, order, rank, _ = dpstrf(gram, tol=_REDUNDANT, overwrite_a=True)
        kept = order[:rank].astype(np.intp) - 1
        return used[kept], upper[:rank, :rank] * roots[kept]

    @cached_property
    def _inverse(self) -> Floats:
        """Of the Schur complement, among the levels of `_factor`."""
        from scipy.linalg.lapack import dpotri

        inverse = dpotri(self._factor[1])[0]
        for index, column in enumerate(inverse.T):
            column[index:] = inverse[index, index:]
        return inverse.T
