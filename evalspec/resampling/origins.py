"""Splits for forecasts: one for each time that is tested."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from evalspec.arrays import Ints
from evalspec.errors import FitError, counted
from evalspec.resampling.calendar import Clock
from evalspec.resampling.samples import RowSets, Sample
from evalspec.resampling.splits import Splits, Splitter

MOST_BY_DEFAULT = 250  # Times. Each costs a fit, and more would hardly sharpen a score.

# For each series, the first step that can be an origin; None where any can.
Ready: TypeAlias = tuple[int, ...] | None


@dataclass(frozen=True)
class LastTimes:
    """What each split trains on follows from its horizon, and is not listed."""

    last: int | None  # None for the later half of those that can be forecast.
    longest: int  # Of the horizons, which all test the same rows.
    ready: Ready

    def split(self, sample: Sample, rng: np.random.Generator) -> Splits:
        clock, positions = clock_of(sample), sample.positions
        times = np.unique(clock.steps[positions])
        room = int((times - self.longest >= times[0]).sum())
        last = self.last or max(1, min((room + 1) // 2, len(times) // 2, MOST_BY_DEFAULT))
        if last > room:
            raise FitError(
                f"of {counted(len(times), 'time')}, only {room:,} can be forecast "
                f"{counted(self.longest, 'step')} ahead, and {last:,} must be"
            )
        tested = positions[clock.steps[positions] >= times[-last]]
        if self.ready:
            firsts = _first_origins(sample, self.ready)[clock.series[tested]]
            tested = tested[firsts <= clock.steps[tested] - self.longest]
        if not len(tested):
            raise FitError("no series has enough of a past by the origin of its tested times")
        steps = clock.steps[tested]
        sets = RowSets(tested, np.r_[0, np.flatnonzero(np.diff(steps)) + 1, len(steps)])
        return Splits(sets, sets)


@dataclass(frozen=True)
class OfKnownSeries:
    """Windows that test only the series which their training rows hold."""

    windows: Splitter
    ready: tuple[int, ...]

    def split(self, sample: Sample, rng: np.random.Generator) -> Splits:
        splits, clock = self.windows.split(sample, rng), clock_of(sample)
        kept, ready = [], np.array(self.ready)
        for index in range(len(splits)):
            trained = splits.training(sample, index)
            known = np.unique(clock.series[trained])
            known = known[ready[known] <= clock.steps[trained[-1]]]
            kept.append(splits.tested[index][np.isin(clock.series[splits.tested[index]], known)])
            if not len(kept[-1]):
                raise FitError("a window tests only series that have too little of a past")
        return Splits(RowSets.of(kept), splits.removed)


def clock_of(sample: Sample) -> Clock:
    assert sample.rows.clock is not None, "the planner asks for `time`"
    return sample.rows.clock


def _first_origins(sample: Sample, ready: tuple[int, ...]) -> Ints:
    """A series must also have begun within the sample."""
    clock = clock_of(sample)
    firsts = np.full(len(clock.names), clock.calendar.length)
    np.minimum.at(firsts, sample.pick(clock.series), sample.pick(clock.steps))
    return np.maximum(firsts, ready)
