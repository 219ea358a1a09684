"""A summary of counted rows is the summary of those rows written out."""

import numpy as np
import pytest

from evalspec.expressions.summaries import SCORES, SUMMARIES


def alpha(x, y):
    (xx, xy), (_, yy) = np.cov(x, y)
    return (yy - xy) / (xx + yy - 2 * xy)


PLAIN = {
    "mean": np.mean,
    "median": np.median,
    "var": lambda x: np.var(x, ddof=1),
    "sd": lambda x: np.std(x, ddof=1),
    "cov": lambda x, y: np.cov(x, y)[0, 1],
    "cor": lambda x, y: np.corrcoef(x, y)[0, 1],
    "quantile": lambda x: np.quantile(x, 0.83),
    "min": np.min,
    "max": np.max,
    "sum": np.sum,
    "count": len,
    "alpha": alpha,
}


@pytest.mark.parametrize("name", sorted(SUMMARIES.keys() - SCORES.keys()))
@pytest.mark.parametrize("rows", [9, 2000])
def test_each_summary_equals_numpy_on_repeated_rows(name, rows):
    rng, function = np.random.default_rng(0), SUMMARIES[name]
    columns = (1e6 + rng.lognormal(size=(len(function.columns), rows))).round(2)
    counts = rng.poisson(1.5, (8, rows))
    # Two samples lie far to one side, where a quantile is not near the data's.
    counts[0] *= columns[0] > np.median(columns[0])
    counts[1] *= columns[0] < np.median(columns[0])

    found = function.compute(counts * 1.0, *columns, *[0.83] * bool(function.parameter))

    expected = [PLAIN[name](*np.repeat(columns, each, axis=1)) for each in counts]
    assert found == pytest.approx(expected, rel=1e-8)


def test_a_sample_of_one_value_has_a_variance_of_exactly_zero():
    x = np.array([0.1, 0.7, 0.7, 0.3, 0.2])

    assert SUMMARIES["var"].compute(np.array([[0.0, 4, 3, 0, 0], [1, 1, 1, 1, 1]]), x)[0] == 0


def test_an_outlier_costs_no_digits_in_the_samples_that_lack_it():
    x = np.array([1e12, 0.1, 0.2, 0.3, 0.4])

    found = SUMMARIES["var"].compute(np.array([[1.0, 1, 1, 1, 1], [0, 1, 1, 1, 1]]), x)

    assert found[1] == pytest.approx(np.var(x[1:], ddof=1), rel=1e-12)
