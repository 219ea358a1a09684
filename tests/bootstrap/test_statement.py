"""What `bootstrap` says of awkward data, and what it refuses."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

import evalspec

RNG = np.random.default_rng(3)
DATA = pd.DataFrame(
    {
        "x": RNG.normal(size=200),
        "y": RNG.lognormal(size=200),
        "slow": signal.lfilter([1], [1, -0.7], RNG.normal(size=200)),
        "t": np.arange(200),
        "g": np.arange(200) % 20,
        "arm": np.repeat(["A", "B"], 100),
        "stars": RNG.integers(1, 5, 200),
    }
)


def run(spec, data=DATA):
    return evalspec.run(spec, data=data).results[0]


def codes(result):
    return {note.code for note in result.notes}


def test_a_bare_name_is_applied_to_each_column_or_to_all():
    result = run("statistic gap(a, b) = mean(a - b); bootstrap mean, gap, sd(y) from x..y")

    assert list(result.replicates) == ["mean(x)", "mean(y)", "gap", "sd(y)"]
    assert result.replicates.shape == (2000, 4)
    assert result.draws[:, 2] == pytest.approx(result.draws[:, 0] - result.draws[:, 1])
    assert result.unique_share == pytest.approx(1 - (1 - 1 / 200) ** 200, abs=0.003)
    assert not result.notes


def test_declared_structure_picks_the_scheme_and_the_interval():
    rows, groups, time = (
        run(f"bootstrap mean from slow {more}") for more in ("", "with group = g", "with time = t")
    )

    assert (rows.scheme, groups.scheme) == ("rows", "groups")
    assert [each.estimates[0].interval for each in (rows, groups, time)] == [
        "studentized",
        "calibrated",
        "calibrated",
    ]
    assert "Politis-White" in time.scheme_description
    assert time.estimates[0].se > 1.5 * rows.estimates[0].se
    # The scheme that is reported gives the same result when it is written.
    assert run(f"bootstrap mean from slow by {time.scheme}").estimates == time.estimates


def test_few_groups_get_students_interval_and_more_are_studentized():
    means = stats.norm.ppf((np.arange(20) + 0.5) / 20)
    few = run("bootstrap mean from x with group = g, reps = 50000", DATA.assign(x=means[DATA.g]))
    many = run("bootstrap mean from x with group = g", DATA.assign(g=DATA.t % 50))

    expected = stats.t.interval(0.95, 19, 0, stats.sem(means))
    found = few.estimates[0]
    assert (found.lower, found.upper) == pytest.approx(expected, abs=found.se / 8)
    assert (found.interval, many.estimates[0].interval) == ("calibrated", "studentized")


def test_rows_are_put_in_order_of_time():
    spec = "bootstrap coef from slow ~ x with time = t"

    assert run(spec, DATA.sample(frac=1, random_state=0)).estimates == run(spec).estimates


def test_calibrated_intervals_cover_a_short_series_where_percentiles_do_not():
    noise = np.random.default_rng(0).normal(size=(800, 150))
    series = signal.lfilter([1], [1, -0.7], noise)[:, 50:]
    frame = pd.DataFrame(series.T).add_prefix("x")

    def coverage(kind):
        table = run(
            f"bootstrap mean from x0..x799 by stationary(6) with reps = 999, ci = {kind}", frame
        ).table
        return ((table.lower < 0) & (table.upper > 0)).mean()

    assert coverage("percentile") < 0.89
    assert 0.91 < coverage("calibrated") < 0.98


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("mean from slow", {"serial-correlation"}),
        ("coef from slow ~ x", {"serial-correlation"}),
        ("mean from slow by stationary", set()),
        ('mean(x + 9 * (arm == "B")) by strata(arm)', set()),
        ('mean(stars > 3 where arm == "B") - mean(stars > 3 where arm == "A")', set()),
        ("mean from x with level = 0.9999999999999999, reps = 200", {"extreme-draws"}),
        ("quantile(stars, 0.45)", {"few-values", "interval-undefined"}),
        ("mean from x by blocks(50)", {"few-units"}),
        ("mean from x by strata(t == 3)", {"lone-strata"}),
        ("mean(x), 1 / sd(0 * x)", {"statistic-undefined"}),
        ("mean(x where t < 4)", {"replicates-failed"}),
        ("coef from y ~ x + I(2 * x)", {"aliased"}),
        ("coef from y ~ lasso(x + stars, 0.001)", {"after-selection"}),
    ],
)
def test_notes_are_given_where_they_apply_and_only_there(spec, expected):
    assert codes(run(f"bootstrap {spec}")) == expected


def test_constant_data_has_no_spread():
    result = run("data rows(30); let x = 0.1; bootstrap mean, median, sd from x")

    assert result.table[["se", "bias"]].to_numpy().tolist() == [[0, 0]] * 3
    assert result.table.lower.tolist() == result.table.upper.tolist() == [0.1, 0.1, 0]
    assert codes(result) == {"no-variation"}


def test_a_row_is_dropped_only_for_a_value_that_would_be_used():
    data = DATA.assign(y=DATA.y.where(DATA.x > 0), kind=DATA.arm.where(DATA.t > 30))

    whole = run(
        'bootstrap mean(y where x > 0), count(y), mean(impute(y)), mean(impute(kind) == "A")', data
    )
    part = run("bootstrap mean from x, y", data)

    assert (whole.rows_used, part.rows_used) == (200, data.y.count())
    expected = [data.y.mean(), data.y.count(), data.y.mean(), 69 / 200]
    assert whole.table.estimate.tolist() == pytest.approx(expected)
    assert whole.estimates[1].se == pytest.approx(np.sqrt(200) / 2, rel=0.1)
    assert codes(part) == {"rows-dropped"}


def test_extremes_get_no_interval():
    result = run("bootstrap max(x) - min(x), quantile(x, 1), mean(x)")

    assert result.table.lower.isna().tolist() == [True, True, False]
    assert codes(result) == {"no-interval"}


def test_failed_replicates_are_counted_and_too_many_null_the_interval():
    result = run("bootstrap mean(x where t < 2)")

    found = result.estimates[0]
    assert found.failed == np.isnan(result.draws).sum() == pytest.approx(2000 * 0.99**200, rel=0.2)
    assert (found.lower, found.upper) == (None, None)
    assert codes(result) == {"too-many-failed"}


def test_separated_replicates_are_dropped():
    few = pd.DataFrame({"x": np.arange(20.0), "y": [0] * 9 + [1, 0] + [1] * 9})

    nearly, wholly = (
        run(f"bootstrap coef from {y} ~ x with reps = 50", few.assign(up=few.x > 9))
        for y in ("y", "up")
    )

    assert 15 < nearly.estimates[1].failed < 50
    assert np.nanmax(np.abs(nearly.draws[:, 1])) < 10
    assert wholly.estimates[1].failed == 50
    assert wholly.table[["se", "lower"]].isna().all(axis=None)
    assert "separation" in codes(wholly)


@pytest.mark.parametrize("factor", [1e-120, 1e120])
def test_the_units_of_a_column_change_nothing(factor):
    plain, scaled = (
        run("bootstrap mean, sd from y", DATA.assign(y=DATA.y * f)) for f in (1, factor)
    )

    figures = ["se", "bias", "lower", "upper"]
    assert scaled.table[figures].to_numpy() / factor == pytest.approx(
        plain.table[figures].to_numpy()
    )


def test_a_term_with_a_coefficient_and_a_share_has_two_names():
    result = run("bootstrap coef, selection from y ~ top(x + stars, 2) with reps = 20")

    assert list(result.replicates)[1:] == ["x", "stars", "selected(x)", "selected(stars)"]
    assert list(result.table.index) == list(result.replicates)


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("meen from x", ["unknown statistic", "`mean`"]),
        ("x", ["mean from x"]),
        ("x + 1", ["each row", "mean(x)"]),
        ("3", ["same in every resample"]),
        ("alpha from x", ["2 arguments", "gives 1"]),
        ("quantile from x", ["quantile(x, p)"]),
        ("quantile(0.9) from x", ["quantile(x, 0.9)"]),
        ("mean from arm", ["arm", "number"]),
        ("mean(log(x))", ["not finite", "row"]),
        ('mean(x where arm == "C")', ["no row", "`C`"]),
        ("mean(x) / sd(0 * x)", ["cannot be computed"]),
        ("coef from x", ["formula"]),
        ("coef from y ~ 0", ["no coefficients"]),
        ("mean from y ~ x", ["`coef`"]),
        ("selection from y ~ x", ["procedure"]),
        ("coef from y ~ poly(x, 1..3)", ["3 candidates"]),
        ("mean from x as poisson", ["family"]),
        ("mean from x with weights = y", ["weights"]),
        ("mean from x where t == 1", ["2 rows"]),
        ("mean from x by blok(3)", ["`blocks`"]),
        ("mean from x by rows, wild", ["one scheme"]),
        ("mean from x by blocks(200)", ["200 rows"]),
        ("mean from x by blocks(2.5)", ["whole number"]),
        ("mean from x by strata(y)", ["alone"]),
        ("mean from x by groups", ["group = column"]),
        ("mean from x by wild", ["formula"]),
        ("coef from stars ~ x as poisson by residuals", ["gaussian"]),
        ("mean from x with group = arm", ["5 groups", "2"]),
        ("mean from x by rows with group = g", ["group"]),
        ("mean from x by blocks(5) with group = g", ["group"]),
        ("mean from x by strata(arm) with group = g", ["split"]),
        ("coef from y ~ x by wild with time = t", ["time", "blocks"]),
        ("mean from x by blocks(5) with ci = bca", ["bca", "percentile"]),
        ("median from x with ci = studentized", ["`mean`", "`median`"]),
        ("coef from y ~ lasso(x + t) with ci = studentized", ["plain model"]),
        ("mean from x with ci = perc", ["percentile"]),
        ("mean from x with level = 95", ["0.95"]),
        ("mean from x with reps = 2000000", ["1,000,000", "2,000,000"]),
    ],
)
def test_mistakes_are_refused_with_the_way_out(spec, words):
    with pytest.raises(evalspec.EvalspecError) as caught:
        run(f"bootstrap {spec}")

    said = f"{caught.value.message} {caught.value.hint}"
    assert all(word in said for word in words), said
    assert caught.value.span


def test_a_panel_draws_whole_groups_unless_it_is_told_to_draw_blocks():
    panel = pd.DataFrame({"g": np.arange(240) % 12, "t": np.arange(240) // 12})
    panel["x"] = np.sin(panel.g) + np.cos(panel.t / 2)
    spec = "bootstrap mean from x {} with group = g, time = t, reps = 10000"

    groups, blocks = (run(spec.format(by), panel) for by in ("", "by circular(1)"))

    assert groups.scheme == "groups"
    for found, column, count in ((groups, "g", 12), (blocks, "t", 20)):
        spread = panel.groupby(column).x.mean().std(ddof=0)
        assert found.estimates[0].se == pytest.approx(spread / np.sqrt(count), rel=0.03)
    assert run(spec.format("where g < 3"), panel).scheme.startswith("stationary")


def test_a_mean_that_cannot_be_studentized_gets_bca_without_a_note():
    rare = run("bootstrap mean from x", pd.DataFrame({"x": 1.0 * (np.arange(60) % 30 == 7)}))

    assert rare.estimates[0].interval == "bca"
    assert "interval-undefined" not in codes(rare)
