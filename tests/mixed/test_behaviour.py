"""Mixed models with the rest of the language, and on awkward data."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from running import advice, last, notes
from scipy import integrate, special, stats

from evalspec.learners.prediction import NewRows
from evalspec.resampling.samples import Sample

PUPILS = pd.read_csv(Path(__file__).with_name("pupils.csv"))
MODEL = "y ~ x + (1 | class)"


def fitted(formula, table=PUPILS):
    return last(f"fit {formula}", table)


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("fit y ~ x + (1 | id)", "has one row"),
        ("fit event ~ x + (1 | id)", "has one row"),
        ("fit y ~ x + (x | pair)", "420 effects for 420 rows"),
        ("fit y ~ x + (1 | kind) where kind == 'a'", "at least 2 groups"),
        ("fit y ~ school + (1 | school)", "already give each group"),
        ("fit y ~ (1 | class) + (x | class)", "both vary `Intercept`"),
        ("fit z ~ x + (1 | class)", "does not vary within groups"),
        ("fit y ~ x + (0 | class)", "nothing varies"),
        ("fit y ~ x + (1 | 1)", "has no groups"),
        ("fit y ~ (x > 1 | z > 0)", "write `or`"),
        ("fit y ~ x * (1 | class)", "join it to the other terms"),
        ("fit w ~ x + (1 | class) as gamma", "it suits `gaussian`"),
        (f"fit {MODEL} with se = hc3", "remove `se`"),
        ("fit event ~ x + (1 | class) as binomial(cauchit)", "write `as binomial`"),
        (f"bootstrap coef from {MODEL} by rows", "would break up the groups"),
        (f"bootstrap coef from {MODEL} by wild", "would break up the groups"),
        ("bootstrap coef from y ~ x by parametric with group = class", "does not know"),
        ("bootstrap coef from y ~ x by parametric with time = id", "would ignore the order"),
        ("bootstrap coef from kind ~ x by parametric", "can draw responses"),
        (f"bootstrap coef from {MODEL} + (1 | rater) with time = id", "would ignore `time`"),
        ("bootstrap mean from x by parametric", "needs a formula"),
    ],
)
def test_what_has_no_meaning_is_refused(spec, words):
    assert words in advice(spec, PUPILS.assign(id=PUPILS.index, pair=PUPILS.index // 2))


def test_a_singular_fit_is_the_plain_one_and_never_a_clear_win():
    result = fitted("flat ~ x + (1 | class)")
    compared = last("compare flat ~ x vs flat ~ x + (1 | class) by aic", PUPILS)

    assert "`(1 | class)`" in notes(result, "singular")
    assert_allclose(result.table, fitted("flat ~ x with se = classical").table, rtol=1e-6)
    assert_allclose(np.diff(compared.table.aic), 2)


def test_two_groups_get_a_note_and_wide_intervals():
    result = fitted(
        "y ~ x + (1 | high)", PUPILS.assign(high=PUPILS.z > 0, y=PUPILS.y + 5 * (PUPILS.z > 0))
    )

    assert "`high`" in notes(result, "few-groups")
    assert result.model.dfs["Intercept"] < 1.5


def test_a_level_with_no_events_leaves_the_rest_as_without_it():
    table = PUPILS.assign(event=PUPILS.event * (PUPILS.kind != "c"))
    formula = "event ~ x + z + kind + (1 | class)"

    result = fitted(formula, table)

    assert notes(result, "separation")
    assert np.isnan(result.table.se["kind[c]"])
    without = fitted(f"{formula} where kind != 'c'", table).table
    assert_allclose(result.table.loc[without.index], without, rtol=2e-3)


@pytest.mark.parametrize("formula", [MODEL, "count ~ x + (1 | class) as poisson"])
def test_the_scale_of_weights_changes_nothing(formula):
    scaled = fitted(f"{formula} with weights = w", PUPILS.assign(w=1000 * PUPILS.w))

    assert_allclose(scaled.table, fitted(f"{formula} with weights = w").table, rtol=1e-5)


def test_frequency_is_the_expanded_table():
    expanded = PUPILS.loc[PUPILS.index.repeat(PUPILS.fold)]

    assert_allclose(fitted(f"{MODEL} with frequency = fold").table, fitted(MODEL, expanded).table)


def test_a_predictor_the_size_of_a_timestamp_has_the_same_slope():
    shifted = fitted("y ~ x + (x | class)", PUPILS.assign(x=PUPILS.x * 1e4 + 1.7e9))

    expected = fitted("y ~ x + (x | class)").table.loc["x"]
    assert_allclose(shifted.table.loc["x"] * [1e4, 1e4, 1e4, 1e4, 1], expected, rtol=1e-4)


def test_a_new_group_gets_the_mean_chance_over_groups():
    result = fitted("event ~ x + (1 | class)")
    linear, sd = (
        result.table.estimate @ [1, 5],
        result.model.cov_re["(1 | class)"].iloc[0, 0] ** 0.5,
    )

    new, missing = result.predict(pd.DataFrame({"x": 5, "class": [99, np.nan]}))

    mean = integrate.quad(lambda u: special.expit(linear + sd * u) * stats.norm.pdf(u), -9, 9)[0]
    assert new == pytest.approx(mean)
    assert np.isnan(missing)


@pytest.mark.parametrize(
    ("clauses", "words"),
    [
        ("by cv(3)", "new rows of known groups of `class`"),
        ("by cv(3) with group = school", "for new groups of `class`"),
        ("by cv(folds = school)", "for new groups of `class`"),
    ],
)
def test_the_report_says_which_question_was_asked(clauses, words):
    assert words in notes(last(f"compare {MODEL} {clauses}", PUPILS), "held-out-groups")


def test_a_lead_by_a_random_effect_is_tested_on_the_boundary():
    result = last("compare event ~ x vs event ~ x + (1 | rater) by aic", PUPILS)

    ratio = 2 - np.diff(result.table.aic)[0]
    assert result.lead.p == pytest.approx(stats.chi2.sf(ratio, 1) / 2)


def test_each_drawn_copy_of_a_group_is_a_new_group():
    formula = "y ~ x + (1 | school/room) + (1 | rater)"
    finalist = fitted(formula).final.finalist
    times, everything = PUPILS.school.str[1].astype(int) % 4, finalist.candidates.everything
    copies = pd.concat(
        PUPILS[times > copy].assign(school=lambda t, copy=copy: t.school + f"-{copy}")
        for copy in range(3)
    )

    drawn = finalist.learner.fit(Sample(everything.rows, times.to_numpy(float), everything))

    expected = fitted(formula, copies)
    assert_allclose(drawn.finished().coefficients.values, expected.table.estimate, rtol=1e-6)
    assert drawn.likelihood.log_likelihood == pytest.approx(expected.statistics["log_likelihood"])


@pytest.mark.parametrize(
    ("formula", "clauses", "scheme"),
    [
        ("y ~ x + z + (x | class)", "", "groups"),
        ("y ~ x + z + (1 | class) + (1 | rater)", "", "parametric"),
        ("cbind(hits, size - hits) ~ z + (1 | class)", "by parametric", "parametric"),
        ("y ~ x", "by parametric", "parametric"),
        ("event ~ x", "by parametric", "parametric"),
        ("w ~ x as gamma", "by parametric", "parametric"),
        ("count ~ x as poisson", "by parametric", "parametric"),
        ("count ~ x as negbin", "by parametric", "parametric"),
    ],
)
def test_a_bootstrap_finds_the_models_own_errors(formula, clauses, scheme):
    result = last(f"bootstrap coef from {formula} {clauses} with reps = 80", PUPILS)

    expected = fitted(f"{formula} with se = classical").table
    assert result.scheme == scheme
    assert_allclose(result.table.estimate, expected.estimate, rtol=1e-5)
    assert_allclose(result.table.se, expected.se, rtol=0.5 if scheme == "groups" else 0.25)


def test_under_group_the_errors_are_the_jackknifes():
    rest = (fitted(MODEL, PUPILS[PUPILS.school != each]) for each in PUPILS.school.unique())
    moves = np.array([each.table.estimate for each in rest]) - fitted(MODEL).table.estimate.values

    found = fitted(f"{MODEL} with group = school").table.se

    assert_allclose(found, np.sqrt((moves**2).sum(axis=0) * 8 / 9), rtol=1e-5)


def test_the_model_in_python_agrees_with_the_report():
    result = fitted("y ~ x + kind + (x | class)")
    model = result.model

    found = pd.concat([model.params, model.bse, model.conf_int(), model.pvalues], axis=1)
    assert_allclose(found, result.table[["estimate", "se", "lower", "upper", "p"]])
    assert_allclose(model.predict(PUPILS), model.fittedvalues)
    assert_allclose(model.t_test("x = 0").sd, result.table.se["x"])
    assert model.aic == pytest.approx(result.statistics["aic"])
    assert "(x | class)" in str(model.summary())


def test_a_jackknife_of_groups_does_not_hide_a_crossed_effect():
    table = PUPILS.assign(y=PUPILS.y + 9 * (PUPILS.rater < "g"))

    found = fitted(f"{MODEL} + (1 | rater) with group = school", table).table.se

    assert found.Intercept == pytest.approx(
        fitted(f"{MODEL} + (1 | rater)", table).table.se.Intercept
    )


def test_counts_of_a_new_group_have_the_spread_between_groups_too():
    fit = fitted("count ~ (1 | class) as poisson").final.fit
    rows = NewRows(
        {key: replace(own, values=np.array([99.0])) for key, own in fit.design.inputs.items()}, 1
    )
    draws = np.array([fit.simulate(np.random.default_rng(seed)) for seed in range(500)])

    found = fit.predict(rows)

    expected = [draws.mean(), draws.var()]
    assert_allclose(
        [*found.centre, *(found.centre + found.centre**2 / found.theta)], expected, 0.05
    )
