"""A mixed model keeps its own errors, unless its groups refute them."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from running import last, notes
from scipy import stats

import evalspec

GROUPS, SIZE = 15, 12
MODEL = "y ~ x + z + (1 | g)"


def table(slope_sd):
    """Every group has the same `x`, so the mean of the groups' own slopes is the estimate."""
    rng, g = np.random.default_rng(0), np.arange(GROUPS).repeat(SIZE)
    x = np.tile(np.linspace(-1, 1, SIZE), GROUPS)
    z, level, slope = rng.normal(size=(3, GROUPS))[:, g]
    eta = z / 2 + level / 2 + (0.5 + slope_sd * slope) * x
    count = rng.negative_binomial(1, 1 / (1 + np.exp(1.5 + eta)))
    return pd.DataFrame(
        {"g": g, "x": x, "z": z, "y": eta + rng.normal(size=len(g)), "count": count}
    )


def both(formula, data):
    return last(f"fit {formula}", data), last(f"fit {formula} with se = classical", data)


def test_an_adequate_model_keeps_its_own_errors():
    default, own = both(MODEL, table(0))

    pd.testing.assert_frame_equal(default.table, own.table)
    assert not notes(default, "slope-varies")


@pytest.mark.parametrize("origin", [0, 2000])
def test_a_slope_that_varies_gets_the_t_test_of_the_groups_slopes(origin):
    data = table(1.5).assign(x=lambda d: d.x + origin)
    slopes = [np.polyfit(own.x, own.y, 1)[0] for _, own in data.groupby("g")]
    default, own = both(MODEL, data)

    expected = stats.ttest_1samp(slopes, 0).confidence_interval()
    assert_allclose(default.table.loc["x", ["lower", "upper"]].astype(float), expected, rtol=1e-5)
    assert_allclose(default.table.se["z"], own.table.se["z"], rtol=1e-5)
    assert "`x`" in notes(default, "slope-varies") and "`z`" not in notes(default, "slope-varies")
    assert not notes(last("fit y ~ x + z + (x | g)", data), "slope-varies")


def test_overdispersed_counts_get_about_the_errors_of_a_negative_binomial():
    data, formula = table(0), "count ~ x + z + (1 | g)"
    default, own = both(f"{formula} as poisson", data)
    right = last(f"fit {formula} as negbin", data).table.se["x"]

    assert own.table.se["x"] < 0.5 * right < 0.7 * right < default.table.se["x"] < 2 * right
    assert (default.table.se >= own.table.se).all() and notes(default, "overdispersed-mixed")


def test_a_large_crossed_effect_does_not_pass_for_a_slope():
    data, rng = table(0), np.random.default_rng(1)
    rater = rng.integers(8, size=len(data))
    data = data.assign(rater=rater, y=data.y + 20 * rng.normal(size=8)[rater])
    default, own = both(f"{MODEL} + (1 | rater)", data)

    pd.testing.assert_frame_equal(default.table, own.table)


def test_counts_show_the_zeros_that_the_model_does_not_expect():
    data = table(0)
    report = evalspec.run("fit count ~ x + (1 | g) as poisson", data, jobs=1)
    (zeros,) = json.loads(report.to_json())["results"][0]["zeros"]

    assert zeros["observed"] == pytest.approx((data["count"] == 0).mean())
    assert zeros["expected"] == pytest.approx(np.exp(-report.results[0].predict(data)).mean(), 1e-3)


@pytest.mark.parametrize("empty", ["a", "d"])
def test_a_level_without_counts_leaves_the_others_errors_widened(empty):
    data = table(0).assign(site="c")
    zeros = data.assign(site=empty, count=0)
    whole = last("fit count ~ x + site + (1 | g) as poisson", pd.concat([data, zeros, zeros]))
    rest, own = both("count ~ x + (1 | g) as poisson", data)

    assert whole.table.se["x"] > 1.5 * own.table.se["x"]
    assert_allclose(whole.table.se["x"], rest.table.se["x"], rtol=0.05)
    assert all("vary 5.3 times" in notes(each, "overdispersed-mixed") for each in (whole, rest))
    assert f"site[{empty}]" in notes(whole, "sparse-level")
    assert whole.statistics["marginal_r2"] is None
