"""Tests of a lead that rest on the fits to all rows, and so need no rows held out.

Their null hypothesis is not that a coefficient is 0, but that the two models predict new rows
equally well. An extra term must first repay the noise that estimating it adds.
"""

from typing import NamedTuple

import numpy as np

from evalspec.arrays import sums_by
from evalspec.criteria.in_sample import Information
from evalspec.criteria.other_table import OtherTable
from evalspec.criteria.units import UnitLosses, independent_parts
from evalspec.design.nesting import spans
from evalspec.plan.candidates import Entry
from evalspec.plan.recipes.recipe import PlainRecipe
from evalspec.resampling.splits import ChosenRows
from evalspec.statements.compare.contest import Pair, PairTest

_TRAINED = 0.9  # The share of the rows at which two models are to break even, as in ten folds.
_GAIN_PER_DF = 5


class _Gain(NamedTuple):
    """Twice the log likelihood ratio of the leader to the rival."""

    total: float
    variance: float  # From its independent units; NaN where a fit cannot part its likelihood.
    units: int
    df: float  # Of the variance.
    design_effect: float  # How much weights and dependence multiply the cost of a parameter.


def nested(pair: Pair) -> PairTest | None:
    """For a leader that holds all the rival's terms: a Wald test against equal prediction error.

    q extra parameters break even at a noncentrality of q × rows ÷ training rows. The likelihood
    ratio is scaled by its own sandwich variance (Rao and Scott, 1984), which for one parameter
    gives the robust Wald statistic and for more is never larger.
    """
    from scipy.special import ncfdtr

    parameters = pair.parameters
    if not parameters or (extra := parameters[0] - parameters[1]) <= 0:
        return None
    if not (holds(*pair.entries) and _follows_likelihood(pair) and (gain := _gain(pair))):
        return None
    n = len(pair.contest.rows)
    statistic, df = max(gain.total, 0.0), min(n - parameters[0], gain.df)
    if np.isfinite(gain.variance):
        statistic = 4 * statistic**2 / gain.variance * (n - parameters[0]) / n
    elif pair.contest.unit != "row" or pair.contest.rows.weights is not None:
        return None
    if df < 1 or (trained := _TRAINED * n - parameters[0]) <= 0:
        return None
    below = np.nan_to_num(ncfdtr(extra, df, extra * n / trained, statistic / extra), nan=1.0)
    name = "a robust Wald test of the extra terms, against equal prediction error"
    return PairTest(pair.contest.plan.deciding, min(1.0, float(2 * (1 - below))), name)


def vuong(pair: Pair) -> PairTest | None:
    """Vuong's (1989) test with AIC's correction, and with the variance that estimation adds."""
    from scipy.special import stdtr

    parameters = pair.parameters
    if not (parameters and _follows_likelihood(pair) and (gain := _gain(pair))):
        return None
    cost = gain.design_effect
    lead = gain.total - (1 + 1 / _TRAINED) * cost * (parameters[0] - parameters[1])
    slopes = max(1.0, sum(parameters) - 2)
    error = np.sqrt(gain.variance + 2 * slopes * cost**2)
    if not np.isfinite(p := 2 * stdtr(gain.units - 1, -lead / error)):
        return None
    return PairTest(pair.contest.plan.deciding, min(1.0, float(p)), "Vuong's test")


def across_families(pair: Pair) -> PairTest | None:
    """Families differ most in their spread, which a likelihood sees and a held-out mean misses."""
    first, second = (each.response.target.family for each in pair.entries)
    deciding = pair.contest.criterion(pair.contest.plan.deciding)
    return vuong(pair) if first != second and isinstance(deciding, Information) else None


def holds(larger: Entry, smaller: Entry) -> bool:
    """Whether the one can fit whatever the other can."""
    if not all(isinstance(each.recipe, PlainRecipe) for each in (larger, smaller)):
        return False
    whole, part = larger.recipe.side, smaller.recipe.side
    return (
        larger.response is smaller.response
        and whole.intercept >= part.intercept
        and {each.key for each in whole.offsets} == {each.key for each in part.offsets}
        and {each.label for each in whole.specials} == {each.label for each in part.specials}
        and spans(whole.terms, part.terms)
    )


def _follows_likelihood(pair: Pair) -> bool:
    """Whether a better likelihood on these rows means a better score by the deciding measure.

    It does not for another table or a later time, nor for a metric such as AUC.
    """
    contest = pair.contest
    deciding = contest.plan.deciding
    criterion, metric = contest.criterion(deciding), contest.metric(deciding)
    if not all("likelihood" in each.offers for each in pair.entries):
        return False
    if metric is None:
        return True
    is_elsewhere = isinstance(criterion, OtherTable) or contest.rows.times is not None
    is_elsewhere |= isinstance(getattr(criterion, "splitter", None), ChosenRows)
    is_alike = pair.entries[0].response is pair.entries[1].response
    return is_alike and metric.cost_of_parameter is not None and not is_elsewhere


def _gain(pair: Pair) -> _Gain | None:
    ahead, behind = (pair.contest.fit(each) for each in (pair.leader, pair.rival))
    first, second, rows = ahead.likelihood, behind.likelihood, pair.contest.rows
    if first is None or second is None or ahead.separated or behind.separated:
        return None
    if not np.isfinite(total := 2 * (first.log_likelihood - second.log_likelihood)):
        return None
    if ahead.log_densities is None or behind.log_densities is None:
        return _Gain(total, np.nan, len(rows), len(rows) - 1, 1.0)
    gains = 2 * (ahead.log_densities - behind.log_densities)
    # Where a few rows hold most of the variance, it has few degrees of freedom.
    of_mean, df = UnitLosses(gains, np.ones(len(rows))).uncertainty()
    by_row = variance = of_mean * len(rows) ** 2
    units = len(rows)
    if rows.times is not None or rows.clusters is not None:
        labels = independent_parts(rows, np.arange(len(rows)))
        summed = UnitLosses(sums_by(labels, gains), sums_by(labels, np.ones(len(rows))))
        of_mean, df = summed.uncertainty()
        variance, units = of_mean * len(rows) ** 2, len(summed.sums)
    if not variance > 0:
        return None
    effect = max(1.0, variance / by_row)
    if rows.weights is not None and ahead.target.family.weights_are_counts:
        effect *= rows.weights @ rows.weights / rows.weights.sum()
    # The long tail of a great gain is that of the signal, and is no reason for doubt.
    df = min(units - 1, max(df, total / effect / _GAIN_PER_DF))
    return _Gain(total, variance, units, df, effect)
