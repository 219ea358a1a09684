"""Each kind of standard error, against R, a plain loop or a closed form."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from running import advice, notes
from scipy import linalg, signal, stats
from tables_for_models import FROM_R, autos, codes, result, simulated, with_errors

from evalspec.statements.standard_errors import deletion, grouped, spectrum

AUTOS, TABLE = autos(), simulated()


def series(seed, rows, phi):
    shocks = np.random.default_rng(seed).normal(size=(2, rows + 200))
    x, y = signal.lfilter([1], [1, -phi], shocks)[:, 200:]
    return pd.DataFrame({"t": np.arange(rows), "x": x, "y": y})


def panel(firms, years, shock=0.0, seed=0):
    rng = np.random.default_rng(seed)
    g, t = np.divmod(np.arange(firms * years), years)
    x, y = (
        rng.normal(size=(2, firms))[:, g]
        + shock * rng.normal(size=(2, years))[:, t]
        + rng.normal(size=(2, len(g)))
    )
    return pd.DataFrame({"g": g, "t": t, "x": x, "y": y, "event": 1 * (y > 0)})


@pytest.mark.parametrize("kind", ["hc1", "hc3"])
@pytest.mark.parametrize("formula", FROM_R["models"])
def test_robust_errors_are_those_of_sandwich(formula, kind):
    found = result(with_errors(formula, kind), AUTOS).table.se

    assert_allclose(found, FROM_R["models"][formula][kind], rtol=1e-6)


@pytest.mark.parametrize("formula", FROM_R["models"])
def test_the_default_depends_on_the_family_and_the_weights(formula):
    expected, is_weighted = FROM_R["models"][formula], "weights" in formula
    wanted = expected["hc3"]
    if formula.startswith("rear") and not is_weighted:
        wanted = expected["se"]
    elif any(word in formula for word in ("poisson", "negbin", "share")):
        scale = AUTOS.w.mean() if is_weighted and "share" not in formula else 1
        wanted = np.maximum(wanted, np.array(expected["se"]) * np.sqrt(scale))

    assert_allclose(result(f"fit {formula}", AUTOS).table.se, wanted, rtol=1e-6)


@pytest.mark.parametrize("formula", ["y ~ x", "event ~ x", "count ~ x as poisson", "label ~ x"])
def test_the_scale_of_the_weights_changes_nothing(formula):
    small, large = (
        result(f"fit {formula} with weights = w", TABLE.assign(w=TABLE.w * scale)).table
        for scale in (0.01, 1000)
    )

    assert_allclose(small, large, rtol=1e-6)


def test_a_coefficient_that_rests_on_one_row_keeps_the_models_own_error():
    table = TABLE.assign(lone=TABLE.index == 3)

    found = result("fit y ~ x + lone", table).table.se

    assert_allclose(found[:2], smf.ols("y ~ x", table[~table.lone]).fit().HC3_se)
    assert_allclose(found.iloc[2], smf.ols("y ~ x + lone", table).fit().bse["lone[T.True]"])


def test_a_slope_that_few_rows_carry_has_few_degrees_of_freedom():
    table = TABLE.assign(x=np.exp(2 * TABLE.x))
    squares = (table.x - table.x.mean()) ** 2

    slope = result("fit y ~ x", table).table.loc["x"]

    df = 1.5 * squares.sum() ** 2 / (squares**2).sum()
    assert df < 20
    assert_allclose(slope.upper - slope.estimate, stats.t.ppf(0.975, df) * slope.se)


@pytest.mark.parametrize("option", ["group = g", "time = t"])
def test_errors_of_independent_rows_are_refused_for_dependent_ones(option):
    assert option.split()[0] in advice(f"fit y ~ x with {option}, se = hc3", TABLE)


def test_the_jackknife_of_effects_within_groups_is_a_loop_over_them():
    table = panel(15, 5).sample(60, random_state=0).assign(w=lambda d: 1 + d.t)
    slopes = [
        smf.wls("y ~ x + C(g)", part, weights=part.w).fit().params["x"]
        for part in [table, *(table[table.g != g] for g in range(15))]
    ]

    found = result("fit y ~ x + factor(g) with group = g, weights = w", table).table.se["x"]

    assert_allclose(found**2, 14 / 15 * ((np.array(slopes[1:]) - slopes[0]) ** 2).sum())


@pytest.mark.parametrize("response", ["event", "cut(y, [-1, 1])"])
def test_one_newton_step_is_near_the_refit_of_a_small_group(response, monkeypatch):
    spec, table = f"fit {response} ~ x with group = g", panel(200, 4)
    refitted = result(spec, table).table.se
    monkeypatch.setattr(grouped, "_REFITTED_ROWS", 10 * len(table))

    stepped = result(spec, table).table.se

    assert not stepped.equals(refitted)
    assert_allclose(stepped, refitted, rtol=0.01)


def test_groups_that_carry_next_to_nothing_are_not_refitted(monkeypatch):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.uniform(size=20_000), "g": np.arange(20_000) // 2})
    table = table.assign(y=rng.random(20_000) < table.x, rare=table.g < 8)
    monkeypatch.setattr(grouped, "_REFITTED_ROWS", 20_000)
    refit, calls = grouped._refitted_moves, []
    monkeypatch.setattr(grouped, "_refitted_moves", lambda *e: calls.append(1) or refit(*e))

    stepped = result("fit y ~ x with group = g", table).table.se
    assert not calls
    result("fit y ~ x + rare with group = g", table)
    assert calls
    monkeypatch.setattr(grouped, "_SLIGHT_SHARE", 1e-9)
    assert_allclose(stepped, result("fit y ~ x with group = g", table).table.se, rtol=1e-5)


def test_the_series_for_slight_leverages_gives_the_variances_of_whole_matrices(monkeypatch):
    table = panel(60, 4)
    found = deletion.Deletions(result("fit y ~ x", table).final.fit.inference)
    monkeypatch.setattr(deletion, "_SLIGHT", 0.5)
    monkeypatch.setattr(deletion, "WHOLE", -1)  # The eigenvalues would now give nothing.

    moves = found.of(table.g.to_numpy(), power=0.5)

    assert_allclose(moves.variances, clustered(table, table.g), rtol=1e-10)


def clustered(table, labels):
    """Bell and McCaffrey's variances, from whole matrices."""
    x = np.column_stack([np.ones(len(table)), table.x])
    inverse = np.linalg.pinv(x)
    rest = np.eye(len(x)) - x @ inverse
    errors, variances = rest @ table.y, 0
    for label in np.unique(labels):
        own = np.asarray(labels == label)
        enlarged = np.linalg.solve(linalg.sqrtm(rest[np.ix_(own, own)]), errors[own])
        variances += (inverse[:, own] @ enlarged) ** 2
    return variances


@pytest.mark.parametrize("shock", [0, 1])
def test_a_panel_has_two_way_errors(shock):
    table = panel(20, 8, shock).sample(130, random_state=0)
    by_group = result("fit y ~ x with group = g", table).table.se ** 2
    by_time, by_row = clustered(table, table.t), clustered(table, table.index)

    found = result("fit y ~ x with group = g, time = t", table).table.se

    expected = np.maximum(by_group + np.maximum(by_time - by_row, 0), by_time)
    assert_allclose(found**2, expected)


@pytest.mark.parametrize(
    "formula", ["y ~ x + factor(t)", "y ~ t", "event ~ x", "label ~ x", "count ~ x as poisson"]
)
def test_errors_in_time_are_never_below_those_of_independent_rows(formula):
    table = TABLE.assign(t=TABLE.t // 4)

    in_time, plain = (result(f"fit {formula} {o}", table).table.se for o in ("with time = t", ""))

    assert (in_time >= plain * (1 - 1e-9)).all()


@pytest.mark.parametrize("formula", ["y ~ 1", "y ~ t", "y ~ x"])
def test_a_long_series_has_the_errors_of_its_process(formula):
    table, phi = series(0, 3000, 0.8), 0.8
    x = smf.ols(formula, table).exog
    loadings = np.linalg.pinv(x)[-1]
    known = np.sqrt(loadings @ linalg.toeplitz(phi**table.t) @ loadings / (1 - phi**2))

    found = result(f"fit {formula} with time = t", table.sample(frac=1, random_state=0))

    assert_allclose(found.table.se.iloc[-1], known, rtol=0.15)


@pytest.mark.parametrize(("rows", "scale"), [(100_003, 1), (120_000, 1e45)])
def test_a_very_long_series_has_the_errors_of_its_whole_spectrum(rows, scale, monkeypatch):
    table, spec = series(0, rows, 0.9), f"fit I(y * {scale}) ~ x + t with time = t"
    found = result(spec, table).table.se
    monkeypatch.setattr(spectrum, "_LONG", rows)

    assert_allclose(found, result(spec, table).table.se, rtol=1e-5)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_quicker_length_keeps_the_errors_of_terms_at_the_end_of_a_series(seed, monkeypatch):
    table = series(seed, 100_003, 0.999).assign(y=lambda own: own.y.cumsum() if seed else own.y)
    spec = "fit y ~ t + (t > 99000) + (t > 99970) with time = t"
    exact = result(spec, table).table.se
    monkeypatch.setattr(spectrum, "_VERY_LONG", 100_000)

    found = result(spec, table).table.se

    assert (found != exact).any()
    assert_allclose(found, exact, rtol=0.06)


def test_a_trend_in_persistent_noise_is_seldom_significant():
    fits = (result("fit y ~ t with time = t", series(seed, 100, 0.9)) for seed in range(100))

    assert sum(each.table.p["t"] < 0.05 for each in fits) <= 11


def test_dependent_residuals_and_random_walks_are_noted():
    def found(phi, option=""):
        fit = result(f"fit y ~ x {option}", series(1, 200, phi))
        return codes(fit) & {"serial-correlation", "random-walk"}

    assert found(0) == found(0.5, "with time = t") == set()
    assert found(0.5) == {"serial-correlation"}
    assert found(1, "with time = t") == {"random-walk"}


@pytest.mark.parametrize("level", ["a", "c"])
@pytest.mark.parametrize("option", ["", "with weights = w"])
@pytest.mark.parametrize("formula", ["event ~ x + kind", "count ~ x + kind as poisson"])
def test_a_sparse_level_is_named_and_leaves_the_others_their_errors(formula, option, level):
    is_sparse = TABLE.kind == level
    table = TABLE.assign(w=2.0)
    table.loc[is_sparse, ["event", "count"]] = 0
    expected = result(f"fit {formula} {option}", table[~is_sparse]).table

    fit = result(f"fit {formula} {option}", table)

    assert_allclose(fit.table.loc["x"], expected.loc["x"], rtol=1e-5)
    assert fit.table.se.isna().sum() == (3 if level == "a" else 1)
    assert f"`kind[{level}]`" in notes(fit, "sparse-level")


@pytest.mark.parametrize("terms", ["0 + kind", "0 + x"])
def test_r2_is_about_the_mean_without_an_intercept_too(terms):
    errors = smf.ols(f"y ~ {terms}", TABLE).fit().resid
    expected = 1 - (errors**2).sum() / ((TABLE.y - TABLE.y.mean()) ** 2).sum()

    fit = result(f"fit y ~ {terms}", TABLE)
    resampled = result(f"bootstrap r2 from y ~ {terms} with reps = 200", TABLE)

    assert_allclose([fit.statistics["r2"], fit.model.rsquared], expected)
    assert abs(resampled.estimates[0].bias) < resampled.estimates[0].se
