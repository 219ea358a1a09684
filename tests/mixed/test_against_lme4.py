"""Mixed models against lme4, lmerTest and glmmTMB, whose answers `answers.R` stored."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from running import last
from scipy import stats

import evalspec

HERE = Path(__file__).parent
PUPILS = pd.read_csv(HERE / "pupils.csv")
R = json.loads((HERE / "answers.json").read_text())


def reported(spec):
    report = evalspec.run(spec, PUPILS, jobs=1)
    return report.results[0], json.loads(report.to_json())["results"][0]


@pytest.mark.parametrize("known", R["fits"], ids=lambda known: known["spec"][0])
def test_a_fit_is_rs(known):
    spec = known["spec"][0]
    result, found = reported(f"fit {spec}{',' if ' with ' in spec else ' with'} se = classical")

    assert_allclose(result.table.estimate, known["estimate"], rtol=2e-4, atol=2e-5)
    assert_allclose(result.table.se, known["se"], rtol=2e-4)
    assert_allclose(sorted(each["sd"] for each in found["random"]), known["sd"], 3e-4, 1e-6)
    assert_allclose(result.predict(PUPILS.head(8)), known["fitted"], rtol=2e-4)
    for name in ("log_likelihood", "sigma", "theta"):
        for value in known.get(name, []):
            assert_allclose(result.statistics[name], value, rtol=1e-4 if name == "theta" else 1e-6)
    if "df" in known:
        assert_allclose(result.model.dfs, known["df"], rtol=1e-3)
        assert_allclose(np.log(result.table.p), np.log(known["p"]), rtol=1e-3)
        correlations = [each["correlation"] for each in found.get("random_correlations", [])]
        assert_allclose(correlations, known["correlation"], atol=1e-4)


def test_random_effects_are_tested_on_their_boundary():
    _, found = reported("fit y ~ x + (x | class) + (1 | rater)")
    slope, rater = R["ratios"]

    intercept, *tested = (each["p"] for each in found["random"])

    assert intercept is None
    expected = [stats.chi2.sf(slope, [1, 2]).mean(), stats.chi2.sf(rater, 1) / 2]
    assert_allclose(tested, expected, rtol=1e-4)


def test_the_figure_of_group_effects_has_their_conditional_intervals():
    result = last("fit y ~ x + (x | class) + (1 | rater)", PUPILS)
    plot = list(result.final.fit.exhibits(0.95))[-1]
    order, (series,) = np.argsort(plot.categories), plot.series

    assert_allclose(series.y[order], R["effects"], atol=1e-5)
    assert_allclose((series.upper - series.y)[order] / 1.959964, R["effect_sds"], rtol=1e-5)
    assert_allclose(result.model.random_effects["(1 | rater)"].Intercept, R["effects"], atol=1e-5)


@pytest.mark.parametrize(
    ("clauses", "key"),
    [("by cv(folds = fold)", "known_groups"), ("by loo with group = class", "new_groups")],
)
def test_held_out_rows_get_their_groups_effect_or_the_average(clauses, key):
    _, found = reported(f"compare y ~ x + (x | class) {clauses}")

    assert_allclose(found["candidates"][0]["scores"][0]["value"], R[key], rtol=1e-6)
