"""Every replicate is what a plain loop gives on the same resample."""

import tracemalloc
from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from cloudpickle import dumps, loads
from scipy import stats

import evalspec
from evalspec.resampling.intervals import INTERVALS, Evidence
from evalspec.solvers import gram
from evalspec.solvers.newton import Newton
from evalspec.workers.work import Work

N = 90
SCHEMES = [
    "with",
    "by strata(arm) with",
    "with group = g,",
    "by strata(arm) with group = g,",
    "by blocks(7) with",
    "by circular(2) with",
    "by stationary(5) with time = t,",
]


def simulated(n):
    rng = np.random.default_rng(0)
    x, z, g = rng.normal(size=n), rng.lognormal(size=n), rng.permutation(np.arange(n) % 16)
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "g": g,
            "t": np.arange(n) // 3,
            "w": rng.uniform(0.5, 3, n),
            "arm": np.where(g % 2, "B", "A"),
            "y": 1 + x + z * rng.normal(size=n),
            "yes": (x + 2 * rng.normal(size=n) > 0) * 1,
            "hits": rng.poisson(np.exp(1 + x / 2 + rng.normal(size=n) / 1.5)),
            "kind": rng.choice(["a", "b", "c"], n),
        }
    )


DATA = simulated(N)


def run(spec, data=DATA, **options):
    return evalspec.run(spec, data=data, **options).results[0]


@cache
def counts(scheme, reps=8):
    """Resamples do not depend on the statistic, so sums of indicators show their rows."""
    marks = pd.DataFrame(np.eye(N)).add_prefix("row")
    spec = f"bootstrap sum from row0..row{N - 1} {scheme} reps = {reps}"
    return run(spec, DATA.join(marks)).draws.round().astype(int)


def resamples(scheme, reps=8):
    return [DATA.iloc[np.repeat(np.arange(N), each)] for each in counts(scheme, reps)]


STATISTICS = {
    "mean(x) / sd(x)": lambda d: d.x.mean() / d.x.std(),
    "cor(x, log(z))": lambda d: d.x.corr(np.log(d.z)),
    'median(y where arm == "B") - quantile(y, 0.3)': lambda d: (
        d.y[d.arm == "B"].median() - d.y.quantile(0.3)
    ),
    "mean(log(x) where x > 0)": lambda d: np.log(d.x[d.x > 0]).mean(),
    "mean(z where z > quantile(z, 0.8))": lambda d: d.z[d.z > d.z.quantile(0.8)].mean(),
    "median(abs(x - median(x)))": lambda d: (d.x - d.x.median()).abs().median(),
    "mean(centred^3) / sd(z)^3": lambda d: ((d.z - d.z.mean()) ** 3).mean() / d.z.std() ** 3,
    "max(x) - min(x) + count(x where x > 1)": lambda d: np.ptp(d.x) + (d.x > 1).sum(),
}


@pytest.mark.parametrize("scheme", SCHEMES)
def test_statistics_of_columns(scheme):
    result = run(f"let centred = z - mean(z); bootstrap {', '.join(STATISTICS)} {scheme} reps = 8")

    expected = [[plain(d) for plain in STATISTICS.values()] for d in [DATA, *resamples(scheme)]]
    assert list(result.replicates) == list(STATISTICS)
    assert result.table.estimate.tolist() == pytest.approx(expected[0], rel=1e-9)
    assert result.draws == pytest.approx(np.array(expected[1:]), rel=1e-9)


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("stored", [8_000_000, 0])
def test_weighted_least_squares(scheme, stored, monkeypatch):
    monkeypatch.setattr(gram, "_UNIT_PRODUCT_CELLS", stored)

    result = run(f"bootstrap coef, r2 from y ~ x * z {scheme} reps = 8, weights = w")

    fits = [smf.wls("y ~ x * z", d, weights=d.w).fit() for d in resamples(scheme)]
    assert result.draws == pytest.approx(np.array([[*f.params, f.rsquared] for f in fits]))


@pytest.mark.parametrize(
    ("response", "family", "offset"),
    [
        ("yes", "binomial", False),
        ("hits", "poisson", True),
        ("z", "gamma", False),
    ],
)
def test_coefficients_and_deviance_explained_of_glms(response, family, offset):
    formula = f"{response} ~ x" + " + offset(log(w))" * offset
    result = run(f"bootstrap coef, r2 from {formula} as {family} with reps = 8")

    theirs = {"binomial": sm.families.Binomial(), "poisson": sm.families.Poisson()}
    theirs["gamma"] = sm.families.Gamma(sm.families.links.Log())
    for draws, d in zip(result.draws, resamples("with"), strict=True):
        model = smf.glm(f"{response} ~ x", d, offset=np.log(d.w) * offset, family=theirs[family])
        fit = model.fit(tol=1e-14)
        expected = [*fit.params, 1 - fit.deviance / fit.null_deviance]
        assert draws == pytest.approx(expected, rel=1e-5, abs=1e-7)


@pytest.mark.parametrize(
    ("response", "family", "theirs"),
    [
        ("yes", "binomial", sm.families.Binomial()),
        ("yes", "binomial(probit)", sm.families.Binomial(sm.families.links.Probit())),
        ("hits", "poisson", sm.families.Poisson()),
        ("z", "gamma", sm.families.Gamma(sm.families.links.Log())),
    ],
)
def test_the_rough_first_steps_on_a_long_table_leave_no_trace(
    response, family, theirs, monkeypatch
):
    long, formula = simulated(n := 500), f"{response} ~ x + y"
    marks = pd.DataFrame(np.eye(n)).add_prefix("row")
    drawn = run(f"bootstrap sum from row0..row{n - 1} with reps = 6", marks).draws.round()
    refit, settled = Newton.refit, []

    def watched(self, weights, approaches):
        solution, solved = refit(self, weights, approaches=approaches)
        settled.extend(solved & approaches)
        return solution, solved

    monkeypatch.setattr(Newton, "refit", watched)

    result = run(f"bootstrap coef from {formula} + offset(w / 9) as {family} with reps = 6", long)

    assert settled == [True] * 6
    for draws, each in zip(result.draws, drawn, strict=True):
        rows = long.loc[long.index.repeat(each)].reset_index()
        model = smf.glm(formula, rows, offset=rows.w / 9, family=theirs)
        expected = model.fit(method="newton", tol=1e-14).params.tolist()
        assert draws == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("formula", ["kind ~ x", "hits ~ x as negbin", "y ~ 0 + x + offset(z)"])
def test_a_replicate_is_the_fit_of_its_resample(formula):
    result = run(f"bootstrap coef, r2 from {formula} with reps = 8")

    for draws, d in zip(result.draws[:3], resamples("with"), strict=False):
        fit = run(f"fit {formula}", d)
        explained = fit.statistics.get("r2", fit.statistics.get("deviance_explained"))
        assert draws == pytest.approx([*fit.table.estimate, explained], rel=1e-6)


def test_coefficients_keep_the_scale_of_all_rows_and_imputation_is_learned_again():
    holes = DATA.assign(z=DATA.z.mask(DATA.g < 3))

    result = run("bootstrap coef from y ~ scale(x) + impute(z) with reps = 8", holes)

    for draws, own in zip(result.draws, counts("with"), strict=True):
        d = holes.assign(x=(DATA.x - DATA.x.mean()) / DATA.x.std()).iloc[np.repeat(range(N), own)]
        filled = d.assign(z=np.where(d.z.isna(), smf.ols("z ~ x", d).fit().predict(d), d.z))
        assert draws == pytest.approx(smf.ols("y ~ x + z", filled).fit().params.values)


def test_selection_is_the_share_of_resamples_whose_fit_picks_a_term():
    formula = "y ~ arm + stepwise(x + z + w + t)"

    result = run(f"bootstrap selection from {formula} with reps = 8")

    picked = [run(f"fit {formula}", d).selected for d in resamples("with")]
    expected = {term: np.mean([term in each for each in picked]) for term in "xzwt"}
    assert result.table.estimate.to_dict() == expected


def test_selection_lists_the_options_of_a_choice():
    result = run("bootstrap selection from y ~ choose({x, z, t}, by = aic) with reps = 8")

    best = [min("xzt", key=lambda v: smf.ols(f"y ~ {v}", d).fit().aic) for d in resamples("with")]
    assert result.table.estimate.to_dict() == {term: best.count(term) / 8 for term in "xzt"}


def test_a_coefficient_that_a_resample_cannot_estimate_is_missing_there():
    result = run("bootstrap coef from y ~ x + rare with reps = 60", DATA.assign(rare=np.eye(N)[5]))

    lacks = counts("with", 60)[:, 5] == 0
    assert (result.replicates.isna().to_numpy() == np.outer(lacks, [0, 0, 1])).all()
    assert [each.failed for each in result.estimates] == [0, 0, lacks.sum()]
    assert [each.lower is None for each in result.estimates] == [False, False, True]


@pytest.mark.parametrize("more", ["", "+ I(2 * x)", "+ x:level"])
def test_both_engines_lose_the_same_coefficients_to_rare_levels(more):
    data = DATA.assign(level=["a"] * 2 + ["b"] * 3 + ["c"] * 2 + ["d"] * (N - 7))

    spec = f"bootstrap coef, r2 from y ~ x + level {more} with reps = 40, ci = basic"
    quick, plain = (run(spec, data, engine=each) for each in ("auto", "statsmodels"))

    assert quick.replicates["Intercept"].isna().any()
    assert quick.draws == pytest.approx(plain.draws, rel=1e-8, nan_ok=True)


def test_resamples_that_lack_a_vast_outlier_still_have_a_slope():
    data = DATA.assign(x=DATA.x.mask(DATA.index == 5, 1e10))

    result = run("bootstrap coef from y ~ x with reps = 8", data)

    rows = [np.repeat(np.arange(N), each) for each in counts("with")]
    assert not all(5 in each for each in rows)
    assert result.draws[:, 1] == pytest.approx([slope(data.x[r], data.y[r]) for r in rows])


def slope(x, y):
    return np.polyfit(x, y, 1)[0]


@pytest.mark.parametrize(
    ("spec", "columns", "plain"),
    [
        ("sd from z", [DATA.z], lambda z: np.std(z, ddof=1)),
        ("coef from y ~ z", [DATA.z, DATA.y], slope),
        ("r2 from y ~ z", [DATA.z, DATA.y], lambda z, y: np.corrcoef(z, y)[0, 1] ** 2),
        (
            'var(z where arm == "A") / var(z where arm == "B") by strata(arm)',
            [DATA.z[DATA.arm == "A"], DATA.z[DATA.arm == "B"]],
            lambda a, b: np.var(a, ddof=1) / np.var(b, ddof=1),
        ),
    ],
)
def test_bca_is_scipys_on_the_same_draws(spec, columns, plain):
    result = run(f"bootstrap {spec} with reps = 20000, level = 0.8, ci = bca")

    draws = SimpleNamespace(bootstrap_distribution=result.draws[:, -1])
    theirs = stats.bootstrap(
        [each.to_numpy() for each in columns],
        plain,
        n_resamples=0,
        paired="strata" not in spec,
        confidence_level=0.8,
        bootstrap_result=draws,
    )
    ours = result.estimates[-1]
    assert (ours.lower, ours.upper) == pytest.approx(theirs.confidence_interval, abs=ours.se / 150)


@pytest.mark.parametrize(
    ("spec", "n"),
    [("mean from z", 6000), ("coef from z ~ 1", 6000), ("coef from hits ~ 1 as poisson", 600)],
)
def test_the_quicker_jackknives_give_the_acceleration_of_a_mean(spec, n):
    data = simulated(n)
    result = run(f"bootstrap {spec} with ci = bca", data)

    ours, values = result.estimates[0], data.hits if "hits" in spec else data.z
    acceleration = stats.skew(values) / (6 * np.sqrt(n))
    ends = INTERVALS["bca"].ends(Evidence(ours.estimate, result.draws[:, 0], acceleration), 0.95)
    assert (ours.lower, ours.upper) == pytest.approx([end.value for end in ends], abs=ours.se / 50)


@pytest.mark.parametrize("grouped", [False, True])
def test_studentized_coefficients_use_sandwich_errors(grouped):
    scheme = "with group = g," if grouped else "with"
    result = run(f"bootstrap coef from yes ~ x {scheme} reps = 39, level = 0.8, ci = studentized")

    def fit(own):
        rows = np.repeat(np.arange(N), own)
        copy = np.concatenate([np.arange(count) for count in own])
        parts = (DATA.g.to_numpy()[rows] if grouped else rows) * 100 + copy
        errors = {"groups": parts, "use_correction": False}
        found = sm.Logit(DATA.yes.iloc[rows], sm.add_constant(DATA.x.iloc[rows]))
        found = found.fit(disp=0, cov_type="cluster", cov_kwds=errors)
        return found.params["x"], found.bse["x"]

    estimate, se = fit(np.ones(N, dtype=int))
    pivots = np.sort([(value - estimate) / own for value, own in map(fit, counts(scheme, 39))])
    ours = result.estimates[1]
    assert (ours.lower, ours.upper) == pytest.approx(estimate - se * pivots[[35, 3]])


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_studentized_mean_is_a_studentized_intercept(scheme):
    mean, intercept = (
        run(f"bootstrap {each} {scheme} reps = 200, ci = studentized").estimates[0]
        for each in ("mean from z", "coef from z ~ 1")
    )

    assert mean.interval == intercept.interval == "studentized"
    assert (mean.lower, mean.upper) == pytest.approx((intercept.lower, intercept.upper))


@pytest.mark.parametrize(("scheme", "errors"), [("residuals", "nonrobust"), ("wild", "HC2")])
def test_new_errors_give_the_standard_errors_of_their_formula(scheme, errors):
    result = run(f"bootstrap coef from y ~ x + w by {scheme} with reps = 20000, weights = w")

    expected = smf.wls("y ~ x + w", DATA, weights=DATA.w).fit(cov_type=errors).bse
    assert result.table.se.tolist() == pytest.approx(expected.tolist(), rel=0.02)


@pytest.mark.parametrize(
    "spec",
    [
        "coef, r2 from y ~ poly(x, 2) + kind with",
        "coef from y ~ ns(x, 3) by wild with weights = w,",
        "coef from y ~ x by residuals with ci = studentized,",
        "coef from yes ~ x with group = g,",
        "coef from hits ~ x as poisson by stationary with",
    ],
)
def test_both_engines_give_the_same_figures(spec):
    quick, plain = (run(f"bootstrap {spec} reps = 40", engine=e) for e in ("auto", "statsmodels"))

    assert quick.draws == pytest.approx(plain.draws, rel=1e-8, abs=1e-10)
    pd.testing.assert_frame_equal(quick.table, plain.table, rtol=1e-6)


@pytest.mark.parametrize("spec", ["median from z", "coef from yes ~ x", "coef from y ~ x by wild"])
def test_replicates_depend_on_neither_the_workers_nor_the_reps(spec):
    data = simulated(3000)

    one, two = (evalspec.run(f"bootstrap {spec} with reps = 900", data, jobs=j) for j in (1, 2))
    fewer, other = (run(f"bootstrap {spec} with reps = 50", data, seed=seed) for seed in (0, 1))

    assert one.to_json() == two.to_json()
    assert fewer.draws == pytest.approx(one.results[0].draws[:50], rel=1e-8)
    assert other.draws != pytest.approx(fewer.draws)


@pytest.mark.parametrize(
    "spec",
    [
        "mean(z where z > median(z)), sd(x) by stationary with",
        "mean from z with ci = studentized,",
        "coef, r2 from y ~ x + kind with group = g,",
        "coef from y ~ x + kind by wild with ci = studentized,",
        "coef from yes ~ x with",
        "coef, selection from y ~ forward(x + z) with",
    ],
)
def test_a_copy_in_another_process_gives_the_same_bytes(spec, monkeypatch):
    spec = f"bootstrap {spec} reps = 60"
    here, run_here = evalspec.run(spec, DATA).to_json(), Work.run

    monkeypatch.setattr(Work, "run", lambda job, chunk: run_here(loads(dumps(job)), chunk))

    assert evalspec.run(spec, DATA, jobs=1).to_json() == here


def test_memory_grows_with_reps_only_by_the_draws():
    def peak(reps):
        tracemalloc.start()
        run(f"bootstrap mean from z with reps = {reps}", data, jobs=1)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    data = simulated(2000)
    assert peak(20_000) - peak(2000) < 100 * 18_000
