"""Which row a lag takes its value from."""

from dataclasses import dataclass

import numpy as np

from evalspec.arrays import Floats, Ints, numbered
from evalspec.resampling.calendar import IN_RUNS, Clock

# In a panel that lacks a share q of its rows, 1 − q of a group's steps go to the table's next time.
# Where groups keep their own calendars, as patients' visits do, next to none do.
_LEAST_ADJACENT = 0.2


@dataclass(frozen=True)
class LagOrder:
    """The rows that have a group and a time, by group and then by time."""

    rows: int  # In the whole table.
    order: Ints
    groups: Floats
    ticks: Ints  # Steps of the table's calendar, or else places among the rows.
    has_own_times: bool  # Whether several groups have times that they do not share.
    has_ties: bool  # Whether a group has two rows at one time.

    @classmethod
    def of(cls, rows: int, groups: Floats | None, clock: Clock | None) -> "LagOrder":
        times = clock.steps if clock else None  # Negative where a row has none.
        is_panel = groups is not None and times is not None
        groups = np.zeros(rows) if groups is None else groups
        order = np.lexsort((groups,) if times is None else (times, groups))
        order = order[(~np.isnan(groups) & (times is None or times >= 0))[order]]
        groups, by_row = groups[order], np.arange(len(order))
        if clock is None or times is None or not len(order):
            return cls(rows, order, groups, by_row, False, False)
        ticks = numbered(times[order])[1]
        within = groups[1:] == groups[:-1]
        steps = np.diff(ticks)[within]
        has_ties, is_panel = bool((steps == 0).any()), is_panel and not within.all()
        # Series that each walk one regular calendar share it, however little they overlap.
        moves = np.diff(times[order])[within]
        are_regular = clock.calendar.is_regular and (moves == 1).sum() >= IN_RUNS * len(moves)
        if (are_regular or _are_shared(ticks, steps[steps > 0])) if is_panel else not has_ties:
            return cls(rows, order, groups, times[order], False, has_ties)
        return cls(rows, order, groups, by_row, is_panel, has_ties)

    def earlier(self, steps: int) -> Ints:
        """Each row's row of so many steps before; -1 where its group has none then."""
        found = np.full(self.rows, -1)
        if not len(self.order) or steps > self.ticks.max():
            return found
        series = np.cumsum(np.diff(self.groups, prepend=self.groups[0]) != 0)
        # The series lie end to end on one axis, too far apart for a lag to pass between them.
        places = series * (int(self.ticks.max()) + steps + 1) + self.ticks
        nearest = np.searchsorted(places, places - steps, side="right") - 1
        exists = places[nearest] == places - steps
        found[self.order[exists]] = self.order[nearest[exists]]
        return found


def _are_shared(ticks: Ints, steps: Ints) -> bool:
    """Whether most rows have a time that another has too, and groups move from one to the next."""
    if not len(steps):
        return True
    in_company = np.mean(np.bincount(ticks)[ticks] > 1)
    return bool(in_company >= 0.5 and np.mean(steps == 1) >= _LEAST_ADJACENT)
