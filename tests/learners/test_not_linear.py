"""A learner that has no likelihood, no coefficients and no size, beside ones that have."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from running import advice, last, notes
from sklearn.ensemble import RandomForestRegressor
from tables_for_models import scores, simulated

TABLE = simulated()


def test_a_given_column_is_scored_as_it_stands():
    found = scores("compare y ~ given(5 + x / 2) by cv(folds = fold)", TABLE)

    assert_allclose(found, ((TABLE.y - 5 - TABLE.x / 2) ** 2).mean())


def test_a_forest_is_scikit_learns_on_the_same_folds():
    predicted, x = np.empty(len(TABLE)), TABLE[["x", "z"]].to_numpy()
    for fold in range(4):
        out = (TABLE.fold == fold).to_numpy()
        forest = RandomForestRegressor(7, min_samples_leaf=5, random_state=0)
        predicted[out] = forest.fit(x[~out], TABLE.y[~out]).predict(x[out])

    found = scores("compare y ~ forest(x + z, trees = 7) by cv(folds = fold)", TABLE)

    assert_allclose(found, ((TABLE.y - predicted) ** 2).mean())


def test_aic_is_blank_without_a_likelihood_and_a_held_out_score_decides():
    result = last("compare y ~ {1, given(5 + 0.8 * x - 0.4 * z)} by aic", TABLE)

    assert [each.scores[0].value is None for each in result.candidates] == [False, True]
    assert result.winner.label.startswith("given")
    assert (result.winner.failure, result.winner.parameters) == (None, None)
    assert "no likelihood" in notes(result, "cv-added")


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("compare y ~ forest(x) by aic", "needs a likelihood"),
        ("bootstrap coef from y ~ forest(x)", "needs a model's coefficients"),
        ("compare y ~ z + forest(x)", "whole right-hand side"),
        ("compare y ~ forest(x, trees = 0)", "at least 1"),
        ("compare y ~ forest(lasso(x + z))", "plain terms"),
    ],
)
def test_what_a_learner_does_not_offer_is_refused(spec, words):
    assert words in advice(spec, TABLE)


def test_a_users_statistic_keeps_a_learners_name():
    result = last("statistic forest(a) = mean(a); fit y ~ I(x - forest(x))", TABLE)

    assert result.coefficients[0].estimate == pytest.approx(TABLE.y.mean())


@pytest.mark.parametrize("by", ["aic", "cv(4)", "loo", "boot632(5)"])
def test_a_numerical_routine_that_raises_fails_only_its_candidate(by, monkeypatch):
    def singular(*_, **__):
        raise np.linalg.LinAlgError("Singular matrix")

    monkeypatch.setattr("evalspec.design.bases.Spline.learn", singular)

    result = last(f"compare y ~ {{ns(x, 3), z}} by {by}", TABLE)

    assert result.winner.label == "z"
    assert "Singular matrix" in result.candidates[0].failure
