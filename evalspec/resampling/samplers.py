"""A scheme fitted to the rows of one statement: it draws batches of resamples.

What a sampler draws, and how many at a time, depends on the rows and the scheme alone. So all
statistics of the same rows see the same resamples, on any number of workers.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.resampling.batches import MOST_CELLS, Batch, Drawn, Overlapping, Perturbed, Runs
from evalspec.resampling.draws import multinomial, random_bytes, tally
from evalspec.resampling.units import Units

_LARGEST_BATCH = 128
_LARGE_STRATUM = 200


def _batch_size(units: int) -> int:
    """Enough samples to share one reading of a large table, within bounds on memory."""
    return max(1, min(_LARGEST_BATCH, max(32, 2**19 // units), 2**24 // units))


@dataclass(frozen=True, eq=False)
class Independent:
    """Units drawn with replacement, each stratum keeping its size."""

    units: Units
    strata: Ints  # Each unit's stratum, ascending from 0.

    @classmethod
    def of(cls, units: Units, stratum_of_row: Ints | None = None) -> "Independent":
        """The units are numbered anew, so that those of a stratum are neighbours."""
        strata = np.zeros(units.count, dtype=np.intp)
        if stratum_of_row is None:
            return cls(units, strata)
        of_row = units.of(np.arange(units.rows))
        strata[of_row] = stratum_of_row
        order = np.argsort(strata, kind="stable")
        numbers = np.empty_like(order)
        numbers[order] = np.arange(len(order))
        return cls(Units.labelled(numbers[of_row]), strata[order])

    @property
    def batch_size(self) -> int:
        return _batch_size(self.units.count)

    @cached_property
    def sizes(self) -> Ints:
        """How many units each stratum has."""
        return np.bincount(self.strata)

    def draw(self, count: int, rng: np.random.Generator) -> Drawn:
        if len(self.sizes) == 1 or self.sizes.mean() >= _LARGE_STRATUM:
            parts = [multinomial(size, count, rng) for size in self.sizes.tolist()]
            return Drawn(self.units, parts[0] if len(parts) == 1 else np.hstack(parts))
        firsts = (self.sizes.cumsum() - self.sizes)[self.strata]
        within = rng.random((count, self.units.count)) * self.sizes[self.strata]
        return Drawn(self.units, tally(firsts + within.astype(np.intp), self.units.count))


@dataclass(frozen=True, eq=False)
class Blocks:
    """Runs of neighbouring units, end to end, with the last cut to give the data's length."""

    units: Units
    scheme: str  # `blocks`, `circular` or `stationary`.
    length: int  # The mean length, for `stationary`.

    @property
    def batch_size(self) -> int:
        n = self.units.count
        return min(_LARGEST_BATCH, max(1, 2**16 * self.length // n, min(16, MOST_CELLS // n)))

    def draw(self, count: int, rng: np.random.Generator) -> Batch:
        n = self.units.count
        if self.length == 1:
            return Drawn(self.units, multinomial(n, count, rng))
        if self.scheme == "stationary":
            ends = self._random_ends(count, rng)
        else:
            ends = np.arange(0, n + self.length, self.length)[None]
        lengths = np.diff(np.minimum(ends, n, out=ends))
        places = n - self.length + 1 if self.scheme == "blocks" else n
        starts = rng.integers(places, size=(count, lengths.shape[1]))
        return Runs(self.units, starts, starts + lengths)

    def _random_ends(self, count: int, rng: np.random.Generator) -> Ints:
        """Running sums, from zero, of enough geometric lengths to fill every sample."""
        runs, scale = self.units.count / self.length, -1 / np.log1p(-1 / self.length)
        ends = np.zeros((count, 1), dtype=np.intp)
        while (reached := ends[:, -1].min()) < self.units.count:
            lacking = runs - reached / self.length
            waits = rng.standard_exponential((count, int(lacking + 3.5 * np.sqrt(lacking)) + 2))
            waits *= scale
            known = ends.shape[1]
            ends = np.concatenate([ends, waits], axis=1, dtype=np.intp, casting="unsafe")
            ends[:, known:] += 1
            np.cumsum(ends[:, known - 1 :], axis=1, out=ends[:, known - 1 :])
        return ends

    def kernel(self, lags: Floats) -> Floats:
        """The chance that two places so far apart in a resample are in the same run."""
        if self.scheme == "stationary":
            return (1 - 1 / self.length) ** lags
        return (1 - lags / self.length).clip(min=0)


@dataclass(frozen=True, eq=False)
class Errors:
    """New errors for a model whose rows stay as they are."""

    units: Units
    scheme: str  # `residuals` or `wild`.
    residuals: Floats

    @property
    def batch_size(self) -> int:
        return max(1, min(_LARGEST_BATCH, max(8, 2**17 // self.units.count)))

    @cached_property
    def _centred(self) -> Floats:
        return self.residuals - self.residuals.mean()

    def draw(self, count: int, rng: np.random.Generator) -> Perturbed:
        n = self.units.count
        if self.scheme == "residuals":
            return Perturbed(self.units, self._centred.take(rng.integers(n, size=(count, n))))
        signs = np.unpackbits(random_bytes(-(-count * n // 8), rng), count=count * n).view(np.int8)
        signs += signs - 1
        errors = signs.reshape(count, n).astype(np.float64)
        errors *= self.residuals
        return Perturbed(self.units, errors)


Sampler = Independent | Blocks | Errors


def original(sampler: Sampler) -> Batch:
    """The data themselves, as a batch of one whose parts are those that the sampler draws."""
    if isinstance(sampler, Blocks):
        return Overlapping(sampler.units, np.ones((1, sampler.units.count)), sampler.length)
    return Drawn.once(sampler.units)
