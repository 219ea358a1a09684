"""A comparison once it is scored, and a pair of its candidates: all that a test may ask."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evalspec.criteria.criterion import Criterion, Spread
from evalspec.criteria.held_out import CrossValidation
from evalspec.criteria.other_table import OtherTable
from evalspec.criteria.ranking import TIE, Standings
from evalspec.criteria.scoring import Scorecard
from evalspec.learners.fit import Fit
from evalspec.metrics import Metric
from evalspec.plan.candidates import Entry
from evalspec.plan.criteria.given import is_given
from evalspec.resampling.samples import Rows
from evalspec.statements.compare.plan import ComparePlan
from evalspec.student import two_sided_p


@dataclass(frozen=True)
class Contest:
    """A measure is a position among the plan's headings, and a candidate among its entries."""

    plan: ComparePlan
    records: Sequence[Scorecard]
    standings: Sequence[Standings]
    _last_fits: dict[int, Fit] = field(default_factory=dict)
    _rows_tested: dict[int, int] = field(default_factory=dict)

    @property
    def rows(self) -> Rows:
        return self.plan.candidates.frame.rows

    @property
    def unit(self) -> str:
        """What is taken to be independent."""
        if self.rows.times is not None:
            return "span of time"
        return "row" if self.rows.groups is None else "group"

    @property
    def measures(self) -> list[int]:
        """The deciding one, and then the others as they were written."""
        return list(dict.fromkeys([self.plan.deciding, *range(len(self.standings))]))

    def criterion(self, measure: int) -> Criterion:
        return self.plan.criteria[self.plan.headings[measure].criterion]

    def metric(self, measure: int) -> Metric | None:
        metrics = self.criterion(measure).metrics
        return metrics[self.plan.headings[measure].metric] if metrics else None

    def rows_tested(self, measure: int) -> int:
        """Each counts once, however often it was tested."""
        criterion = self.criterion(measure)
        if not isinstance(criterion, CrossValidation):
            return len(criterion.rows if isinstance(criterion, OtherTable) else self.rows)
        if measure not in self._rows_tested:
            self._rows_tested[measure] = criterion.rows_tested(self.plan.candidates.everything)
        return self._rows_tested[measure]

    def parameters(self, candidate: int) -> float | None:
        """None where they do not say how flexible it is, as after a search."""
        summary, entry = self.records[candidate].summary, self.plan.candidates.entries[candidate]
        if is_given(entry):
            return 0
        return summary.parameters if summary and not entry.recipe.searches else None

    def fit(self, candidate: int) -> Fit:
        """To all rows. Only the last three are kept, since each may be as large as the table."""
        fitted = self._last_fits.pop(candidate, None)
        fitted = fitted or self.plan.learners[candidate].fit(self.plan.candidates.everything)
        self._last_fits[candidate] = fitted
        if len(self._last_fits) > 3:
            del self._last_fits[next(iter(self._last_fits))]
        return fitted


@dataclass(frozen=True)
class Pair:
    contest: Contest
    leader: int
    rival: int

    @property
    def entries(self) -> tuple[Entry, Entry]:
        entries = self.contest.plan.candidates.entries
        return entries[self.leader], entries[self.rival]

    @property
    def parameters(self) -> tuple[float, float] | None:
        first, second = (self.contest.parameters(each) for each in (self.leader, self.rival))
        return None if first is None or second is None else (first, second)

    @cached_property
    def spreads(self) -> tuple[int, Spread, Spread] | None:
        """The first measure that has standard errors, with the leader's and the rival's losses."""
        for measure in self.contest.measures:
            assessments = self.contest.standings[measure].assessments
            ahead, behind = assessments[self.leader].spread, assessments[self.rival].spread
            if ahead and behind and ahead.df and np.isfinite(self.lead(measure)):
                ideal = self.contest.standings[measure].ideal
                if ideal is not None and (ahead.mean - ideal) * (behind.mean - ideal) < 0:
                    # On either side of the ideal, what brings one nearer takes the other further.
                    mirrored = replace(behind.units, sums=-behind.units.sums)
                    behind = replace(behind, losses=-behind.losses, units=mirrored)
                return measure, ahead, behind
        return None

    def lead(self, measure: int) -> float:
        """In the measure's units; negative where it prefers the rival."""
        losses = self.contest.standings[measure].losses
        size = float(losses[self.rival] - losses[self.leader])
        return 0.0 if np.isfinite(size) and abs(size) <= TIE * abs(losses[self.leader]) else size


class PairTest(NamedTuple):
    measure: int
    p: float  # Two-sided, since it was the data that put the leader ahead.
    name: str  # For a sentence: "DeLong's test".
    se: float | None = None  # Of the lead, where the test rests on one.


def t_test(pair: Pair, measure: int, error: float, df: float, name: str) -> PairTest | None:
    size = pair.lead(measure)
    p = float(two_sided_p(df, size / np.float64(error))) if size else 1.0
    return PairTest(measure, p, name, float(error)) if np.isfinite(p) else None
