"""`effects`, held to loops over `result.predict`, and to statsmodels' own delta method."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from learners.registered import CANDIDATES, TABLE
from running import advice, last, notes
from tables_for_models import simulated

import evalspec
from evalspec.design import changes
from evalspec.learners.prediction import NewRows

WHOLE = TABLE.assign(gappy=TABLE.gappy.fillna(0.3))
MODELS = [each for each in CANDIDATES if each.side != "given(guess)"]  # It has no slope.


def both(spec, table=WHOLE):
    return evalspec.run(spec, table, jobs=1).results[-2:]


def looped(predict, table, names, is_wide=False):
    """Each effect from changed copies of the table, in the order of the report."""
    found = []
    for name in names:
        column = table[name]
        if name == "kind":
            means = [np.mean(predict(table.assign(kind=each)), axis=0) for each in "abc"]
            found += (
                np.transpose(np.atleast_2d(means[1:] - means[0]).reshape(2, -1)).ravel().tolist()
            )
            continue
        step = column.std(ddof=0) * (0.25 if is_wide else 1e-5)
        above, below = (column + step).clip(upper=column.max()), (column - step).clip(column.min())
        change = predict(table.assign(**{name: above})) - predict(table.assign(**{name: below}))
        found += np.atleast_1d((change.T / (above - below).to_numpy()).mean(axis=-1)).tolist()
    return np.array(found)


@pytest.mark.parametrize("candidate", MODELS, ids=str)
def test_every_model_agrees_with_a_loop(candidate):
    fit, result = both(f"fit {candidate}; effects")
    names, final = list(result.curves), fit.final
    assert names or fit.selected == ()
    plain = looped(lambda t: fit.predict(t).to_numpy(), WHOLE, names, result.is_wide_step)
    assert result.table.estimate.to_numpy() == pytest.approx(plain, rel=1e-4, abs=1e-7)
    if not fit.errors:
        assert result.table.se.isna().all()
        assert notes(result, "no-inference")
        return
    inference, covariance = final.fit.inference, final.uncertainty().covariance

    read = {}  # The loop makes the same few tables for every set of estimates.

    def at(estimates):
        def predict(table):
            if (key := tuple(table[names[0]])) not in read:
                read[key] = NewRows(final.inputs_of(table)[0], len(table))
            return inference.predict(read[key], estimates).centre

        return looped(predict, WHOLE, names[:1])

    steps, centre = 1e-4 * np.diag(np.sqrt(covariance.diagonal())), at(inference.estimates)
    gradient = np.array([at(inference.estimates + each) - centre for each in steps]).T
    gradient /= steps.diagonal()
    errors = np.sqrt(np.diag(gradient @ covariance @ gradient.T))
    assert result.table.se.to_numpy()[: len(errors)] == pytest.approx(errors, rel=2e-3)


@pytest.mark.parametrize(("response", "model"), [("event", smf.logit), ("count", smf.poisson)])
def test_statsmodels_margins(response, model):
    family = "as poisson with se = classical" * (response == "count")
    result = last(f"fit {response} ~ x + z {family}; effects", TABLE)
    margins = model(f"{response} ~ x + z", TABLE).fit(disp=0).get_margeff()
    assert result.table.estimate.to_numpy() == pytest.approx(margins.margeff, rel=1e-5)
    assert result.table.se.to_numpy() == pytest.approx(margins.margeff_se, rel=1e-3)


@pytest.mark.parametrize("clause", ["", "with group = g", "with time = t", "with weights = w"])
def test_effects_of_a_linear_model_are_its_coefficients(clause):
    fit, result = both(f"fit y ~ x + kind {clause}; effects")
    pd.testing.assert_frame_equal(result.table, fit.table.iloc[1:], rtol=1e-4, atol=1e-8)


def test_a_slope_follows_logs_interactions_and_lets():
    fit, result = both("let square = x^2; fit y ~ x + square + log(amount) * z; effects")
    _, x, square, logged, z, product = fit.table.estimate
    assert list(result.table.index) == ["x", "amount", "z"]
    expected = [
        x + 2 * square * WHOLE.x.mean(),
        ((logged + product * WHOLE.z) / WHOLE.amount).mean(),
        z + product * np.log(WHOLE.amount).mean(),
    ]
    assert result.table.estimate.tolist() == pytest.approx(expected, rel=1e-4)


def test_a_jump_stays_out_of_a_slope_even_for_rows_that_lie_on_it():
    fit, result = both("fit y ~ g + (g > 5); effects")
    assert result.table.estimate.tolist() == pytest.approx(fit.table.estimate.iloc[1:].tolist())
    assert "jumps" in notes(result, "jumps")


def test_a_column_that_is_only_cut_has_contrasts():
    fit, result = both("fit y ~ cut(x, [-1, 1]); effects x")
    assert list(result.table.index) == list(fit.table.index[1:])


def test_declared_levels_set_the_reference():
    result = last('fit y ~ factor(kind, levels = ["c", "a", "b"]); effects kind', TABLE)
    means = TABLE.groupby("kind").y.mean()
    expected = {f"kind[{each}]": means[each] - means["c"] for each in "ab"}
    assert result.table.estimate.to_dict() == pytest.approx(expected)


def test_imputed_values_stay_as_they_were_filled():
    fit, result = both("fit y ~ impute(gappy) + z; effects", TABLE)
    assert result.table.estimate.tolist() == pytest.approx(fit.table.estimate.iloc[1:].tolist())


def test_a_curve_is_the_mean_prediction_and_its_band_is_that_of_r():
    result = last("fit y ~ x + I(x^2) + z with se = classical; effects x", TABLE)
    curve = result.curves["x"]
    rows = pd.DataFrame({"x": curve.index, "z": TABLE.z.mean()})
    known = smf.ols("y ~ x + I(x**2) + z", TABLE).fit().get_prediction(rows).summary_frame()
    assert curve.to_numpy() == pytest.approx(known.iloc[:, [0, 2, 3]].to_numpy(), rel=1e-6)


def test_the_curve_of_a_large_table_stays_near_that_of_all_its_rows():
    table = simulated(n=21_000)
    fit, result = both("fit event ~ x + z; effects x", table)
    curve = result.curves["x"].estimate.iloc[::10]
    assert curve.tolist() == pytest.approx(
        [fit.predict(table.assign(x=each)).mean() for each in curve.index], abs=1e-3
    )
    margins = smf.logit("event ~ x + z", table).fit(disp=0).get_margeff()
    assert result.effects[0].se == pytest.approx(margins.margeff_se[0], rel=0.01)


def test_the_verdict_owns_up_to_a_curve_that_turns():
    table = TABLE.assign(y=TABLE.x**2 + 0.1 * TABLE.z)
    assert "goes both ways" in evalspec.run("fit y ~ ns(x, 3); effects", table).to_json()


def test_a_learners_wiggles_are_no_turn():
    table = TABLE.assign(y=5 * TABLE.x + np.random.default_rng(1).normal(size=len(TABLE)))
    spec = "fit y ~ forest(x + z, trees = 10); effects"
    assert "goes both ways" not in evalspec.run(spec, table, jobs=1).to_json()


def test_per_averages_one_model_within_each_value_or_follows_a_model_of_each():
    report = evalspec.run(
        "fit y ~ x * kind; effects x per kind; fit y ~ x per kind; effects", TABLE
    )
    slopes = [np.polyfit(own.x, own.y, 1)[0] for _, own in TABLE.groupby("kind")]
    for each in (report.subgroups[0], report.subgroups[2]):
        assert each.table.estimate.tolist() == pytest.approx(slopes, rel=1e-6)


def test_the_winner_is_described_on_the_scale_that_it_was_written_on():
    table = TABLE.assign(amount=np.exp(TABLE.x + 0.1 * TABLE.z))
    result = last("compare {amount, log(amount)} ~ x vs amount ~ z by aic; effects x, z", table)
    assert result.effects[0].estimate == pytest.approx(
        np.polyfit(table.x, np.log(table.amount), 1)[0]
    )
    assert "`z`" in notes(result, "not-in-model")
    assert notes(result, "after-selection")


def test_claims_json_and_every_format():
    spec = 'fit label ~ x + kind; effects; expect estimate("q: x") > 0 and p("q: x") < 0.05'
    report = evalspec.run(spec, TABLE, jobs=1)
    document = json.loads(report.to_json())
    assert document["expectations"][0]["holds"]
    assert document["results"][1]["effects"][3]["name"] == "p: kind[b]"
    assert [each["class"] for each in document["results"][1]["curves"]] == [*"pqrpqr"]
    assert "at each value of" in report.to_html()


def test_keywords_take_no_name_from_a_column():
    table = TABLE.rename(columns={"x": "title", "z": "effects", "w": "predict"})
    spec = "fit y ~ title + effects + predict\neffects title\neffects\nnote 'fine'"
    _, named, bare = evalspec.run(spec, table, jobs=1).results
    assert (list(named.curves), list(bare.curves)) == (["title"], ["title", "effects", "predict"])


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ("effects", "needs a model"),
        ("fit y ~ x; effects z", "no predictor of the model"),
        ("fit y ~ log(amount); effects log(amount)", "name the column itself: `amount`"),
        ("fit y ~ x * z; effects x:z", "per group"),
        ("fit y ~ x + (1 | g); effects g", "only groups the rows"),
        ("fit y ~ 1; effects", "has no predictor"),
        ("fit y ~ x; effects with at = 3", "for a survival model"),
        ("fit y ~ naive() with time = x; effects", "forecast"),
    ],
)
def test_refusals(spec, said):
    assert said in advice(spec, TABLE)


@pytest.mark.parametrize(
    "model",
    [
        "y ~ ns(x, 3) * kind + log(amount) + (z > 0) + z + factor(g) + factor(t)",
        "event ~ scale(x) * z + kind + poly(w, 2) + factor(g)",
        "count ~ x + kind + w + factor(g) + offset(log(w)) as poisson",
        "label ~ x + z + kind + factor(fold)",
        "event ~ x + z + impute(gappy) + kind + factor(g)",
        "y ~ lasso(x * z + kind + factor(g), 0.01)",
        "count ~ x * z + kind + w + factor(fold) + absorb(g + t) as poisson",
        "fold ~ x * z + kind + w + factor(g) as ordinal",
        "count ~ x + z + kind + factor(fold) + zero(x + w + kind) as zip",
        "event ~ x * z + kind + w + factor(fold) + (1 + x | g)",
        "count ~ s(x) + z + kind + w + factor(fold) as poisson",
        "Surv(amount, event) ~ x + z + w + factor(fold) + strata(kind)",
    ],
)
def test_building_only_the_changed_terms_gives_what_building_all_does(model, monkeypatch):
    spec, table, touched, found = f"fit {model}; effects", simulated(n=400), changes._touched, []
    monkeypatch.setattr(changes, "_touched", lambda *e: found.append(touched(*e)) or found[-1])
    quick = last(spec, table)
    monkeypatch.setattr(changes, "_touched", lambda *given: None)
    plain = last(spec, table)

    assert any(found)
    pd.testing.assert_frame_equal(quick.table, plain.table, rtol=1e-6)
    for name, curve in plain.curves.items():
        pd.testing.assert_frame_equal(quick.curves[name], curve, rtol=1e-6)


@pytest.mark.parametrize("rest", ["as ordinal", "+ (1 | g)", "+ s(u)"])
def test_so_it_does_beside_a_category_whose_columns_are_not_built(rest, monkeypatch):
    rng, rows = np.random.default_rng(0), np.arange(1500)
    table = pd.DataFrame(rng.normal(size=(1500, 5)), columns=list("abcdu"))
    table = table.assign(y=rng.integers(3, size=1500), site=rows % 101, g=rows % 7)
    spec, moved, found = (
        f"fit y ~ factor(site) + a + b + c + d {rest}; effects b",
        changes.Moved,
        [],
    )
    monkeypatch.setattr(moved, "nbytes", property(lambda own: found.append(own) or 0))
    quick = last(spec, table)
    monkeypatch.setattr(changes, "_touched", lambda *given: None)

    assert found and quick.table.se.notna().all()
    pd.testing.assert_frame_equal(quick.table, last(spec, table).table, rtol=1e-6)


def firms(count):
    rng = np.random.default_rng(count)
    firm = np.repeat(np.arange(count), 8)
    x, noise = rng.normal(size=(2, len(firm)))
    table = pd.DataFrame({"firm": firm, "x": x, "y": x + noise + rng.normal(size=count)[firm]})
    year = np.arange(len(firm)) % 8
    return table.assign(year=year, late=year > 3, n=rng.poisson(np.exp(2 + x / 2)))


@pytest.mark.parametrize("count", [12, 600])
@pytest.mark.parametrize("options", ["group = firm", "group = firm, time = year", "group = site"])
def test_an_effect_that_needs_no_lost_coefficient_has_its_interval(count, options):
    table = firms(count)
    # The last firm lies within one site, and the others cross them.
    table["site"] = np.where(table.firm == count - 1, 0, table.year)
    spec = f"fit y ~ x + late + factor(firm) with {options}; effects x, late; effects firm"

    fit, own, of_firms = evalspec.run(spec, data=table).results

    columns = ["estimate", "se", "lower", "upper"]
    expected = fit.table[fit.table.index.str.match("x|late")].sort_index(ascending=False)
    np.testing.assert_allclose(own.table[columns], expected[columns], rtol=1e-6)
    assert "no-inference" not in [each.code for each in own.notes]
    is_lost = fit.table.se[fit.table.index.str.contains("firm")].isna()
    assert is_lost.any() and list(of_firms.table.se.isna()) == list(is_lost)
    assert "no-inference" in [each.code for each in of_firms.notes]


@pytest.mark.parametrize("count", [12, 600])
def test_a_slope_that_moves_with_lost_levels_has_no_interval(count):
    spec = "fit n ~ x + factor(firm) as poisson with group = firm; effects x"

    assert evalspec.run(spec, data=firms(count)).results[1].table.se.isna().all()


@pytest.mark.parametrize("seed", range(4))
def test_a_dropped_level_has_no_interval_and_is_named(seed):
    rng = np.random.default_rng(seed)
    clinic = rng.integers(9, size=300)
    table = pd.DataFrame({"clinic": [f"c{e}" for e in clinic], "beds": rng.normal(size=9)[clinic]})
    table["x"], table["y"] = rng.normal(size=(2, 300))
    found = both("fit y ~ x + beds + clinic\neffects", table)[1]
    *others, dropped = found.table.to_dict("records")
    assert dropped["estimate"] == 0 and pd.isna(dropped["se"])
    assert all(each["se"] > 0.01 for each in others)
    assert "`clinic[c8]`" in notes(found, "aliased")
