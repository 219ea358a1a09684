"""`impute`, against regressions that are written out."""

import numpy as np
import pandas as pd
import pytest
from running import advice, estimates, last, least_squares, notes


@pytest.fixture
def table():
    rng = np.random.default_rng(3)
    z, e, f, noise = rng.normal(size=(4, 90))
    kind = rng.choice(["a", "b"], 90)
    x = z + (kind == "b") + e
    table = pd.DataFrame({"x": x, "v": x + f, "z": z, "kind": kind, "y": x + noise})
    table.loc[rng.random(90) < 0.3, "x"] = np.nan
    table.loc[rng.random(90) < 0.2, "v"] = np.nan
    return table.assign(b=(kind == "b") * 1.0, fold=np.arange(90) % 3, w=rng.uniform(1, 2, 90))


def filled(train, rows, column, others):
    known = train.dropna(subset=column)
    slopes = least_squares(known[column], *(known[each] for each in others))
    return rows[column].fillna(slopes[0] + rows[others] @ slopes[1:])


def test_gaps_take_their_prediction_from_the_other_terms(table):
    table["square"] = table.z**2
    x = filled(table, table, "x", ["z", "square", "b"])
    result = last("fit y ~ impute(x) + poly(z, 2, raw = true) + kind", table)
    assert estimates(result) == pytest.approx(
        least_squares(table.y, x, table.z, table.square, table.b)
    )
    count = table.x.isna().sum()
    assert notes(result, "values-imputed") == f"`impute` filled {count} of the 90 values of `x`."


@pytest.mark.parametrize(
    "side", ["impute(x, by = mean) + z", "I(impute(x, by = mean)) + z", "impute(x) + offset(z)"]
)
def test_the_mean_fills_when_asked_or_alone(table, side):
    x, is_alone = table.x.fillna(table.x.mean()), "offset" in side
    expected = least_squares(table.y - table.z * is_alone, x, *[table.z][is_alone:])
    assert estimates(last(f"fit y ~ {side}", table)) == pytest.approx(expected)


def test_it_regresses_inside_a_let_and_an_interaction(table):
    x = np.exp(filled(table, table, "x", ["z"]))
    result = last("let e = exp(impute(x)); fit y ~ e * z", table)
    assert estimates(result) == pytest.approx(least_squares(table.y, x, table.z, x * table.z))


def test_several_columns_with_gaps_predict_each_other(table):
    first = {name: filled(table, table, name, ["z"]) for name in "xv"}
    x = filled(with_v := table.assign(v=first["v"]), with_v, "x", ["z", "v"])
    v = filled(with_x := table.assign(x=first["x"]), with_x, "v", ["z", "x"])
    result = last("fit y ~ impute(x + v) + z", table)
    assert estimates(result) == pytest.approx(least_squares(table.y, x, v, table.z))


def test_each_training_set_learns_its_own_regression(table):
    errors = []
    for fold in range(3):
        train, test = table[table.fold != fold], table[table.fold == fold]
        slopes = least_squares(train.y, filled(train, train, "x", ["z"]), train.z)
        predicted = slopes[0] + slopes[1] * filled(train, test, "x", ["z"]) + slopes[2] * test.z
        errors += list((test.y - predicted) ** 2)
    result = last("compare y ~ impute(x) + z by cv(folds = fold)", table)
    assert result.candidates[0].scores[0].value == pytest.approx(np.mean(errors))


def test_new_rows_may_lack_what_training_never_did(table):
    whole = table.dropna()
    result = last("fit y ~ impute(x) + z", whole)
    expected = result.predict(table.assign(x=filled(whole, table, "x", ["z"])))
    assert result.predict(table).to_numpy() == pytest.approx(expected.to_numpy())


@pytest.mark.parametrize(
    "side", ["impute(x + v + z) + kind", "impute(x, by = mean) + impute(v) + z"]
)
@pytest.mark.parametrize("options", ["", "with weights = w"])
def test_the_shortcut_scores_as_separate_fits_do(table, side, options):
    spec = f"compare y ~ {side} by cv(4), boot632(6) {options}"
    quick, plain = (last(spec, table, engine=each) for each in ("auto", "statsmodels"))
    for ours, theirs in zip(quick.candidates[0].scores, plain.candidates[0].scores, strict=True):
        assert ours.value == pytest.approx(theirs.value, rel=1e-9)


def test_a_rival_that_drops_the_gaps_is_refused(table):
    assert "nothing to fill" in advice("compare y ~ {x, impute(x)}", table)
    assert last("compare y ~ {z, impute(z)}", table).rows_used == 90
    assert last("compare y ~ {impute(x, by = mean), impute(x)} + z", table).rows_used == 90


def test_standard_errors_include_the_error_of_the_fills():
    rng = np.random.default_rng(4)
    z, e, noise = rng.normal(size=(3, 2000))
    table = pd.DataFrame({"z": z, "y": 3 * (z + e) + noise, "x": z + e})
    table.loc[rng.random(2000) < 0.5, "x"] = np.nan
    default, plain = (last(f"fit y ~ impute(x) + z {se}", table) for se in ("", "with se = hc3"))
    resampled = last("bootstrap coef from y ~ impute(x) + z with reps = 2000", table)
    assert default.table.se.to_numpy() == pytest.approx(resampled.table.se.to_numpy(), rel=0.06)
    assert plain.table.se.iloc[0] < 0.8 * default.table.se.iloc[0]
