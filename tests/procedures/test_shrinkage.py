"""Penalised fits against closed forms and the conditions for an optimum."""

import numpy as np
import pandas as pd
import pytest
from procedures.sample import SAMPLE, estimates, result, scores
from sklearn.linear_model import LassoCV
from sklearn.model_selection import TimeSeriesSplit

from evalspec import EvalspecError
from evalspec.learners.linear import tuning

MEANS = {"gaussian": np.positive, "binomial": lambda eta: 1 / (1 + np.exp(-eta)), "poisson": np.exp}
VARIANCES = {"gaussian": np.ones_like, "binomial": lambda mu: mu * (1 - mu), "poisson": np.positive}


def simulated(rows, columns, family, shared=2):
    rng = np.random.default_rng(columns)
    x = 5 + rng.normal(size=(rows, columns)) + shared * rng.normal(size=(rows, 1))
    mean = MEANS[family](x[:, :4] @ [1, -1, 0.5, -0.5])
    draws = {
        "gaussian": rng.normal,
        "binomial": lambda p: rng.binomial(1, p),
        "poisson": rng.poisson,
    }
    table = pd.DataFrame(x).add_prefix("x")
    return x, table.assign(y=draws[family](mean), w=rng.uniform(0.5, 2, rows))


@pytest.mark.parametrize("family", MEANS)
@pytest.mark.parametrize("mix", [0, 0.4, 1])
@pytest.mark.parametrize("columns", [6, 45, 200])
def test_a_fit_is_the_optimum_and_counts_its_effective_parameters(columns, mix, family):
    x, table = simulated(50, columns, family)
    found = result(f"fit y ~ x0 + enet(., 0.01, mix = {mix}) as {family} with weights = w", table)
    intercept, *slopes = [each.estimate for each in found.coefficients]

    shares = table.w.to_numpy() / table.w.sum()
    scales = np.sqrt(shares @ (x - shares @ x) ** 2)
    mean, scaled = MEANS[family](intercept + x @ slopes), np.r_[intercept, slopes * scales]
    design, penalties = np.c_[np.ones(50), x / scales], np.r_[0, 0, [0.01] * (columns - 1)]
    gradient = shares * (table.y.to_numpy() - mean) @ design - penalties * (1 - mix) * scaled
    used = scaled != 0
    assert gradient[used] == pytest.approx((penalties * mix * np.sign(scaled))[used], abs=1e-8)
    assert (np.abs(gradient[~used]) <= 0.01 * mix + 1e-8).all()
    information = design[:, used].T * (shares * VARIANCES[family](mean)) @ design[:, used]
    hat = np.linalg.solve(information + np.diag(penalties[used] * (1 - mix)), information)
    assert found.parameters == pytest.approx(np.trace(hat), rel=1e-6)


@pytest.mark.parametrize(("rows", "columns"), [(200, 8), (60, 150), (1200, 130)])
def test_tuning_scores_the_path_as_scikit_learn_does_and_trains_on_the_past(rows, columns):
    x, table = simulated(rows, columns, "gaussian", shared=0)
    found = result("fit y ~ lasso(. - w) with time = t", table.assign(t=np.arange(rows)))
    trace, errors = found.final.trace(), []
    for train, test in TimeSeriesSplit(10, test_size=rows // 20).split(x):
        scaled = (x - x[train].mean(axis=0)) / x[train].std(axis=0)
        y = table.y.to_numpy() - table.y[train].mean()
        path = LassoCV.path(scaled[train], y[train], alphas=trace.steps, tol=1e-7, max_iter=10**5)
        errors.append(((y[test, None] - scaled[test] @ path[1]) ** 2).mean(axis=0))

    assert trace.scores == pytest.approx(np.mean(errors, axis=0), rel=2e-3)
    assert found.statistics["penalty"] == trace.steps[trace.scores.argmin()]
    assert len(trace.steps) == 100
    assert not trace.coefficients[0].any()
    assert trace.coefficients[1].any()


@pytest.mark.parametrize("terms", ["lasso(x0..x7)", "x0 + offset(w) + ridge(x1..x7)"])
def test_a_path_scored_from_moments_has_the_scores_of_its_predictions(terms, monkeypatch):
    table = simulated(200, 8, "gaussian")[1].eval("y = 1000 * y + 1e6")
    spec = f"fit y ~ {terms} with weights = w"
    with monkeypatch.context() as patch:
        patch.delattr(tuning._PathFits, "predict")
        by_moments = result(spec, table).final.trace()
    monkeypatch.setattr(tuning._PathFits, "squared_errors", lambda *_: None)
    by_rows = result(spec, table).final.trace()

    assert by_moments.scores == pytest.approx(by_rows.scores, rel=1e-9)
    assert by_moments.score_errors == pytest.approx(by_rows.score_errors, rel=1e-7)


def test_the_one_se_rule_takes_the_largest_penalty_near_the_best():
    found = result("fit won ~ lasso(x1..x8, rule = one_se)")
    trace = found.final.trace()
    best = trace.scores.argmin()
    near = trace.scores <= trace.scores[best] + trace.score_errors[best]

    assert found.statistics["penalty"] == trace.steps[near].max() > trace.steps[best]


@pytest.mark.parametrize("procedure", ["ridge", "lasso", "enet"])
def test_tuning_finds_a_light_penalty_whatever_the_units(procedure):
    table = SAMPLE.assign(y=1e7 * (SAMPLE.x1 + SAMPLE.y / 100))

    found = estimates(f"fit y ~ {procedure}(x1..x4)", table)

    assert found["x1"] == pytest.approx(estimates("fit y ~ x1..x4", table)["x1"], rel=0.005)


def test_no_penalty_is_the_plain_fit_and_a_huge_one_the_mean():
    found = scores(result("compare y ~ {lasso(x1..x4 + g, [0, 1e6]), x1..x4 + g, 1} by aic, cv(4)"))

    assert found[:4] == pytest.approx(found[4:], rel=1e-10)


def test_removed_columns_are_zero_and_those_that_cannot_be_estimated_are_null():
    table = SAMPLE.assign(flat=3.0, copy=2 * SAMPLE.x1, again=-SAMPLE.x3)
    spec = "fit y ~ x3 + again + lasso(flat + x1 + copy + x7, 1.3)"
    plain = estimates("fit y ~ x3 + lasso(x1, 1.3)")

    expected = plain | {"again": None, "flat": None, "copy": 0, "x7": 0}
    assert estimates(spec, table) == pytest.approx(expected)
    assert result(spec, table).selected == ("x1",)
    assert result(spec, table).model is None


def test_a_penalty_tames_separation_but_not_that_of_a_term_outside():
    table = SAMPLE.assign(won=(SAMPLE.x1 > 0).astype(int))

    inside = result("fit won ~ lasso(x1 + x2, 0.001)", table)
    outside = result("fit won ~ x1 + lasso(x2, 0.001)", table)

    assert inside.statistics["aic"] is not None
    assert outside.statistics["aic"] is None


def test_the_rows_that_an_outside_term_separates_teach_the_others_nothing():
    table = SAMPLE.assign(won=SAMPLE.won.where(SAMPLE.g != "d", 1), sure=SAMPLE.g == "d")
    rest = table[~table.sure]
    # The same objective: n and the scale of x1 are those of all the rows.
    penalty = 0.02 * len(table) / len(rest) * table.x1.std(ddof=0) / rest.x1.std(ddof=0)

    found = estimates("fit won ~ sure + lasso(x1, 0.02)", table)

    assert found["x1"] == pytest.approx(estimates(f"fit won ~ lasso(x1, {penalty})", rest)["x1"])


def test_a_fit_may_use_as_many_columns_as_rows_but_only_under_its_penalty():
    found = result("fit y ~ lasso(x1..x8, 0.0001)", SAMPLE.head(5))

    assert (found.parameters, found.statistics["adj_r2"]) == (5, None)
    with pytest.raises(EvalspecError, match="more rows than coefficients"):
        result("fit y ~ x1..x6 + lasso(x7 + x8, 0.1)", SAMPLE.head(5))
