"""Past a limit, the refusal has the count and costs little; under it, nothing overflows."""

import tracemalloc

import numpy as np
import pytest
from running import estimates, last, least_squares, random_table, refusal

TABLE = random_table(["y", *(f"x{each}" for each in range(1, 61))], 12)
LARGE = "data rows(1e7); let x[1..30] = normal(0, 1); "
DOUBLING = "".join(f"statistic f{n + 1}(x) = f{n}(x + 1) + f{n}(x * 2)\n" for n in range(40))

PAST_A_LIMIT = {
    "bytes": ("#" * 1_000_001, "1,000,001, and the limit is 1,000,000"),
    "brackets": ("fit y ~ " + "(" * 101 + "x1" + ")" * 101, "101, and the limit is 100"),
    "signs": ("let a = " + "-" * 101 + "x1", "101, and the limit is 100"),
    "powers": ("let a = " + "x1^" * 20_000 + "x1", "20,000, and the limit is 100"),
    "lets": ("let a = x1;" + "let a = a + a;" * 40, "and the limit is 1,000,000"),
    "statistics": (f"statistic f0(x) = mean(x) {DOUBLING} bootstrap f40(y)", "limit is 1,000,000"),
    "candidates": (LARGE + "compare x1 ~ poly(x2, 1..10001)", "10,001, and the limit is 10,000"),
    "range": ("compare y ~ poly(x1, 1..1000000000000)", "1,000,000,000,000, and the limit"),
    "reps": ("bootstrap mean from y with reps = 1000001", "1,000,001, and the limit is 1,000,000"),
    "rows": ("data rows(10000001)", "10,000,001, and the limit is 10,000,000"),
    "order": ("fit y ~ (x1..x30)^30", f"{2**30 - 1:,}, and the limit is 20,000"),
    "product": ("fit y ~ " + "*".join(TABLE.columns[1:21]), f"{2**20 - 1:,}, and the limit is 20,"),
    "cells": (LARGE + "let z[1..30] = normal(0, 1)", "600,000,000, and the limit is 500,000,000"),
    "fits": ("compare y ~ poly(x1, 1..5) by cv(10, repeats = 3e6)", "limit is"),
    "subsets": ("fit y ~ best_subset(.)", "60, and the limit is 50"),
}


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_a_refusal_gives_the_count_and_the_limit_before_any_work(case):
    spec, words = PAST_A_LIMIT[case]
    refusal("fit y ~ nothing", TABLE)  # Imports are not what is measured.
    tracemalloc.start()
    try:
        error = refusal(spec, TABLE)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert words in error.message
    assert error.hint
    assert peak < 150e6  # Two simulated columns of the large table would be more.


@pytest.mark.parametrize(
    "spec",
    [
        "fit y ~ " + "(" * 100 + "x1" + ")" * 100,
        "fit y ~ " + "impute(" * 100 + "x1" + ")" * 100,
        "fit y ~ I(" + "-" * 100 + "x1)",
        "fit y ~ " + "ifelse(x2 > 9 or x3 < 9 and 1 < 9 + 0 * " * 100 + "x1" + ", x1, x2)" * 100,
        "let a = x1 + 0 * mean(x1);" + "let a = a + 0;" * 1000 + "fit y ~ a",
        "let a = x1 + 0 * mean(x1);" + "let a = a / 2 + a / 2;" * 15 + "fit y ~ a",
        "fit y ~ I(x1" + " + x2 - x2" * 2500 + ")",
    ],
    ids=["brackets", "impute", "signs", "ifelse", "lets", "doubling", "sum"],
)
def test_the_deepest_and_longest_expressions_work(spec):
    assert estimates(last(spec, TABLE)) == pytest.approx(least_squares(TABLE.y, TABLE.x1))


def test_a_formula_of_5000_terms_works():
    table = random_table([f"x{each}" for each in range(5000)], 20)
    result = last(f"fit y ~ top({' + '.join(table)}, 1)", table.assign(y=np.exp(table.x4321 / 9)))
    assert result.selected == ("x4321",)
