"""Each way of sparing work gives what a plain loop does, also where it has to give way."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from running import estimates, least_squares, notes, random_table
from tables_for_models import codes, result, scores, simulated

from evalspec.arrays import numbered
from evalspec.resampling.samples import RowSets
from evalspec.solvers.gram import Grams


def held_out_errors(table, columns):
    errors = np.empty(len(table))
    for fold in table.fold.unique():
        train, test = table[table.fold != fold], table[table.fold == fold]
        intercept, *slopes = least_squares(train.y, *train[columns].to_numpy().T)
        errors[table.fold == fold] = test.y - intercept - test[columns] @ slopes
    return errors


@pytest.mark.parametrize("noise", [1, 1e-3, 1e-7])
@pytest.mark.parametrize("far_out", [0, 1e4])
def test_pooled_candidates_score_as_a_loop_however_close_the_fit(noise, far_out):
    table = simulated(n=400)
    table.loc[7, "x"] += far_out
    table["near"] = table.x + 0.05 * table.w
    table["y"] = 3 + table.x - table.z + noise * np.sin(table.index)
    sides = [["x"], ["z", "near"], ["x", "z"], ["x", "z", "near"]]
    listed = ", ".join(" + ".join(each) for each in sides)

    found = scores(f"compare y ~ {{{listed}}} by cv(folds = fold)", table)[:, 0]

    expected = [np.mean(held_out_errors(table, each) ** 2) for each in sides]
    assert found == pytest.approx(expected, rel=1e-10 * (1 + far_out) / noise**0.75)


@pytest.mark.parametrize("side", ["poly(x, 1..3) + kind", "forward(x + z + kind, 1..2)"])
@pytest.mark.parametrize("by", ["cv(4)", "cv(3, repeats = 3)", "holdout(0.3, repeats = 2)"])
def test_the_listed_predictions_are_those_behind_the_score(side, by):
    found = result(f"compare y ~ {side} by {by}", simulated(n=120))

    lines = found.held_out
    errors = ((lines.observed - lines.predicted) ** 2).groupby(lines.candidate, sort=False).mean()
    assert errors.to_numpy() == pytest.approx(found.table[by].to_numpy(), rel=1e-10)


def test_predictions_are_whole_where_one_batch_of_folds_has_a_singular_one():
    rng = np.random.default_rng(0)
    n = 240_000  # So many rows take more than one batch.
    table = pd.DataFrame({"x": rng.normal(size=n), "rare": 0.0, "fold": np.arange(n) % 10})
    table.loc[9, "rare"] = 1
    table["y"] = table.x + rng.normal(size=n)

    lines = result("compare y ~ x + rare by cv(folds = fold)", table).held_out

    expected = held_out_errors(table, ["x", "rare"])
    assert np.abs(lines.observed - lines.predicted - expected).max() < 1e-9


@pytest.mark.parametrize("by", ["optimism(30)", "boot632(30)"])
@pytest.mark.parametrize("side", ["{x, x + z}", "forward(x + z + kind, 1)"])
def test_resampled_criteria_agree_with_refitting_each_resample(side, by):
    spec, table = f"compare y ~ {side} by {by} with weights = w", simulated(n=150)

    assert scores(spec, table) == pytest.approx(scores(spec, table, engine="statsmodels"), rel=1e-9)


@pytest.mark.parametrize("unit", [1e-140, 1, 1e140])
def test_a_spline_of_two_values_keeps_the_one_column_that_is_not_zero(unit):
    table = simulated().assign(x=lambda table: table.event * unit)
    found = result("fit y ~ bs(x, 4)", table)

    low, high = table.y.groupby(table.event).mean()
    assert estimates(found) == pytest.approx([low, None, None, None, high - low])
    assert "bs(x, 4)[3]" in notes(found, "aliased")


@pytest.mark.parametrize("seed", range(6))
def test_the_gram_matrices_of_uneven_sets_of_rows(seed):
    rng = np.random.default_rng(seed)
    n, width = 30_000, rng.integers(1, 30)
    values, weights = np.asfortranarray(rng.normal(size=(n, width))), rng.uniform(0, 2, n) ** seed
    sets = [rng.choice(n, size) for size in (1, 20_000, *rng.integers(1, 3000, 12))]

    found = Grams(values[:, 1:], values[:, 0]).within(RowSets.of(sets), weights)

    for gram, rows in zip(found, sets, strict=True):
        own = np.roll(values[rows], -1, axis=1)
        assert gram == pytest.approx(own.T * weights[rows] @ own, abs=1e-8)


@pytest.mark.parametrize("shift", [0, -40, 0.1, 1e15, 1e17])
@pytest.mark.parametrize("odd_one", [3, 2.5, 1e9, np.inf, np.nan])
def test_values_are_numbered_as_by_sorting(shift, odd_one):
    values = np.r_[odd_one, np.random.default_rng(0).integers(0, 90, 3000) * 2] + shift

    for found, expected in zip(numbered(values), np.unique_inverse(values), strict=True):
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("formula", ["event ~ x + factor(many)", "count ~ x + factor(many)"])
def test_a_wide_glm_that_keeps_its_information_scores_as_refits_do(formula):
    table = simulated(n=2400).assign(many=np.arange(2400) % 35)
    table.loc[0, "many"] = 99  # One fold lacks this level, so its information is singular.
    table.loc[table.index[table.fold == table.fold[0]][:20], "many"] = 99
    family = "poisson" if formula.startswith("count") else "binomial"
    spec = f"compare {formula} as {family} by cv(folds = fold) with weights = w"

    assert scores(spec, table) == pytest.approx(scores(spec, table, engine="statsmodels"), rel=1e-8)
    assert "unseen-levels" in codes(result(spec, table))


def test_an_inverse_link_never_settles_on_a_negative_mean():
    rng = np.random.default_rng(11)
    x = rng.uniform(0, 1, 20_000)
    table = pd.DataFrame({"x": x, "y": rng.gamma(2, 0.5, len(x)) / (1 - x / 2)})
    table.loc[5] = 3, 1000  # The other rows' fit gives this one a negative mean.

    means = result("fit y ~ x as gamma(inverse)", table).predict(table)

    assert means.min() > 0
    assert [means.sum(), means @ table.x] == pytest.approx([table.y.sum(), table.y @ table.x])


def test_many_rounds_of_a_wide_design_are_not_all_held_at_once():
    table = random_table([f"x{j}" for j in range(301)], rows=400)

    tracemalloc.start()
    try:
        result("compare x0 ~ . by holdout(0.05, repeats = 300)", table)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert peak < 1.5 * 300 * 8 * 301**2  # One copy of each round's Gram matrix, and a half.


def with_gaps():
    table = simulated(n=120)
    lone = np.where(table.index < 2, [3.0, 8.0] * 60, np.nan)  # Some samples have no value of it.
    return table.assign(twin=table.x.mask(table.gappy.isna()) * table.w, lone=lone)


IMPUTED = [
    "impute(gappy)",
    "impute(gappy + twin + z) + kind * poly(x, 2, raw = true) + offset(z)",
    "impute(x)",
    "impute(gappy) * x",
    "impute(gappy) + impute(gappy):kind",
    "impute(gappy) + ns(x, 3)",
    "impute(lone) + x",
]


@pytest.mark.parametrize("side", IMPUTED)
@pytest.mark.parametrize("structure", ["", "with weights = w", "with group = g"])
def test_imputed_samples_from_one_matrix_score_as_their_own_would(side, structure):
    spec = f"compare y ~ x vs y ~ {side} by cv(4), loo, boot632(9), optimism(9) {structure}"

    expected = scores(spec, with_gaps(), engine="statsmodels")
    assert scores(spec, with_gaps()) == pytest.approx(expected, rel=1e-9, nan_ok=True)


@pytest.mark.parametrize("side", IMPUTED)
@pytest.mark.parametrize("scheme", ["rows", "wild"])
def test_imputed_replicates_from_one_matrix_are_those_of_their_own(side, scheme):
    spec = f"bootstrap coef, r2 from y ~ {side} by {scheme} with reps = 25, ci = basic, weights = w"

    expected = result(spec, with_gaps(), engine="statsmodels").draws
    assert result(spec, with_gaps()).draws == pytest.approx(expected, rel=1e-8, nan_ok=True)
