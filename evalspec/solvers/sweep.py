"""Least squares on any subset of the columns, for many samples, by sweeping their moments.

Sweeping a column moves it into or out of the regression at the cost of one outer product. The
swept matrix then shows, for every other column, what moving that one would do. A search needs
that for every term at every step, which solving each subset's normal equations would not give.
"""

import numpy as np

from evalspec.arrays import Bools, Floats, Ints

ALIASED = 1e-10  # Of a column's variance. Moments cannot tell less than this from nothing.
_SHAKY = 1e-6  # After a pivot this small, coefficients have lost too many digits to report.
_TIED = 1e-6  # An aliased column with a smaller coefficient on another does not depend on it.


class Sweeps:
    """`moments` is samples × (columns + 1)², the response last, with a diagonal near 1 or 0."""

    def __init__(self, moments: Floats) -> None:
        self.table = moments.copy()
        self.wanted = np.zeros((len(moments), moments.shape[1] - 1), dtype=bool)
        self.swept = self.wanted.copy()  # The wanted columns that are not aliased.
        self._shaky = np.zeros(len(moments), dtype=bool)

    @property
    def rss(self) -> Floats:
        return self.table[:, -1, -1].copy()

    @property
    def slopes(self) -> Floats:
        return self.table[:, -1, :-1] * self.swept

    @property
    def is_accurate(self) -> Bools:
        return ~self._shaky & (self.swept == self.wanted).all(axis=1)

    def use(self, wanted: Bools) -> None:
        """Regress each sample's response on these columns."""
        self.wanted = wanted
        while (pending := self.swept & ~wanted).any():
            self._sweep_first(pending)
        while (pending := wanted & ~self.swept & (self._diagonal > ALIASED)).any():
            self._sweep_first(pending)

    def moved(self, blocks: Ints) -> tuple[Floats, Ints]:
        """Returns the RSS and the rank, as samples × blocks, if one block went in or out.

        `blocks` has a row of columns for each, and each is wanted whole or not at all.
        """
        leaving, swept = self.wanted[:, blocks[:, 0]], self.swept[:, blocks]
        counted = swept | ~leaving[..., None]
        crossed = self.table[:, -1, blocks] * counted
        if blocks.shape[1] == 1:
            pivots = self._diagonal[:, blocks]
        else:
            inner = self.table[:, blocks[:, :, None], blocks[:, None]]
            pivots, axes = np.linalg.eigh(inner * (counted[..., None] & counted[..., None, :]))
            crossed = np.einsum("btij,bti->btj", axes, crossed)
        usable = np.abs(pivots) > ALIASED
        gains = (crossed**2 / np.where(usable, pivots, np.inf)).sum(axis=2)
        rss = self.rss[:, None] - gains
        change = np.where(leaving, -swept.sum(axis=2), usable.sum(axis=2))
        rank = self.swept.sum(axis=1)[:, None] + change
        for index, samples in self._standing_in(blocks):
            trial = self._without(samples, blocks[index])
            rss[samples, index], rank[samples, index] = trial.rss, trial.swept.sum(axis=1)
        return rss, rank

    def _standing_in(self, blocks: Ints) -> list[tuple[int, Ints]]:
        """The blocks whose place an aliased column would take, each with those samples."""
        aliased = self.wanted & ~self.swept
        if not len(samples := np.flatnonzero(aliased.any(axis=1))):
            return []
        ties = np.abs(self.table[samples, :-1, :-1]) * aliased[samples, None]
        tied = ((ties.max(axis=2) > _TIED) & self.swept[samples])[:, blocks].any(axis=2)
        return [(int(index), samples[tied[:, index]]) for index in np.flatnonzero(tied.any(axis=0))]

    def _without(self, samples: Ints, columns: Ints) -> "Sweeps":
        trial, wanted = Sweeps(self.table[samples]), self.wanted[samples]
        trial.swept, wanted[:, columns] = self.swept[samples], False
        trial.use(wanted)
        return trial

    @property
    def _diagonal(self) -> Floats:
        return self.table.diagonal(0, 1, 2)[:, :-1]

    def _sweep_first(self, pending: Bools) -> None:
        samples = np.flatnonzero(pending.any(axis=1))
        columns = pending.argmax(axis=1)[samples]
        line, pivots = self.table[samples, columns], self.table[samples, columns, columns]
        scaled = line / pivots[:, None]
        every = slice(None) if len(samples) == len(pending) else samples
        self.table[every] -= np.einsum("bi,bj->bij", line, scaled)
        scaled *= np.sign(pivots)[:, None]
        self.table[samples, columns] = self.table[samples, :, columns] = scaled
        self.table[samples, columns, columns] = -1 / pivots
        self.swept[samples, columns] ^= True
        self._shaky[samples] |= (pivots > 0) & (pivots < _SHAKY)
