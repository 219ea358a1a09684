"""A scheme fitted to the rows of one statement: it draws batches of resamples.

What a sampler draws, and how many at a time, depends on the rows and the scheme alone. So all
statistics of the same rows see the same resamples, on any number of workers.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol, Self

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.resampling import dependence
from evalspec.resampling.batches import MOST_CELLS, Batch, Drawn, Overlapping, Perturbed, Runs
from evalspec.resampling.draws import multinomial, random_bytes, tally
from evalspec.resampling.units import Units

_LARGEST_BATCH = 128  # A batch is drawn whole, so a larger one wastes draws on a small `reps`.
_SLOW_DRAWS = 32  # A batch that is drawn one sample at a time is no larger than a chunk of work.
_LARGE_STRATUM = 200  # Units. Strata so large repay being drawn one at a time.


class SamplerInputs(Protocol):
    """What a sampler may learn from the statistics that it is to resample."""

    def series(self) -> Iterator[Floats]: ...

    def residuals(self) -> Floats: ...

    def simulate(self, count: int, rng: np.random.Generator) -> Perturbed: ...


@dataclass(frozen=True, eq=False)
class Sampler(ABC):
    """Its defaults are those of independent units in one stratum."""

    units: Units

    @classmethod
    @abstractmethod
    def fitted(cls, rows: "Independent", length: int | None, subject: SamplerInputs) -> "Sampler":
        """The sampler for these units and strata. `length` is the one written, if any."""

    @abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> Batch: ...

    @property
    def batch_size(self) -> int:
        """Enough samples to share one reading of a large table, within bounds on memory."""
        n = self.units.count
        return max(1, min(_LARGEST_BATCH, max(32, 2**19 // n), 2**24 // n))

    @property
    def block_length(self) -> int | None:
        return None

    @property
    def strata(self) -> Ints:
        """Each unit's stratum, ascending from 0."""
        return np.zeros(self.units.count, dtype=np.intp)

    @cached_property
    def sizes(self) -> Ints:
        """How many units each stratum has."""
        return np.bincount(self.strata)

    def original(self) -> Batch:
        """The data themselves, as a batch of one whose parts are those that are drawn."""
        return Drawn.once(self.units)

    def jackknife_order(self, rng: np.random.Generator) -> Ints:
        """The units in an order whose neighbours may be left out together."""
        order = rng.permutation(self.units.count)
        return order[np.argsort(self.strata[order], kind="stable")]

    def shortfall(self, influence: Floats, piece_size: float) -> tuple[float, float]:
        """The factor by which a standard error falls short, and its degrees of freedom."""
        return dependence.unit_shortfall(influence, self.units.count, len(self.sizes))


@dataclass(frozen=True, eq=False)
class Independent(Sampler):
    """Units drawn with replacement, each stratum keeping its size."""

    stratum_of_unit: Ints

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

    @classmethod
    def fitted(cls, rows: "Independent", length: int | None, subject: SamplerInputs) -> Sampler:
        return rows

    @property
    def strata(self) -> Ints:
        return self.stratum_of_unit

    def draw(self, count: int, rng: np.random.Generator) -> Drawn:
        if len(self.sizes) == 1 or self.sizes.mean() >= _LARGE_STRATUM:
            parts = [multinomial(size, count, rng) for size in self.sizes.tolist()]
            return Drawn(self.units, parts[0] if len(parts) == 1 else np.hstack(parts))
        firsts = (self.sizes.cumsum() - self.sizes)[self.strata]
        within = rng.random((count, self.units.count)) * self.sizes[self.strata]
        return Drawn(self.units, tally(firsts + within.astype(np.intp), self.units.count))


@dataclass(frozen=True, eq=False)
class CircularBlocks(Sampler):
    """Runs of neighbouring units, end to end, with the last cut to give the data's length."""

    has_random_lengths: ClassVar[bool] = False

    length: int

    @classmethod
    def fitted(cls, rows: Independent, length: int | None, subject: SamplerInputs) -> Self:
        series = (rows.units.sum(np.nan_to_num(each)) for each in subject.series())
        lengths = (dependence.block_length(each, cls.has_random_lengths) for each in series)
        return cls(rows.units, length or max(lengths, default=1))

    @property
    def block_length(self) -> int:
        return self.length

    @property
    def batch_size(self) -> int:
        n = self.units.count
        return min(_LARGEST_BATCH, max(1, 2**16 * self.length // n, min(16, MOST_CELLS // n)))

    def draw(self, count: int, rng: np.random.Generator) -> Batch:
        n = self.units.count
        if self.length == 1:
            return Drawn(self.units, multinomial(n, count, rng))
        ends = self._ends(count, rng)
        lengths = np.diff(np.minimum(ends, n, out=ends))
        starts = rng.integers(self._starts, size=(count, lengths.shape[1]))
        return Runs(self.units, starts, starts + lengths)

    def original(self) -> Batch:
        return Overlapping(self.units, np.ones((1, self.units.count)), self.length)

    def jackknife_order(self, rng: np.random.Generator) -> Ints:
        return np.arange(self.units.count)

    def shortfall(self, influence: Floats, piece_size: float) -> tuple[float, float]:
        return dependence.block_shortfall(influence, lambda lags: self._kernel(lags * piece_size))

    @property
    def _starts(self) -> int:
        """How many places a run can start at."""
        return self.units.count

    def _ends(self, count: int, rng: np.random.Generator) -> Ints:
        """Where each run ends in its resample, after a first column of zeros."""
        return np.arange(0, self.units.count + self.length, self.length)[None]

    def _kernel(self, lags: Floats) -> Floats:
        """The chance that two places so far apart in a resample are in the same run."""
        return (1 - lags / self.length).clip(min=0)


class MovingBlocks(CircularBlocks):
    """Künsch's (1989) blocks, which do not wrap around the end."""

    @property
    def _starts(self) -> int:
        return self.units.count - self.length + 1


class StationaryBlocks(CircularBlocks):
    """Politis and Romano's (1994) blocks, whose geometric lengths have the mean `length`."""

    has_random_lengths = True

    def _ends(self, count: int, rng: np.random.Generator) -> Ints:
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

    def _kernel(self, lags: Floats) -> Floats:
        return (1 - 1 / self.length) ** lags


@dataclass(frozen=True, eq=False)
class NewErrors(Sampler):
    """New errors for a model whose rows stay as they are."""

    residuals: Floats

    @classmethod
    def fitted(cls, rows: Independent, length: int | None, subject: SamplerInputs) -> Self:
        return cls(rows.units, subject.residuals())

    @property
    def batch_size(self) -> int:
        return max(1, min(_LARGEST_BATCH, max(8, 2**17 // self.units.count)))


class DrawnResiduals(NewErrors):
    @cached_property
    def _centred(self) -> Floats:
        return self.residuals - self.residuals.mean()

    def draw(self, count: int, rng: np.random.Generator) -> Perturbed:
        n = self.units.count
        return Perturbed(self.units, self._centred.take(rng.integers(n, size=(count, n))))


class SignedResiduals(NewErrors):
    """The wild bootstrap, with Rademacher weights."""

    def draw(self, count: int, rng: np.random.Generator) -> Perturbed:
        n = self.units.count
        signs = np.unpackbits(random_bytes(-(-count * n // 8), rng), count=count * n).view(np.int8)
        signs += signs - 1
        errors = signs.reshape(count, n).astype(np.float64)
        errors *= self.residuals
        return Perturbed(self.units, errors)


@dataclass(frozen=True, eq=False)
class FromModel(Sampler):
    """The parametric bootstrap."""

    model: SamplerInputs

    @classmethod
    def fitted(cls, rows: Independent, length: int | None, subject: SamplerInputs) -> Self:
        return cls(rows.units, subject)

    @property
    def batch_size(self) -> int:
        return max(1, min(_SLOW_DRAWS, 2**20 // self.units.count))

    def draw(self, count: int, rng: np.random.Generator) -> Perturbed:
        return self.model.simulate(count, rng)
