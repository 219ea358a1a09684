"""A search among mixed models takes the step that a comparison of them all would."""

import numpy as np
import pandas as pd
import pytest
from running import last


@pytest.mark.parametrize("seed", [47, 130, 142])
def test_a_step_that_moves_the_variance_to_another_peak(seed):
    """Large groups that are alike, and small ones that differ, give the likelihood two peaks."""
    rng, g = np.random.default_rng(seed), np.repeat(np.arange(6), [80, 80, 2, 2, 1, 1])
    of_groups = rng.normal(size=(6, 8))[g] * [1, 1, 5, 5, 0, 0, 0, 0]
    x = of_groups + rng.normal(size=(len(g), 8)) * [0, 0, 1, 1, 1, 1, 1, 1]
    y = (rng.normal(size=6) * [0, 0, 2, 2, 2, 2])[g] + rng.normal(size=len(g))
    table = pd.DataFrame(x).add_prefix("x").assign(g=g, y=y)
    subsets = [tuple(f"x{each}" for each in range(8) if each != out) for out in range(8)]

    def aic(terms):
        return last(f"fit y ~ {' + '.join(terms)} + (1 | g)", table).statistics["aic"]

    assert last("fit y ~ backward(x0..x7, 7) + (1 | g)", table).selected == min(subsets, key=aic)
