"""A fold's spline, fitted from moments, predicts as the one whose columns are built."""

import numpy as np
import pandas as pd
import pytest

import evalspec
from evalspec.learners.linear import model
from evalspec.learners.linear.spline_folds import SortedRows


def table(n=300):
    rng = np.random.default_rng(5)
    x, z = rng.normal(size=(2, n))
    columns = {
        "x": x,
        "z": z,
        "y": np.sin(2 * x) + z + rng.normal(size=n),
        "far": 1e9 + x,
        "skewed": np.exp(3 * x),
        "tied": np.round(x).clip(0, 3),
        "lone": np.arange(n) == 7,
        "w": rng.uniform(0.1, 5, n),
        "g": ["rare", *rng.choice(["a", "b", "c"], n - 1)],
    }
    return pd.DataFrame(columns).astype({"lone": float})


def scores(spec, data):
    result = evalspec.run(spec, data=data, jobs=1).results[0]
    return result.table[[measure.label for measure in result.measures]].to_numpy(float)


@pytest.mark.parametrize(
    ("spec", "n", "by_moments"),
    [
        ("y ~ ns(x, 1..6) by cv(5)", 300, {True}),
        ("y ~ ns(x, 2..3) by cv(3)", 40_000, {True}),
        ("y ~ bs(x, 3..7) + poly(z, 2) by cv(5) with weights = w", 300, {True}),
        ("y ~ {ns(far, 4), ns(x, knots = [-1, 0, 2.5])} by cv(5)", 300, {True}),
        ("y ~ ns(x, 2..3) by cv(30)", 30, {True}),
        ("y ~ ns(x, 3..4) + g by cv(5)", 300, {True, False}),
        ("y ~ {ns(skewed, 5), bs(skewed, 6), ns(x, 3) + I(2 * x)} by cv(5)", 300, {True, False}),
        ("y ~ {ns(tied, 1..6), bs(tied, 5)} by cv(5)", 300, {True, False}),
        ("y ~ {ns(x, 2), ns(lone, 1)} by cv(5)", 300, {True}),
        (
            "y ~ {ns(x, 3) * z, ns(x, 3) + ns(z, 2), 0 + ns(x, 3), ns(x, 3) + x} by cv(5)",
            300,
            set(),
        ),
    ],
)
def test_moments_agree_with_the_plain_path(spec, n, by_moments, monkeypatch):
    spec, data, taken, means = f"compare {spec}", table(n), set(), SortedRows.means

    def watched(*arguments):
        found = means(*arguments)
        taken.add(found is not None)
        return found

    monkeypatch.setattr(SortedRows, "means", watched)
    quick = scores(spec, data)
    assert taken == by_moments
    monkeypatch.setattr(model, "lone_spline", lambda design: None)
    np.testing.assert_allclose(quick, scores(spec, data), rtol=1e-8)
