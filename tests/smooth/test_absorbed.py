"""Absorbed categories against the same model with dummies."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from panels import ERRORS, NEW, TABLE
from running import last

import evalspec
from evalspec import EvalspecError
from evalspec.learners.absorbed import fit as absorbed_fit
from evalspec.learners.absorbed import many_levels
from evalspec.solvers import effects

pytestmark = pytest.mark.filterwarnings("ignore:1 row of the new frame had a level")


@pytest.mark.parametrize("options", ERRORS)
@pytest.mark.parametrize(
    "model", ["y ~ x + poly(z, 2) + kind + {}", "count ~ x + offset(log(w)) + {} as poisson"]
)
def test_a_fit_is_that_with_dummies(model, options):
    ours = last(f"fit {model.format('absorb(firm + year)')} {options}", TABLE)
    dummies = last(f"fit {model.format('firm + factor(year)')} {options}", TABLE)

    assert "Intercept" not in ours.table.index
    assert ours.parameters == dummies.parameters
    assert ours.statistics == pytest.approx(dummies.statistics, rel=1e-8)
    assert_allclose(ours.table, dummies.table.loc[ours.table.index], rtol=1e-5, atol=1e-9)
    assert_allclose(ours.predict(NEW), dummies.predict(NEW), rtol=1e-6)
    assert_allclose(ours.model.bse, ours.table.se)


@pytest.mark.parametrize("group", ["firm", "year"])
def test_the_jackknife_stays_exact_where_no_indicator_is_built(group, monkeypatch):
    monkeypatch.setattr(absorbed_fit, "_BASIS_CELLS", 0)
    ours = last(f"fit y ~ x + absorb(firm + year) with group = {group}", TABLE)
    dummies = last(f"fit y ~ x + firm + factor(year) with group = {group}", TABLE)

    assert_allclose(ours.table.loc["x"], dummies.table.loc["x"], rtol=1e-7)


@pytest.mark.parametrize(
    ("absorbed", "built"),
    [
        ("sector + firm", "firm"),
        ("firm + year + kind", "firm + factor(year) + kind"),
        ("firm + sector:year", "firm + sector * factor(year)"),
    ],
)
def test_redundant_levels_are_not_counted(absorbed, built):
    ours, dummies = (
        last(f"fit y ~ x + absorb({absorbed})", TABLE),
        last(f"fit y ~ x + {built}", TABLE),
    )

    assert ours.parameters == dummies.parameters
    assert_allclose(ours.table.loc["x"], dummies.table.loc["x"], rtol=1e-7)


@pytest.mark.parametrize(
    "criteria", ["cv(folds = fold), aic, bic, loo", "test(fold == 1)", "cv(4) with group = firm"]
)
def test_a_comparison_scores_as_with_dummies(criteria):
    rivals = "{absorb(firm + year), firm + factor(year)}"
    scores = last(f"compare y ~ x + kind + {rivals} by {criteria}", TABLE).table
    scores = scores.select_dtypes("number").filter(regex="^(?!.*(Δ|rank))")

    assert_allclose(scores.iloc[0], scores.iloc[1], rtol=1e-8)


def test_a_bootstrap_of_groups_draws_the_same_slopes():
    options = "with group = firm, reps = 20, ci = percentile"
    ours = last(f"bootstrap coef from y ~ x + absorb(firm) {options}", TABLE)
    dummies = last(f"bootstrap coef from y ~ x + firm {options}", TABLE)

    assert_allclose(ours.table.loc["x"], dummies.table.loc["x"], rtol=1e-7)


def test_a_term_that_the_levels_determine_is_dropped_with_a_note():
    result = last("fit y ~ size + x + absorb(firm)", TABLE)

    assert np.isnan(result.table.estimate["size"])
    assert any(note.code == "aliased" and "`size`" in note.message for note in result.notes)


def test_a_level_of_zeros_says_nothing_of_the_slopes():
    table = TABLE.assign(count=TABLE["count"] * (TABLE.firm != "f002"))
    model = "fit count ~ x + absorb(firm + year) as poisson"
    ours, others = last(model, table), last(f'{model} where firm != "f002"', table)

    assert_allclose(ours.table[["estimate", "se"]], others.table[["estimate", "se"]], rtol=1e-7)
    assert_allclose(ours.predict(NEW)[:2], [0, others.predict(NEW)[1]], rtol=1e-2, atol=1e-9)
    assert any("`firm[f002]`" in note.message for note in ours.notes)


def test_a_slope_that_separates_has_no_interval():
    table = TABLE.assign(count=TABLE["count"] * (TABLE.kind != "c"))
    result = last("fit count ~ x + kind + absorb(sector) as poisson", table)

    assert result.table.se.isna().tolist() == [False, False, True]
    assert any(note.code == "separation" for note in result.notes)


def test_other_families_are_refused():
    with pytest.raises(EvalspecError, match="cannot be in a model of the family `negbin`"):
        last("fit count ~ x + absorb(firm) as negbin", TABLE)


def test_a_category_of_many_levels_builds_its_columns_for_statsmodels(monkeypatch):
    built = last("fit y ~ x + firm", TABLE)
    monkeypatch.setattr(many_levels, "_MANY", 10)
    monkeypatch.setattr(many_levels, "_VAST", 10)
    ours = last("fit y ~ x + firm", TABLE)

    assert isinstance(ours.final.fit, many_levels.ListedLevels)
    assert_allclose(ours.model.bse, built.model.bse)


@pytest.mark.parametrize("most", [3000, 1])
@pytest.mark.parametrize("family", ["y ~ {}", "count ~ {} as poisson"])
@pytest.mark.parametrize(
    "absorbed", ["firm + era", "firm + era + kind + sector", "firm + era + year", "firm + sector"]
)
def test_iteration_agrees_with_factoring(absorbed, family, most, monkeypatch):
    # No firm links the two halves of the eras.
    table = TABLE.assign(era=TABLE.year // 2 + 100 * (TABLE.firm > "f011"))
    spec = "fit " + family.format(f"x + size + absorb({absorbed})")
    factored = last(spec, table)
    monkeypatch.setattr(effects, "_QUICKLY_FACTORED", 0)
    monkeypatch.setattr(effects, "_MOST_ITERATIONS", most)
    iterated = last(spec, table)

    assert iterated.parameters == factored.parameters
    assert_allclose(iterated.table, factored.table, rtol=1e-7)
    assert_allclose(iterated.predict(table), factored.predict(table), rtol=1e-7, atol=1e-9)


def test_only_leverages_limit_the_further_levels(monkeypatch):
    monkeypatch.setattr(effects, "_QUICKLY_FACTORED", 0)
    monkeypatch.setattr(effects, "_FACTORED", replace(effects._FACTORED, most=5))

    assert last("fit y ~ x + absorb(firm + year) with se = hc1", TABLE).table.se.notna().all()
    assert last("fit y ~ x + absorb(firm + sector)", TABLE).table.se.notna().all()
    assert last("compare y ~ x + absorb(firm + year) by loo with group = firm", TABLE).candidates
    monkeypatch.setattr("evalspec.learners.absorbed.model.solve", None)
    for spec in ("compare {} by aic, loo", "fit {} with se = hc1\npredict using data"):
        with pytest.raises(EvalspecError, match="for exact leverages"):
            last(spec.format("y ~ x + absorb(firm + year)"), TABLE)


@pytest.mark.parametrize("model", ["y ~ {}", "y ~ {} with weights = w", "n ~ {} as poisson"])
def test_levels_too_many_to_factor_get_nearly_the_errors_of_exact_leverages(model, monkeypatch):
    rng, rows = np.random.default_rng(0), np.arange(3000)
    x, y = rng.normal(size=(2, 3000))
    table = pd.DataFrame({"x": x, "y": y * x, "worker": rows // 4, "lone": rows == 5})
    table = table.assign(firm=rng.integers(600, size=3000), w=1 + rows % 3, n=rng.poisson(9, 3000))
    spec = "fit " + model.format("x + lone + absorb(worker + firm)")
    exact = last(spec, table).table
    monkeypatch.setattr(effects, "_QUICKLY_FACTORED", 0)
    monkeypatch.setattr(effects, "_FACTORED", replace(effects._FACTORED, most=5))

    assert_allclose(last(spec, table).table.se, exact.se, rtol=0.012)


def test_estimated_leverages_are_named_and_serve_only_where_they_are_quick(monkeypatch):
    rng, rows = np.random.default_rng(0), np.arange(3000)
    x, y = rng.normal(size=(2, 3000))
    table = pd.DataFrame({"x": x, "y": y, "t": rows, "worker": rows // 3, "chain": (rows + 1) // 6})
    table["firm"] = rng.integers(500, size=3000)
    loo = "compare y ~ x + absorb(worker + firm) by loo"
    exact = last(loo, table).winner.scores[0].value

    def says_so(terms, options=""):
        text = evalspec.run(f"fit y ~ x + absorb(worker + {terms}) {options}", table).to_text()
        return "random projections" in " ".join(text.split())

    monkeypatch.setattr(effects, "_QUICKLY_FACTORED", 0)
    assert not says_so("firm")
    monkeypatch.setattr(effects, "_QUICKLY_INVERTED", 100)

    assert says_so("firm") and says_so("firm", "with time = t")
    assert not says_so("chain") and not says_so("firm", "with se = hc1")
    assert last(loo, table).winner.scores[0].value == pytest.approx(exact)


def test_nearly_collinear_columns_are_no_separation():
    rng = np.random.default_rng(6)
    table = pd.DataFrame({"year": rng.integers(2005, 2025, 3000), "g": np.arange(3000) % 30})
    table["n"] = rng.poisson(np.exp(1 + rng.normal(size=3000)))
    spec = "fit n ~ year + I(year^2) + I(year^3) + {}(g) as poisson with se = classical"

    found, built = (last(spec.format(each), table).table for each in ("absorb", "factor"))

    assert_allclose(found.se, built.se[found.index], rtol=1e-4)


def test_a_dummy_beside_levels_of_very_many_rows_converges(monkeypatch):
    rng, rows = np.random.default_rng(0), np.arange(200_000)
    table = pd.DataFrame({"worker": rows // 2, "year": rows % 2, "y": rng.normal(size=len(rows))})
    table["firm"] = rng.integers(900, size=len(rows))[np.where(rows % 10 == 1, rows, rows // 2 * 2)]
    table["treated"] = table.year * (table.firm % 10 == 0)
    spec = "fit y ~ treated + absorb(worker + firm + year) with se = hc1"
    monkeypatch.setattr(effects, "_QUICKLY_FACTORED", 1000)
    factored = last(spec, table).table
    monkeypatch.setattr(effects, "_QUICKLY_FACTORED", 0)
    monkeypatch.setattr(effects, "_FACTORED", replace(effects._FACTORED, most=5))
    monkeypatch.setattr(effects, "_PATIENCE", 1)

    pd.testing.assert_frame_equal(last(spec, table).table, factored, rtol=1e-8)


def test_a_chain_of_movers_too_long_to_factor_is_solved_or_refused(monkeypatch):
    rows, (x, y) = np.arange(600), np.random.default_rng(0).normal(size=(2, 600))
    table = pd.DataFrame({"x": x, "y": y, "worker": rows // 3, "firm": (rows + 1) // 6})
    spec = "fit y ~ x + absorb(worker + firm) with se = hc1"
    factored = last(spec, table)
    monkeypatch.setattr(effects, "_QUICKLY_FACTORED", 0)
    monkeypatch.setattr(effects, "_MOST_ITERATIONS", 30)
    monkeypatch.setattr(effects, "_FACTORED", replace(effects._FACTORED, most=80))

    assert_allclose(last(spec, table).table, factored.table, rtol=1e-9)
    monkeypatch.setattr(effects, "_PATIENCE", 1)
    monkeypatch.setattr(effects, "_SOLVED", 1e-300)
    monkeypatch.setattr(effects.Effects, "_rounding", 0)
    with pytest.raises(EvalspecError, match="did not converge, since few rows link"):
        last(spec, table)
