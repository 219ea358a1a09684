"""Ways to hold rows out. Each respects groups and time, and keeps the copies of a row together."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import ceil
from typing import Protocol

import numpy as np

from evalspec.arrays import Bools, Ints, numbered
from evalspec.errors import FitError, counted
from evalspec.resampling.samples import RowSets, Sample, Samples

DEFAULT_FOLDS = 10  # The usual balance of bias against variance (Kohavi, 1995).


@dataclass(frozen=True)
class Splits:
    """Split i tests `tested[i]` after training on the sample less `removed[i]`."""

    tested: RowSets
    removed: RowSets

    @classmethod
    def joined(cls, parts: Sequence["Splits"]) -> "Splits":
        """Only random splits are repeated, and they remove just the rows that they test."""
        if len(parts) == 1:
            return parts[0]
        sets = RowSets.joined([each.tested for each in parts])
        return cls(sets, sets)

    def __len__(self) -> int:
        return len(self.tested)

    @property
    def nbytes(self) -> int:
        return self.tested.positions.nbytes + self.removed.positions.nbytes

    def training(self, sample: Sample, index: int) -> Ints:
        counts = sample.counts.copy()
        counts[self.removed[index]] = 0
        return np.flatnonzero(counts)

    def batch(self, sample: Sample, start: int, stop: int) -> tuple[Samples, RowSets]:
        tested = self.tested.between(start, stop)
        # Where the two are one, so are the rows that they gather.
        removed = tested if self.removed is self.tested else self.removed.between(start, stop)
        return Samples(sample, removed), tested


class Splitter(Hashable, Protocol):
    def split(self, sample: Sample, rng: np.random.Generator) -> Splits:
        """Raises `FitError` where the sample is too small."""


@dataclass(frozen=True)
class SplitUnits:
    """What must not be parted: times, else groups, else a row and its copies."""

    noun: str
    positions: Ints  # The rows that are present,
    of_row: Ints  # and the unit of each, numbered without gaps.
    count: int

    @classmethod
    def of(cls, sample: Sample) -> "SplitUnits":
        rows, positions = sample.rows, sample.positions
        kinds = {"distinct time": rows.times, "group": rows.groups, "distinct row": rows.repeats}
        for noun, labels in kinds.items():
            if labels is not None:
                return cls.labelled(noun, positions, labels)
        return cls("row", positions, np.arange(len(positions)), len(positions))

    @classmethod
    def labelled(cls, noun: str, positions: Ints, labels: Ints) -> "SplitUnits":
        distinct, of_row = numbered(labels.take(positions))
        return cls(noun, positions, of_row, len(distinct))

    def partition(self, fold_of_unit: Ints, folds: int) -> Splits:
        sets = RowSets.by_label(self.positions, fold_of_unit[self.of_row], folds)
        return Splits(sets, sets)

    def where(self, chosen: np.ndarray) -> Ints:
        return self.positions[chosen[self.of_row]]

    def shuffled(self, sample: Sample, rng: np.random.Generator) -> Ints:
        """The units in random order, with those of one class together, the rarest class first."""
        order, classes = rng.permutation(self.count), sample.rows.balanced
        if classes is None:
            return order
        classes = classes[self.positions]
        by_rarity = np.argsort(np.argsort(np.bincount(classes), kind="stable"))
        if self.noun == "row":
            keys = by_rarity[classes[order]].astype(np.min_scalar_type(len(by_rarity)))
            return order[np.argsort(keys, kind="stable")]
        held = np.zeros((len(by_rarity), self.count))
        np.add.at(held, (by_rarity[classes], self.of_row), 1)
        return order[np.lexsort(-held[::-1, order])]


@dataclass(frozen=True)
class KFold:
    folds: int | None = None  # None for as many as the sample allows, up to ten.
    shuffle: bool = True
    gap: int = 0
    last: int | None = None  # The times that the windows share out; None for about half.
    window: int | None = None  # The times that each trains on; None for all before it.

    def split(self, sample: Sample, rng: np.random.Generator) -> Splits:
        units = SplitUnits.of(sample)
        is_timed = sample.rows.times is not None
        most = units.count // 2 if is_timed else units.count
        most = self.last or most
        folds = self.folds or max(1 if self.last else 2, min(DEFAULT_FOLDS, most))
        if self.last and folds > most:
            raise FitError(f"{folds:,} folds need a `last` of at least {folds:,}")
        if folds > most:
            raise FitError(
                f"{folds:,} folds need at least {counted(folds * (1 + is_timed), units.noun)}, "
                f"and there are {units.count:,}"
            )
        if is_timed:
            last = self.last or units.count // (2 * folds) * folds
            return _windows(units, last, folds, self.gap, self.window)
        dealt = np.arange(units.count) % folds
        if not self.shuffle:
            return units.partition(np.sort(dealt), folds)
        if units.noun == "group":
            # Sorted by their classes, groups may have one order only. Each round of the deal
            # therefore starts afresh, so that repeats differ.
            rounds = np.tile(np.arange(folds), (ceil(units.count / folds), 1))
            dealt = rng.permuted(rounds, axis=1).ravel()[: units.count]
        fold_of_unit = np.empty_like(dealt)
        fold_of_unit[units.shuffled(sample, rng)] = dealt
        return units.partition(fold_of_unit, folds)


@dataclass(frozen=True, eq=False)
class GivenFolds:
    labels: Ints = field(repr=False)

    def split(self, sample: Sample, rng: np.random.Generator) -> Splits:
        units = SplitUnits.labelled("fold", sample.positions, self.labels)
        return _each_in_turn(units)


@dataclass(frozen=True)
class LeaveOneOut:
    def split(self, sample: Sample, rng: np.random.Generator) -> Splits:
        return _each_in_turn(SplitUnits.of(sample))


@dataclass(frozen=True)
class Holdout:
    share: float
    last: int | None = None  # Times, in place of the share.
    window: int | None = None

    def split(self, sample: Sample, rng: np.random.Generator) -> Splits:
        units = SplitUnits.of(sample)
        size = max(1, ceil(round(self.share * units.count, 9)))
        if size >= units.count and not self.last:
            total = counted(units.count, units.noun)
            raise FitError(f"holding out {self.share:g} of {total} leaves none to train on")
        if sample.rows.times is not None:
            return _windows(units, self.last or size, 1, 0, self.window)
        # Even steps through the shuffled order take each class in proportion.
        steps = ((np.arange(size) + rng.random()) * units.count / size).astype(np.intp)
        chosen = np.zeros(units.count, dtype=bool)
        chosen[units.shuffled(sample, rng)[steps]] = True
        sets = RowSets.of([units.where(chosen)])
        return Splits(sets, sets)


@dataclass(frozen=True, eq=False)
class ChosenRows:
    """One split, which tests the rows that are marked."""

    chosen: Bools = field(repr=False)

    def split(self, sample: Sample, rng: np.random.Generator) -> Splits:
        sets = RowSets.of([sample.positions[self.chosen[sample.positions]]])
        return Splits(sets, sets)


def _each_in_turn(units: SplitUnits) -> Splits:
    if units.count < 2:
        raise FitError(f"leaving out one {units.noun} at a time needs two, and there is only 1")
    return units.partition(np.arange(units.count), units.count)


def _windows(times: SplitUnits, last: int, folds: int, gap: int, window: int | None) -> Splits:
    if last >= times.count:
        raise FitError(
            f"testing the last {last:,} of {times.count:,} times leaves none to train on"
        )
    *starts, _ = edges = (times.count - last + np.arange(folds + 1) * last // folds).tolist()
    if starts[0] <= gap:
        raise FitError(
            f"a gap of {gap:,} leaves nothing to train on: the first window has "
            f"{counted(starts[0], 'time')} before it"
        )
    order = np.arange(times.count)
    tested = [times.where((order >= start) & (order < stop)) for start, stop in pairwise(edges)]
    reach = window or times.count
    removed = [times.where((order >= at - gap) | (order < at - gap - reach)) for at in starts]
    return Splits(RowSets.of(tested), RowSets.of(removed))
