"""What holds of a family whatever the units of its response or of its weights."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from running import advice, estimates, last, notes
from tables_for_models import simulated


def test_an_inverse_link_finds_the_optimum_where_its_first_step_gives_negative_means():
    rng = np.random.default_rng(3)
    x = rng.normal(size=60)
    table = pd.DataFrame({"x": x, "y": rng.gamma(2, np.exp(2 * x))})

    intercept, slope = estimates(last("fit y ~ x as gamma(inverse)", table))

    means = 1 / (intercept + slope * x)
    assert means.min() > 0
    assert_allclose([means.sum(), means @ x], [table.y.sum(), table.y @ x], rtol=1e-8)


def test_the_scale_of_the_weights_cannot_pick_the_family():
    spec, table = "compare amount ~ x as {gaussian, gamma} %s with weights = w", simulated()

    assert "as precisions" in advice(spec % "by aic", table)
    assert "as precisions" in notes(last(spec % "", table), "likelihoods-left-out")
