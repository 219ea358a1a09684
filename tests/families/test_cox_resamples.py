"""The compiled loop for Cox resamples, against a full search on each resample's own rows."""

import numpy as np
import pytest

from evalspec.learners.parametric.partial_likelihood import PartialLikelihood
from evalspec.solvers.maximise import maximise


@pytest.mark.parametrize(("n", "strata", "times"), [(3000, 1, 10**6), (400, 1, 8), (400, 40, 30)])
def test_each_resample_reaches_its_own_peak(n, strata, times):
    rng = np.random.default_rng(n + strata)
    x = rng.normal(size=(3, n)) + rng.normal(size=n)
    time = np.ceil(times * -np.expm1(-rng.exponential(np.exp([-0.5, 0.3, 0] @ x))))
    stratum, events = rng.integers(strata, size=n), rng.random(n) < 0.7
    order, weights = np.lexsort((-time, stratum)), rng.uniform(0.5, 2, n)
    x, stratum, time, extents = x[:, order], stratum[order], time[order], np.abs(x).max(axis=1)

    def fitted(counts):
        rows = counts > 0
        by_row = (each[rows] for each in (stratum, time, events, counts, counts * weights))
        likelihood = PartialLikelihood(x[:, rows], 0.0, *by_row)
        return likelihood, maximise(likelihood.derivatives, np.zeros(3), extents).point

    whole, peak = fitted(np.ones(n))
    drawn = rng.multinomial(n, np.full(n, 1 / n), size=20).astype(float)
    expected = np.array([fitted(counts)[1] for counts in drawn])

    found = whole.resampler(peak, 3e-3 / extents)(drawn)

    assert (np.abs(found - expected) < 1e-3 * expected.std(axis=0)).all()
