"""A curve's default errors allow for the penalties that REML did not choose."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from running import last

from evalspec.learners.smooth.other_penalties import spread_over_penalties
from evalspec.solvers.reml import Smoothed


def test_the_spread_is_that_of_a_loop_over_penalties():
    rng, shape = np.random.default_rng(0), np.array([0, 0, 1.0, 20, 300])
    x = rng.normal(size=(80, 5))
    gram, products = x.T @ x, x.T @ (x @ [1, 1, 0.2, 0.1, 0] + rng.normal(size=80))

    def at(factor):
        inverse = np.linalg.inv(gram + np.diag(factor * shape))
        deviance = (
            -products @ inverse @ products - np.linalg.slogdet(inverse)[1] - 3 * np.log(factor)
        )
        return inverse @ products, inverse, deviance, np.trace(inverse @ gram)

    fits, inverses, deviances, edfs = map(
        np.array, zip(*map(at, np.geomspace(1e-4, 1e7, 400)), strict=True)
    )
    weights = np.exp((deviances.min() - deviances) / 2) * -np.gradient(edfs)
    flat, inverse, *_ = at(1e9)
    spreads = inverses - inverse + (fits - flat)[:, :, None] * (fits - flat)[:, None]
    expected = np.average(spreads, axis=0, weights=weights)[1:, 1:]

    found = spread_over_penalties(Smoothed(flat, 1e9 * shape, gram), slice(1, 5), shape[1:], 1)

    assert_allclose(found, expected, atol=0.02 * expected.max())


@pytest.mark.parametrize("slope", [0, 1e4])
def test_only_the_default_band_of_a_flattened_curve_is_wider_than_a_lines(slope):
    x = np.linspace(0, 1, 200)
    table = pd.DataFrame({"x": x, "y": slope * x + np.resize([1.0, -1], 200)})
    default, own = (last(f"fit y ~ s(x) {each}", table) for each in ("", "with se = classical"))
    bands = [each.exhibits[1].series[0] for each in (default, own)]

    wider, narrower = ((each.upper - each.lower) / 2 for each in bands)
    assert narrower[100] < 0.01 < 0.05 < wider[100] < 0.3
