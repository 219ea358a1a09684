"""`test(…)`, and rows that repeat whole."""

import numpy as np
import pandas as pd
import pytest
from running import advice, last, least_squares, notes, random_table

TABLE = random_table("xyz", 60).assign(t=np.arange(60) // 6, g=np.arange(60) % 6)


def squared_error(train, test):
    intercept, slope = least_squares(train.y, train.x)
    return np.mean((test.y - intercept - slope * test.x) ** 2)


def score(result):
    return result.candidates[0].scores[0].value


@pytest.mark.parametrize(
    "spec",
    [
        "compare y ~ x by test(t >= 8)",
        "let late = t >= 8; compare y ~ x by test(late)",
        "compare y ~ x by test(t >= 8) with time = t, group = g",
    ],
)
def test_a_condition_tests_its_rows_and_trains_on_the_rest(spec):
    expected = squared_error(TABLE[TABLE.t < 8], TABLE[TABLE.t >= 8])
    assert score(last(spec, TABLE)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("ending", "words"),
    [
        ("test(t > 99)", "nothing to test"),
        ("test(t < 99)", "nothing to train on"),
        ("test(t == 4) with time = t", "no earlier than those tested"),
        ("test(t == 9) with group = g", "a group on both sides"),
        ("test(nowhere)", "no table named"),
    ],
)
def test_a_condition_that_cannot_split_is_refused(ending, words):
    assert words in advice(f"compare y ~ x by {ending}", TABLE)


def test_where_filters_the_test_table_too():
    old, new = TABLE[:40], TABLE[40:]
    result = last("compare y ~ x using old where z > 0 by test(new)", {"old": old, "new": new})
    assert score(result) == pytest.approx(squared_error(old[old.z > 0], new[new.z > 0]))
    assert f"In `new`: `where z > 0` keeps {(new.z > 0).sum()} of 20" in notes(
        result, "rows-filtered"
    )
    assert not notes(result, "test-overlap")


def test_rows_that_another_table_shares_with_training_are_counted():
    tables = {"old": TABLE[:40], "new": TABLE[33:]}
    result = last("compare y ~ x using old by test(new)", tables)
    assert notes(result, "test-overlap").startswith("7 rows of `new`")


@pytest.mark.parametrize("criterion", ["cv(5)", "loo", "holdout(0.3)", "cv(4, shuffle = false)"])
def test_copies_of_a_row_stay_on_one_side(criterion):
    once = last(f"compare y ~ x + z by {criterion}", TABLE)
    thrice = last(f"compare y ~ x + z by {criterion}", pd.concat([TABLE] * 3))
    assert score(thrice) == pytest.approx(score(once))
    assert "120 exact copies" in notes(thrice, "rows-repeated")


def test_a_bootstrap_draws_a_row_with_its_copies():
    spec = "compare y ~ x + z by optimism(20)"
    assert score(last(spec, pd.concat([TABLE] * 3))) == pytest.approx(score(last(spec, TABLE)))


@pytest.mark.parametrize(
    "table",
    [
        random_table("xy", 3000).round(1),
        random_table("xy", 3000).round(2),
        random_table("x", 3000).round(3).assign(y=np.arange(3000) % 2),
        pd.concat([TABLE, TABLE.assign(z=-TABLE.z)]),
    ],
)
def test_chance_repeats_and_partial_ones_are_ordinary_rows(table):
    assert not notes(last("fit y ~ x", table), "rows-repeated")
