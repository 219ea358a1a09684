"""Arithmetic, summaries, dates, lags and draws."""

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from running import advice, estimates, last, least_squares, notes, random_table, values

TABLE = pd.DataFrame(
    {
        "x": [4.0, 1, 9, 2, 7],
        "gap": [1, nan, 3, 8, nan],
        "on": [1, 0, 0, 1, 1],
        "arm": list("ABABB"),
        "t": [5, 4, 1, 2, 3],
        "day": pd.to_datetime(["2024-02-29", "2023-12-31", "1969-12-31", "2024-01-01", None]),
    }
)
X = TABLE.x.to_numpy()


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("1 + 2 * x - 6 / 3 / 2", 2 * X),
        ("-x^2 + 2**3^2", 512 - X**2),
        ("x^-1", 1 / X),
        ("log(x) + log2(x) + log10(x)", np.log(X) + np.log2(X) + np.log10(X)),
        ("log1p(x) * exp(x) - log(x, 3)", np.log(1 + X) * np.e**X - np.log(X) / np.log(3)),
        ("sqrt(abs(-x)) + sin(x)^2 + cos(x)^2", X**0.5 + 1),
        # As R 4.2 rounds.
        ("round(x / 2)", [2, 0, 4, 1, 4]),
        ("ifelse(x > 3, round(0.15, 1), round(2.675, digits = 2))", [0.1, 2.67, 0.1, 2.67, 0.1]),
        ("round(1250, -2) + round(x, 400)", 1200 + X),
        ("x >= 4 and not arm == 'B' or x == 1", [1, 1, 1, 0, 0]),
        ("(x in [1, 2, -3]) + (arm in ['A']) + (x in 7..9)", [1, 1, 2, 1, 1]),
        ("gap + 1", [2, nan, 4, 9, nan]),
        ("is_missing(gap)", [0, 1, 0, 0, 1]),
        ("gap > 2 or x > 5", [0, nan, 1, 1, 1]),
        ("gap > 2 and x > 5", [0, 0, 1, 0, nan]),
        ("ifelse(is_missing(gap), 0, gap)", [1, 0, 3, 8, 0]),
        ("ifelse(x > 2, log(x - 2), 0)", np.log([2, 1, 7, 1, 5])),
        ("ifelse(on, x, NA)", [4, nan, nan, 2, 7]),
        ("ifelse(not on, 'low', arm) == 'B'", [0, 0, 0, 1, 1]),
        ("year(day)", [2024, 2023, 1969, 2024, nan]),
        ("month(day)", [2, 12, 12, 1, nan]),
        ("weekday(day)", [4, 7, 3, 1, nan]),
        ("day >= '2024-01-01'", [1, 0, 0, 1, nan]),
        ("month(day + 1)", [3, 1, 1, 1, nan]),
        ("lag(x)", [nan, 4, 1, 9, 2]),
        ("lag(x, 2)", [nan, nan, 4, 1, 9]),
        ("diff(x)", [nan, -3, 8, -7, 5]),
        ("lag(arm) == 'A'", [nan, 1, 0, 1, 0]),
    ],
)
def test_an_expression_has_its_value_in_each_row(expression, expected):
    np.testing.assert_allclose(values(expression, TABLE), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("clause", "expected"),
    [
        ("with time = t", [1, 7, nan, 9, 2]),
        ("with group = arm", [nan, nan, 4, 1, 2]),
        ("with time = t, group = arm", [9, 7, nan, nan, 2]),
    ],
)
def test_a_lag_follows_time_and_stays_in_its_group(clause, expected):
    np.testing.assert_allclose(values("lag(x)", TABLE, clause=clause), expected)


def test_lags_and_draws_come_before_where_and_before_rows_are_dropped():
    table = random_table("yxz").assign(z=lambda t: t.z.mask(t.index % 4 == 0))
    used = table.assign(before=table.x.shift()).dropna().query("x > -1")
    result = last("fit y ~ lag(x) + z where x > -1", table)
    assert estimates(result) == pytest.approx(least_squares(used.y, used.before, used.z))
    filtered, summed = (
        last(f"let e = normal(0, 1); bootstrap {each} with reps = 2", table).estimates[0].estimate
        for each in ("mean(e) where x > 0", "mean(e where x > 0)")
    )
    assert filtered == pytest.approx(summed)


@pytest.mark.parametrize(
    ("statistic", "expected"),
    [
        ("mean(x) + median(x)", 4.6 + 4),
        ("var(x) + sd(x)", 11.3 + 11.3**0.5),
        ("cov(x, t)", np.cov(X, TABLE.t)[0, 1]),
        ("cor(x, t)", np.corrcoef(X, TABLE.t)[0, 1]),
        ("quantile(x, 0.9)", 8.2),
        ("max(x) - min(x) + sum(x) * count(x)", 8 + 23 * 5),
        ("median(x where arm == 'B')", 2),
        ("mean(x where on)", 13 / 3),
        ("count(x where x > mean(x)) / count()", 2 / 5),
        ("mean(x > 3)", 3 / 5),
        ("diff(x where arm == 'A', x where arm == 'B')", 6.5 - 10 / 3),
        ("diff(x, t where arm == 'A')", 6.5 - 3),
        ("spread(x, 0.25)", 7 - 2),
        ("twice(x)", 2 * 5),
    ],
)
def test_a_summary_or_a_statistic_has_its_value(statistic, expected):
    spec = f"""
        statistic diff(a, b) = mean(a) - mean(b)
        statistic spread(x, p) = quantile(x, 1 - p) - quantile(x, p)
        statistic twice(t) = 2 * spread(t, 1 / 4)
        bootstrap {statistic} with reps = 20"""
    assert last(spec, TABLE).estimates[0].estimate == pytest.approx(expected)


@pytest.mark.parametrize(
    ("draw", "mean", "variance"),
    [
        ("normal(3, 2)", 3, 4),
        ("uniform(low = 1, high = 4)", 2.5, 0.75),
        ("bernoulli(0.2)", 0.2, 0.16),
        ("poisson(3)", 3, 3),
        ("normal(mean(u), sd(u))", 0.5, 1 / 12),
    ],
)
def test_draws_have_their_distribution(draw, mean, variance):
    lets = f"let u = uniform(0, 1); let x = {draw}"
    result = last(f"data rows(20000); {lets}; bootstrap mean, var from x with reps = 2")
    assert list(result.table.estimate) == pytest.approx([mean, variance], rel=0.05)


def test_arithmetic_is_in_floating_point():
    assert values("x^6", pd.DataFrame({"x": [6000, 5000, 1]}))[0] == pytest.approx(6000.0**6)


def test_a_value_that_is_not_finite_fails_only_its_candidate():
    result = last("compare t ~ {x, log(x - 1)} by aic", TABLE)
    assert (result.rows_used, result.winner.label) == (5, "x")
    assert "row 2" in result.candidates[1].failure


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("let a = log(x - 1)", "`log(x - 1)` is not finite in row 2"),
        ("let a = 0 / (x - 9); fit nothing ~ a", "not finite in row 3"),
        ("let a = exp(sqrt(x - 2))", "not finite in row 2"),
        ("let a = normal(0, x - 2)", "an sd of at least 0, and gets (0, -1) in row 2"),
        ("fit t ~ I(normal(0, 1))", "only `let` may"),
        ("let a = lag(x - mean(x))", "a summary cannot stand inside `lag`"),
        ("let a = scale(x); let b = diff(a)", "a summary cannot stand inside `diff`"),
        ("let a = arm + 1", "`arm` holds text"),
        ("let a = year(x)", "`year` needs dates"),
        ("let a = ifelse(x, 1, 2)", "needs true or false"),
        ("let a = ifelse(on, 1, 'a')", "numbers or else text"),
        ("let a = day > 2024-01-01", "compares dates with numbers"),
        ("fit t ~ x where arm == 'b'", "did you mean `B`?"),
        ("fit t ~ x where x > 9", "none of the 5 rows"),
        ("bootstrap count(x > 3)", "`sum(x > 3)`"),
        ("statistic f(x) = f(x)", "uses itself"),
        ("statistic f(x) = g(x); statistic g(x) = mean(x)", "unknown function `g`"),
        ("statistic f(x) = x - mean(x); bootstrap f from x", "a value for each row"),
    ],
)
def test_a_meaningless_expression_is_refused(spec, words):
    assert words in advice(spec, TABLE)


def test_a_filter_reports_what_it_left_out():
    result = last("fit t ~ 1 where gap > 0 and arm != 'C'", TABLE)
    assert "keeps 3 of 5 rows. It is missing for 2" in notes(result, "rows-filtered")
    assert "No row has the value `C`" in notes(result, "value-absent")


def test_a_let_is_judged_in_the_order_of_the_statement_that_uses_it():
    assert last("let a = log(diff(t)); fit x ~ a with time = t", TABLE).rows_used == 4
    assert "not finite in row 2" in advice("let a = log(diff(t)); fit x ~ a", TABLE)
