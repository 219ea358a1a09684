"""Intervals are R's, and their Monte Carlo errors are the spread over seeds."""

import numpy as np
import pytest
from scipy import signal, stats

from evalspec.resampling.dependence import block_length, strongest_correlation
from evalspec.resampling.intervals import INTERVALS, Evidence

HOURS = np.array([3, 5, 7, 18, 43, 85, 91, 98, 100, 130, 230, 487])


# From R 4.2.2: boot.ci(b, 0.9, L = empinf(b, type = "jack")), with these draws as b$t.
@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("normal", (42.4349112334768, 175.272068615911)),
        ("basic", (32.6502023847217, 166.518773564813)),
        ("studentized", (45.5463595615456, 183.929516748648)),
        ("percentile", (49.6478931018541, 183.516464281945)),
        ("bca", (62.7940110542445, 226.269429132505)),
    ],
)
def test_intervals_equal_those_of_r_on_the_same_draws(kind, expected):
    steps, influence = np.arange(1, 200), HOURS - HOURS.mean()
    draws = stats.gamma.ppf(steps * 0.618034 % 1, 7, scale=107 / 7)
    evidence = Evidence(
        HOURS.mean(),
        draws,
        acceleration=(influence**3).sum() / (6 * (influence**2).sum() ** 1.5),
        scale=np.sqrt(1300),
        scales=np.sqrt(1200 + 9 * (draws - 100) + 100 * np.sin(steps)),
    )

    ends = INTERVALS[kind].ends(evidence, 0.9)

    assert [end.value for end in ends] == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("kind", INTERVALS)
def test_monte_carlo_errors_are_within_a_quarter_of_the_spread_over_seeds(kind):
    found, stated = [], []
    for seed in range(200):
        draws = np.random.default_rng(seed).gamma(20, size=2000)
        evidence = Evidence(20, draws, 0.04, (1.1, 20), np.sqrt(20), np.sqrt(draws))
        lower, upper = INTERVALS[kind].ends(evidence, 0.95)
        found.append((evidence.se, lower.value, upper.value))
        stated.append((evidence.se_error, lower.error, upper.error))

    assert np.mean(stated, axis=0) == pytest.approx(np.std(found, axis=0), rel=0.25)


def test_bca_counts_ties_as_half():
    draws = np.repeat([1.0, 2, 3, 4, 5], [50, 150, 600, 150, 50])

    lower, upper = INTERVALS["bca"].ends(Evidence(3 + 4e-16, draws, acceleration=0), 0.8)

    assert (lower.value, upper.value) == (2, 4)


def series(phi, n, seed):
    noise = np.random.default_rng(seed).normal(size=n + 100)
    return signal.lfilter([1], [1, -phi], noise)[100:]


@pytest.mark.parametrize(("is_stationary", "constant"), [(True, 1), (False, 1.5)])
def test_the_block_length_nears_the_best_one_for_an_autoregression(is_stationary, constant):
    phi, n = 0.7, 100_000
    best = (constant * (2 * phi / (1 - phi**2)) ** 2 * n) ** (1 / 3)

    assert block_length(series(phi, n, 0), is_stationary) == pytest.approx(best, rel=0.15)


def test_serial_correlation_is_found_where_it_is_strong_and_seldom_elsewhere():
    def share(draw):
        rows = [np.arange(len(draw(0)))]
        return np.mean([bool(strongest_correlation([draw(seed)], rows)) for seed in range(400)])

    assert share(lambda seed: series(0.5, 200, seed)) > 0.99
    assert share(lambda seed: series(0, 200, seed)) <= 0.02
    assert share(lambda seed: series(0, 25, seed)) <= 0.02
    assert share(lambda seed: np.random.default_rng(seed).standard_cauchy(60)) <= 0.02
