"""The candidates that are not shown to predict worse than the best (Gupta's subset selection)."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import takewhile

import numpy as np

from evalspec.statements.compare.contest import Contest, Pair, PairTest
from evalspec.statements.compare.likelihood_tests import holds, nested
from evalspec.statements.compare.pairs import judge
from evalspec.statements.compare.result import SIGNIFICANCE

_MOST_EXAMINED = 60
_EXAMINED_ROWS = 3_000_000  # In all the tests together, each of which may pass over the table.
_MOST_AHEAD = 10  # The leading rivals, among which a larger model is looked for.
_RUN = 3  # So many clear losers in a row end the search for contenders.


@dataclass(frozen=True)
class Challengers:
    """The best candidate's rivals, each tested against it when it is first asked about."""

    contest: Contest
    best: int
    tests: dict[int, PairTest | None] = field(default_factory=dict)

    def test(self, rival: int) -> PairTest | None:
        if rival not in self.tests:
            self.tests[rival] = judge(Pair(self.contest, self.best, rival))
        return self.tests[rival]

    def contenders(self) -> list[int]:
        """In written order, the best among them.

        Where there are too many rivals to test, the closest are tested, and bisection finds the
        rank from which they are clearly worse. Any that it passes over before that stay in.
        """
        standings = self.contest.standings[self.contest.plan.deciding]
        order = np.argsort(standings.losses, kind="stable")[: (~np.isnan(standings.losses)).sum()]
        rivals = [each for each in order.tolist() if each != self.best]
        # The truly best must survive a one-sided test against each of the others (Bonferroni).
        level, runner_up = SIGNIFICANCE / max(1, len(rivals) / 2), standings.runner_up

        def is_worse(rival: int) -> bool:
            if self._is_worse(rival, SIGNIFICANCE if rival == runner_up else level):
                return True
            ahead = takewhile(lambda each: each != rival, rivals[:_MOST_AHEAD])
            return self._lacks_a_needed_term(rival, ahead, level)

        def are_worse_at(end: int) -> bool:
            worse.update(filter(is_worse, rivals[end - _RUN : end]))
            return worse.issuperset(rivals[end - _RUN : end])

        start = max(2 * _RUN, min(_MOST_EXAMINED, _EXAMINED_ROWS // len(self.contest.rows)))
        worse, end = set(filter(is_worse, rivals[:start])), len(rivals)
        if start < end and are_worse_at(start):
            end = start
        while end - start > _RUN:
            middle = (start + end) // 2
            start, end = (start, middle) if are_worse_at(middle) else (middle, end)
        worse.update(filter(is_worse, rivals[start:end]))
        return sorted({self.best, *rivals[:end]} - worse)

    def _is_worse(self, rival: int, level: float) -> bool:
        pair, records = Pair(self.contest, self.best, rival), self.contest.records
        exact = [
            bool((fit := records[each].summary) and fit.is_perfect) for each in (self.best, rival)
        ]
        if exact[0] and (not exact[1] and pair.lead(self.contest.plan.deciding) > 0):
            return True
        test = None if all(exact) else self.test(rival)
        return test is not None and test.p < level and pair.lead(test.measure) > 0

    def _lacks_a_needed_term(self, rival: int, ahead: Iterable[int], level: float) -> bool:
        """The smallest better model that holds the rival gives the sharpest test.

        Bonferroni's level already allows for a test against every other candidate.
        """
        entries = self.contest.plan.candidates.entries
        holders = (each for each in (self.best, *ahead) if holds(entries[each], entries[rival]))
        larger = min(holders, key=lambda at: self.contest.parameters(at) or 0, default=self.best)
        if larger == self.best:
            return False
        test = nested(Pair(self.contest, larger, rival))
        return test is not None and test.p < level


def simplest_of(contest: Contest, contenders: list[int]) -> int:
    """The contender with the fewest parameters; of those, the best."""
    standings = contest.standings[contest.plan.deciding]
    return min(contenders, key=lambda each: (standings.parameters[each], standings.losses[each]))
