"""The winner's lead over its closest rival, and any few rows on which that rests."""

import numpy as np

from evalspec.arrays import Floats, Ints, sums_by
from evalspec.results.common import finite
from evalspec.statements.compare.contenders import Challengers
from evalspec.statements.compare.contest import Pair
from evalspec.statements.compare.held_out import HeldOut
from evalspec.statements.compare.plan import ComparePlan, Heading
from evalspec.statements.compare.result import SIGNIFICANCE, Lead

FEW_ROWS = 3
_LEAST_ROWS = 30  # Among fewer, any three rows count for much.


def lead_of(challengers: Challengers, held_out: HeldOut) -> Lead | None:
    """A winner that was picked for its simplicity is set against the best, and so trails."""
    contest, winner, best = challengers.contest, held_out.winner, challengers.best
    plan = contest.plan
    rival = contest.standings[plan.deciding].runner_up if winner == best else best
    pair = None if rival is None else Pair(contest, winner, rival)
    if rival is None or pair is None or not np.isfinite(pair.lead(plan.deciding)):
        return None
    test = challengers.test(rival if winner == best else winner)
    if test is None:
        return Lead(rival, plan.deciding, pair.lead(plan.deciding), None, None, None)
    size, error = pair.lead(test.measure), test.se
    if error is None:
        error = finite(contest.standings[test.measure].paired_errors(winner)[rival])
    rows = _deciding_rows(plan, plan.headings[test.measure], held_out, rival) if size > 0 else ()
    is_real = size > 0 and test.p < SIGNIFICANCE
    return Lead(rival, test.measure, size, error, test.p, is_real, rows, test.name)


def _deciding_rows(
    plan: ComparePlan, heading: Heading, held_out: HeldOut, rival: int
) -> tuple[int, ...]:
    """The fewest rows whose removal would reverse the lead, where they stand far out."""
    behind = losses_by_table_row(plan, heading, held_out, rival)
    ahead = losses_by_table_row(plan, heading, held_out, held_out.winner)
    if behind is None or ahead is None:
        return ()
    gains = behind - ahead
    if FEW_ROWS * gains.max() <= gains.sum():  # Spares a search of a large table.
        return ()
    worst = largest(gains)
    reverses = gains[worst].cumsum() > gains.sum()
    if not reverses.any() or gains[worst].sum() < gains.clip(min=0).sum() / 2:
        return ()
    return tuple(int(row) + 1 for row in worst[: reverses.argmax() + 1])


def losses_by_table_row(
    plan: ComparePlan, heading: Heading, held_out: HeldOut, candidate: int
) -> Floats | None:
    """The weighted loss of each row of the table, for metrics whose losses have no ceiling."""
    if not held_out.has(heading.criterion) or len(plan.candidates.frame.rows) < _LEAST_ROWS:
        return None
    metric = plan.criteria[heading.criterion].metrics[heading.metric]
    if metric.classifies or metric.is_joint:
        return None
    tested = held_out.tested(candidate, heading.criterion)
    return sums_by(held_out.numbers(heading.criterion), tested.weights * metric.loss(tested))


def largest(values: Floats) -> Ints:
    count = min(FEW_ROWS, len(values))
    top = np.argpartition(-values, count - 1)[:count]
    return top[np.argsort(-values[top], kind="stable")]
