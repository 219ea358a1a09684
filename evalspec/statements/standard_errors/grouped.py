"""Standard errors of rows in groups: the jackknife."""

import numpy as np

from evalspec.arrays import Floats
from evalspec.learners.fit import Fit
from evalspec.learners.learner import Learner
from evalspec.resampling.samples import RowSets, Sample, Samples
from evalspec.results.common import Uncertainty
from evalspec.workers import Workers

_MOST_CHUNKS = 48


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
