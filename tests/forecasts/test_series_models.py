"""Models of a series, held to R."""

import numpy as np
import pandas as pd
import pytest
from series_for_tests import FUTURE, TABLE, R, result


@pytest.mark.parametrize("engine", ["auto", "statsmodels"])
@pytest.mark.parametrize("formula", R["arima"])
def test_arima_is_rs(formula, engine):
    fit, r = result(f"fit {formula}", engine=engine), R["arima"][formula]
    assert fit.table.estimate.tolist() == pytest.approx(r["estimate"], abs=2e-3)
    assert fit.table.se.tolist() == pytest.approx(r["se"], rel=0.01)
    assert fit.statistics["log_likelihood"] == pytest.approx(r["log_likelihood"], abs=0.01)
    ahead = fit.forecast(12, FUTURE)
    assert ahead.estimate.tolist() == pytest.approx(r["forecast"], rel=3e-4)
    assert ahead.upper.tolist() == pytest.approx(r["upper"], rel=3e-4)


@pytest.mark.parametrize("term", R["baselines"])
def test_baselines_are_rs(term):
    ahead, r = result(f"fit y ~ {term}").forecast(14), R["baselines"][term]
    assert ahead.estimate.tolist() == pytest.approx(r["forecast"])
    assert ahead.upper.tolist() == pytest.approx(r["upper"], rel=1e-3)


def test_ets_is_near_rs_and_fits_no_worse():
    fit = result("fit y ~ ets()")
    assert fit.statistics["log_likelihood"] > R["ets"]["log_likelihood"] - 0.5
    gaps = fit.forecast(12)[["estimate", "upper"]] / np.c_[R["ets"]["forecast"], R["ets"]["upper"]]
    assert ((gaps - 1).abs().mean() < 0.03).all()


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ ets()",
        "z ~ ets()",
        "I(y - 70) ~ ets()",
        "y ~ arima(1, 1, 0) + seasonal(0, 1, 1)",
        "z ~ arima(1, 0, 0)",
    ],
)
def test_the_statsmodels_results_forecast_what_the_report_does(formula):
    fit = result(f"fit {formula}")
    exog = {"exog": np.ones(5)} if "(1, 0, 0)" in formula else {}
    theirs, ours = fit.model.forecast(5, **exog), fit.forecast(5)
    assert theirs.tolist() == pytest.approx(ours.estimate.tolist(), rel=1e-5)
    assert theirs.index.tolist() == ours.index.tolist()


def test_choose_searches_orders_by_aicc():
    scores = result("compare z ~ arima(0..2, 0, 0..1) by aicc")
    assert result("fit z ~ choose(arima(0..2, 0, 0..1), by = aicc)").selected == (
        scores.winner.label,
    )


@pytest.mark.parametrize("terms", ["drift()", "arima(1, 1, 0)", "ets()"])
def test_each_series_has_a_model_of_its_own(terms):
    parts = {"a": TABLE.assign(v=TABLE.y), "b": TABLE.assign(v=TABLE.z)[10:]}
    panel = pd.concat([each.assign(shop=name) for name, each in parts.items()]).sample(
        frac=1, random_state=0
    )
    spec = f"compare v ~ {terms} by cv(horizon = 2, last = 3, metric = mase)"
    pooled, alone = (
        result(spec, panel, ", group = shop"),
        [result(spec, each) for each in parts.values()],
    )
    assert pooled.winner.scores[0].value == pytest.approx(
        np.mean([e.winner.scores[0].value for e in alone])
    )
    together, apart = pooled.forecast(3).loc["b"], alone[1].forecast(3)
    pd.testing.assert_series_equal(together.estimate, apart.estimate, rtol=1e-6)
    # Past errors may widen an interval, and a panel takes them from other origins.
    assert together.upper.tolist() == pytest.approx(apart.upper.tolist(), rel=0.03)
