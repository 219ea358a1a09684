"""`per`, against the same statement with `where`."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from running import advice, last, random_table

import evalspec
from evalspec import limits
from evalspec.statements.table import STATEMENTS

TABLE = random_table("xyz", 93).assign(
    region=["north", "East", "south"] * 30 + ["tiny", None, None], t=np.arange(93) // 3
)
TABLE["y"] += TABLE.x * np.where(TABLE.region == "south", -2, 2)


def run(spec, data=TABLE):
    return evalspec.run(spec, data, jobs=1)


@pytest.mark.parametrize(
    "statement",
    [
        "fit y ~ scale(x) + z",
        "compare y ~ {x, z} by cv(3), aic",
        "compare (y > 0) ~ lasso(x + z, 0.1) by test(t > 19)",
        "bootstrap mean(y), median(x) with reps = 100",
    ],
)
def test_each_value_has_the_result_of_its_own_rows(statement):
    subgroups = run(f"{statement} where z > -2 per region").subgroups[0]
    assert list(subgroups) == ["East", "north", "south", "tiny"]
    for value in ("East", "north", "south"):
        alone = last(f"{statement} where z > -2 and region == '{value}'", TABLE)
        pd.testing.assert_frame_equal(subgroups[value].table, alone.table)
        pd.testing.assert_frame_equal(subgroups.table.loc[value], alone.table, check_dtype=False)


def test_a_test_table_is_cut_into_the_same_subgroups():
    tables = {"old": TABLE[:60], "new": TABLE[60:]}
    spec = "compare y ~ x using old by test(new)"
    north = run(f"{spec} per region", tables).subgroups[0]["north"]
    pd.testing.assert_frame_equal(
        north.table, last(f"{spec} where region == 'north'", tables).table
    )


def test_lags_stay_within_a_subgroup_unless_it_is_a_stretch_of_one_series():
    north, spec = TABLE[TABLE.region == "north"], "fit y ~ lag(x) with time = t"
    found = run(f"{spec} per region").subgroups[0]["north"]
    pd.testing.assert_frame_equal(found.table, last(spec, north).table)
    assert [each.rows_used for each in run(f"{spec} per t > 14", north).results] == [14, 15]


@pytest.mark.parametrize(
    "spec",
    [
        "fit y ~ lag(y) + size{}; forecast 3",
        "fit y ~ arima(1, 0, 0){}; forecast 3",
        "compare y ~ lag(y, 1..2) by cv(horizon = 2, last = 5, metric = mase){}",
        "fit y ~ x{}; predict using data where z > 0",
    ],
)
def test_a_subgroup_of_a_panel_is_as_a_table_of_its_own(spec):
    shops = np.arange(240) % 8
    panel = random_table("xyz", 240).assign(
        shop=shops, size=shops**2, chain=np.array(["b", "a"])[shops % 2], t=np.arange(240) // 8
    )
    options = " with time = t, group = shop"
    subgroups = run(spec.format(f" per chain{options}"), panel).subgroups[-1]
    for chain, own in panel.groupby("chain"):
        alone = last(spec.format(options), own).table.select_dtypes("number")
        np.testing.assert_allclose(subgroups[chain].table[alone.columns], alone)


def test_lags_stay_within_a_subgroup_where_successes_of_trials_are_forecast():
    table = random_table("x", 60).assign(shop=np.arange(60) % 2, t=np.arange(60) // 2)
    table["won"] = np.random.default_rng(0).binomial(5, 0.4, 60)
    spec = (
        "compare cbind(won, 5 - won) ~ {{lag(x), lag(x, 2)}} by cv(horizon = 1, last = 3) "
        "as binomial with time = t {}"
    )
    first = run(spec.format("per shop"), table).results[0]
    pd.testing.assert_frame_equal(first.table, last(spec.format(""), table[::2]).table)


def test_only_stretches_of_a_series_count_it_once_for_each_value(monkeypatch):
    monkeypatch.setattr(limits, "TIMELINE", replace(limits.TIMELINE, most=120))
    spec = "fit y ~ lag(y) with time = t where region != 'tiny' per {}; forecast 1"
    assert len(run(spec.format("region"), TABLE[:90]).subgroups[1]) == 3
    series = TABLE.assign(t=range(93))
    assert "each value of `per`" in advice(spec.format("t > 40"), series)


def test_the_json_has_a_result_for_each_value_and_says_which_gave_none():
    results = json.loads(run("fit (y > 0) ~ z per region").to_json())["results"]
    assert [each["per"] for each in results] == [
        {"column": "region", "value": value} for value in ("East", "north", "south", "tiny")
    ]
    assert results[1]["events"] == (TABLE.y[TABLE.region == "north"] > 0).sum()
    assert "constant" in results[3]["failure"]


@pytest.mark.parametrize(
    ("response", "events"),
    [("Surv(t + 1, x > 0)", TABLE.x > 0), ("cbind(t, 3)", TABLE.t), ("y", None)],
)
def test_events_are_counted_for_survival_and_for_trials(response, events):
    north = run(f"fit {response} ~ z per region").subgroups[0]["north"]

    assert north.events == (None if events is None else events[TABLE.region == "north"].sum())


def test_the_report_has_one_table_and_one_figure():
    report = run("compare y ~ {x, z} by cv(3) per region")
    html, text = report.to_html(), " ".join(report.to_text().split())
    assert html.count("<svg") == report.to_text().count("Within each value") == 1
    assert "`tiny` has 1 row, and no result" in text
    assert "Left out 2 rows in which `region` is missing" in text
    assert report.to_csv().decode("utf-8-sig").startswith('"region","label"')
    assert pickle.loads(pickle.dumps(report)).to_text() == report.to_text()


def test_a_claim_must_hold_in_every_subgroup_and_names_the_one_that_fails():
    spec = "fit y ~ x per region where region != 'tiny'; expect rows_used == 30"
    (unmet,) = run(f"{spec}; expect estimate(x) > 0").unmet
    assert unmet.found.startswith("where `region` is `south`, `estimate(x)` is -")
    assert "north" not in unmet.found
    assert "`tiny`, there is no result" in run("fit y ~ x per region; expect r2 > 0").unmet[0].found


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("fit y ~ xx per region", "`xx`"),
        ("fit y ~ x per regoin", "did you mean `region`"),
        ("fit y ~ x per z", "no value of `z` gives a result"),
        ("fit y ~ x per 1", "not a column"),
        ("data rows(2000); let x = normal(0, 1); fit x ~ 1 per x", "the limit is 1,000"),
    ],
)
def test_a_mistake_is_an_error_and_not_an_empty_subgroup(spec, words):
    assert words in advice(spec, TABLE)


def test_a_column_may_be_called_per():
    assert len(run("fit y ~ per per per > 0", TABLE.assign(per=TABLE.x)).results) == 2


def test_a_statement_on_the_model_above_gets_each_subgroups_own(monkeypatch):
    kind, models = STATEMENTS["bootstrap"], []

    def plan(statement, above):
        models.append(above.model)
        return kind.plan(statement, above)

    monkeypatch.setitem(STATEMENTS, "bootstrap", replace(kind, plan=plan, uses_model=True))
    report = run("fit y ~ x per region; bootstrap mean(y) with reps = 50")
    assert [each.result.per.value for each in models] == list(report.subgroups[1].found)
    assert list(report.subgroups[1]) == ["East", "north", "south", "tiny"]
    assert "on that model" in advice("fit y ~ x; bootstrap mean(y) per region", TABLE)


def test_subgroups_share_no_values_that_depend_on_the_statement():
    specs = [
        "fit y ~ lag(x) per region",
        "fit y ~ lag(x) where z > -1 with time = -t per region",
        "fit y ~ lag(x) where z > -1 with frequency = t per t > 12",
        "fit y ~ lag(x) where z < 1 per t > 12",
    ]
    together = run("\n".join(specs)).subgroups
    for spec, found in zip(specs, together, strict=True):
        alone = run(spec).subgroups[0]
        pd.testing.assert_frame_equal(found.table, alone.table)
        assert [each.rows for each in found.results] == [each.rows for each in alone.results]


@pytest.mark.parametrize(
    "statement",
    ["y ~ x with weights = n", "y ~ x with frequency = n", "cbind(n, t) ~ x", "Surv(n, y > 0) ~ x"],
)
def test_a_bad_value_in_a_subgroup_is_placed_in_the_whole_table(statement):
    table = TABLE.assign(n=np.where(TABLE.index == 41, -1, TABLE.t + 1))
    table.loc[5, "x"] = np.nan
    failure = run(f"fit {statement} per region", table).subgroups[0]["south"].failure
    with pytest.raises(evalspec.EvalspecError) as whole:
        run(f"fit {statement}", table)
    assert failure == whole.value.message
