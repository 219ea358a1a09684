"""Splits for forecasts: one for each time that is tested."""

from dataclasses import dataclass

import numpy as np

from evalspec.arrays import Ints
from evalspec.errors import FitError, counted
from evalspec.resampling.calendar import Clock
from evalspec.resampling.samples import RowSets, Sample
from evalspec.resampling.splits import Splits, Splitter

MOST_BY_DEFAULT = 250  # Times. Each costs a fit, and more would hardly sharpen a score.


@dataclass(frozen=True)
class LastTimes:
    """What each split trains on follows from its horizon, and is not listed."""

    last: int | None  # None for the later half of those that can be forecast.
    longest: int  # Of the horizons, which all test the same rows.
    needs_history: bool  # Whether a series must have begun by the origin.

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
        if self.needs_history:
            tested = tested[_beginnings(sample, tested) <= clock.steps[tested] - self.longest]
        if not len(tested):
            raise FitError("no series has begun by the origin of its tested times")
        steps = clock.steps[tested]
        sets = RowSets(tested, np.r_[0, np.flatnonzero(np.diff(steps)) + 1, len(steps)])
        return Splits(sets, sets)


@dataclass(frozen=True)
class OfKnownSeries:
    """Windows that test only the series which their training rows hold."""

    windows: Splitter

    def split(self, sample: Sample, rng: np.random.Generator) -> Splits:
        splits, series = self.windows.split(sample, rng), clock_of(sample).series
        kept = []
        for index in range(len(splits)):
            trained = splits.training(sample, index)
            kept.append(
                splits.tested[index][np.isin(series[splits.tested[index]], series[trained])]
            )
            if not len(kept[-1]):
                raise FitError("a window tests only series that have no earlier row")
        return Splits(RowSets.of(kept), splits.removed)


def clock_of(sample: Sample) -> Clock:
    assert sample.rows.clock is not None, "the planner asks for `time`"
    return sample.rows.clock


def _beginnings(sample: Sample, rows: Ints) -> Ints:
    """The first step that the sample holds of each row's series."""
    clock = clock_of(sample)
    firsts = np.full(len(clock.names), clock.calendar.length)
    np.minimum.at(firsts, sample.pick(clock.series), sample.pick(clock.steps))
    return firsts[clock.series[rows]]
