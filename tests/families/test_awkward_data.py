"""Each kind of awkward data gets a right answer or a plain sentence."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from running import advice, estimates, last, names, notes
from scipy.optimize import linprog

from evalspec import metrics
from evalspec.learners.linear.predictor import LinearPredictor
from evalspec.statements.standard_errors import grouped

TABLE = pd.read_csv(Path(__file__).parent / "sample.csv")
COX = "Surv(time, event) ~ x"

REFUSALS = {
    "fit Surv(time, grade) ~ x": "grade == 4",
    "fit Surv(time, kind) ~ x": 'kind == "c"',
    "fit Surv(time - 1, event) ~ x": "0 or more",
    "fit Surv(z, time, event) ~ x": "late entry",
    "fit Surv(time, event) ~ log1p(time)": "response",
    f"fit {COX} where event == 0": "censored in all",
    f"fit {COX} as gaussian": "may be censored",
    "fit time ~ x as cox": "Surv(time, event)",
    "fit y ~ x + strata(site)": "`cox`",
    "fit count ~ x + zero(z) as poisson": "`zip`",
    f"compare {COX} + {{1, strata(site)}} by aic": "same `strata",
    f"compare {COX} + {{1, strata(site)}} by cv": "same `strata",
    f"compare {COX} vs time ~ x by aic": "cannot be compared",
    f"compare {COX} by cv(metric = mse)": "`concordance`",
    f"compare {COX} by loo": "cv(metric = concordance)",
    f"compare {COX} by cv(folds = event)": "no event that another row outlasts",
    "fit Surv(time, event) ~ lasso(x + z)": "`forward`",
    "fit Surv(time, event) ~ forward(x + strata(site))": "write it outside",
    "fit kind ~ x as ordinal": "levels = [",
    "compare y ~ x as quantile(0.9) by aic": "has none",
    "compare y ~ x as quantile([0.1, 0.9]) by cv": "no rivals",
    "compare y ~ x as {gaussian, quantile(0.9)} by aic": "has no likelihood",
    "compare y ~ x as {gaussian, quantile(0.9)} by cv": "metric = pinball",
    "compare y ~ x by cv(metric = pinball)": "as quantile",
    "fit y ~ forward(x + z) as quantile(0.9)": "`choose(…)`",
    "compare count ~ x as {zip, gaussian} by aic": "density",
    "compare count ~ x as {zip, gaussian} by cv(metric = logloss)": "does not score",
}


@pytest.mark.parametrize("spec", REFUSALS)
def test_what_has_no_meaning_is_refused_with_the_way_out(spec):
    assert REFUSALS[spec] in advice(spec, TABLE)


def test_every_coding_of_the_event_gives_one_fit():
    table = TABLE.assign(status=TABLE.event + 1, died=TABLE.event == 1)
    fits = [last(f"fit Surv(time, {each}) ~ x", table) for each in ("event", "status", "died")]

    assert len({estimates(each)[0] for each in fits}) == 1
    assert "`status` is 2" in notes(fits[1], "event")
    assert "censored in all" in advice("fit Surv(time, status) ~ x where status == 1", table)


def test_a_covariate_that_orders_the_deaths_is_named_and_wins_nothing():
    table = TABLE.assign(time=TABLE.y.rank(), marker=-TABLE.y)

    fit = last("fit Surv(time, event) ~ marker", table)
    rivals = last("compare Surv(time, event) ~ {marker, x} by aic", table)

    assert "`marker`" in notes(fit, "separation")
    assert fit.coefficients[0].se is None
    assert rivals.candidates[0].scores[0].value is None


@pytest.mark.parametrize("level", ["a", "c"])
@pytest.mark.parametrize("options", ["", "with weights = 1 + abs(z)"])
def test_a_level_without_events_leaves_the_fit_of_the_other_rows(level, options):
    table = TABLE.assign(event=TABLE.event * (TABLE.kind != level))
    spec, rest = f"fit {COX} + kind {options}", table[table.kind != level]

    fit, without = last(spec, table), last(spec, rest)

    assert f"no event within `kind[{level}]`" in notes(fit, "sparse-level")
    assert "`kind[c]`" in notes(fit, "separation") and np.isnan(fit.table.se["kind[c]"])
    assert bool(notes(fit, "other-reference")) == (level == "a")
    columns = ["estimate", "se"]
    assert_allclose(fit.table.loc["x", columns], without.table.loc["x", columns], rtol=1e-5)
    at_zero = rest.assign(x=0, z=0)
    assert_allclose(fit.predict(at_zero), without.predict(at_zero), rtol=0.2)  # Means differ.


@pytest.mark.parametrize("model", ["grade ~ x + kind as ordinal", "count ~ x + kind as zip"])
def test_so_does_a_level_of_the_least_outcome(model):
    rng, is_rest = np.random.default_rng(0), TABLE.kind != "c"
    counts = rng.poisson(np.exp(1 + TABLE.x / 2)) * (rng.random(len(TABLE)) > 0.3)
    table = TABLE.assign(grade=np.digitize(TABLE.y, [-1, 0, 1]) * is_rest, count=counts * is_rest)

    fit, without = (last(f"fit {model}", each).table for each in (table, table[is_rest]))
    drawn = last(f"bootstrap coef from {model} with reps = 20", table).table

    assert_allclose(fit.se.drop("kind[c]"), without.se, rtol=1e-5)
    assert drawn.se.isna().tolist() == (drawn.index == "kind[c]").tolist()


@pytest.mark.parametrize(
    "model", ["Surv(time, event) ~ {}", "grade ~ {} as multinomial", "y ~ {} + (1 | team)"]
)
@pytest.mark.parametrize(
    "terms, lone", [("x + kind", "a"), ("x * kind", "c"), ("x + treated + x:treated", "c")]
)
def test_what_one_group_determines_has_no_error_though_it_is_not_refitted(
    model, terms, lone, monkeypatch
):
    teams = np.where(TABLE.kind == lone, -1, np.arange(len(TABLE)) % 12)
    table = TABLE.assign(team=teams, grade=np.digitize(TABLE.y, [-1, 1]), treated=(teams < 0) * 1)
    spec = f"fit {model.format(terms)} with group = team"
    refitted = last(spec, table).table.se
    monkeypatch.setattr(grouped, "_most_refits", lambda *_: 0)

    stepped = last(spec, table).table.se

    assert stepped.isna().tolist() == refitted.isna().tolist() and stepped.isna().any()


def test_times_that_are_all_tied_say_nothing_but_who_had_the_event():
    tied = TABLE.assign(time=5)

    assert estimates(last(f"fit {COX}", tied))[0] > 0
    assert estimates(last(f"fit {COX}", tied.assign(event=1))) == pytest.approx([0], abs=1e-9)
    assert "outlasts" in advice(f"compare {COX} by cv", tied.assign(event=1))


def test_a_term_that_is_constant_within_strata_is_dropped():
    fit = last(f"fit {COX} + site + strata(site)", TABLE)

    assert estimates(fit) == [
        pytest.approx(estimates(last(f"fit {COX} + strata(site)", TABLE))[0]),
        None,
    ]
    assert "site[s]" in notes(fit, "aliased")


def test_random_folds_share_out_a_few_events():
    table = TABLE.assign(event=(TABLE.index.isin(TABLE.query("time < 3").index[:10])))
    lines = last(f"compare {COX} by cv(10)", table).held_out
    assert lines.groupby("fold").event.sum().tolist() == [1] * 10


def test_concordance_and_its_pseudo_values_are_those_of_a_loop_over_pairs():
    rng, n = np.random.default_rng(0), 40
    time, event, risk, strata = (rng.integers(0, most, n) for most in (8, 2, 11, 2))
    weights, signed = rng.uniform(0.5, 2, n), np.where(event, 1.0, -1.0) * time

    def by_loop(w):
        found = [
            (w[a] * w[b], (1 + np.sign(risk[b] - risk[a])) / 2)
            for a, b in product(range(n), repeat=2)
            if event[a] and strata[a] == strata[b] and (time[a], 0) < (time[b], 1 - event[b])
        ]
        return np.average([each[1] for each in found], weights=[each[0] for each in found])

    tested = metrics.Tested(signed, risk + 1.0, weights, None, {"strata": strata * 1.0})
    losses = metrics.METRICS["concordance"].loss(tested)

    slopes = [(by_loop(weights + 1e-6 * each) - by_loop(weights)) / 1e-6 for each in np.eye(n)[:5]]
    assert np.average(losses, weights=weights) == pytest.approx(by_loop(weights))
    assert_allclose(losses[:5], by_loop(weights) + weights.sum() * np.array(slopes), atol=1e-5)


def test_a_class_that_training_rows_lack_gets_no_chance():
    table = TABLE.assign(grade=np.where((TABLE.grade == 2) & (TABLE.fold > 1), 3, TABLE.grade))
    lines = last("compare grade ~ x as ordinal by cv(folds = fold)", table).held_out

    assert (lines["p(2)"] == 0).tolist() == (lines.fold == 1).tolist()
    assert_allclose(lines.filter(like="p(").sum(axis=1), 1)


def test_two_ordered_classes_are_a_logistic_regression():
    ordinal, logistic = (
        last(f"fit event ~ x as {each}", TABLE) for each in ("ordinal", "binomial")
    )

    assert names(ordinal) == ["x", "0|1"]
    assert_allclose(estimates(ordinal), np.array(estimates(logistic))[::-1] * [1, -1])
    assert_allclose(ordinal.predict(TABLE), logistic.predict(TABLE))


def test_classes_that_a_predictor_parts_have_no_intervals():
    fit = last("fit grade ~ x + z as ordinal", TABLE.assign(grade=np.digitize(TABLE.x, [-1, 0, 1])))
    assert "`x`" in notes(fit, "separation")


@pytest.mark.parametrize("tau", [0.1, 0.5, 0.75])
@pytest.mark.parametrize("formula", ["count ~ kind * site", "grade ~ copies + kind", "y ~ x * z"])
def test_a_quantile_fit_has_the_least_loss_of_a_linear_program(formula, tau):
    fit = last(f"fit {formula} as quantile({tau})", TABLE)
    x, y = fit.model.model.exog, fit.model.model.endog

    dual = linprog(-y, A_eq=x.T, b_eq=np.zeros(x.shape[1]), bounds=(tau - 1, tau))

    assert fit.statistics["pinball"] * len(y) == pytest.approx(-dual.fun)


def test_a_median_that_is_not_unique_says_so():
    assert notes(last("fit y ~ 1 as quantile(0.5)", TABLE), "quantile-not-unique")
    assert not notes(last("fit y ~ 1 as quantile(0.5)", TABLE[1:]), "quantile-not-unique")


def test_without_zeros_an_inflated_model_is_the_plain_one_and_loses_to_it():
    table = TABLE.assign(count=TABLE["count"] + 1)

    fit = last("fit count ~ x as zip", table)
    rivals = last("compare count ~ x + zero(z) as {zip, poisson} by aic", table)

    assert notes(fit, "no-zeros")
    assert_allclose(estimates(fit)[:2], estimates(last("fit count ~ x as poisson", table)), 1e-6)
    assert rivals.winner.label == "x as poisson"
    assert rivals.table["aic"].diff().iloc[1] == pytest.approx(-4, abs=1e-5)


def test_counts_that_vary_too_much_for_zip_get_wider_errors():
    default, own = (last(f"fit count ~ x as zip {o}", TABLE) for o in ("", "with se = classical"))

    assert notes(default, "overdispersed-beside-zeros")
    assert default.table.se["x"] > 1.2 * own.table.se["x"]


def test_a_bootstrap_of_groups_is_near_their_jackknife():
    fit, drawn = (
        last(f"{verb} {COX} with group = g{more}", TABLE)
        for verb, more in (("fit", ""), ("bootstrap coef from", ", reps = 200, ci = bca"))
    )
    assert drawn.table.se["x"] == pytest.approx(fit.table.se["x"], 0.25)


def test_counts_that_vary_too_little_for_theta_are_those_of_zip():
    table = TABLE.assign(count=(3 + TABLE.event) * (TABLE["count"] > 0))
    zinb, zip_ = (last(f"fit count ~ x as {each}", table) for each in ("zinb", "zip"))

    assert notes(zinb, "theta-unbounded")
    assert_allclose(estimates(zinb), estimates(zip_), atol=1e-5)


@pytest.mark.parametrize("model", [f"{COX} + rare", "grade ~ x + rare as ordinal"])
def test_a_resample_without_the_reference_level_gives_no_contrasts(model):
    table = TABLE.assign(rare=TABLE.kind.where(TABLE.g > 1, "0"))
    fit = last(f"fit {model} with group = g", table)
    assert [each.se is None for each in fit.coefficients[:4]] == [False, True, True, True]


def test_strata_may_be_listed_as_in_r():
    listed, summed = (last(f"fit {COX} + strata(site{sign} kind)", TABLE) for sign in ",+")
    assert estimates(listed) == estimates(summed) != estimates(last(f"fit {COX}", TABLE))


def test_a_lone_zero_intercept_that_runs_off_is_named():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"y": rng.binomial(4, 0.4, 300)})  # Fewer zeros than Poisson's.
    assert "mean nothing" in notes(last("fit y ~ 1 as zip", table), "zero-part-unbounded")


def test_spread_alone_does_not_pass_for_a_gain_over_the_baseline():
    spec = "compare count ~ x as {} by cv(folds = fold, metric = logloss)"
    assert last(spec.format("poisson"), TABLE).measures[0].baseline
    assert last(spec.format("negbin"), TABLE).measures[0].baseline is None


def test_a_negbin_fit_without_its_theta_gets_no_logloss(monkeypatch):
    whole = LinearPredictor.prediction
    monkeypatch.setattr(LinearPredictor, "prediction", lambda *a: replace(whole(*a), theta=None))
    spec = "compare count ~ x as {poisson, negbin} by train(metric = logloss)"
    assert "only the mean" in last(spec, TABLE).candidates[1].failure


def test_an_engine_that_is_not_used_is_named():
    assert "`x`" in notes(last(f"fit {COX}", TABLE, engine="statsmodels"), "engine-unused")
    assert not notes(last("fit y ~ x", TABLE, engine="statsmodels"), "engine-unused")


@pytest.mark.filterwarnings("ignore:.*had a level")
@pytest.mark.parametrize(
    "model", ["count ~ {} as zip", "grade ~ {} as ordinal", "Surv(time, event) ~ {}"]
)
def test_an_unseen_level_gets_no_part_of_an_infinite_effect(model):
    rng = np.random.default_rng(0)
    x, firm = rng.normal(size=400), np.arange(400) % 10
    table = pd.DataFrame({"x": x, "firm": firm, "time": rng.exponential(np.exp(-x))}).assign(
        count=rng.poisson(np.exp(1 + x / 2)) * (rng.random(400) < 0.7) * (firm < 8),
        grade=np.digitize(x + rng.logistic(size=400), [-1, 1]) * (firm < 8),
        event=1 * (firm < 8),
    )
    spec, new = f"fit {model.format('x + factor(firm)')}", pd.DataFrame({"x": 0, "firm": [3, 99]})

    found, without = (
        last(spec, rows).predict(new).to_numpy() for rows in (table, table[table.firm < 8])
    )

    assert found[1] / found[0] == pytest.approx(without[1] / without[0], rel=0.01)


@pytest.mark.parametrize("levels", [3, 120])
@pytest.mark.parametrize("options", ["", "with se = classical", "with group = g"])
def test_a_level_of_one_row_leaves_a_quantile_its_other_errors(levels, options):
    rows, (x, noise) = np.arange(4000), np.random.default_rng(0).normal(size=(2, 4000))
    site = np.where(rows == 7, levels, rows % levels)
    table = pd.DataFrame({"x": x, "y": x + noise, "site": site, "g": rows // 50})
    spec = f"fit y ~ x + factor(site) as quantile(0.5) {options}"

    found, without = (last(spec, each).table.se for each in (table, table.drop(7)))

    assert found.iloc[:-1].to_numpy() == pytest.approx(without.to_numpy(), rel=0.05)
    assert np.isnan(found.iloc[-1])
    assert last(f"{spec}; effects x", table).table.se.item() == pytest.approx(found["x"])
