"""`predict`, held to `result.predict`, to statsmodels' intervals, and to new observations."""

import io
import json
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from learners.registered import CANDIDATES, TABLE
from running import advice, last, notes
from tables_for_models import simulated

import evalspec

NEW = simulated(seed=9, n=600).assign(chance=lambda table: table.x.rank() / 601, guess="q")


def run(spec, new=NEW, old=TABLE):
    return evalspec.run(f'data old = "old.csv"; {spec}', {"old": old, "new": new}, jobs=1)


@pytest.mark.parametrize("candidate", CANDIDATES, ids=str)
def test_every_model_predicts_as_its_fit_does_row_by_row(candidate):
    fit, result = run(f"fit {candidate}; predict using new").results
    table = result.table
    plain = np.concatenate([fit.predict(NEW.iloc[[row]]) for row in range(2)])
    found = table.filter(like="chance_") if plain.ndim == 2 else table.estimate
    assert found.to_numpy()[:2] == pytest.approx(plain, rel=1e-6)
    assert ("mean_lower" in table) == bool(fit.errors)
    if candidate.response in ("y", "count", "amount"):
        observed = NEW[candidate.response]
        assert 0.88 < ((table.lower <= observed) & (observed <= table.upper)).mean() < 0.999
    else:
        assert "lower" not in table


def test_least_squares_intervals_are_those_of_r_and_lists_cross():
    values = 'x = [0, 1], kind = ["c", "a"] with level = 0.9'
    table = last(f"fit y ~ x + kind with se = classical; predict {values}", TABLE).table
    rows = pd.DataFrame({"x": [0, 0, 1, 1], "kind": [*"caca"]})
    known = smf.ols("y ~ x + kind", TABLE).fit().get_prediction(rows).summary_frame(0.1)
    assert table.iloc[:, 2:].to_numpy() == pytest.approx(known.iloc[:, [0, 4, 5, 2, 3]].to_numpy())


def test_the_interval_of_a_chance_is_made_on_the_logit_scale():
    table = last("fit event ~ x; predict x = [-3, 3]", TABLE).table
    model = smf.glm("event ~ x", TABLE, family=sm.families.Binomial()).fit()
    known = model.get_prediction(pd.DataFrame({"x": [-3, 3]})).conf_int()
    assert table[["mean_lower", "mean_upper"]].to_numpy() == pytest.approx(known, rel=1e-3)


def test_a_logged_response_is_also_on_its_own_scale():
    report = run("fit log(amount) ~ x; predict x = 1")
    (found,) = json.loads(report.to_json())["results"][1]["predictions"]
    assert found["original"] == pytest.approx({k: np.exp(found[k]) for k in found["original"]})
    assert found["values"] == {"x": 1}


def test_a_known_group_has_hendersons_error_and_a_new_one_the_variance_between_groups():
    table = TABLE.assign(y=TABLE.y + 3 * np.sin(TABLE.g))
    fit, known, new = run(
        "fit y ~ x + (1 | g); predict x = 1, g = 0; predict x = 1", old=table
    ).results
    sigma, (between,) = fit.statistics["sigma"], fit.final.fit.roots[0][0]
    columns = np.c_[np.ones(len(table)), table.x, np.eye(12)[table.g]]
    equations = columns.T @ columns / sigma**2 + np.diag([0, 0, *[between**-2] * 12])
    row = np.r_[1, 1, 1, np.zeros(11)]
    variance = row @ np.linalg.solve(equations, row)
    ratio = np.ptp(known.table[["mean_lower", "mean_upper"]]) / np.ptp(
        new.table[["mean_lower", "mean_upper"]]
    )
    of_mean = row[:2] @ np.linalg.inv(equations)[:2, :2] @ row[:2]
    assert ratio == pytest.approx(np.sqrt(variance / of_mean), rel=1e-3)
    assert np.ptp(new.table[["lower", "upper"]]) > 4 * np.hypot(sigma, between)
    assert "new group" in notes(new, "no-group")


def test_cox_gives_the_relative_risk_or_the_chance_of_lasting():
    spec = "fit Surv(amount, event) ~ x; predict x = [0, 1]; predict x = [0, 1] with at = 4"
    fit, risks, lasting = run(spec).results
    ratio, chances = np.exp(fit.coefficients[0].estimate), lasting.table.estimate
    assert risks.table.estimate[1] / risks.table.estimate[0] == pytest.approx(ratio)
    assert 0 < chances[0] < 1
    assert chances[1] == pytest.approx(chances[0] ** ratio)


def test_intervals_follow_errors_that_grow_with_the_prediction():
    rng = np.random.default_rng(1)
    x = rng.uniform(1, 10, 10_000)
    old, new = np.split(np.c_[x, 2 * x + x * rng.normal(size=10_000)], [5_000])
    old, new = (pd.DataFrame(each, columns=["x", "y"]) for each in (old, new))
    for side in ("x", "knn(x, 50)"):
        table = run(f"fit y ~ {side}; predict using new", new, old).results[1].table
        covered = ((table.lower < new.y) & (new.y < table.upper)).groupby(new.x // 4).mean()
        assert covered.between(0.91, 0.985).all()


@pytest.mark.parametrize("side", ["x + kind", "forest(x + kind, trees = 3)"])
def test_unseen_levels_far_values_and_gaps_are_counted(side):
    new = pd.DataFrame({"x": [0, 50, 0, -50], "kind": ["a", "d", "d", "b"]})
    fit, result = run(f"fit y ~ {side}; predict using new", new).results
    assert "2 of 4 rows have a level that the model never saw: `d`" in notes(
        result, "unseen-levels"
    )
    assert "2 of 4 rows lie beyond" in notes(result, "extrapolation")
    with pytest.warns(UserWarning, match="2 rows of the new frame had a level"):
        fit.predict(new)


def test_an_absorbed_level_has_the_intervals_of_a_dummy_and_an_unseen_one_none_for_its_mean():
    absorbed, dummies = (
        last(f"fit y ~ x + {term}(g) with se = classical; predict x = 0, g = [1, 99]", TABLE).table
        for term in ("absorb", "factor")
    )
    assert absorbed.iloc[0].tolist() == pytest.approx(dummies.iloc[0].tolist())
    assert absorbed.mean_lower.isna().tolist() == dummies.mean_lower.isna().tolist() == [0, 1]


def test_a_row_with_a_gap_keeps_its_place():
    new = pd.DataFrame({"amount": [1, None, -1, 2]})
    result = run("fit y ~ log(amount); predict using new", new).results[1]
    assert result.table.estimate.isna().tolist() == [False, True, True, False]
    assert "missing values in `amount` (1) and values for which" in notes(result, "no-prediction")


def test_a_csv_file_has_the_tables_own_columns_as_they_were_typed(tmp_path):
    (tmp_path / "new.csv").write_text("id,x,estimate,remark\n007,1,a,=1+1\n008,9,b,\n009,2,c,ok\n")
    spec = 'data new = "new.csv" where x < 5; fit y ~ x using old; predict using new'
    report = evalspec.run(spec, {"old": TABLE, "new": tmp_path / "new.csv"})
    sheet = pd.read_csv(io.BytesIO(pickle.loads(pickle.dumps(report)).to_csv()), dtype={"id": str})
    assert sheet.iloc[:, :4].to_numpy().tolist() == [
        ["007", 1, "a", "'=1+1"],
        ["009", 2, "c", "ok"],
    ]
    assert sheet.predicted_estimate.tolist() == pytest.approx(
        np.polyval(np.polyfit(TABLE.x, TABLE.y, 1), [1, 2])
    )


def test_each_subgroups_model_predicts_its_own_rows():
    new = pd.DataFrame({"x": [1, 2, 3, 4], "kind": ["b", "a", "d", "b"]})
    report = run("fit y ~ x per kind; predict using new", new)
    lines = {kind: np.polyfit(own.x, own.y, 1) for kind, own in TABLE.groupby("kind")}
    sheet = pd.read_csv(io.BytesIO(report.to_csv()))
    assert sheet.x.tolist() == [1, 2, 4]
    expected = [np.polyval(lines[kind], x) for x, kind in zip(sheet.x, sheet.kind, strict=True)]
    assert sheet.estimate.tolist() == pytest.approx(expected)
    assert "1 row whose `kind` has no model" in report.to_html().replace("<code>", "`").replace(
        "</code>", "`"
    )


def test_the_report_shows_the_first_rows_and_claims_name_any():
    report = run("compare y ~ x vs y ~ z by aic; predict using new; expect lower(600) < upper(600)")
    assert "the first 10 of 600 rows" in report.to_html()
    assert json.loads(report.to_json())["expectations"][0]["holds"]


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ("predict x = 1", "needs a model"),
        ("fit y ~ x; predict", "predict using NAME"),
        ("fit y ~ x; predict new", "predict using NAME"),
        ("fit y ~ x\npredict # all\nfit y ~ z", "predict using NAME"),
        ("fit y ~ x + z + kind; predict x = 1", "a value for `z` and `kind`"),
        ("fit y ~ x; predict x = 1 using old", "not both"),
        ("fit y ~ x; predict x = 1, x = 2", "given twice"),
        ("fit y ~ x; predict x = 'a'", "write a number"),
        ("fit y ~ kind; predict kind = a", "text in quotes"),
        ("fit y ~ x; predict x = 1 per kind", "picks rows of a table"),
        ("fit y ~ lag(x); predict x = 1", "a lag needs earlier rows"),
        ("fit y ~ x + z; predict x = 1..2000, z = 1..2000", "too many combinations"),
        ("fit y ~ x + z; predict using new", "lacks `z`"),
        ("fit y ~ x; predict with level = 0.9", "predict using NAME"),
    ],
)
def test_refusals(spec, said):
    assert said in advice(f'data old = "old.csv"; {spec}', {"old": TABLE, "new": NEW[["x"]]})


@pytest.mark.parametrize("terms", ["second", "year + I(year^2) + I(year^3)"])
@pytest.mark.parametrize(
    "model",
    [
        "n ~ x + {}",
        "n ~ x + {} as poisson with group = g",
        "grade ~ x + {} as ordinal",
        "n ~ x + {0} + zero({0}) as zip",
        "n ~ x + {} + factor(firm) as poisson",
    ],
)
def test_intervals_do_not_depend_on_where_a_clock_starts(model, terms):
    rng, rows = np.random.default_rng(0), np.arange(3000)
    table = pd.DataFrame({"x": rng.normal(size=3000), "g": rows % 30, "firm": rows % 500})
    table["n"] = rng.poisson(np.exp(2 + table.x / 2)) * (rng.random(3000) < 0.95)
    table = table.assign(
        grade=table.n.clip(5, 7), second=rows / 100, year=rng.integers(-9, 9, 3000)
    )
    late = table.assign(second=table.second + 1.7e9, year=table.year + 2015)
    spec = f"fit {model.format(terms)}; predict using data; effects x"

    def widths(rows):
        _, predicted, effects = evalspec.run(spec, rows).results
        return np.r_[predicted.table.eval("mean_upper - mean_lower"), effects.table.se]

    np.testing.assert_allclose(widths(late), widths(table), rtol=0.03, equal_nan=False)
