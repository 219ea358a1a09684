"""The least-squares subsets of each size, exactly, by branch and bound on moments.

The terms are decided one at a time, for a whole array of branches at once. A branch holds two
matrices over the undecided columns and the response:

- `ahead`, their moments given the terms that it took, which says what taking another gains;
- `behind`, the swept moments of every term that it has not passed over, which says what it would
  lose by passing over more. No subset on the branch fits better than all those terms together.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.solvers.sweep import ALIASED

_CELLS = 2**18  # Branches are followed in batches that fit the CPU's cache.
_MOST_BOUNDED = 400  # Columns. Wider searches are for a few terms, and simply try them all.
_RIDGE = 1e-9  # Makes aliased columns invertible. It raises a bound by less than `_SLACK`.
_SLACK = 1e-5  # Taken off a bound that needed the ridge, so that it stays a lower bound.
_LATER = 1e-14  # The handicap of each place in the written order, which settles exact ties.


class _Branches(NamedTuple):
    sample: Ints
    size: Ints
    taken: Bools
    ahead: Floats
    behind: Floats

    def only(self, which: Bools | Ints | slice) -> "_Branches":
        return _Branches._make(part[which] for part in self)


class SubsetSearch:
    """Improves `rss` (samples × sizes) and `members` (× terms) until they are the best.

    `moments` has the columns of each term together, the response last. `needs[t]` lists earlier
    terms that t may not be without, and `places` is the written order. `ceilings` gives, from
    `rss`, the RSS that a subset of each size must beat to matter; -inf for a size that does not.
    """

    def __init__(
        self,
        moments: Floats,
        widths: Ints,
        needs: list[Ints],
        places: Ints,
        best: tuple[Floats, Bools],
        ceilings: Callable[[Floats], Floats],
    ) -> None:
        self._moments, self._widths, self._needs = moments, widths, needs
        self._starts = np.r_[0, widths.cumsum()]
        self._handicaps = _LATER * places
        self.rss, self.members = best[0] + best[1] @ self._handicaps, best[1].copy()
        self._ceilings_of, self._ceilings = ceilings, ceilings(self.rss)
        self._largest = self.rss.shape[1] - 1
        awkward = [term for term, width in enumerate(widths) if width != 1 or len(needs[term])]
        self._plain_from = max(awkward, default=-1) + 1
        self._is_bounded = self._largest > 2 and moments.shape[1] <= _MOST_BOUNDED
        self._spreads: dict[int, Floats] = {}

    def run(self) -> None:
        count, terms = len(self._moments), len(self._widths)
        behind = self._sweep_all() if self._is_bounded else np.empty((count, 0, 0))
        none = np.zeros((count, terms), dtype=bool)
        root = _Branches(np.arange(count), np.zeros(count, np.intp), none, self._moments, behind)
        pending = [(0, root)]
        while pending:
            term, branches = pending.pop()
            if len(branches.size) > 1 and branches.ahead.size > _CELLS:
                half = len(branches.size) // 2
                pending += [(term, branches.only(p)) for p in (slice(half, None), slice(half))]
            elif term < terms and len((branches := self._open(term, branches)).size):
                pending.append((term + 1, self._decide(term, branches)))

    def _sweep_all(self) -> Floats:
        inner, crossed = self._moments[:, :-1, :-1], self._moments[:, :-1, -1:]
        is_singular = np.linalg.eigvalsh(inner)[:, 0] < 1e3 * _RIDGE
        inner = inner + (_RIDGE * is_singular)[:, None, None] * np.eye(inner.shape[1])
        self._inverse = np.linalg.inv(inner)
        slopes = np.linalg.solve(inner, crossed)
        rss = self._moments[:, -1:, -1:] - crossed.mT @ slopes
        rss -= np.where(is_singular, _SLACK + _RIDGE * (slopes**2).sum((1, 2)), 0)[:, None, None]
        return np.block([[-self._inverse, slopes], [slopes.mT, rss]])

    def _open(self, term: int, branches: _Branches) -> _Branches:
        """The branches that still need deciding."""
        going = branches.size < self._largest
        if self._is_bounded:
            going &= self._is_promising(term, branches)
        if (
            term >= self._plain_from
            and (near := going & (branches.size >= self._largest - 2)).any()
        ):
            self._finish(term, branches.only(near))
            going &= ~near
        return branches if going.all() else branches.only(going)

    def _is_promising(self, term: int, branches: _Branches) -> Bools:
        """Whether, for some size, the least that passing over enough terms can cost is bearable."""
        behind, left = branches.behind, len(self._widths) - term
        squares = behind[:, -1, :-1] ** 2
        alone = squares / np.abs(np.einsum("bii->bi", behind)[:, :-1])
        jointly = squares / self._spread(term)[branches.sample]
        if term < self._plain_from:
            starts = self._starts[term:-1] - self._starts[term]
            # `reduceat` would lend a term without columns those of its neighbour.
            has_columns, spare = np.diff(self._starts[term:]) > 0, ((0, 0), (0, 1))
            alone = np.maximum.reduceat(np.pad(alone, spare), starts, axis=1) * has_columns
            jointly = np.add.reduceat(np.pad(jointly, spare), starts, axis=1) * has_columns
        alone.sort(axis=1)
        jointly.sort(axis=1)
        losses = np.zeros((len(behind), left))
        np.maximum(alone[:, :-1], jointly[:, :-1].cumsum(axis=1), out=losses[:, 1:])
        sizes = branches.size[:, None] + np.arange(left, 0, -1)
        ceilings = self._ceilings[branches.sample[:, None], np.minimum(sizes, self._largest)]
        return ((behind[:, -1, -1:] + losses < ceilings) & (sizes <= self._largest)).any(axis=1)

    def _spread(self, term: int) -> Floats:
        """A diagonal that exceeds any branch's covariance of the undecided coefficients."""
        if term not in self._spreads:
            rest = self._inverse[:, self._starts[term] :, self._starts[term] :]
            variances = np.einsum("bii->bi", rest)
            correlations = rest / np.sqrt(variances[:, None] * variances[..., None])
            # The fourth root of the sum of fourth powers exceeds the largest eigenvalue, and
            # the eighth comes closer.
            squared = correlations @ correlations
            largest = ((squared @ squared) ** 2).sum(axis=(1, 2)) ** (1 / 8)
            self._spreads[term] = variances * largest[:, None]
        return self._spreads[term]

    def _decide(self, term: int, branches: _Branches) -> _Branches:
        width, needs = self._widths[term], self._needs[term]
        able = branches
        if len(needs):
            able = branches.only(np.flatnonzero(branches.taken[:, needs].all(axis=1)))
        taken = able.taken.copy()
        taken[:, term] = True
        ahead = _eliminated(able.ahead, width)
        self._record(able.sample, able.size + 1, taken, ahead[:, -1, -1])
        taking = able.sample, able.size + 1, taken, ahead, able.behind[:, width:, width:]
        behind = _eliminated(branches.behind, width) if self._is_bounded else branches.behind
        passing = *branches[:3], branches.ahead[:, width:, width:], behind
        return _Branches._make(map(np.concatenate, zip(taking, passing, strict=True)))

    def _finish(self, term: int, branches: _Branches) -> None:
        """Tries every way to add one or two more of the single columns that are left."""
        ahead, each = branches.ahead, np.arange(len(branches.size))
        pivots, crossed = np.einsum("bii->bi", ahead)[:, :-1], ahead[:, -1, :-1]
        reciprocals = 1 / np.where(pivots > ALIASED, pivots, np.inf)
        one = ahead[:, -1, -1:] - crossed**2 * reciprocals
        handicaps, taken = self._handicaps[term:], branches.taken.copy()
        first = (one + handicaps).argmin(axis=1)
        taken[each, term + first] = True
        self._record(branches.sample, branches.size + 1, taken, one[each, first])
        if len(handicaps) < 2 or not (room := branches.size + 2 <= self._largest).any():
            return
        ratios = ahead[:, :-1, :-1] * reciprocals[..., None]
        rest = pivots[:, None] - ratios * ahead[:, :-1, :-1]
        rest[rest <= ALIASED] = np.inf
        two = one[..., None] - (crossed[:, None] - ratios * crossed[..., None]) ** 2 / rest
        np.einsum("bii->bi", two)[:] = np.inf
        pair = (two + handicaps + handicaps[:, None]).reshape(len(each), -1).argmin(axis=1)
        (first, second), taken = np.divmod(pair, len(handicaps)), branches.taken.copy()
        taken[each, term + first] = taken[each, term + second] = True
        rss = two[each, first, second]
        self._record(branches.sample[room], branches.size[room] + 2, taken[room], rss[room])

    def _record(self, sample: Ints, size: Ints, taken: Bools, rss: Floats) -> None:
        near = np.flatnonzero(rss < self.rss[sample, size])
        if len(near):
            marked = rss[near] + taken[near] @ self._handicaps
            np.minimum.at(self.rss, (sample[near], size[near]), marked)
            best = near[marked == self.rss[sample[near], size[near]]]
            self.members[sample[best], size[best]] = taken[best]
            self._ceilings = self._ceilings_of(self.rss)


def _eliminated(matrices: Floats, count: int) -> Floats:
    """What is left of each matrix once its first columns are swept."""
    for _ in range(count):
        pivots, line = matrices[:, 0, :1], matrices[:, 0, 1:]
        scaled = line / np.where(np.abs(pivots) > ALIASED, pivots, np.inf)
        product = np.einsum("bi,bj->bij", line, scaled)
        matrices = np.subtract(matrices[:, 1:, 1:], product, out=product)
    return matrices
