"""What a score would be without any predictor: from the mean, or from the commonest class."""

import numpy as np

from evalspec.arrays import Floats
from evalspec.criteria.criterion import variance_of
from evalspec.criteria.held_out import CrossValidation
from evalspec.criteria.other_table import OtherTable
from evalspec.metrics import Metric, Tested
from evalspec.results.common import finite
from evalspec.statements.compare.contest import Contest


def baseline(contest: Contest, measure: int, metric: Metric | None) -> float | None:
    """On the rows that the measure tests. The mean is that of the training rows."""
    target = contest.plan.learners[0].target
    if metric is None or metric.needs or metric.ideal is not None:
        return None
    if metric.chance is not None:
        return float(metric.finish(metric.chance, np.nan))
    observed, predicted, weights = _unaided(contest, measure)
    if metric.ranks:
        return float(weights @ observed / weights.sum())
    if metric.name == "pinball":
        predicted = np.full(len(observed), _overall_quantile(contest))
    if metric.classifies:
        ends = (-np.inf, np.inf) if predicted.ndim == 1 else None  # Beyond any threshold.
        predicted = np.where(predicted > 0.5, ends[1], ends[0]) if ends else predicted
    losses = metric.loss(Tested(observed, predicted, weights, target.family.scoring_deviance))
    variance = variance_of(observed, weights) if metric.name == "r2" else np.nan
    return finite(metric.finish(weights @ losses / weights.sum(), variance))


def _overall_quantile(contest: Contest) -> float:
    candidates = contest.plan.candidates
    targets = [entry.response.target for entry in candidates.entries]
    tau = max(each.family.quantile or 0 for each in targets)
    weights = candidates.everything.weights
    return float(np.quantile(targets[0].observed, tau, weights=weights, method="inverted_cdf"))


def _unaided(contest: Contest, measure: int) -> tuple[Floats, Floats, Floats]:
    """The tested rows' responses, the means or the classes' shares, and the weights."""
    criterion, everything = contest.criterion(measure), contest.plan.candidates.everything
    target = contest.plan.learners[0].target
    observed, weights = target.observed, everything.weights
    columns = observed[None]
    if target.width > 1:
        columns = (observed == np.arange(target.width + 1)[:, None]).astype(float)
    sums, total = (columns @ weights)[:, None], everything.total_weight
    if isinstance(criterion, CrossValidation):
        criterion = criterion.shown(everything)
        tested = criterion.all_splits(everything).tested
        totals = criterion.training_totals(everything, np.vstack([columns * weights, weights]))
        means = (totals[:-1] / totals[-1]).take(tested.owners, axis=1)
        rescaling = np.broadcast_to(criterion.rescaling(everything, tested), len(tested))
        observed, weights = tested.pick(observed), tested.pick(weights) * rescaling[tested.owners]
    else:
        if isinstance(criterion, OtherTable):
            observed, own = criterion.observed, criterion.rows.weights
            weights = np.ones(len(observed)) if own is None else own
        means = np.broadcast_to(sums / total, (len(sums), len(observed)))
    return observed, means.T if target.width > 1 else means[0], weights
