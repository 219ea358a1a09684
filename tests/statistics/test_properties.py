"""Promises that must hold for any data: the engines agree, nothing leaks, structure is kept."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from tables_for_models import result, scores, simulated

import evalspec

TERMS = [
    "{1, poly(x, 1..3), x * z + kind}",
    "{poly(x, 1..2) * kind, scale(z) * w + offset(x / 4)}",
    "{scale(x):z, 0 + poly(x, 2), ns(x, 3), bs(z, 4)}",
    "{impute(gappy) + I(x > median(x)), x + z + I(x + z)}",
]
RESPONSES = [
    ("y", "gaussian"),
    ("event", "binomial"),
    ("event", "binomial(probit)"),
    ("count", "poisson"),
    ("count", "negbin"),
    ("amount", "gamma"),
    ("label", "multinomial"),
]


@pytest.mark.parametrize(("response", "family"), RESPONSES)
@pytest.mark.parametrize(("seed", "terms"), list(enumerate(TERMS)))
def test_the_fast_path_gives_the_figures_of_statsmodels(seed, terms, response, family):
    structure = ["", "with weights = w", "with group = g", "with time = t"][
        (seed + len(family)) % 4
    ]
    by = "aic, cv(3)" if "time" in structure else "aic, cv(3), optimism(3)"
    terms = terms.replace("offset", "I") if family == "multinomial" else terms
    spec, table = (
        f"compare {response} ~ {terms} by {by} as {family} {structure}",
        simulated(seed, 150),
    )
    fast = scores(spec, table)

    assert np.isfinite(fast).mean() > 0.9
    assert_allclose(fast, scores(spec, table, engine="statsmodels"), rtol=1e-8)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("response", ["y", "event"])
def test_the_engines_agree_on_folds_that_are_singular_or_separated(seed, response):
    table = simulated(seed, 30).assign(spike=np.eye(30)[seed], far=lambda each: each.z**9)
    spec = f"compare {response} ~ x + {{spike, factor(g), far}} by loo"

    assert_allclose(scores(spec, table), scores(spec, table, engine="statsmodels"), rtol=1e-8)


@pytest.mark.parametrize("rest", ["1", "poly(x, 2) + kind + offset(z)", "ns(x, 3)", "x + town"])
@pytest.mark.parametrize("response", ["y", "{amount, log(amount)}"])
def test_a_category_of_many_levels_scores_as_its_columns_would(response, rest):
    table = simulated(3, 300).assign(town=np.random.default_rng(0).integers(0, 80, 300))
    spec = f"compare {response} ~ factor(town) + {rest} by aic, cv(3), optimism(3) with weights = w"
    fast, plain = result(spec, table), result(spec, table, engine="statsmodels")

    assert_allclose(fast.table, plain.table, rtol=1e-8)
    assert_allclose(fast.predict(table), plain.predict(table), rtol=1e-8)
    assert fast.notes == plain.notes


@pytest.mark.parametrize("terms", [*TERMS, "above"])
@pytest.mark.parametrize("response", ["y", "{amount, log(amount)}", "event"])
def test_changing_held_out_rows_changes_nothing_that_was_learned(response, terms):
    """One held-out row stays as it is, so its prediction shows what its training set learned."""
    table = simulated(5)
    witness, *others = table.index[table.fold == 0]
    changed = table.copy()
    columns = ["x", "z", "gappy", "w", "y", "amount"]
    changed.loc[others, columns] = simulated(6).loc[others, columns] * 3
    changed.loc[others, "event"] = 1 - table.event
    changed.loc[others[0], "kind"] = "new"
    spec = f"let above = x > mean(x); compare {response} ~ {terms} by cv(folds = fold)"
    before, after = (
        result(spec, each).held_out.query(f"row == {witness}") for each in (table, changed)
    )

    assert len(before)
    assert_allclose(before.predicted, after.predicted, rtol=1e-8)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    "criterion", ["cv(5, repeats = 2)", "cv(5, shuffle = false)", "loo", "holdout(0.3)"]
)
@pytest.mark.parametrize("response", ["y", "event"])
def test_no_group_is_on_both_sides(seed, criterion, response):
    table = simulated(seed)
    lines = result(
        f"compare {response} ~ 1 by {criterion} with group = g", table, seed=seed
    ).held_out

    for _, fold in lines.groupby(["repeat", "fold"]):
        is_tested = table.g.isin(table.g[fold.row])
        assert sorted(fold.row) == list(table.index[is_tested])
        assert_allclose(fold.predicted, table[response][~is_tested].mean())


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("criterion", ["cv", "cv(3)", "holdout(0.1)"])
def test_no_training_time_follows_a_tested_one(seed, criterion):
    table = simulated(seed, 61 + seed)
    lines = result(f"compare y ~ 1 by {criterion} with time = t, group = g", table).held_out

    for _, fold in lines.groupby("fold"):
        assert_allclose(fold.predicted, table.y[table.t < table.t[fold.row].min()].mean())


@pytest.mark.parametrize("seed", range(5))
def test_each_row_is_held_out_once_and_each_class_is_spread_evenly(seed):
    lines = result("compare label ~ x by cv(7)", simulated(seed), seed=seed).held_out
    spread = pd.crosstab(lines.fold, lines.observed)

    assert list(lines.row) == list(range(80))
    assert (spread.max() - spread.min()).max() <= 1
    assert np.ptp(spread.sum(axis=1)) <= 1


def test_groups_are_stratified_as_far_as_they_allow():
    table = simulated().assign(event=lambda each: (each.g < 4).astype(int))
    lines = result("compare event ~ x by cv(4, repeats = 3) with group = g", table).held_out

    assert (lines.groupby(["repeat", "fold"])["observed"].nunique() == 2).all()


def test_splits_depend_on_the_seed_and_not_on_the_candidates_or_other_statements():
    table = simulated()
    alone = scores("compare y ~ x by cv(5), boot632(20)", table)
    among = scores("compare y ~ z; compare y ~ {z, x} by cv(5), boot632(20)", table)

    assert_allclose(among[1], alone[0], rtol=1e-12)
    assert (scores("seed 1; compare y ~ x by cv(5), boot632(20)", table) != alone).all()


def test_the_same_spec_gives_the_same_bytes():
    spec = "compare {y, log(y)} ~ poly(x, 1..3) by cv(5), aic; fit event ~ x with group = g"
    first, second = (evalspec.run(spec, simulated()) for _ in range(2))

    assert first.to_json() == second.to_json()
