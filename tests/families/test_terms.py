"""Tests of whole terms, ratios, and several fits side by side. R's answers come from terms.R."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from running import advice, last, notes
from scipy import stats

import evalspec
from evalspec.presentation.charts import Points
from evalspec.presentation.prose import plain
from evalspec.report.document import parts_of

HERE = Path(__file__).parent
ANSWERS = json.loads((HERE / "terms.json").read_text())
SAMPLE = pd.read_csv(HERE / "sample.csv")
PUPILS = pd.read_csv(HERE.parent / "mixed" / "pupils.csv")


def fit(formula):
    return last(f"fit {formula}", PUPILS if "school" in formula else SAMPLE)


def assert_agrees(table, expected):
    for key, values in expected.items():
        assert np.array(table[key]) == pytest.approx(np.array(values), rel=2e-3, abs=1e-9), key


@pytest.mark.parametrize("formula", ANSWERS["terms"])
def test_terms_are_tested_as_car_and_lmertest_do(formula):
    assert_agrees(fit(formula).terms, ANSWERS["terms"][formula])


@pytest.mark.parametrize("formula", ANSWERS["last_term"])
def test_a_term_of_any_family_is_tested_whole(formula):
    assert_agrees(fit(formula).terms.iloc[-1], ANSWERS["last_term"][formula])


@pytest.mark.parametrize("formula", ANSWERS["nested"])
def test_nested_models_are_tested_as_in_r(formula):
    assert_agrees(fit(formula).nested.iloc[0], ANSWERS["nested"][formula])


@pytest.mark.parametrize("formula", ANSWERS["ratios"])
def test_ratios_are_those_of_r(formula):
    found = fit(formula).table.loc["x", ["ratio", "ratio_lower", "ratio_upper"]]
    assert list(found) == pytest.approx(ANSWERS["ratios"][formula], rel=1e-5)


def test_only_a_link_that_makes_ratios_has_them():
    assert "ratio" not in fit("y ~ x").table
    assert "ratio" not in fit("event ~ x as binomial(probit)").table
    assert list(fit("grade ~ x as ordinal").table.ratio.isna()) == [False, True, True, True]


@pytest.mark.parametrize(
    "clause", ["", "with group = g", "with weights = w", "as quantile(0.5)", "with time = time"]
)
def test_a_term_of_one_column_has_the_p_of_its_coefficient(clause):
    result = fit(f"y ~ x + kind {clause}")
    assert result.terms.p["x"] == pytest.approx(result.table.p["x"])
    nested = fit(f"y ~ x vs y ~ x + kind {clause}").nested
    assert nested.p.iloc[0] == pytest.approx(result.terms.p["kind"])


def test_balanced_groups_give_hotellings_exact_test():
    values = np.random.default_rng(3).normal(size=(9, 4))
    table = pd.DataFrame({"y": values.ravel(), "k": list("abcd") * 9, "g": np.arange(36) // 4})
    gaps = values[:, 1:] - values[:, :1]
    t2 = 9 * gaps.mean(axis=0) @ np.linalg.solve(np.cov(gaps.T), gaps.mean(axis=0))
    found = last("fit y ~ k with group = g", table).terms.p["k"]
    assert found == pytest.approx(stats.f.sf(t2 * 6 / (3 * 8), 3, 6))


def test_too_few_groups_give_no_test_and_say_so():
    report = evalspec.run("fit y ~ ns(x, 5) with group = fold", SAMPLE, jobs=1)
    assert report.results[0].terms.p.isna().all()
    assert "too many for the rows" in " ".join(report.to_markdown().split())


def test_a_random_effect_is_tested_on_its_boundary():
    result = fit("flat ~ x vs flat ~ x + (1 | school)")
    small, large = (each.statistics["log_likelihood"] for each in result.models.values())
    expected = stats.chi2.sf(2 * (large - small), 1) / 2 if large - small > 1e-8 else 1
    assert result.nested.p.iloc[0] == pytest.approx(expected)
    strong = fit("y ~ x vs y ~ x + (1 | school)").nested.iloc[0]
    assert strong.p == pytest.approx(stats.chi2.sf(strong.statistic, 1) / 2, abs=0)


@pytest.mark.parametrize(
    "formulas",
    [
        "y ~ x vs y ~ z + kind",
        "y ~ ns(x, 2) vs y ~ ns(x, 3)",
        "y ~ x vs y ~ poly(x, 1)",
        "w ~ x vs log(w) ~ x + z",
        "y ~ x vs y ~ x + z + offset(w)",
        "y ~ x vs y ~ lasso(x + z)",
        "y ~ x vs y ~ tree(x + z, 2)",
        "Surv(time, event) ~ x vs Surv(time, event) ~ x + z + strata(site)",
    ],
)
def test_models_that_are_not_nested_have_no_test(formulas):
    report = evalspec.run(f"fit {formulas}", SAMPLE, jobs=1)
    assert report.results[0].nested.empty
    assert "with no test between them" in report.to_markdown()


@pytest.mark.parametrize("clause", ["", "with se = classical"])
def test_dropping_a_term_is_tested_as_adding_it_is(clause):
    result = fit(f"y ~ drop_one(x + z + kind) {clause}")
    full = next(iter(result.models))
    assert result.nested.p.tolist() == pytest.approx(result.models[full].terms.p.tolist())
    assert set(result.nested.against) == {full}
    assert "loses" in next(iter(parts_of(result).verdict)).text


def test_several_fits_show_their_ratios_side_by_side_and_the_last_ones_curve():
    result = fit('"crude": event ~ x vs "adjusted": event ~ x + kind + ns(z, 2)')
    parts = parts_of(result)
    table = next(each for each in parts.tables if each.caption.startswith("Odds ratios"))
    for label, columns in table.groups:
        shown = [float(each.cells[0].text) for each in columns]
        known = result.table.loc[(plain(label), "x"), ["estimate", "lower", "upper"]]
        assert shown == pytest.approx(np.exp(known).tolist(), abs=0.05)
    assert not any("ns(" in row.label or "Intercept" in row.label for row in table.rows)
    assert "at each value of" in list(parts.figures)[-1].caption


def test_a_curve_that_is_not_drawn_is_owned_up_to():
    table = pd.DataFrame(np.random.default_rng(1).normal(size=(60, 8)), columns=[*"yabcdefg"])
    splines = " + ".join(f"ns({each}, 2)" for each in "abcdefg")
    assert "write `effects`" in notes(last(f"fit y ~ {splines}", table), "curves-undrawn")


def test_a_model_without_coefficients_is_nested_in_any():
    result = fit("Surv(time, event) ~ 1 vs Surv(time, event) ~ kind")
    assert result.nested.p.iloc[0] == pytest.approx(result.last.terms.p["kind"])


def test_several_fits_share_their_rows_and_the_last_is_the_model():
    table = SAMPLE.assign(z=SAMPLE.z.mask(SAMPLE.fold == 1))
    result = last('fit "a": w ~ x vs "b": log(w) ~ x + z', table)
    kept = table.dropna()
    for label, formula in (("a", "w ~ x"), ("b", "log(w) ~ x + z")):
        alone = last(f"fit {formula}", kept)
        pd.testing.assert_frame_equal(result.table.loc[label], alone.table)
    pd.testing.assert_series_equal(result.predict(kept), alone.predict(kept))
    assert notes(result, "rows-dropped").count("Left out 40") == 1


def test_claims_and_json_name_each_model():
    spec = """
        fit "small": event ~ x vs "large": event ~ x + kind
        expect ratio("x", "small") == exp(estimate("x", "small"))
        expect estimate("x") == estimate("x", "large") and estimate("x") != estimate("x", "small")
        expect abs(nested_p - term_p("kind")) < 1e-9 and parameters("small") == 2
    """
    report = evalspec.run(spec, SAMPLE, jobs=1)
    assert not report.unmet
    small, large = json.loads(report.to_json())["results"][0]["models"]
    assert (small["label"], small["nested"], large["nested"]["df"]) == ("small", None, 2)
    assert [each["name"] for each in large["terms"]] == ["x", "kind"]
    assert "no model named `big`" in advice(f'{spec}expect aic("big") > 0', SAMPLE)
    assert "write `compare`" in advice("fit y ~ poly(x, 1..40)", SAMPLE)


def test_several_fits_run_within_subgroups():
    report = evalspec.run("fit y ~ x vs y ~ x + z per site", SAMPLE, jobs=1)
    assert [len(each["models"]) for each in json.loads(report.to_json())["results"]] == [2, 2]
    assert "z in x + z" in report.to_markdown()


def test_the_verdict_speaks_of_terms_and_never_of_basis_columns():
    text = " ".join(each.text for each in parts_of(fit("event ~ ns(x, 3) + z")).verdict)
    assert "taken whole" in text and "times the odds" in text and "[1]" not in text


def test_a_clear_effect_in_small_units_is_not_drawn_on_the_zero_line():
    result = last("fit y ~ x + z + kind", SAMPLE.assign(x=SAMPLE.x * 1e6))
    chart = next(iter(parts_of(result).figures)).chart
    dots = np.abs(next(each for each in chart.layers if isinstance(each, Points)).x)
    assert dots[0] > 0.3 * dots.max()
