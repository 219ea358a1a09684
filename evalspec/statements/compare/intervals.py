"""The 95% interval of a score: the error that the model can be expected to make on new rows."""

import numpy as np

from evalspec.arrays import Floats
from evalspec.criteria.criterion import Spread
from evalspec.metrics import Metric
from evalspec.statements.compare.contest import Contest
from evalspec.statements.compare.result import SIGNIFICANCE
from evalspec.student import critical

# The rows' losses are correlated, since each row trains the fits that predict the others, so their
# spread understates the variance (Bates, Hastie and Tibshirani, 2024). benchmarks/verdict.py
# measures the coverage that these two allowances give.
_PER_PARAMETER = 2  # Times the parameters for each independent unit.
_UNSTABLE = 0.4  # For searches and learners, and for scores that jump, such as an error rate.


def interval(
    contest: Contest, measure: int, candidate: int, loss: float | None = None
) -> tuple[float, float] | None:
    """About the candidate's mean loss, or about `loss`; in the units of the score."""
    metric = contest.metric(measure)
    spread = contest.standings[measure].assessments[candidate].spread
    if metric is None or spread is None:
        return None
    variance, df = spread.uncertainty
    loss = spread.mean if loss is None else loss
    variance *= _inflation(metric, spread, contest.parameters(candidate))
    if metric.name == "r2":  # Where the fit is good, the response's variance varies apart from it.
        variance *= max(1, 2 * metric.finish(loss, spread.response_variance))
    quantile = critical(df, 1 - SIGNIFICANCE)
    if metric.bounds == (0, 1):
        size = loss * (1 - loss) / variance if variance > 0 and 0 < loss < 1 else 0
        ends = _wilson(loss, size or _fewest(contest, measure, metric, spread), quantile)
    elif metric.bounds[0] == 0 and loss > 0:
        # A mean of positive losses is skewed, and its standard error is small when it is small.
        ends = loss * np.exp(np.array([-1, 1]) * quantile * np.sqrt(variance) / loss)
    else:
        ends = loss + np.array([-1, 1]) * quantile * np.sqrt(variance)
    lower, upper = np.sort(
        [metric.finish(each, spread.response_variance) for each in ends]
    ).tolist()
    return (lower, upper) if np.isfinite([lower, upper]).all() else None


def _inflation(metric: Metric, spread: Spread, parameters: float | None) -> float:
    if parameters == 0:
        return 1.0
    units = int(np.count_nonzero(spread.units.weights))
    extra = _UNSTABLE if parameters is None else _PER_PARAMETER * parameters / max(units, 1)
    if metric.classifies or metric.ranks:
        extra = max(extra, _UNSTABLE)
    return float(1 + min(extra, 1) * min(spread.inflation - 1, 1))


def _fewest(contest: Contest, measure: int, metric: Metric, spread: Spread) -> float:
    """The trials behind a score of 0 or 1, whose losses show no spread."""
    units, classes = float(np.count_nonzero(spread.units.weights)), contest.rows.classes
    if not metric.is_joint or classes is None:
        return units
    return min(units, int(np.bincount(classes).min()) * contest.rows_tested(measure) / len(classes))


def _wilson(share: float, trials: float, quantile: float) -> Floats:
    added = quantile**2 / trials
    reach = np.sqrt(added * share * (1 - share) + added**2 / 4)
    return ((share + added / 2 + np.array([-reach, reach])) / (1 + added)).clip(0, 1)
