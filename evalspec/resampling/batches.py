"""Many samples of the same rows, each kind held in the form that makes its totals cheap."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from evalspec.arrays import Floats, Ints, blocks, product
from evalspec.resampling.draws import tally
from evalspec.resampling.samples import RowSets, Sample, Samples
from evalspec.resampling.units import Features, Units, running_sums

_CACHED_CELLS = 2**17  # Fits the CPU's cache.
MOST_CELLS = 2**22  # Of the counts of runs, which take several wide arrays to work out.


@dataclass(frozen=True, eq=False)
class Batch(ABC):
    units: Units

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, samples: Ints | slice) -> Self: ...

    def totals(self, features: Features) -> Floats:
        """Returns each sample's total of each feature, with rows counted as often as drawn."""
        counts, totals = self.unit_counts(), np.zeros((len(self), features.count))
        # A part at a time, so that the counts are still in the CPU's cache once they are floats.
        step = max(256, _CACHED_CELLS // max(len(self), features.count))
        for part in blocks(self.units.count, step):
            totals += product(counts[:, part].astype(np.float64), features.part(part).T)
        return totals

    @abstractmethod
    def unit_counts(self, units: Ints | None = None) -> NDArray[Any]:
        """Returns how often each sample holds each of these units, or each of all."""

    @property
    def has_single_rows(self) -> bool:
        """Whether the independent parts that it draws are rows."""
        return self.units.count == self.units.rows

    def parts(self, size: int) -> Iterator[tuple[slice, Self]]:
        """Its samples, `size` at a time."""
        for start in range(0, len(self), size):
            yield slice(start, start + size), self[start : start + size]

    def counts_at(self, rows: Ints, samples: Ints | slice) -> NDArray[Any]:
        return self[samples].unit_counts(self.units.of(rows))

    def counts(self) -> Floats:
        """Returns how often each sample holds each row."""
        counts, of_row = self.unit_counts().astype(np.float64), self.units.of_row
        return counts if of_row is None else counts.take(of_row, axis=1)

    def samples(self, base: Sample) -> Samples:
        return Samples(base, drawn=self.counts())

    def distinct_rows(self) -> float:
        """How many different rows its samples hold, added over the samples."""
        counts = self.unit_counts()
        if self.units.count == self.units.rows:
            return float(np.count_nonzero(counts))
        return float(np.count_nonzero(counts, axis=0) @ self.units.sizes)

    def squares(self, scores: Floats) -> Floats:
        """Σ ss′ over the independent parts that were drawn, where s is a part's sum of `scores`.

        `scores` is samples × k × rows, and the result samples × k × k.
        """
        sums = self.units.sum(scores)
        return (sums * self.unit_counts()[:, None]) @ sums.transpose(0, 2, 1)


@dataclass(frozen=True, eq=False)
class Drawn(Batch):
    """Units drawn one by one."""

    drawn: NDArray[Any]

    @classmethod
    def once(cls, units: Units) -> "Drawn":
        """The data themselves."""
        return cls(units, np.ones((1, units.count)))

    def __len__(self) -> int:
        return len(self.drawn)

    def __getitem__(self, samples: Ints | slice) -> Self:
        return replace(self, drawn=self.drawn[samples])

    def unit_counts(self, units: Ints | None = None) -> NDArray[Any]:
        return self.drawn if units is None else self.drawn.take(units, axis=1)


@dataclass(frozen=True, eq=False)
class Runs(Batch):
    """Runs of neighbouring units. Both arrays are samples × runs, and a run may be empty."""

    starts: Ints
    stops: Ints  # Past the number of units where a run wraps around.

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, samples: Ints | slice) -> Self:
        return replace(self, starts=self.starts[samples], stops=self.stops[samples])

    def totals(self, features: Features) -> Floats:
        runs = self.starts.shape[1]
        if not features.is_stored or runs * features.count > 6 * self.units.count:
            parts = self.parts(max(1, MOST_CELLS // self.units.count))
            return np.concatenate([Batch.totals(part, features) for _, part in parts])
        totals = []
        for _, part in self.parts(max(1, _CACHED_CELLS // (runs * features.count))):
            sums = features.running.take(part.stops, axis=0)
            sums -= features.running.take(part.starts, axis=0)
            totals.append(np.ones(runs) @ sums)
        return np.concatenate(totals)[:, : features.count]

    def unit_counts(self, units: Ints | None = None) -> NDArray[Any]:
        count = self.units.count
        wraps = self.stops > count
        starts, stops, columns = self.starts, self.stops - count * wraps, None
        if units is not None:
            # Runs are renumbered to count only the units that were asked for.
            is_asked = np.zeros(count + 1, dtype=np.intp)
            is_asked[units + 1] = 1
            before = is_asked.cumsum()
            starts, stops, columns, count = before[starts], before[stops], before[units], before[-1]
        changes = tally(starts, count + 1) - tally(stops, count + 1)
        changes[:, 0] += wraps.sum(axis=1)
        counts = changes[:, :-1].cumsum(axis=1)
        return counts if columns is None else counts.take(columns, axis=1)

    @property
    def has_single_rows(self) -> bool:
        return False

    def squares(self, scores: Floats) -> Floats:
        running = running_sums(self.units.sum(scores))
        sums = np.take_along_axis(running, self.stops[:, None], axis=2)
        sums -= np.take_along_axis(running, self.starts[:, None], axis=2)
        return sums @ sums.transpose(0, 2, 1)


@dataclass(frozen=True, eq=False)
class Overlapping(Drawn):
    """The data themselves, seen as all the runs of one length that they hold."""

    length: int

    @property
    def has_single_rows(self) -> bool:
        return False

    def squares(self, scores: Floats) -> Floats:
        starts = np.arange(self.units.count)[None]
        return Runs(self.units, starts, starts + self.length).squares(scores) / self.length


@dataclass(frozen=True, eq=False)
class Perturbed(Batch):
    """Every row once, with new errors for a model's response."""

    errors: Floats  # Samples × rows.
    responses: Floats | None = None  # The same, where they were drawn from the model.

    def __len__(self) -> int:
        return len(self.errors)

    def __getitem__(self, samples: Ints | slice) -> Self:
        responses = None if self.responses is None else self.responses[samples]
        return replace(self, errors=self.errors[samples], responses=responses)

    def samples(self, base: Sample) -> Samples:
        assert self.responses is not None
        return Samples(base, responses=self.responses)

    def unit_counts(self, units: Ints | None = None) -> NDArray[Any]:
        return np.ones((len(self), self.units.count if units is None else len(units)))


@dataclass(frozen=True, eq=False)
class Omitted(Batch):
    """The jackknife: each sample is all the units, less one of `pieces`."""

    pieces: Units  # Gathers units as units gather rows.
    left_out: Ints

    def __len__(self) -> int:
        return len(self.left_out)

    def __getitem__(self, samples: Ints | slice) -> Self:
        return replace(self, left_out=self.left_out[samples])

    def totals(self, features: Features) -> Floats:
        if not features.is_stored:
            return super().totals(features)
        parts = self.pieces.sum(features.values).T
        return parts.sum(axis=0) - parts[self.left_out]

    def unit_counts(self, units: Ints | None = None) -> NDArray[Any]:
        asked = np.arange(self.units.count) if units is None else units
        return self.pieces.of(asked) != self.left_out[:, None]

    def samples(self, base: Sample) -> Samples:
        piece_of_row = self.pieces.of(self.units.of(np.arange(self.units.rows)))
        removed = [np.flatnonzero(piece_of_row == piece) for piece in self.left_out]
        return Samples(base, removed=RowSets.of(removed))
