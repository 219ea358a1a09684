"""`fit`, `predict` and `model` against R, for every family and term."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.genmod.families import Poisson
from tables_for_models import FROM_R, autos, codes, result, scores, simulated, with_errors

from evalspec import EvalspecError

AUTOS = autos()
NEW = AUTOS.iloc[[0, 49, 119]].assign(horsepower=[40, 100, 300])


@pytest.mark.parametrize("formula", FROM_R["models"])
def test_a_fit_gives_the_table_the_likelihood_and_the_predictions_of_r(formula):
    expected, fit = FROM_R["models"][formula], result(with_errors(formula, "classical"), AUTOS)

    assert_allclose(fit.table.estimate, expected["estimate"], rtol=1e-6)
    assert_allclose(fit.table.se, expected["se"], rtol=1e-6)
    assert_allclose(fit.table.p, expected["p"], rtol=1e-4)
    assert_allclose(fit.predict(NEW), expected["new"], rtol=1e-6)
    assert_allclose(fit.statistics["aic"], expected["aic"], rtol=1e-9)
    compared = re.sub(r"( as | with |$)", r" by aic\1", formula, count=1)
    assert_allclose(scores(f"compare {compared}", AUTOS), expected["aic"], rtol=1e-9)


@pytest.mark.parametrize("formula", FROM_R["models"])
def test_the_statsmodels_results_are_for_the_terms_as_written(formula):
    expected, fit = FROM_R["models"][formula], result(with_errors(formula, "classical"), AUTOS)

    assert list(fit.model.params.index) == list(fit.table.index)
    assert_allclose(fit.model.params, expected["estimate"], rtol=1e-6)
    assert_allclose(fit.model.bse, expected["se"], rtol=1e-6)
    assert_allclose(fit.model.pvalues, expected["p"], rtol=1e-4)
    assert_allclose(fit.model.aic, expected["aic"], rtol=1e-9)
    assert_allclose(fit.model.predict(NEW), expected["new"], rtol=1e-6)
    assert_allclose(fit.model.get_prediction(NEW).predicted_mean, expected["new"], rtol=1e-6)
    assert fit.table.index[-1] in str(fit.model.summary())


def test_a_weighted_multinomial_matches_nnet():
    expected = FROM_R["multinomial"]
    spec = "fit drive_wheels ~ I(horsepower / 100) + I(height / 50 - 1) with weights = w"
    spec += ", se = classical"
    fit = result(spec, AUTOS)

    assert_allclose(fit.table.estimate, expected["estimate"], rtol=1e-4)
    assert_allclose(fit.table.se, expected["se"], rtol=1e-4)
    assert_allclose(fit.model.bse.to_numpy().T.ravel(), expected["se"], rtol=1e-4)
    assert_allclose(fit.statistics["aic"], expected["aic"], rtol=1e-9)
    assert_allclose(fit.predict(NEW), expected["new"], atol=1e-5)
    assert list(fit.predict(NEW)) == ["4wd", "fwd", "rwd"]
    assert "MNLogit" in str(fit.model.summary())


def test_intervals_use_t_at_the_level_asked_for():
    expected = smf.ols("price ~ horsepower", AUTOS).fit()
    fit = result("fit price ~ horsepower with level = 0.9, se = classical", AUTOS)

    assert_allclose(fit.table[["lower", "upper"]], expected.conf_int(0.1))
    assert_allclose(
        [fit.statistics["r2"], fit.statistics["adj_r2"]], [expected.rsquared, expected.rsquared_adj]
    )


@pytest.mark.parametrize(
    ("formula", "fitter"), [("y ~ x + z", smf.ols), ("event ~ x + z", smf.logit)]
)
def test_groups_give_jackknife_errors(formula, fitter):
    table = simulated()
    full = fitter(formula, table).fit(disp=0).params
    moves = np.array(
        [fitter(formula, table[table.g != g]).fit(disp=0).params - full for g in range(12)]
    )
    errors = np.sqrt(11 / 12 * (moves**2).sum(axis=0))
    fit = result(f"fit {formula} with group = g", table)

    assert_allclose(fit.table.se, errors, rtol=1e-7)
    assert_allclose(fit.table.upper, full + stats.t.ppf(0.975, 11) * errors, rtol=1e-7)


def test_what_one_group_alone_determines_has_no_jackknife_error():
    fit = result("fit y ~ x + factor(g) with group = g", simulated())

    assert fit.table.se.notna().tolist() == [False, True] + [False] * 11
    assert "jackknife-failed" in codes(fit)


def test_aliased_columns_are_null_later_ones_first():
    table = simulated().assign(one=1.0)
    fit = result("fit y ~ x + one + z + I(x - 2 * z)", table)

    assert fit.table.estimate.isna().tolist() == [False, False, True, False, True]
    assert_allclose(fit.table.se.dropna(), smf.ols("y ~ x + z", table).fit().HC3_se)
    assert fit.parameters == 3
    assert "aliased" in codes(fit)


@pytest.mark.parametrize("engine", ["auto", "statsmodels"])
def test_a_huge_constant_does_not_cost_a_slope_its_digits(engine):
    table = simulated()
    expected = smf.ols("y ~ t", table).fit()
    fit = result("fit y ~ I(1e14 + t)", table, engine=engine)

    assert_allclose(fit.table.estimate.iloc[1], expected.params["t"], rtol=1e-9)
    assert_allclose(fit.table.se.iloc[1], expected.HC3_se["t"], rtol=1e-9)
    assert_allclose(fit.model.params.iloc[1], expected.params["t"], rtol=1e-9)


def test_a_raw_polynomial_far_from_zero_recovers_its_coefficients():
    x = np.arange(-9, -3, 1 / 16)
    roots = np.arange(-8.25, -3.5, 0.5)
    table = pd.DataFrame({"x": x, "y": np.prod(x[:, None] - roots, axis=1)})
    fit = result("fit y ~ poly(x, 10, raw = true)", table)

    assert_allclose(fit.table.estimate, np.poly(roots)[::-1], rtol=1e-10)


@pytest.mark.parametrize(
    "formula",
    [
        "(twin > 0) ~ x + z",
        "(twin > 0) ~ x as binomial(probit)",
        "(twin > 0) ~ x as binomial(cloglog)",
        '(event == 1 or kind == "a") ~ x + kind',
        '(event == 1 and kind != "b") ~ x + kind as binomial(probit)',
        'ifelse(kind == "a", 0, count) ~ kind as poisson',
        'ifelse(kind == "a", 0, count) ~ kind as negbin',
        'ifelse(twin > 1, "s", label) ~ x + z',
    ],
)
def test_separation_nulls_intervals_and_likelihoods(formula):
    fit = result(f"fit {formula}", simulated().assign(twin=lambda d: d.x))

    assert "separation" in codes(fit)
    assert fit.table.lower[fit.table.estimate.abs() > 8].isna().all()
    assert fit.table.lower.isna().any()
    assert fit.statistics["aic"] is None


def test_a_far_point_on_its_own_side_is_not_separation():
    table = simulated()
    table.loc[0, ["x", "event"]] = 1e5, 1
    fit = result("fit event ~ x", table)

    assert "separation" not in codes(fit)
    assert_allclose(
        fit.table.estimate, smf.logit("event ~ x", table[1:]).fit(disp=0).params, rtol=1e-7
    )


def test_overdispersion_is_noted_only_where_it_is_there():
    table = simulated(n=300)
    table["plain"] = np.random.default_rng(0).poisson(np.exp(1 + table.x / 2))

    assert "overdispersed" in codes(result("fit count ~ x + z as poisson", table))
    assert "overdispersed" not in codes(result("fit plain ~ x as poisson", table))


def test_negbin_becomes_poisson_for_counts_that_vary_too_little():
    table = autos()
    negbin, poisson = (
        result(f"fit risk ~ height as {each}", table) for each in ("negbin", "poisson")
    )

    assert "theta-unbounded" in codes(negbin)
    assert_allclose(negbin.statistics["aic"], poisson.statistics["aic"] + 2, atol=1e-3)


def test_predict_averages_an_unseen_level_and_leaves_a_gap_missing():
    table = simulated()
    fit, expected = result("fit y ~ x * kind", table), smf.ols("y ~ x * kind", table).fit()
    found = fit.predict(pd.DataFrame({"X": [2.0, np.nan], "kind": ["new", "a"]}, index=[7, 9]))

    assert_allclose(found[7], expected.predict(table.assign(x=2.0)).mean())
    assert np.isnan(found[9])


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("fit y ~ poly(x, 1..40)", "compare"),
        ("fit I(0 * y) ~ x", "constant"),
        ('fit ifelse(x == max(x), "lone", label) ~ z', "only one row"),
        ("fit y ~ x as poisson", "whole numbers"),
        ("fit x ~ z as gamma", "positive"),
        ("fit label ~ x as binomial", "multinomial"),
        ("fit y ~ x as binomial(probt)", "probit"),
        ("fit label ~ x + offset(z)", "offset"),
        ("fit y ~ x with weights = z", "negative"),
        ("fit y ~ log(x)", "row"),
        ("fit y ~ x + z + w where t < 2", "more rows"),
        ("fit y ~ poly(fold, 4)", "5 distinct"),
    ],
)
def test_a_fit_without_meaning_is_refused(spec, words):
    with pytest.raises(EvalspecError, match=words):
        result(spec, simulated())


def test_the_reference_level_is_named_where_there_is_one():
    fit = result('fit y ~ factor(kind, ref = "b")', simulated())

    assert [note.message for note in fit.notes if "`b`" in note.message]
    assert "reference" not in codes(result("fit y ~ 0 + kind", simulated()))


@pytest.mark.parametrize(("terms", "size"), [("x", 0), ("x + offset(z / 4)", 0.25)])
def test_deviance_is_explained_against_the_intercept_and_the_offset(terms, size):
    table = simulated()
    expected = smf.glm("count ~ x", table, family=Poisson(), offset=size * table.z).fit()
    fit = result(f"fit count ~ {terms} as poisson", table)

    assert_allclose(
        fit.statistics["deviance_explained"], 1 - expected.deviance / expected.null_deviance
    )


@pytest.mark.parametrize("engine", ["auto", "statsmodels"])
@pytest.mark.parametrize(
    "formula", ["count ~ x as poisson", "count ~ x as negbin", "event ~ x", "label ~ x"]
)
@pytest.mark.parametrize("far", [-150, -3000])
def test_a_row_that_is_predicted_with_certainty_changes_nothing(far, formula, engine):
    table, spec = simulated(), f"fit {formula}"
    certain = table[:1].assign(x=far, count=0, event=0, label="r")
    one_more = pd.concat([table, certain], ignore_index=True)

    found = result(spec, one_more, engine=engine).table[["estimate", "se"]]

    assert_allclose(found, result(spec, table).table[["estimate", "se"]], rtol=1e-7)


@pytest.mark.parametrize("engine", ["auto", "statsmodels"])
@pytest.mark.parametrize("unit", [1e-25, 1e25])
def test_the_units_of_an_amount_move_only_the_intercept(unit, engine):
    table, spec = simulated(), "fit amount ~ x + z as gamma"
    expected = result(spec, table).table[["estimate", "se"]]
    expected.iloc[0, 0] += np.log(unit)

    found = result(spec, table.assign(amount=table.amount * unit), engine=engine).table

    assert_allclose(found[["estimate", "se"]], expected, rtol=1e-7)


LOG_CHANCES = {
    "logit": lambda eta, y: stats.logistic.logcdf((2 * y - 1) * eta),
    "probit": lambda eta, y: stats.norm.logcdf((2 * y - 1) * eta),
    "cloglog": lambda eta, y: np.where(y, stats.gumbel_l.logcdf(eta), stats.gumbel_l.logsf(eta)),
}


@pytest.mark.parametrize("link", LOG_CHANCES)
@pytest.mark.parametrize("far", [-100, 100])
def test_a_far_out_row_that_is_predicted_wrongly_still_pulls_on_the_fit(far, link):
    table = simulated(n=400).assign(w=200.0)
    table.loc[0, ["x", "event", "w"]] = far, int(far < 0), 1

    found = result(f"fit event ~ x as binomial({link}) with weights = w", table).table.estimate

    def height(intercept, slope):
        return table.w @ LOG_CHANCES[link](intercept + slope * table.x, table.event)

    nudges = 1e-5 * np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])
    assert all(height(*found) > height(*(found + nudge)) for nudge in nudges)
