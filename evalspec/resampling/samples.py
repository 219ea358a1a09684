"""Which rows count, and how often. A learner sees a sample and nothing else."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b

import numpy as np

from evalspec.arrays import Array, Bools, Floats, Ints, take_rows
from evalspec.resampling.cache import Cache
from evalspec.resampling.calendar import Clock


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows that a statement uses, with their declared structure."""

    numbers: Ints  # Positions in the table as it was read, for messages.
    weights: Floats | None = None
    groups: Ints | None = None  # Numbered from 0 without gaps, as are times and classes.
    times: Ints | None = None  # Ascending: the rows are sorted by time.
    classes: Ints | None = None  # The response, where it is one of a few classes.
    events: Ints | None = None  # Of survival times: 1 where one ends in the event.
    panel_groups: Ints | None = None  # Under `time`, where splits pay no heed to groups.
    repeats: Ints | None = None  # Equal for rows that repeat whole, where no structure is declared.
    clock: Clock | None = None  # Under `time`: the series of each row, and its step.

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def clusters(self) -> Ints | None:
        """What a split keeps whole: the groups, or else the copies of a row."""
        return self.repeats if self.groups is None else self.groups

    @property
    def balanced(self) -> Ints | None:
        """What each random fold gets its share of."""
        return self.events if self.classes is None else self.classes

    @property
    def declared_groups(self) -> Ints | None:
        return self.panel_groups if self.groups is None else self.groups


@dataclass(frozen=True, eq=False)
class Sample:
    """Counts are 0 or 1 for a fold, and any number for a bootstrap. Only they determine n."""

    rows: Rows
    counts: Floats
    parent: "Sample | None" = None  # The sample of all rows has none.
    response: Floats | None = None  # Residual and wild bootstraps replace the response.
    removed: Ints | None = None  # Of a fold: the parent's rows that it lacks.
    cache: Cache = field(default_factory=Cache, repr=False)

    @classmethod
    def everything(cls, rows: Rows) -> "Sample":
        return cls(rows, np.ones(len(rows)))

    @property
    def root(self) -> "Sample":
        return self.parent.root if self.parent else self

    @cached_property
    def n(self) -> float:
        return float(self.counts.sum())

    @cached_property
    def positions(self) -> Ints:
        """The positions of the rows that count."""
        return np.flatnonzero(self.counts > 0)

    @cached_property
    def present(self) -> Ints | slice:
        """An index for the rows that count. It copies nothing where they all do."""
        return slice(None) if self.counts.min() > 0 else self.positions

    def pick(self, values: Array) -> Array:
        """The rows of an array that count."""
        return values if isinstance(self.present, slice) else take_rows(values, self.present)

    @cached_property
    def weights(self) -> Floats:
        """Counts times precision weights."""
        return self.counts if self.rows.weights is None else self.counts * self.rows.weights

    @cached_property
    def total_weight(self) -> float:
        return self.n if self.rows.weights is None else float(self.weights.sum())

    @cached_property
    def log_weights(self) -> float:
        """The sum of the logarithms of the precision weights."""
        return 0.0 if self.rows.weights is None else float(self.counts @ np.log(self.rows.weights))

    @property
    def alone(self) -> "Samples":
        """A batch of just this sample."""
        return Samples(self, cache=self.cache)


@dataclass(frozen=True, eq=False)
class RowSets:
    """Several sets of rows, end to end: set i is `positions[bounds[i]:bounds[i + 1]]`."""

    positions: Ints
    bounds: Ints
    cache: Cache = field(default_factory=Cache, repr=False)

    @classmethod
    def of(cls, sets: Sequence[Ints]) -> "RowSets":
        return cls(np.concatenate(sets), np.cumsum([0, *map(len, sets)]))

    @classmethod
    def joined(cls, parts: Sequence["RowSets"]) -> "RowSets":
        sizes = np.concatenate([[0], *(np.diff(each.bounds) for each in parts)])
        return cls(np.concatenate([each.positions for each in parts]), sizes.cumsum())

    @classmethod
    def by_label(cls, positions: Ints, labels: Ints, count: int) -> "RowSets":
        """Set i holds the positions whose label is i."""
        # NumPy sorts narrow integers by radix, in linear time.
        order = np.argsort(labels.astype(np.min_scalar_type(count)), kind="stable")
        return cls(positions[order], np.r_[0, np.bincount(labels, minlength=count).cumsum()])

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, index: int) -> Ints:
        return self.positions[self.part(index)]

    def part(self, index: int) -> slice:
        return slice(self.bounds[index], self.bounds[index + 1])

    def pick(self, values: Array) -> Array:
        """These rows of an array, gathered once for all the candidates that ask."""
        # The entry holds the array too, so that no other can come to have its id.
        return self.cache.get(id(values), lambda: (take_rows(values, self.positions), values))[0]

    def totals(self, values: Floats) -> Floats:
        """Each set's total of an array that has a value for every row of the statement."""
        return self.sums(self.pick(values))

    def abreast(self, most: int) -> Iterator[tuple[Ints, Ints, Bools]]:
        """Passes down all the sets together, about `most` rows at a time.

        Gives the sets that have rows left, their next rows as sets × rows, and which of those are
        real: a set that runs out is padded with its last row.
        """
        starts, ends, done = self.bounds[:-1], self.bounds[1:], 0
        while len(left := np.flatnonzero(starts + done < ends)):
            step = min(-(-most // len(left)), (ends - starts).max() - done)
            places, lasts = starts[left, None] + np.arange(done, done + step), ends[left, None] - 1
            yield left, self.positions.take(np.minimum(places, lasts)), places <= lasts
            done += step

    def sums(self, values: Floats) -> Floats:
        """Each set's total of values that lie along the last axis. No set may be empty."""
        return np.add.reduceat(values, self.bounds[:-1], axis=-1)

    def between(self, start: int, stop: int) -> "RowSets":
        if start == 0 and stop >= len(self):
            return self
        bounds = self.bounds[start : stop + 1]
        return RowSets(self.positions[bounds[0] : bounds[-1]], bounds - bounds[0])

    @cached_property
    def is_ascending(self) -> bool:
        """Whether each set is in the order of the table."""
        falls = np.flatnonzero(np.diff(self.positions) < 0) + 1
        return bool(np.isin(falls, self.bounds).all())

    @cached_property
    def owners(self) -> Ints:
        """The set that each position belongs to."""
        return np.repeat(np.arange(len(self)), np.diff(self.bounds))


@dataclass(frozen=True, eq=False)
class Samples:
    """A batch of samples from `base`, held in the form that lets work be shared.

    Folds are `base` less the `removed` rows, so their moments are a difference. Bootstrap samples
    have `drawn` counts or new `responses`, both samples × rows. With none of these, the batch is
    `base` alone.
    """

    base: Sample
    removed: RowSets | None = None
    drawn: Floats | None = None
    responses: Floats | None = None
    cache: Cache = field(default_factory=Cache, repr=False)

    def __len__(self) -> int:
        for part in (self.removed, self.drawn, self.responses):
            if part is not None:
                return len(part)
        return 1

    def __getitem__(self, index: int) -> Sample:
        if self.is_base:
            return self.base
        return self.cache.get(index, lambda: self._sample(index))

    def _sample(self, index: int) -> Sample:
        response = self.base.response if self.responses is None else self.responses[index]
        removed = None if self.removed is None else self.removed[index]
        return Sample(self.base.rows, self.counts[index], self.base, response, removed)

    @property
    def is_base(self) -> bool:
        return self.removed is None and self.drawn is None and self.responses is None

    @cached_property
    def counts(self) -> Floats:
        if self.drawn is not None:
            return self.drawn
        counts = np.broadcast_to(self.base.counts, (len(self), len(self.base.rows)))
        if self.removed is not None:
            counts = counts.copy()
            counts.put(self.removed.owners * counts.shape[1] + self.removed.positions, 0)
        return counts

    @cached_property
    def sizes(self) -> Floats:
        """Each sample's n."""
        if self.removed is None:
            return self.counts.sum(axis=1)
        return self.base.n - self.removed.totals(self.base.counts)

    @cached_property
    def weights(self) -> Floats:
        precision = self.base.rows.weights
        return self.counts if precision is None else self.counts * precision


def generator(seed: int, *purpose: object) -> np.random.Generator:
    """A stream of its own for each purpose, so that no draw depends on any other."""
    words = np.frombuffer(blake2b(repr(purpose).encode(), digest_size=16).digest(), "<u4")
    sequence = np.random.SeedSequence(seed, spawn_key=tuple(words.tolist()))
    return np.random.Generator(np.random.SFC64(sequence))


def batch_size(rows: int) -> int:
    """How many samples to take at once. It depends on the data alone, so results repeat."""
    return max(1, min(512, 2**17 // rows))


def moments_batch_size(rows: int, width: int) -> int:
    """How many samples to take at once where they need only moments: a few milliseconds' work."""
    return max(batch_size(rows), min(512, 2**21 // rows, 2**31 // (rows * width**2)))


def refit_size(rows: int) -> int:
    """How many samples to refit at once: enough to share the products of a large table."""
    return max(2 * batch_size(rows), min(128, 2**21 // rows))
