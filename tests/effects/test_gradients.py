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
        "y ~ s(x) + kind",
        "y ~ x * kind",
        "factor(grade) ~ x + kind",
        "count ~ poly(x, 2) as poisson",
        "count ~ poly(x, 2) + absorb(firm) as poisson",
        "y ~ x + kind + absorb(firm + year)",
    ],
)
def test_errors_are_those_that_moving_each_estimate_gives(model, monkeypatch):
    def errors():
        effects = last(f"fit {model}; effects", ROWS).table["se"]
        means = last(f"fit {model}; predict using data", ROWS).table
        return np.r_[effects, means["mean_upper"] - means["mean_lower"]]

    kind = type(last(f"fit {model}", ROWS).final.fit.inference)
    with monkeypatch.context() as patched:
        patched.setattr(kind, "predict", None)
        found = errors()
    monkeypatch.setattr(kind, "gradients", Inference.gradients)

    assert (found > 0).all()
    assert_allclose(found, errors(), rtol=1e-3)
