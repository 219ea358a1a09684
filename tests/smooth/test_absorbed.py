"""Absorbed categories against the same model with dummies."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from running import last

from evalspec import EvalspecError
from evalspec.learners.absorbed import fit as absorbed_fit
from evalspec.learners.absorbed import many_levels


def panel(firms=24, years=16, seed=2):
    """Unbalanced, with one firm that has a single row."""
    rng = np.random.default_rng(seed)
    firm, year = np.divmod(np.arange(firms * years), years)
    x, z = rng.normal(size=(2, len(firm))) + np.array([firm / firms, year / years])
    eta = 0.5 * x - 0.3 * z + rng.normal(size=firms)[firm] / 2 + np.sin(year) / 2
    table = pd.DataFrame({"x": x, "z": z, "year": year, "w": rng.integers(1, 4, len(x))}).assign(
        firm=[f"f{each:03}" for each in firm],
        sector=[f"s{each % 6}" for each in firm],
        size=np.sqrt(firm),
        kind=rng.choice(["a", "b", "c"], len(x)),
        y=eta + rng.normal(size=len(x)) * (1 + np.abs(x)),
        count=rng.poisson(np.exp(1 + eta)),
        fold=rng.integers(0, 3, len(x)),
    )
    is_kept = np.where(firm == 5, year == 3, rng.random(len(x)) < 0.8)
    return (
        table[is_kept]
        .reset_index(drop=True)
        .assign(count=lambda t: t["count"] + (t.firm == "f005"))
    )


pytestmark = pytest.mark.filterwarnings("ignore:1 row of the new frame had a level")
TABLE = panel()
NEW = pd.DataFrame(
    {"x": 1.0, "z": 0.5, "w": 2, "kind": "b", "firm": ["f002", "new", None], "year": [3, 99, 1]}
)
ERRORS = [
    "",
    "with se = classical",
    "with se = hc1",
    "with se = hc3, weights = w",
    "with frequency = w",
    "with group = firm",
    "with group = sector, weights = w",
    "with group = year",
    "with time = year",
    "with group = firm, time = year",
]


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


@pytest.mark.parametrize("options", [*ERRORS[:7], ERRORS[-1]])
@pytest.mark.parametrize("terms", ["x + firm + kind", "firm", 'factor(firm, ref = "f005") + x'])
def test_a_category_of_many_levels_is_listed_as_ever(terms, options, monkeypatch):
    spec = f"fit y ~ {terms} {options}"
    built = last(spec, TABLE)
    monkeypatch.setattr(many_levels, "_MANY", 10)
    monkeypatch.setattr(many_levels, "_VAST", 10)
    ours = last(spec, TABLE)

    assert isinstance(ours.final.fit, many_levels.ListedLevels)
    assert ours.table.index.tolist() == built.table.index.tolist()
    assert_allclose(ours.table[["estimate", "se"]], built.table[["estimate", "se"]], rtol=1e-7)
    assert_allclose(
        ours.table.upper - ours.table.lower, built.table.upper - built.table.lower, rtol=2e-3
    )
    assert ours.statistics == pytest.approx(built.statistics)
    assert_allclose(ours.predict(NEW), built.predict(NEW))
    assert_allclose(ours.model.bse, built.model.bse)
