"""The exact best terms of each size. Forward selection gives the fits to beat."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from math import comb
from typing import NamedTuple

import numpy as np

from evalspec import limits
from evalspec.arrays import Bools, Floats, Ints
from evalspec.errors import FitError
from evalspec.learners.linear.greedy import Greedy
from evalspec.learners.linear.quadratic import QuadraticModels
from evalspec.learners.linear.submodels import FittedInFull, MomentModels, Stop, Submodels
from evalspec.resampling.samples import generator
from evalspec.solvers.subsets import SubsetSearch

_TIED = 1e-10  # For each row. Deviances this close tie, and the earlier terms win.
_LOOK_AHEAD = 15  # Terms that are ranked beyond the largest size, to make the bounds bite.
_SURVEYED = 32  # Branches of each level, from which the size of the whole tree is judged.
_PREVIEWED_ROWS, _PREVIEWED_COLUMNS = 5_000, 200  # The fewest, and the most.
# An approximate search must be so many times the limit to be refused. With strong effects or
# skewed predictors it can be several times the size of the real one.
_DOUBT = 5


@dataclass(frozen=True, eq=False)
class Exhaustive:
    """All of `greedy`'s samples must be offered the same terms.

    Without `sizes`, it finds only the subsets that could be best by `greedy`'s criterion. `widths`
    has the most parameters that each term can bring.
    """

    greedy: Greedy
    models: Submodels
    widths: Ints
    sizes: tuple[int, ...] | None

    def stops(self) -> list[Stop]:
        """Returns the best model of each size that was asked for and can be fitted."""
        if isinstance(self.models, FittedInFull):
            self._refuse_early(self.models)
        members, deviances = self._to_beat()
        is_open = len(self._forward) > 2  # The best single term is the first that is taken.
        if is_open and isinstance(self.models, MomentModels):
            members = self._by_moments(self.models, members, deviances)
        elif is_open and isinstance(self.models, FittedInFull):
            self._by_refitting(self.models, members[0], deviances)
        sizes = (size for size in self.sizes or range(len(self._forward)))
        return [self.models.stop_at(members[:, size]) for size in sizes if size < members.shape[1]]

    def _to_beat(self) -> tuple[Bools, Floats]:
        members = np.stack([stop.members for stop in self._forward], axis=1)
        deviances = np.stack([stop.deviance for stop in self._forward], axis=1)
        # Where forward selection ran out of rows, so would any other subset.
        reached = (members & self._inside).sum(axis=2) == np.arange(members.shape[1])
        return members, np.where(reached, deviances, np.inf)

    def _refuse_early(self, models: FittedInFull) -> None:
        """On many rows, forward selection and the survey take long. An approximation does not."""
        rows, every = int(self.greedy.n[0]), self._start[0] | self._inside
        limit, terms = limits.subset_fits(rows), int(self._inside.sum())
        subsets = sum(comb(terms, k) for k in range(max(self.sizes or [terms]) + 1))
        is_wide = self.widths[every].sum() > min(_PREVIEWED_COLUMNS, rows / 20)
        if rows < _PREVIEWED_ROWS or subsets <= _DOUBT * limit.most or is_wide:
            return
        with suppress(FitError, np.linalg.LinAlgError):
            labels = [term.label for term in self.greedy.scope.design.terms]
            if (whole := models.preview(every)) and (rough := QuadraticModels.about(whole, labels)):
                search = replace(self, models=rough)
                members, deviances = search._to_beat()
                tree = _Tree(search, rough, members[0], deviances, search.ceilings(deviances)[0])
                tree.survey(limit, _DOUBT)

    @property
    def _inside(self) -> Bools:
        return self.greedy.offered[0]

    @cached_property
    def _start(self) -> Bools:
        return np.tile(~self.greedy.scope.is_inside, (len(self.greedy.n), 1))

    @cached_property
    def _forward(self) -> list[Stop]:
        largest = max(self.sizes) if self.sizes else int(self._inside.sum())
        return self._walk[: largest + 1]

    @cached_property
    def _walk(self) -> list[Stop]:
        # Going on past the largest size puts more of the terms in order of importance.
        every = int(self._inside.sum())
        largest = max(self.sizes or [every])
        until = min(every, largest + _LOOK_AHEAD * (largest > 2))
        free = Greedy(self.greedy.scope, self.greedy.offered, self.greedy.n, 0 * self.greedy.n)
        return free.walk(self.models, self._start, adds=True, drops=False, until=until)

    @cached_property
    def order(self) -> Ints:
        """The terms by importance, so that the bounds bite early. Margins lead their terms."""
        stays = np.sum([stop.members.sum(axis=0) for stop in self._walk], axis=0)
        degrees = [len(term.factors) for term in self.greedy.scope.design.terms]
        order = np.lexsort((degrees, -stays))
        return order[self._inside[order]]

    @cached_property
    def needs(self) -> list[Ints]:
        """For each term in order, the places in that order of its margins."""
        outer, inner = self.greedy.scope.margins
        places = np.full(len(self._inside), -1)
        places[self.order] = np.arange(len(self.order))
        outer, inner = outer[places[inner] >= 0], places[inner[places[inner] >= 0]]
        return [inner[outer == term] for term in self.order]

    def ceilings(self, deviances: Floats) -> Floats:
        """What a subset of each size must beat, given the best so far."""
        sizes = np.arange(deviances.shape[1])
        if self.sizes:
            return np.where(np.isin(sizes, self.sizes) & np.isfinite(deviances), deviances, -np.inf)
        widths, cost = np.sort(self.widths[self._inside]), self.greedy.cost_per_parameter[:, None]
        fewest, most = (
            np.r_[0, each.cumsum()][sizes] for each in (widths.clip(max=1), widths[::-1])
        )
        best = (deviances + cost * most).min(axis=1, keepdims=True)
        return np.where(
            np.isfinite(deviances), np.minimum(deviances, best - cost * fewest), -np.inf
        )

    def _by_moments(self, models: MomentModels, members: Bools, deviances: Floats) -> Bools:
        models.stop_at(self._start)
        owners, n = models.cohort.regression.owners[models.columns], self.greedy.n[:, None]
        blocks = [np.flatnonzero(owners == term) for term in self.order]
        columns = np.concatenate([*blocks, [-1]])
        search = SubsetSearch(
            models.sweeps.table.take(columns, axis=1).take(columns, axis=2),
            np.array([len(block) for block in blocks]),
            self.needs,
            self.order,
            (np.exp(deviances / n), members[..., self.order]),
            lambda rss: self._rss_ceilings(rss, n),
        )
        search.run()
        members[..., self.order] = search.members
        return members

    def _rss_ceilings(self, rss: Floats, n: Floats) -> Floats:
        ceilings = self.ceilings(n * np.log(rss.clip(min=1e-300)))
        # Nothing is gained by ranking fits whose residuals are lost in rounding.
        ceilings = np.exp(ceilings / n)
        return np.where(ceilings > 1e-12, ceilings, -np.inf)

    def _by_refitting(self, models: FittedInFull, members: Bools, deviances: Floats) -> None:
        tree = _Tree(self, models, members, deviances, self.ceilings(deviances)[0])
        limit = limits.subset_fits(int(self.greedy.n[0]))
        if 2 ** len(self.order) > limit.most:
            tree.survey(limit)
        pending = [tree.root]
        while pending:  # Depth first.
            pending += tree.forks(pending.pop())


class _Branch(NamedTuple):
    """The subsets that agree with `taken` on the first `level` terms in order."""

    level: int
    size: int
    taken: Bools
    bound: float  # None of them has a lower deviance.
    has_lost: bool  # Whether it has passed over a term since the bound was found.


@dataclass
class _Tree:
    """Improves `members` and `deviances` by refitting, as its branches are followed."""

    search: Exhaustive
    models: FittedInFull
    members: Bools
    deviances: Floats
    ceilings: Floats
    fits: int = 0

    @property
    def root(self) -> _Branch:
        return _Branch(0, 0, ~self.search.greedy.scope.is_inside, -np.inf, True)

    def survey(self, limit: limits.Limit, doubt: float = 0) -> None:
        """Refuses a vast search at once, by following a sample of branches (Knuth, 1975)."""
        branches, weight, fits, rng = [self.root], 1.0, 0.0, generator(0, "branches")
        while branches:
            before = self.fits
            branches = [fork for each in branches for fork in self.forks(each)]
            fits += weight * (self.fits - before)
            if fits > doubt * limit.most:
                limit.check(float(f"{fits:.2g}"), or_more=True)
            if len(branches) > _SURVEYED:
                weight *= (step := len(branches) / _SURVEYED)
                places = (np.arange(_SURVEYED) + rng.random()) * step
                branches = sorted(branches, key=lambda each: (each.size, each.bound))
                branches = [branches[int(place)] for place in places]

    def forks(self, branch: _Branch) -> list[_Branch]:
        """No subset of a branch fits better than all its terms together."""
        (level, size, taken, bound, has_lost), search = branch, self.search
        order, n = search.order, search.greedy.n[0]
        highest = self.ceilings[size + 1 : size + 1 + len(order) - level].max(initial=-np.inf)
        together = taken.copy()
        together[order[level:]] = True
        if has_lost and bound < highest and search.widths[together].sum() < n / 2:
            bound = bound if (fit := self._floor(together, highest)) is None else fit
        if bound >= highest - _TIED * n:
            return []
        passing = _Branch(level + 1, size, taken, bound, True)
        if not taken[order[search.needs[level]]].all():
            return [passing]
        taken = taken.copy()
        taken[order[level]] = True
        if bound < (ceiling := self.ceilings[size + 1]):
            floor = self._floor(taken, ceiling := ceiling + _TIED * n)
            may_beat = floor is not None and floor < ceiling
            if may_beat and (fit := self.models.deviance(taken)) is not None:
                self._record(size + 1, taken, fit)
        return [passing, _Branch(level + 1, size + 1, taken, bound, False)]

    def _floor(self, members: Bools, enough: float) -> float | None:
        self.fits += 1
        return self.models.floor(members, enough)

    def _record(self, size: int, taken: Bools, fit: float) -> None:
        is_earlier = np.flatnonzero(taken).sum() < np.flatnonzero(self.members[size]).sum()
        allowance = _TIED * self.search.greedy.n[0] * (1 if is_earlier else -1)
        if fit < self.deviances[0, size] + allowance:
            self.deviances[0, size], self.members[size] = fit, taken
            self.ceilings = self.search.ceilings(self.deviances)[0]
