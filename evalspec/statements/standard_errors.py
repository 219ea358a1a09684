"""The covariance of a fit's coefficients, as the declared structure demands."""

from dataclasses import dataclass

import numpy as np

from evalspec.arrays import Floats
from evalspec.learners.learner import Learner
from evalspec.learners.linear.fit import LinearFit
from evalspec.learners.linear.presentation import Refit
from evalspec.learners.linear.replicates import coefficient_draws
from evalspec.resampling.samples import RowSets, Sample, Samples
from evalspec.workers import Workers

_MOST_CHUNKS = 48


@dataclass(frozen=True)
class Uncertainty:
    covariance: Floats
    freedom: float  # Of the t distribution; infinite for the normal.
    description: str
    is_classical: bool = False


def classical(refit: Refit, fitted: LinearFit) -> Uncertainty:
    return Uncertainty(refit.covariance(), _freedom(fitted), "classical standard errors", True)


def _freedom(fitted: LinearFit) -> float:
    return fitted.sample.n - fitted.parameters if fitted.target.family.has_dispersion else np.inf


def jackknife(frozen: Learner, fitted: LinearFit, workers: Workers) -> Uncertainty:
    """A coefficient that some group alone determines gets NaN."""
    sample, groups = fitted.sample, fitted.sample.rows.groups
    assert groups is not None
    count = int(groups.max()) + 1
    each = RowSets.by_label(np.arange(len(groups)), groups, count)
    batch = frozen.batch_size(len(groups), len(fitted.columns))
    step = max(batch, -(-count // _MOST_CHUNKS))
    chunks = [range(start, min(start + step, count), batch) for start in range(0, count, step)]
    draws = np.vstack(
        list(workers.map(_without_groups, (frozen, sample, each), chunks, "jackknife"))
    )
    is_kept = np.tile(np.isin(fitted.columns, fitted.kept), len(fitted.slopes))
    moves = (draws - fitted.coefficients().ravel())[:, is_kept]
    description = f"jackknife standard errors over {count:,} groups"
    return Uncertainty(moves.T @ moves * (count - 1) / count, count - 1, description)


def _without_groups(shared: tuple[Learner, Sample, RowSets], chunk: range) -> Floats:
    learner, sample, groups = shared
    reference, draws = sample.cache.get((learner, "all rows"), lambda: learner.fit(sample)), []
    for start in chunk:
        samples = Samples(sample, groups.between(start, min(start + chunk.step, chunk.stop)))
        draws.append(coefficient_draws(learner.fit_many(samples), reference))
        samples.cache.clear()
    return np.vstack(draws)


def newey_west(refit: Refit, fitted: LinearFit) -> Uncertainty:
    """Bartlett weights, over the scores summed within each time."""
    from statsmodels.stats.sandwich_covariance import S_hac_simple

    sample, times = fitted.sample, fitted.sample.rows.times
    assert times is not None
    by_row = fitted.target.family.derivatives(
        fitted.target.y, fitted.linear(slice(None)), fitted.theta
    )[0]
    by_row = by_row * sample.weights
    scores = (by_row.T[:, :, None] * refit.space.orthonormal()[:, None]).reshape(len(times), -1)
    firsts = np.flatnonzero(np.diff(times, prepend=-1))
    lag = _andrews_lag(np.add.reduceat(by_row.T, firsts))
    bread = refit.estimates.covariance / refit.estimates.dispersion
    meat = (
        S_hac_simple(np.add.reduceat(scores, firsts), lag)
        * sample.n
        / (sample.n - fitted.parameters)
    )
    description = f"Newey-West standard errors with a lag of {lag}"
    # However many rows share them, a few times tell little about the errors.
    freedom = _freedom(fitted) if len(firsts) == len(times) else len(firsts) - 1
    return Uncertainty(refit.covariance(bread @ meat @ bread), freedom, description)


def _andrews_lag(residuals: Floats) -> int:
    """Andrews' (1991) rule for the Bartlett kernel, from the residuals' first autocorrelation."""
    rho = (residuals[1:] * residuals[:-1]).sum() / (residuals**2).sum()
    rho = np.clip(np.nan_to_num(rho), -0.97, 0.97)
    alpha = 4 * rho**2 / ((1 - rho) ** 2 * (1 + rho) ** 2)
    return min(len(residuals) - 1, int(1.1447 * (alpha * len(residuals)) ** (1 / 3)))
