"""The test of one candidate's lead over another. This is the one place where it is chosen.

No test suits every pair. One on each row's loss sees best, but ignores that the fits vary too, and
so calls false leads between models that predict much alike. `TESTS` are tried in order, and the
first that suits the pair answers.
"""

from collections.abc import Callable

import numpy as np

from evalspec.criteria.criterion import Spread, errors_of
from evalspec.plan.criteria.given import is_given
from evalspec.statements.compare.contest import Pair, PairTest, t_test
from evalspec.statements.compare.horizons import diebold_mariano
from evalspec.statements.compare.likelihood_tests import across_families, nested, vuong
from evalspec.statements.compare.random_effects import on_boundary

_SLOW_ROWS = 20_000  # From here on, a user would wait for another pass over the rows.
_BEYOND_DOUBT = 1e-4
# Of the variance of the rows' differences. Where estimation explains more, the rows hide the rest.
_MOST_FROM_ESTIMATION = 0.5


def judge(pair: Pair) -> PairTest | None:
    """None where nothing can tell the lead from noise."""
    if pair.spreads and pair.spreads[1].horizon:  # No other test knows that forecasts overlap.
        return diebold_mariano(pair)
    return next(filter(None, (test(pair) for test in TESTS)), None)


def as_given(pair: Pair) -> PairTest | None:
    """Predictions that were not fitted here vary with the tested rows alone."""
    if not (found := pair.spreads) or not all(map(is_given, pair.entries)):
        return None
    measure, ahead, behind = found
    variance, df = (behind.units - ahead.units).uncertainty()
    metric = pair.contest.metric(measure)
    name = f"a paired t test of each {pair.contest.unit}'s loss"
    if metric and metric.name == "auc":
        name = "DeLong's test" + ("" if pair.contest.unit == "row" else f" by {pair.contest.unit}")
    return t_test(pair, measure, np.sqrt(variance) * _slope(ahead, behind), df, name)


def beyond_doubt(pair: Pair) -> PairTest | None:
    """On a large table, spares a sharper test where the most cautious one leaves no doubt."""
    test = corrected_t(pair) if len(pair.contest.rows) > _SLOW_ROWS else None
    return test if test and test.p < _BEYOND_DOUBT else None


def by_row(pair: Pair) -> PairTest | None:
    """For models that differ by far more than their estimates vary (Bayle and others, 2020).

    A parameter that costs c adds about 4c² to the variance of the summed differences. The rows
    show that much, but not the covariance between them, which is as much again.
    """
    contest, parameters = pair.contest, pair.parameters
    if not (found := pair.spreads) or parameters is None or contest.rows.times is not None:
        return None
    measure, ahead, behind = found
    metric = contest.metric(measure)
    if not metric or not metric.cost_of_parameter:
        return None
    variance, df = (behind.units - ahead.units).uncertainty()
    if contest.rows.classes is None:  # Long tails make a t test cautious, unless a class is rare.
        df = np.count_nonzero(ahead.units.weights) - 1.0
    cost = metric.cost_of_parameter((ahead.mean + behind.mean) / 2)
    if (clusters := contest.rows.clusters) is not None:
        # At worst, a group is one row many times over.
        cost *= len(clusters) / (clusters.max() + 1)
    slopes = max(1.0, sum(parameters) - 2)
    from_estimation = 4 * slopes * cost**2 / (len(contest.rows) * contest.rows_tested(measure))
    if not from_estimation <= _MOST_FROM_ESTIMATION * variance:
        return None
    error = np.sqrt(variance + (ahead.inflation - 1) * from_estimation) * _slope(ahead, behind)
    return t_test(pair, measure, error, df, f"a paired t test of each {contest.unit}'s loss")


def corrected_t(pair: Pair) -> PairTest | None:
    """Nadeau and Bengio's (2003), which is cautious enough for searches and learners."""
    if not (found := pair.spreads):
        return None
    measure, ahead, behind = found
    error, df = float(errors_of([behind], ahead)[0]), float(ahead.df)
    if pair.contest.rows.classes is not None:
        # Stratified folds are more alike than samples are, and a rare class has few rows to go by.
        variance, unit_df = (behind.units - ahead.units).uncertainty()
        error = max(error, np.sqrt(variance * ahead.inflation) * _slope(ahead, behind))
        df = min(df, unit_df)
    name = "a paired t test of held-out errors, corrected for the overlap of the training sets"
    test = t_test(pair, measure, max(error, _least_error(pair, measure, ahead)), df, name)
    metric = pair.contest.metric(measure)
    if test and metric and metric.chance is not None and ahead.mean < behind.mean > metric.chance:
        # Without a signal, cross-validation scores below chance: what the training rows have more
        # of, the fold has less of. That part of a lead is no evidence.
        share = max(0.0, metric.chance - ahead.mean) / (behind.mean - ahead.mean)
        weaker = t_test(pair, measure, error / share, df, name) if share else None
        return test._replace(p=weaker.p if weaker else 1.0)
    return test


def _least_error(pair: Pair, measure: int, spread: Spread) -> float:
    """What estimation alone gives. Folds hide it when the extra estimates happen to be near 0."""
    metric, parameters, contest = pair.contest.metric(measure), pair.parameters, pair.contest
    if not (metric and metric.cost_of_parameter and parameters):
        return 0.0
    cost = metric.cost_of_parameter(spread.mean)
    variance = 2 * abs(parameters[0] - parameters[1]) * cost**2 * spread.inflation
    return (
        float(np.sqrt(variance / len(contest.rows) / contest.rows_tested(measure))) * spread.slope
    )


def _slope(ahead: Spread, behind: Spread) -> float:
    return (ahead.slope + behind.slope) / 2


TESTS: tuple[Callable[[Pair], PairTest | None], ...] = (
    as_given,
    across_families,
    on_boundary,
    beyond_doubt,
    nested,
    by_row,
    corrected_t,
    vuong,
)
