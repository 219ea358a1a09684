"""The routes that only many rows, classes, repeats or terms take give what the plain ones give."""

import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from running import advice, estimates, last, random_table

import evalspec
from evalspec import limits
from evalspec.criteria import held_out
from evalspec.learners import likelihood_search
from evalspec.learners.linear import model as linear_model
from evalspec.learners.linear import submodels
from evalspec.solvers.left_out import left_out_means

TERMS = [f"x{j}" for j in range(1, 9)]


def with_classes(count, rows=400):
    table = random_table(["x", "noise"], rows)
    return table.assign(
        kind=pd.qcut(table.x + 2 * table.noise, count, labels=False), fold=np.arange(rows) % 3
    )


def test_many_classes_are_fitted_and_tested_as_by_a_loop_of_statsmodels():
    table, losses = with_classes(8), []
    design = sm.add_constant(table.x)
    whole = sm.MNLogit(table.kind, design).fit(disp=False)
    for fold in range(3):
        out = table.fold == fold
        own = sm.MNLogit(table.kind[~out], design[~out]).fit(disp=False).predict(design[out])
        losses += list(-np.log(own.to_numpy()[np.arange(out.sum()), table.kind[out]]))

    fitted = last("fit factor(kind) ~ x", table)
    compared = last("compare factor(kind) ~ x by cv(folds = fold)", table)

    assert_allclose(estimates(fitted), whole.params.T.to_numpy().ravel(), rtol=1e-6)
    assert_allclose(fitted.table["se"], whole.bse.T.to_numpy().ravel(), rtol=1e-6)
    assert compared.candidates[0].scores[0].value == pytest.approx(np.mean(losses), rel=1e-8)


def test_one_class_of_many_can_be_separated():
    table = with_classes(8)
    table.loc[table.kind == 7, "x"] += 20

    result = last("fit factor(kind) ~ x", table)

    assert any("separat" in each.code for each in result.notes)


@pytest.mark.parametrize("criterion", ["cv(3", "holdout(0.3"])
def test_repeats_beyond_those_that_are_shown_all_count_and_are_all_listed(criterion, monkeypatch):
    table = with_classes(2, rows=100)
    spec = f"compare kind ~ {{1, x}} by {criterion}, repeats = 9, metric = [brier, f1])"
    whole = last(spec, table)

    monkeypatch.setattr(held_out, "_MOST_SHOWN", 200)
    cut = last(spec, table)

    pd.testing.assert_frame_equal(cut.table, whole.table)
    assert cut.rows_tested == whole.rows_tested
    shown = cut.predictions().predicted
    assert 200 <= len(shown) < 250
    monkeypatch.undo()
    assert_allclose(shown, whole.predictions().predicted[: len(shown)])
    monkeypatch.setattr(held_out, "_MOST_SHOWN", 200)
    pd.testing.assert_frame_equal(cut.held_out, whole.held_out)


def test_a_pooled_metric_holds_no_more_predictions_for_more_repeats(monkeypatch):
    table, held = with_classes(2, rows=20_000), []
    gather = held_out.CrossValidation.gather

    def watched(*given):
        tally = gather(*given)
        held.append(sum(len(each.centre) for each in (*tally.predictions, *tally.unpooled)))
        return tally

    monkeypatch.setattr(held_out, "_MOST_SHOWN", 200)
    monkeypatch.setattr(held_out.CrossValidation, "gather", watched)
    last("compare kind ~ x by cv(10, repeats = 40, metric = f1)", table)
    assert max(held) < 10 * len(table)


def test_a_surveyed_search_finds_the_same_subset_or_is_refused(monkeypatch):
    table = random_table([*TERMS, "noise"], 150)
    table["y"] = (table.x2 - table.x5 + table.noise > 0).astype(int)
    spec = "fit y ~ best_subset(x1..x8, by = aic)"
    expected = last(spec, table).table

    def allow(most):
        monkeypatch.setattr(limits, "SUBSET_FITS", most)

    allow(250)
    pd.testing.assert_frame_equal(last(spec, table).table, expected)
    allow(5)
    assert "use `stepwise` or `lasso`" in advice(spec, table)


@pytest.mark.parametrize("response", ["y", "factor(y + (x1 > 0))", "Surv(exp(noise), y)"])
def test_a_vast_search_of_many_rows_is_refused_after_one_fit(monkeypatch, response):
    table = random_table([*(f"x{each}" for each in range(1, 41)), "noise"], 12_000)
    table["y"] = np.arange(len(table)) % 2
    monkeypatch.setattr(limits, "SUBSET_FITS", 500)
    for models in (submodels.RefittedModels, likelihood_search._Submodels):
        monkeypatch.delattr(models, "stop_at")

    assert "use `stepwise`" in advice(f"fit {response} ~ best_subset(x2..x40, 15)", table)


def test_a_search_that_only_the_approximation_finds_too_large_is_run(monkeypatch):
    rng = np.random.default_rng(16)
    x = np.exp(rng.normal(size=(5000, 36)))
    effect = x @ (rng.choice([1, -1], 36) * rng.uniform(0.6, 1.4, 36) * (rng.random(36) < 0.55))
    y = rng.poisson(np.exp(1.5 * ((effect - effect.mean()) / effect.std()).clip(-5, 5)))
    table = pd.DataFrame(x).add_prefix("x").assign(y=y)
    monkeypatch.setattr(limits, "SUBSET_FITS", 200)  # It needs 140 fits, and Wald's tree has 340.

    assert len(estimates(last("fit y ~ best_subset(x0..x35, 10) as poisson", table))) == 11


def test_a_search_of_more_rows_may_make_fewer_fits(monkeypatch):
    table = random_table([f"x{each}" for each in range(1, 46)], 300)
    table["y"] = np.arange(300) % 2
    monkeypatch.setattr(limits, "SUBSET_ROWS", 300 * 2100)

    said = advice("fit y ~ best_subset(x1..x45, 15) as binomial", table)
    assert "to 300 rows" in said and "limit is 2,100" in said and "`top(…, 11)`" in said


@pytest.mark.parametrize(
    "models",
    [
        "y ~ x + {1, far + factor(rare)}",
        "y ~ choose(x + {1, far}, by = loo)",
        "event ~ x + far + factor(rare) as binomial(probit)",
        "count ~ x + offset(noise / 4) as poisson",
    ],
)
def test_leaving_out_each_of_many_groups_gives_what_refitting_gives(models, monkeypatch):
    table, rng = random_table(["x", "noise", "far"], 2000), np.random.default_rng(1)
    table = table.assign(
        y=table.x + table.noise,
        event=(table.x + 2 * table.noise > 0).astype(int),
        count=rng.poisson(np.exp(table.x / 2)),
        far=np.exp(table.far),
        rare=(table.index < 12).astype(int),
        w=rng.uniform(0.5, 2, len(table)),
        g=np.r_[[0] * 6, [1] * 6, rng.integers(0, 500, 1988)],
    )
    by = "cv(2)" if "choose" in models else "loo"
    spec, refits = f"compare {models} by {by} with weights = w, group = g", []
    fit_many = linear_model.Model.fit_many

    def watched(model, samples):
        refits.append(len(samples))
        return fit_many(model, samples)

    monkeypatch.setattr(linear_model.Model, "fit_many", watched)
    found = last(spec, table)
    assert sum(refits) < 100
    monkeypatch.setattr(held_out, "_MANY_GROUPS", 10**6)
    expected = last(spec, table)

    assert_allclose(found.held_out.predicted, expected.held_out.predicted, rtol=2e-7)
    pd.testing.assert_frame_equal(found.table, expected.table, rtol=1e-6)
    assert found.notes == expected.notes


@pytest.mark.parametrize(
    "model",
    [
        "event ~ x + far as binomial",
        "event ~ x + factor(rare) as binomial(link = probit)",
        "count ~ x + offset(noise / 4) as poisson",
        "amount ~ x + far as gamma",
    ],
)
def test_leaving_out_each_of_many_rows_gives_what_refitting_gives(model, monkeypatch):
    table, rng = random_table(["x", "noise", "far"], 1100), np.random.default_rng(1)
    table = table.assign(
        event=(table.x + 2 * table.noise > 0).astype(int),
        count=rng.poisson(np.exp(table.x / 2)),
        amount=rng.gamma(3, np.exp(table.x / 2)),
        far=np.exp(2 * table.far),
        rare=(table.index < 12).astype(int),
        w=rng.uniform(0.5, 2, len(table)),
    )
    spec, expanded = f"compare {model} by loo with weights = w", []

    def watched(*given):
        expanded.append(left_out_means(*given))
        return expanded[-1]

    monkeypatch.setattr(linear_model, "left_out_means", watched)
    found = last(spec, table).held_out.predicted
    monkeypatch.setattr(linear_model, "left_out_means", lambda *_: None)

    assert np.isnan(expanded[0][0]).mean() < 0.1
    assert_allclose(found, last(spec, table).held_out.predicted, rtol=2e-7)


@pytest.mark.parametrize(
    "statement",
    [
        "fit y ~ x:factor(firm)",
        "compare event ~ x:factor(firm)",
        "bootstrap coef from y ~ x:factor(firm)",
    ],
)
def test_a_model_too_large_for_the_machine_is_refused_by_its_widest_term(statement, monkeypatch):
    table = random_table(["x", "y"], 18_000).eval("firm = index // 2").eval("event = y > 0")
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=4e9))

    assert re.search(r"machine has 4.0 GB.*widest term is `.*firm", advice(statement, table))
    assert last("compare y ~ x + factor(firm) by aic", table).candidates[0].parameters == 9001


def test_the_winner_of_many_levels_is_drawn_and_predicts_without_their_columns(monkeypatch):
    table = random_table(["x", "noise"], 1800).eval("firm = index // 3").eval("y = x + noise")
    within = table - table.groupby("firm").transform("mean")
    residuals = within.y - within.x * (within.x @ within.y) / (within.x @ within.x)
    monkeypatch.setattr(limits, "CELLS", limits.Limit(100_000, "cells", ""))

    report = evalspec.run("compare y ~ {1, x} + factor(firm) by cv(3)", table, jobs=1)

    assert "<svg" in report.to_html()
    assert_allclose(report.results[0].predict(table), table.y - residuals, atol=1e-9)
    assert "too many cells" in advice("compare y ~ x + factor(firm) by cp", table)


@pytest.mark.parametrize(
    ("statement", "gigabytes"),
    [
        ("fit y ~ {}", 2),
        ("fit y > 0 ~ {}", 2),
        ("fit y ~ {} with weights = w", 3),
        ("fit y ~ {} + impute(w)", 4),
        ("fit y ~ lasso({}) with weights = w", 1),
        ("fit y ~ {} + (1 | g) with weights = w", 1),
        ("bootstrap coef from y ~ {}", 3),
        ("fit Surv(w, y > 0) ~ {}", 7),
    ],
)
def test_the_memory_of_a_long_design_counts_its_copies(statement, gigabytes, monkeypatch):
    table = random_table([*TERMS, "y"], 488_281).eval("w = exp(y)")  # With 256 columns, 1 GB.
    table["g"] = np.arange(len(table)) % 20
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=0.5e9))

    assert f"at least {gigabytes}." in advice(statement.format(" * ".join(TERMS)), table)


def test_errors_of_a_long_series_count_the_sparse_columns_that_they_build(monkeypatch):
    table = random_table(["x", "y"], 250_000).eval("firm = index % 150").eval("t = index")
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=1e9))
    spec = "fit y ~ x * factor(firm)"

    assert "at least 1.2 GB" in advice(f"{spec} with time = t", table)  # 2 × 250,000 × 300 numbers.
    assert "at least" in advice(f"{spec} as quantile with time = t", table)
    assert len(last(spec, table).coefficients) == 300
