"""`result.model` tells the report's story, and statsmodels' own `fit` stands behind it."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.regression.linear_model import RegressionModel
from statsmodels.stats.anova import anova_lm
from tables_for_models import result, simulated

TABLE = simulated()
NEW = pd.DataFrame({"x": [-1.0, 2.0], "z": [0.5, 3.0]}, index=[7, 9])


def flat(values):
    return np.asarray(values).T.ravel()


@pytest.mark.parametrize(
    "structure", ["", "with group = g", "with time = t", "with group = g, time = t"]
)
@pytest.mark.parametrize(
    ("response", "family"), [("y", ""), ("event", ""), ("amount", "as gamma"), ("label", "")]
)
@pytest.mark.parametrize(
    "statement",
    ["fit R ~ x + z", "compare R ~ {1, x + z} by aic", "compare R ~ forward(x + z, 2) by cv(3)"],
)
def test_errors_and_p_values_are_those_of_the_report(statement, response, family, structure):
    expected = result(f"fit {response} ~ x + z {family} {structure}", TABLE).table

    model = result(f"{statement.replace('R', response)} {family} {structure}", TABLE).model

    assert_allclose(flat(model.params), expected.estimate, rtol=1e-8)
    assert_allclose(flat(model.bse), expected.se, rtol=1e-8)
    assert_allclose(flat(model.pvalues), expected.p, rtol=1e-6)
    assert_allclose(model.conf_int(), expected[["lower", "upper"]], rtol=1e-7)


@pytest.mark.parametrize("response", ["y", "event"])
def test_a_prediction_at_zero_has_the_interval_of_the_intercept(response):
    fit = result(f"fit {response} ~ x with group = g", TABLE)
    ends = fit.table.loc["Intercept", ["lower", "upper"]].to_numpy(float)

    found = fit.model.get_prediction({"x": 0}).conf_int()[0]

    assert_allclose(found, ends if response == "y" else stats.logistic.cdf(ends))


def test_the_overall_f_test_has_the_degrees_of_freedom_of_the_groups():
    fit = result("fit y ~ x with group = g", TABLE)

    assert_allclose(fit.model.f_pvalue, fit.table.p["x"])


@pytest.mark.parametrize("new", [NEW, NEW.to_dict("list")], ids=["frame", "dict"])
@pytest.mark.parametrize(
    "formula", ["y ~ ns(x, 2) + offset(z)", "count ~ x + offset(z) as poisson", "label ~ x + z"]
)
def test_the_model_predicts_as_the_result_does(formula, new):
    fit = result(f"fit {formula}", TABLE)

    assert_allclose(fit.model.predict(new), fit.predict(NEW))
    assert_allclose(fit.model.get_prediction(new).predicted_mean, fit.predict(NEW))
    assert_allclose(fit.model.predict(), fit.predict(TABLE))
    assert_allclose(fit.model.get_prediction().predicted_mean, fit.predict(TABLE))


def test_the_probabilities_of_classes_have_their_binomial_errors_when_nothing_predicts():
    shares = TABLE.label.value_counts(normalize=True).sort_index()

    found = result("fit label ~ 1", TABLE).model.get_prediction(NEW).summary_frame().loc[7]

    assert list(found.index) == ["p", "q", "r"]
    assert_allclose(found.mean_se, np.sqrt(shares * (1 - shares) / len(TABLE)))


def test_a_sound_multinomial_fit_has_converged_and_a_separated_one_has_not():
    assert result("fit label ~ x + z", TABLE).model.converged
    assert "False" not in str(result("fit label ~ x + z", TABLE).model.summary())
    separated = result("fit up ~ x", TABLE.assign(up=TABLE.x > 0)).model
    assert not separated.converged
    assert separated.pvalues.isna().all()
    assert "Separation" in str(separated.summary())


def test_terms_are_tested_whole():
    model = result("fit y ~ kind + poly(x, 2) + kind:z + I(2 * x) with se = classical", TABLE).model
    expected = smf.ols("y ~ kind + x + I(x**2) + kind:z", TABLE).fit()

    found = model.wald_test_terms().table

    assert list(found.index) == ["Intercept", "kind", "poly(x, 2)", "kind:z"]
    assert_allclose(found.pvalue["poly(x, 2)"], expected.f_test(np.eye(8)[[3, 4]]).pvalue)


def test_a_term_of_a_multinomial_is_tested_in_every_class():
    expected = smf.mnlogit("code ~ x + z", TABLE.assign(code=pd.factorize(TABLE.label)[0])).fit()

    found = result("fit label ~ x + z", TABLE).model.wald_test_terms().table

    assert_allclose(found.pvalue["z"], expected.wald_test(np.eye(6)[[2, 5]]).pvalue)


def test_a_term_without_errors_leaves_the_others_their_tests():
    fit = result("fit y ~ x + factor(g) with group = g", TABLE)

    found = fit.model.wald_test_terms().table.pvalue.astype(float)

    assert_allclose(found, [np.nan, fit.table.p["x"], np.nan])
    assert "jackknife" in str(fit.model.summary())


@pytest.mark.parametrize("typ", [1, 2, 3])
def test_anova_lm_gives_the_table_of_a_formula(typ):
    expected = anova_lm(smf.ols("y ~ kind * x", TABLE).fit(), typ=typ)

    found = anova_lm(result("fit y ~ kind * x with se = classical", TABLE).model, typ=typ)

    pd.testing.assert_frame_equal(found, expected)


def test_anova_lm_heeds_the_weights():
    sums = [
        smf.wls(f"y ~ {each}", TABLE, weights=TABLE.w).fit().ssr for each in ("1", "x", "x + kind")
    ]

    found = anova_lm(result("fit y ~ x + kind with weights = w", TABLE).model)

    assert_allclose(found.sum_sq, [*-np.diff(sums), sums[-1]])


def test_the_diagnostics_of_statsmodels_work():
    found, expected = result("fit y ~ x + z", TABLE).model, smf.ols("y ~ x + z", TABLE).fit()

    assert_allclose(*(each.get_influence().cooks_distance for each in (found, expected)))
    assert_allclose(*(each.get_robustcov_results("HC3").bse for each in (found, expected)))


def test_the_null_model_of_a_multinomial_has_the_weights():
    null, fit = (result(f"fit label ~ {each} with weights = w", TABLE) for each in ("1", "x"))

    assert_allclose(fit.model.llnull, null.statistics["log_likelihood"])


def test_a_column_may_be_called_intercept():
    model = result("fit y ~ Intercept", TABLE.assign(Intercept=TABLE.x)).model

    assert_allclose(model.params, smf.ols("y ~ x", TABLE).fit().params)


@pytest.mark.parametrize(
    ("spec", "warns"),
    [
        ("fit y ~ x", False),
        ("compare y ~ x by aic", False),
        ("compare y ~ {x, z} by aic", True),
        ("fit event ~ stepwise(x + z + w)", True),
        ("fit label ~ top(x + z, 1)", True),
        ("fit y ~ choose(poly(x, 1..2))", True),
    ],
)
def test_the_summary_says_when_its_p_values_ignore_a_search(spec, warns):
    model = result(spec, TABLE).model

    assert ("ignore the search" in str(model.summary())) == warns
    assert ("ignore the search" in str(model.summary2())) == warns


@pytest.mark.parametrize("statement", ["fit R ~ x", "compare R ~ {x, 1} by aic"])
@pytest.mark.parametrize(("response", "kind"), [("y", RegressionModel), ("event", GLM)])
def test_statsmodels_fits_the_model_of_a_report(statement, response, kind, monkeypatch):
    calls, fit = [], kind.fit
    monkeypatch.setattr(kind, "fit", lambda *a, **k: calls.append(1) or fit(*a, **k))

    result(statement.replace("R", response), TABLE)

    assert len(calls) == 1


@pytest.mark.parametrize("rows", [12_000, 21_000])
def test_least_squares_on_a_large_table_keeps_its_digits(rows):
    x = np.random.default_rng(0).normal(size=(rows, 15))
    table = pd.DataFrame(x).add_prefix("x").assign(w=1 + np.arange(len(x)) % 3)
    table["y"] = np.round(1024 * x.sum(axis=1)) / 1024
    expected = smf.wls("y ~ " + " + ".join(table.columns[1:15]), table, weights=table.w).fit()

    found = result("fit I(y + 1e6) ~ I(x1 + 1e4) + x2..x14 with weights = w", table).table

    assert_allclose(found.estimate[1:], expected.params[1:], rtol=1e-9)
    assert_allclose(found.se[1:], expected.HC3_se[1:], rtol=1e-9)
    classical = result("fit y ~ x1..x14 with weights = w, se = classical", table).table
    assert_allclose(classical.se, expected.bse, rtol=1e-9)
