"""Which row a lag takes, and predictors that hold their own response."""

import numpy as np
import pandas as pd
import pytest
from running import advice, estimates, last, least_squares, notes, random_table


def panel(seed, times):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"g": np.repeat(np.arange(12), 8), "t": times(rng)})
    table = table.assign(x=rng.normal(size=96), y=rng.normal(size=96))
    return table.sample(frac=0.7, random_state=seed)


@pytest.mark.parametrize("steps", [1, 2, 3])
def test_a_lag_of_an_absent_time_is_missing(steps):
    table = panel(steps, lambda _: np.tile(np.arange(8), 12))
    earlier = table.assign(t=table.t + steps)[["g", "t", "x"]]
    pairs = table.merge(earlier, on=["g", "t"], suffixes=("", "0"))
    result = last(f"fit y ~ diff(x, {steps}) with group = g, time = t", table)
    assert result.rows_used == len(pairs)
    assert estimates(result) == pytest.approx(least_squares(pairs.y, pairs.x - pairs.x0))
    assert not notes(result, "lag-own-times")


def test_groups_with_times_of_their_own_step_through_their_rows():
    table = panel(0, lambda rng: rng.uniform(size=96)).sort_values("t")
    pairs = table.assign(x=table.groupby("g").x.shift()).dropna()
    result = last("fit y ~ lag(x) with group = g, time = t", table)
    assert estimates(result) == pytest.approx(least_squares(pairs.y, pairs.x))
    assert "row before" in notes(result, "lag-own-times")


@pytest.mark.parametrize(
    "spec",
    [
        "compare y ~ {1, diff(y)}",
        "fit y ~ I(y - x)",
        "fit y ~ x + x:y",
        "fit y ~ poly(abs(y), 2)",
        "fit y ~ offset(y / 2)",
        "fit y ~ forward(x + abs(y))",
        "fit exp(y) ~ y",
        "fit (y > 0) ~ diff(y)",
        "fit I(y / x) ~ I(x / y)",
        "let a = y * x; let b = a + 1; fit y ~ b",
        "let e = exp(y); fit e ~ diff(y)",
        "let e = exp(y); let r = y / x; fit e ~ r",
        "let z = x + normal(0, 1); let d = diff(z); fit z ~ d",
        "bootstrap coef from y ~ diff(y)",
    ],
)
def test_a_predictor_made_from_the_response_is_refused(spec):
    assert "of the same row" in advice(spec, random_table("xy"))


@pytest.mark.parametrize(
    "spec",
    [
        "fit y ~ lag(y) + lag(diff(y), 2)",
        "fit diff(y) ~ lag(y)",
        "fit I(y - x) ~ x",
        "fit y ~ I(x * mean(y))",
        "let z = 2 * x + normal(0, 1); fit z ~ x + diff(x)",
        "let e = normal(0, 1); let z = x + e; fit z ~ I(x * y)",
        "let z = sin(x); fit z ~ poly(x, 3)",
        "let score = y + normal(0, 1); fit y ~ score",
    ],
)
def test_the_past_and_simulations_are_no_leak(spec):
    assert np.isfinite(estimates(last(spec, random_table("xy")))).all()
