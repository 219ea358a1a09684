"""`result.model` of a fit that has no standard errors."""

import numpy as np
import pytest
from running import last, random_table


@pytest.mark.parametrize("terms", ["x + s(z)", "x + z + absorb(g)"])
def test_a_perfect_fit_has_a_summary(terms):
    table = random_table(["x", "z"], 60).assign(g=np.arange(60) % 4).eval("y = 2 * x + z")
    model = last(f"fit y ~ {terms}", table).model

    assert model.params["x"] == pytest.approx(2) and model.bse.isna().all()
    assert "2.0000" in str(model.summary())
