"""Cox, ordinal, quantile and zero-inflated models, held to the answers of `answers.R`."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from running import estimates, last, names

import evalspec
from evalspec.learners.prediction import NewRows
from evalspec.resampling.batches import Drawn
from evalspec.resampling.units import Units

HERE = Path(__file__).parent
TABLE = pd.read_csv(HERE / "sample.csv")
R = json.loads((HERE / "answers.json").read_text())


def fitted(formula):
    return json.loads(evalspec.run(f"fit {formula}", TABLE, jobs=1).to_json())["results"][0]


@pytest.mark.parametrize("formula", R["fits"])
def test_a_fit_is_that_of_r(formula):
    found, expected = fitted(formula), dict(R["fits"][formula])
    # `zeroinfl` differentiates numerically.
    tolerance = 1e-4 if "as zi" in formula else 1e-6

    for key in ("estimate", "se"):
        assert_allclose([each[key] for each in found["coefficients"]], expected.pop(key), tolerance)
    if check := expected.pop("check", None):
        assert_allclose([each["statistic"] for each in found["proportional_hazards"]], check, 1e-6)
    if risk := expected.pop("risk", None):
        assert_allclose(last(f"fit {formula}", TABLE).predict(TABLE.head()), risk, 1e-6)
    assert {key: found["statistics"][key] for key in expected} == pytest.approx(expected, tolerance)


@pytest.mark.parametrize("comparison", R["scores"])
def test_a_held_out_score_is_that_of_a_loop_in_r(comparison):
    score = last(f"compare {comparison}", TABLE).candidates[0].scores[0]
    assert score.value == pytest.approx(R["scores"][comparison], 1e-6)


def test_the_chance_of_lasting_is_that_of_survfit():
    fit = last("fit Surv(time, event) ~ x + z + strata(site)", TABLE).final.fit
    rows = NewRows.of(fit.design, np.arange(5))

    assert_allclose(fit.survival(rows, 10), R["lasting"], 1e-6)
    assert np.isnan(fit.survival(rows, 1000)).all()


def test_the_expected_zeros_are_those_of_r():
    (zeros,) = fitted("count ~ x + zero(z) as zip")["zeros"]

    assert zeros["observed"] == pytest.approx((TABLE["count"] == 0).mean())
    assert zeros["expected"] == pytest.approx(R["zeros"], 1e-6)


def test_a_search_beside_strata_keeps_what_step_keeps():
    spec = "fit Surv(time, event) ~ stepwise(x + z + kind + w + copies + g) + strata(site)"
    assert [*last(spec, TABLE).selected, "strata(site)"] == R["stepwise"]


def test_a_search_beside_random_effects_reports_what_it_keeps():
    found = last("fit y ~ forward(x + w, 1) + (1 | g)", TABLE)

    assert found.selected == ("x",)
    assert_allclose(estimates(found), estimates(last("fit y ~ x + (1 | g)", TABLE)))


def test_the_best_subset_is_the_best_of_all():
    terms, clause = ["x", "z", "kind", "w"], "as ordinal"
    pairs = [(a, b) for at, a in enumerate(terms) for b in terms[at + 1 :]]
    fits = {pair: last(f"fit grade ~ {' + '.join(pair)} {clause}", TABLE) for pair in pairs}

    found = last(f"fit grade ~ best_subset({' + '.join(terms)}, 2) {clause}", TABLE)

    assert found.selected == max(fits, key=lambda pair: fits[pair].statistics["log_likelihood"])


@pytest.mark.parametrize(
    "formula",
    [
        "Surv(time, event) ~ x + kind + strata(site)",
        "grade ~ x + kind as ordinal(probit)",
        "count ~ x + zero(z) as zip",
        "count ~ x + zero(z) as zinb",
    ],
)
def test_the_model_is_statsmodels_own_peak(formula):
    result = last(f"fit {formula}", TABLE)
    model = pickle.loads(pickle.dumps(result.model))
    params = np.asarray(model.params)

    assert model.model.loglike(params) == pytest.approx(result.statistics["log_likelihood"])
    assert np.abs(model.model.score(params)).max() < 1e-3
    place = model.model.exog_names.index("x")
    assert np.asarray(model.bse)[place] == pytest.approx(result.table.se["x"])
    assert "x" in str(model.summary())


def test_the_model_of_a_quantile_has_the_reported_figures():
    result = last("fit y ~ x + z as quantile(0.8)", TABLE)

    assert_allclose(result.model.bse, result.table.se)
    assert_allclose(result.model.fittedvalues, result.predict(TABLE))
    assert "QuantReg" in str(result.model.summary())


@pytest.mark.parametrize(
    "formula",
    [
        "Surv(time, event) ~ x + kind + strata(site)",
        "grade ~ x + kind as ordinal",
        "y ~ x + z as quantile(0.7)",
        "count ~ x + zero(z) as zinb",
    ],
)
def test_a_replicate_is_the_fit_to_its_rows_written_out(formula):
    final = last(f"fit {formula}", TABLE).final
    everything, counts = final.fit.sample, TABLE["copies"].to_numpy() - 1.0
    resample = type(everything)(everything.rows, counts, everything)

    with np.errstate(all="ignore"):
        found = final._frozen().fit(resample).coefficients

    expected = last(f"fit {formula}", TABLE.loc[TABLE.index.repeat(counts)])
    assert found.names == names(expected)
    assert_allclose(found.values, estimates(expected), atol=1e-5)


def test_cox_replicates_that_are_solved_together_are_each_their_own_fit():
    formula = "Surv(time, event) ~ x + rare + offset(z / 4) + strata(site) with weights = w"
    table = TABLE.assign(rare=TABLE.index % 4 == 0)
    final = last(f"fit {formula}", table).final
    counts = np.random.default_rng(0).poisson(1, (4, len(table))).astype(float)
    counts[2, table.rare] = 0  # Its coefficient is then unknown,
    counts[3, table.rare & (table.event == 1)] = 0  # and then infinite.
    units, learner = Units(len(table)), final._frozen()

    shortcuts = learner.shortcuts(learner.fit(final.fit.sample), units)
    found, holds = shortcuts.solve(Drawn(units, counts), ("coef",))

    assert holds.tolist() == [True, True, False, False]
    for values, own in zip(found[:2], counts, strict=False):
        expected = last(f"fit {formula}", table.loc[table.index.repeat(own)])
        assert_allclose(values, estimates(expected), atol=5e-4)
