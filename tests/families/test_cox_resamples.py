"""The compiled loop for Cox resamples, against a full search on each resample's own rows."""

from itertools import permutations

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


def test_a_resample_with_no_peak_is_left_to_a_full_search():
    rng, n, lacking = np.random.default_rng(0), 15, 0
    for _ in range(100):
        treated, events = rng.permutation(n) < 3, rng.random(n) < 0.7
        drawn = np.vstack([np.ones(n), rng.multinomial(n, np.full(n, 1 / n), size=100)])
        # There is a peak if each arm has an event while the other is at risk. Times descend.
        in_arm = [(drawn > 0) & (treated == arm) for arm in (True, False)]
        falls = [(a & events & (b.cumsum(axis=1) > 0)).any(axis=1) for a, b in permutations(in_arm)]
        if not (has_peak := falls[0] & falls[1])[0]:
            continue
        x, times = (treated - 0.2)[None], -np.arange(n, dtype=float)
        whole = PartialLikelihood(x, 0.0, np.zeros(n, int), times, events, drawn[0], drawn[0])
        peak = maximise(whole.derivatives, np.zeros(1), np.array([0.8])).point

        assert np.isnan(whole.resampler(peak, np.array([3e-3 / 0.8]))(drawn[~has_peak])).all()
        lacking += (~has_peak).sum()
    assert lacking > 1000
