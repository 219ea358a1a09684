"""What a comparison under `time` adds: how far ahead it tested, and the test of forecasts."""

import numpy as np

from evalspec.criteria.forecasts import Windows
from evalspec.criteria.overlap import variance_over_time
from evalspec.resampling.origins import clock_of
from evalspec.results.common import finite
from evalspec.statements.compare.contest import Contest, Pair, PairTest, t_test
from evalspec.statements.compare.result import Ahead

_TEST = "the Diebold–Mariano test, with Harvey's correction"


def ahead_of(contest: Contest, measure: int) -> Ahead | None:
    criterion, metric = contest.criterion(measure), contest.metric(measure)
    if not isinstance(criterion, Windows) or metric is None:
        return None
    everything = contest.plan.candidates.everything
    clock, rows = clock_of(everything), criterion.splits(everything, 0).tested
    steps = clock.steps[rows.positions]
    first, last = clock.calendar.times_at(steps[[0, -1]]).tolist()
    from_fit = int((steps - criterion.training_ends(everything)[rows.owners]).max())
    naive = criterion.naive_score(everything, contest.plan.learners[0].target, metric)
    return Ahead(criterion.horizon, from_fit, first, last, finite(naive), rows.positions)


def diebold_mariano(pair: Pair) -> PairTest | None:
    """None where the times are too few for their horizon."""
    assert pair.spreads is not None
    measure, ahead, behind = pair.spreads
    assert ahead.horizon is not None
    gaps = behind.losses[0] - ahead.losses[0]
    variance, df = variance_over_time(gaps, ahead.weights[0], ahead.horizon)
    if np.isnan(variance):
        return None
    return t_test(pair, measure, np.sqrt(variance) * (ahead.slope + behind.slope) / 2, df, _TEST)
