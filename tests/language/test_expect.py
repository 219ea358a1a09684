"""Claims about the result above."""

import numpy as np
import pytest
from running import advice, least_squares, random_table

import evalspec

TABLE = random_table("xze", 50).assign(y=lambda t: 3 * t.x**2 + t.x + t.e)
COMPARE = "compare y ~ poly(x, 1..2) by cv(5, metric = [mse, mae]), aic, bic"
SEARCH = "fit y ~ best_subset(I(x^2) + z + factor(z > 0), 1)"
BOOTSTRAP = "bootstrap mean from x with reps = 200"


def aic_of_the_quadratic():
    fitted = np.polyval(least_squares(TABLE.y, TABLE.x, TABLE.x**2)[::-1], TABLE.x)
    return 50 * (np.log(2 * np.pi * np.mean((TABLE.y - fitted) ** 2)) + 1) + 2 * 3


AIC = aic_of_the_quadratic()


@pytest.mark.parametrize(
    ("statement", "claim"),
    [
        (COMPARE, 'best == "poly(x, 2)" and best(bic) in ["poly(x,2)"]'),
        (COMPARE, 'cv < 2 and cv == cv("poly(x, 2)") and cv(5) < cv("poly(x, 1)")'),
        (COMPARE, "cv(metric = mae) < sqrt(cv) and rows_used == 50"),
        (COMPARE, f"aic ~= {AIC:.2f} and aic ~= {AIC:.0f} and -aic ~= -{AIC:.3e}"),
        (COMPARE, f"not aic ~= {AIC + 0.011:.2f} and not aic ~= {AIC:.1f}00000"),
        (SEARCH, 'selected("I(x^2)") and not selected("z") and not selected("factor(z>0)")'),
        ("fit y ~ x + z", f'estimate("z") ~= {least_squares(TABLE.y, TABLE.x, TABLE.z)[2]:.6f}'),
        ("fit y ~ x", 'lower("x") < upper(x) and se("(Intercept)") > 0'),
        (
            BOOTSTRAP,
            f"estimate ~= {TABLE.x.mean():.5f} and lower < estimate and se < upper - lower",
        ),
    ],
)
def test_a_claim_holds_and_its_opposite_does_not(statement, claim):
    report = evalspec.run(f"{statement}\nexpect {claim}\nexpect not ({claim})", TABLE, jobs=1)
    assert [each.span.line for each in report.unmet] == [3]


def test_a_false_claim_shows_the_value_found_and_the_run_goes_on():
    report = evalspec.run(f"{COMPARE}; expect aic < 0; {BOOTSTRAP}; expect reps == 200", TABLE)
    assert len(report.results) == 2
    assert [(each.claim, each.found) for each in report.unmet] == [
        ("aic < 0", f"`aic` is {AIC:.6g}.")
    ]


def test_a_claim_about_a_value_that_could_not_be_computed_is_false():
    report = evalspec.run('compare y ~ {x, log(x)} by aic; expect not aic("log(x)") < 0', TABLE)
    assert "has no value" in report.unmet[0].found


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("expect rows_used > 0", "no result above"),
        (f"{COMPARE}; expect bets == 'x'", "did you mean `best`?"),
        (f"{COMPARE}; expect best == poly(x, 2)", '`"poly(x, 2)"`'),
        (f"{COMPARE}; expect loo < 1", "no criterion `loo`"),
        (f"{COMPARE}; expect cv('poly(x, 7)') < 1", "no candidate named"),
        (f"{COMPARE}; expect aic", "true or false"),
        (f"{COMPARE}; expect aic ~= bic", "a written number"),
        (f"{SEARCH}; expect not selected('zz')", "no term named `zz`"),
        ("fit y ~ x; expect selected('x')", "needs a procedure"),
        ("fit y ~ x; expect se < 1", '`se("x")`'),
    ],
)
def test_a_claim_that_names_nothing_is_an_error(spec, words):
    assert words in advice(spec, TABLE)
