"""`forest` and `knn` take short cuts, and must still predict just as scikit-learn does."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.base import clone

import evalspec


def table(digits):
    """With few digits, many rows are equally near. The first class is rare."""
    rng = np.random.default_rng(digits)
    x = rng.normal(size=(400, 3)).round(digits)
    y = x[:, 0] + rng.normal(size=400)
    kind = np.array(["b", "c", "d"])[np.digitize(y, [-0.5, 0.5])]
    kind[[0, 4]] = "a"  # Both are in one fold, whose training rows lack it.
    return pd.DataFrame(x, columns=["x1", "x2", "x3"]).assign(
        y=y, kind=kind, count=rng.poisson(np.exp(y / 2)), fold=np.arange(400) % 4
    )


@pytest.mark.parametrize("digits", [0, 1, 9])
@pytest.mark.parametrize(
    "formula",
    [
        "y ~ forest(x1..x3, 7)",
        "count ~ forest(x1..x3, 7) as poisson",
        "kind ~ forest(x1..x3, 7)",
        "y ~ knn(x1..x3, 4)",
        "y ~ knn(x1..x3, 300)",
        "kind ~ knn(x1..x3, 4)",
    ],
)
def test_held_out_predictions_are_those_of_scikit_learns_own_fit(formula, digits):
    rows = table(digits)
    result = evalspec.run(f"compare {formula} by cv(folds = fold)", rows).results[0]
    x, y = rows[["x1", "x2", "x3"]].to_numpy(), rows[formula.split()[0]].to_numpy()
    found, out = result.held_out, (rows.fold == 0).to_numpy()

    # The order in memory decides how a mean is rounded, and so which rows are equally near.
    estimator = clone(result.model).fit(np.asfortranarray(x[~out]), y[~out])
    if "kind" in formula:
        votes = np.column_stack([np.zeros(100), estimator.predict_proba(x[out])])
        votes = votes.clip(min=0.5 / 300)
        expected, found = votes / votes.sum(axis=1, keepdims=True), found.filter(like="p(")
    else:
        expected, found = estimator.predict(x[out]), found.predicted
    assert_allclose(found[out], expected, rtol=1e-13, atol=1e-15)


def test_neighbours_ignore_the_output_that_a_user_has_asked_of_scikit_learn():
    spec, rows = "compare y ~ knn(x1..x3, 4) by cv(3)", table(1)
    with config_context(transform_output="polars"):
        found = evalspec.run(spec, rows, jobs=1).to_json()

    assert found == evalspec.run(spec, rows, jobs=1).to_json()


def test_the_forest_that_is_handed_over_is_scikit_learns_own():
    rows = table(9)
    x = rows[["x1", "x2", "x3"]].to_numpy()
    forest = evalspec.run("fit y ~ forest(x1..x3, 7)", rows).results[0].model
    own = clone(forest).fit(x, rows.y)

    assert np.array_equal(forest.predict(x), own.predict(x))
    assert np.array_equal(forest.estimators_samples_, own.estimators_samples_)
    assert np.array_equal(forest.feature_importances_, own.feature_importances_)
