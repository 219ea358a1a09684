"""A model's formula for the gradient of its predictions, against moving each estimate."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from panels import TABLE
from running import last

from evalspec.learners.inference import Inference

ROWS = TABLE.assign(
    grade=np.digitize(TABLE.y, [-1, 0, 2]),
    event=(TABLE.y > 0) * 1,
    days=np.exp(-TABLE.y / 4),
    visits=TABLE["count"] * (TABLE.index % 4 > 0),
)


@pytest.mark.parametrize(
    "model",
    [
        "grade ~ poly(x, 2) + kind as ordinal",
        "event ~ x + kind as ordinal(cloglog)",
        "visits ~ x + kind + zero(z + kind) as zinb",
        "Surv(days, event) ~ x * kind",
        "y ~ x + kind as quantile(0.3)",
        "event ~ x + kind + (1 | firm) as binomial",
        "y ~ x + kind + (x | firm)",
        "count ~ s(x) + z + kind + offset(log(w)) as poisson",
    ],
)
def test_effects_have_the_errors_that_moving_each_estimate_gives(model, monkeypatch):
    spec = f"fit {model}; effects"
    kind = type(last(f"fit {model}", ROWS).final.fit.inference)
    with monkeypatch.context() as patched:
        patched.setattr(kind, "predict_each", None)
        found = last(spec, ROWS).table["se"]
    monkeypatch.setattr(kind, "summed_gradients", Inference.summed_gradients)

    assert found.notna().all()
    assert_allclose(found, last(spec, ROWS).table["se"], rtol=1e-3)
