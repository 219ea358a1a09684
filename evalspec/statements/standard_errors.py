"""The covariance of a fit's coefficients, as the declared structure demands."""

from collections.abc import Callable

import numpy as np

from evalspec.arrays import Floats
from evalspec.learners.fit import Fit
from evalspec.learners.inference import Inference
from evalspec.learners.learner import Learner
from evalspec.resampling.samples import RowSets, Sample, Samples
from evalspec.results.common import Uncertainty
from evalspec.workers import Workers

_MOST_CHUNKS = 48


def uncertainty_of(
    fitted: Fit, frozen: Callable[[], Learner], workers: Workers
) -> Uncertainty | None:
    """The one source of standard errors. They take the fit's terms as fixed beforehand.

    `frozen` makes a learner of those terms that keeps the bases and scales of all the rows.
    """
    inference, rows = fitted.inference, fitted.sample.rows
    if inference is None:
        return None
    if rows.times is not None:
        return newey_west(inference, fitted)
    if rows.groups is not None:
        return jackknife(frozen(), fitted, workers)
    return classical(inference)


def classical(inference: Inference) -> Uncertainty:
    return Uncertainty(inference.covariance, inference.df, "classical standard errors", True)


def jackknife(frozen: Learner, fitted: Fit, workers: Workers) -> Uncertainty:
    """A coefficient that some group alone determines gets NaN."""
    sample, groups = fitted.sample, fitted.sample.rows.groups
    assert groups is not None and fitted.coefficients is not None
    estimates = fitted.coefficients.values
    count = int(groups.max()) + 1
    each = RowSets.by_label(np.arange(len(groups)), groups, count)
    batch = frozen.batch_size(len(groups), len(estimates) // fitted.target.width)
    step = max(batch, -(-count // _MOST_CHUNKS))
    chunks = [range(start, min(start + step, count), batch) for start in range(0, count, step)]
    draws = np.vstack(
        list(workers.map(_without_groups, (frozen, sample, each), chunks, "jackknife"))
    )
    moves = (draws - estimates)[:, ~np.isnan(estimates)]
    description = f"jackknife standard errors over {count:,} groups"
    return Uncertainty(moves.T @ moves * (count - 1) / count, count - 1, description)


def _without_groups(shared: tuple[Learner, Sample, RowSets], chunk: range) -> Floats:
    learner, sample, groups = shared
    reference, draws = sample.cache.get((learner, "all rows"), lambda: learner.fit(sample)), []
    for start in chunk:
        samples = Samples(sample, groups.between(start, min(start + chunk.step, chunk.stop)))
        draws.append(learner.fit_many(samples).coefficients(reference))
        samples.cache.clear()
    return np.vstack(draws)


def newey_west(inference: Inference, fitted: Fit) -> Uncertainty:
    """Bartlett weights, over the scores summed within each time."""
    from statsmodels.stats.sandwich_covariance import S_hac_simple

    n, times = fitted.sample.n, fitted.sample.rows.times
    assert times is not None and fitted.parameters is not None
    firsts = np.flatnonzero(np.diff(times, prepend=-1))
    lag = _andrews_lag(np.add.reduceat(inference.score_residuals, firsts))
    covariance = S_hac_simple(np.add.reduceat(inference.influence, firsts), lag)
    description = f"Newey-West standard errors with a lag of {lag}"
    # However many rows share them, a few times tell little about the errors.
    df = inference.df if len(firsts) == len(times) else len(firsts) - 1
    return Uncertainty(covariance * n / (n - fitted.parameters), df, description)


def _andrews_lag(residuals: Floats) -> int:
    """Andrews' (1991) rule for the Bartlett kernel, from the residuals' first autocorrelation."""
    rho = (residuals[1:] * residuals[:-1]).sum() / (residuals**2).sum()
    rho = np.clip(np.nan_to_num(rho), -0.97, 0.97)
    alpha = 4 * rho**2 / ((1 - rho) ** 2 * (1 + rho) ** 2)
    return min(len(residuals) - 1, int(1.1447 * (alpha * len(residuals)) ** (1 / 3)))
