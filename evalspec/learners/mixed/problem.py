"""A sample, as the arrays that the solvers of mixed models take."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from evalspec.arrays import Floats, Ints, is_nested, numbered, take_rows
from evalspec.errors import FitError, counted
from evalspec.factored import built, summed
from evalspec.learners.linear.fit import LinearFit
from evalspec.learners.linear.glm import GlmTarget
from evalspec.learners.linear.model import fit_space
from evalspec.learners.linear.space import Space
from evalspec.learners.mixed.groupings import Grouping
from evalspec.resampling.samples import Sample
from evalspec.solvers.basis import OrthonormalBasis
from evalspec.solvers.factored_basis import FactoredBasis
from evalspec.solvers.gram import weighted_gram
from evalspec.solvers.mixed.search import Minimum

if TYPE_CHECKING:
    from evalspec.solvers.mixed.gaussian import PooledFit
    from evalspec.solvers.mixed.solution import MixedSolution
    from evalspec.solvers.mixed.system import System

_DIRECT = 100  # A Gram matrix of no worse a condition loses two digits at most.


class RandomBlock(NamedTuple):
    """One random term, on the rows of a problem."""

    levels: Ints  # The first of them are the grouping's own, and any others are copies.
    columns: Floats  # As written.
    is_correlated: bool
    to_columns: Floats  # Takes effects of the standardised columns to those of the written ones.

    @classmethod
    def of(
        cls, levels: Ints, columns: Floats, is_correlated: bool, weights: Floats
    ) -> "RandomBlock":
        """Correlated effects may be those of any basis, and an orthonormal one is the quickest."""
        shares = weights / weights.sum()
        scales = np.sqrt(np.einsum("ij,ij,i->j", columns, columns, shares))
        to_columns = np.diag(1 / np.where(scales > 0, scales, np.inf))
        if is_correlated and scales.any():
            to_columns = to_columns[:, scales > 0]
        if is_correlated and np.count_nonzero(scales) > 1:
            scaled = (to_columns.T @ columns.T).T
            to_columns = to_columns @ OrthonormalBasis.of(scaled, shares).to_columns
        return cls(levels, columns, is_correlated, to_columns)

    def without(self, column: int, weights: Floats) -> "RandomBlock":
        """A column of zeros stands for one that is left out."""
        columns = self.columns * (np.arange(self.columns.shape[1]) != column)
        return RandomBlock.of(self.levels, columns, self.is_correlated, weights)


@dataclass(frozen=True, eq=False)
class MixedProblem:
    space: Space
    target: GlmTarget
    groupings: tuple[Grouping, ...]
    rows: Ints  # Positions in the statement. A row of a copied group is here once for each copy.
    counts: Floats
    precision: Floats
    blocks: tuple[RandomBlock, ...]

    @classmethod
    def of(cls, space: Space, target: GlmTarget, groupings: tuple[Grouping, ...]) -> "MixedProblem":
        sample = space.sample
        rows, counts, levels = _with_copies(sample, [each.own.levels for each in groupings])
        precision = np.ones(len(rows)) if sample.rows.weights is None else sample.rows.weights[rows]
        blocks = tuple(
            RandomBlock.of(
                own, _on(rows, sample, each.own.columns), each.is_correlated, counts * precision
            )
            for each, own in zip(groupings, levels, strict=True)
        )
        return cls(space, target, groupings, rows, counts, precision, blocks)

    @property
    def has_trials(self) -> bool:
        """Whether the response is a share of as many trials as its weight."""
        return self.target.family.response == "binary" and not self.target.classes

    @cached_property
    def separation(self) -> LinearFit | None:
        """The fit without random effects, if it has no peak. Then neither has the fit with them."""
        if self.target.family.is_least_squares:
            return None
        plain = fit_space(self.space, self.target)
        return plain if plain.separated else None

    @cached_property
    def weight_scale(self) -> float:
        """Weights are divided by it. Their scale would pass for information on each group."""
        return 1.0 if self.has_trials else float(self.counts @ self.precision / self.counts.sum())

    @cached_property
    def weights(self) -> Floats:
        is_weighted = self.space.sample.rows.weights is not None
        return self.counts * self.precision / self.weight_scale if is_weighted else self.counts

    @cached_property
    def _is_direct(self) -> bool:
        """Whether the matrix's columns serve as they are, which spares a copy of them."""
        return self.target.family.is_least_squares and self.space.basis.condition < _DIRECT

    @cached_property
    def to_columns(self) -> Floats:
        """Takes coefficients of `x` to those of the space's matrix."""
        basis, scale = self.space.basis, np.sqrt(self.space.sample.total_weight)
        if isinstance(basis, FactoredBasis):
            return basis.sparse.to_columns.T * scale
        return np.eye(basis.rank) if self._is_direct else basis.to_columns * scale

    @cached_property
    def x(self) -> Floats:
        """Columns × rows. They are well conditioned, with a weighted mean square of 1."""
        sample, basis = self.space.sample, self.space.basis
        x = self.space.matrix.training
        if isinstance(basis, FactoredBasis):
            x = basis.sparse.values * np.full((len(x), 1), np.sqrt(sample.total_weight))
        elif not self._is_direct:
            x = (self.to_columns.T @ x.T).T
        if self.rows is not sample.positions:
            x = take_rows(x, np.searchsorted(sample.positions, self.rows))
        return x.T if isinstance(basis, FactoredBasis) else np.ascontiguousarray(x.T)

    @cached_property
    def y(self) -> Floats:
        return _on(self.rows, self.space.sample, self.target.response(self.space.sample))

    @property
    def offset(self) -> Floats | float:
        return 0.0 if self.space.matrix.offset is None else self.space.matrix.offset[self.rows]

    def solve(self, restricted: bool, start: Minimum | None = None) -> "MixedSolution":
        family = self.target.family
        if start and len(start.point) != self._system.free.sum() + (
            0 if family.is_least_squares else len(self.x) + family.has_theta
        ):
            start = None
        return self._solve(self._system, restricted, start)

    def solve_without(self, block: int, column: int, restricted: bool) -> "MixedSolution":
        blocks = list(self.blocks)
        blocks[block] = blocks[block].without(column, self.weights)
        left = [each for each in blocks if each.to_columns.any()]
        return self._solve(_system_of(left or blocks), restricted)

    @cached_property
    def _system(self) -> "System":
        return _system_of(self.blocks)

    @cached_property
    def _pooled(self) -> "PooledFit":
        from evalspec.solvers.mixed.gaussian import PooledFit

        return PooledFit(self.x, self.y - self.offset, self.weights, float(self.counts.sum()))

    def _solve(
        self, system: "System", restricted: bool, start: Minimum | None = None
    ) -> "MixedSolution":
        from evalspec.solvers.mixed.gaussian import Profile
        from evalspec.solvers.mixed.laplace import Laplace, Observations

        family, basis = self.target.family, self.space.basis
        if family.is_least_squares and isinstance(basis, FactoredBasis):
            from evalspec.solvers.mixed.many_levels import LevelsProfile

            return LevelsProfile(system, self._pooled, restricted, start, basis.widths)
        if family.is_least_squares:
            return Profile(system, self._pooled, restricted, start)
        plain, kind = self.space.newton(self.target).solution, Laplace
        slopes = plain.coefficients[0] / np.sqrt(self.space.sample.total_weight)
        if isinstance(basis, FactoredBasis):
            from evalspec.solvers.mixed.many_levels import LevelsLaplace

            kind, slopes = LevelsLaplace, basis.in_sparse(slopes)
        theta = None if plain.theta is None else float(plain.theta[0])
        response = Observations(family, self.y, self.weights, self.offset)
        return kind(system, self.x, response, slopes, theta, start)

    def check(self) -> None:
        """Raises `FitError` for a variance that these rows cannot tell from something else."""
        n, family = self.counts.sum(), self.target.family
        for index, (grouping, block) in enumerate(zip(self.groupings, self.blocks, strict=True)):
            count, label = int(block.levels.max()) + 1, grouping.special.label
            if count < 2:
                raise FitError(f"`{label}` needs at least 2 groups, and `{grouping.label}` has 1")
            if not block.to_columns.any():
                raise FitError(f"the columns of `{label}` are all zero")
            if count == n and (family.is_least_squares or self.target.classes):
                raise FitError(
                    f"each group of `{grouping.label}` has one row, so `{label}` cannot be told "
                    "from the rows' own variation"
                )
            effects = count * block.to_columns.shape[1]
            if family.is_least_squares and block.is_correlated and effects >= n:
                raise FitError(
                    f"`{label}` has {counted(effects, 'effect')} for {counted(int(n), 'row')}, so "
                    "they cannot be told from the rows' own variation"
                )
            if count <= len(self.x) and self._is_spanned(block):
                raise FitError(f"the fixed terms already give each group of `{label}` its effect")
            self._check_repeats(index)

    def _is_spanned(self, block: RandomBlock) -> bool:
        """Whether some column's effects, one for each group, are all combinations of `x`."""
        shares = self.weights / self.weights.sum()
        gram = weighted_gram(self.x.T, shares)
        for column in block.columns.T:
            sums = built(summed(self.x.T, block.levels, weights=shares * column)).T
            explained = np.vdot(sums, np.linalg.solve(gram, sums))
            if explained > (1 - 1e-9) * (shares @ column**2) > 0:
                return True
        return False

    def _check_repeats(self, index: int) -> None:
        own, levels = self.groupings[index], self.blocks[index].levels
        for other, block in zip(self.groupings[:index], self.blocks, strict=False):
            shared = [name for name in own.inner.names if name in other.inner.names]
            if shared and block.levels.max() == levels.max() and is_nested(levels, block.levels):
                raise FitError(
                    f"`{other.special.label}` and `{own.special.label}` both vary `{shared[0]}` "
                    "over the same groups"
                )


def _on(rows: Ints, sample: Sample, values: Floats) -> Floats:
    return sample.pick(values) if rows is sample.positions else take_rows(values, rows)


def _system_of(blocks: Sequence[RandomBlock]) -> "System":
    from evalspec.solvers.mixed.system import RandomTerm, System

    return System(
        [RandomTerm(b.levels, b.to_columns.T @ b.columns.T, b.is_correlated) for b in blocks]
    )


def _with_copies(sample: Sample, levels: Sequence[Ints]) -> tuple[Ints, Floats, list[Ints]]:
    """The rows, their counts and their levels, with each drawn copy of a group as a new group.

    A grouping was drawn whole if the rows of each group all have one count.
    """
    rows, counts = sample.positions, sample.pick(sample.counts)
    present, times = [sample.pick(each) for each in levels], counts.astype(np.intp)
    are_whole = [times.max() > 1 and is_nested(each, times) for each in present]
    if not any(are_whole):
        return rows, counts, present
    source = np.repeat(np.arange(len(rows)), times)
    copy = np.arange(len(source)) - (times.cumsum() - times)[source]
    renumbered = [
        numbered(each[source] + copy * (each.max() + 1))[1] if is_whole else each[source]
        for each, is_whole in zip(present, are_whole, strict=True)
    ]
    return rows[source], np.ones(len(source)), renumbered
