"""Models that keep a category's indicators sparse, against those that build them."""

import json

import numpy as np
import pandas as pd
import pytest
from running import last

import evalspec
from evalspec import factored
from evalspec.design import unbuilt
from evalspec.design.layout import Layout
from evalspec.learners.linear import model as glm
from evalspec.solvers import basis, maximise
from evalspec.statements.standard_errors import deletion, grouped

LEVELS = 14


def _table(n=700):
    rng = np.random.default_rng(1)
    clinic, x = rng.integers(LEVELS, size=n), rng.normal(size=n)
    eta = 0.5 * x + rng.normal(0, 0.3, LEVELS)[clinic]
    ends, censored = rng.exponential(np.exp(-eta)), rng.exponential(2, n)
    is_counted = rng.random(n) > 0.25
    return pd.DataFrame(
        {
            "x": x,
            "z": rng.uniform(1, 3, n),
            "clinic": [f"c{each:02}" for each in clinic],
            "doctor": [f"d{each:02}" for each in rng.integers(12, size=n)],
            "sex": rng.choice(["f", "m"], n),
            "beds": clinic**2 % 11 * 1.0,
            "region": clinic // 5,
            "team": rng.integers(9, size=n),
            "pair": np.arange(n) // 2,
            "year": rng.integers(30, size=n),
            "w": rng.uniform(0.5, 2, n),
            "t": np.minimum(ends, censored).round(1) + 0.1,
            "e": (ends < censored) * 1,
            "grade": np.digitize(eta + rng.logistic(size=n), [-1, 0, 1]),
            "k": rng.poisson(np.exp(1 + eta)) * is_counted,
            "spread": rng.poisson(np.exp(1.5 + eta) * rng.gamma(2, 0.5, n)) * is_counted,
            "y": eta + rng.normal(size=n),
        }
    )


TABLE = _table()
# At this quantile no level has two solutions, of which the two paths could each find one.
MODELS = [
    "Surv(t, e) ~ {}",
    "grade ~ {} as ordinal",
    "k ~ {} as zip",
    "grade ~ {} as multinomial",
    "spread ~ {} as zinb",
    "y ~ {} as quantile(0.4137)",
]


def _leaves(value, path=""):
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(each, f"{path}/{key}")
    else:
        yield path, value


@pytest.fixture
def agree(monkeypatch):
    def report(spec, table):
        return dict(_leaves(json.loads(evalspec.run(spec, table, jobs=1).to_json())["results"]))

    def narrow_only(layout, *arguments):
        assert len(layout.columns) < 12
        return build(layout, *arguments)

    def check(spec, table=TABLE, rel=1e-6):
        monkeypatch.setattr(grouped, "_REFITTED_ROWS", 0)
        monkeypatch.setattr(grouped, "_FEWEST_REFITS", 3)
        monkeypatch.setattr(deletion, "_WIDE", np.inf)
        built = report(spec, table)
        monkeypatch.setattr(unbuilt, "MANY", 10)
        monkeypatch.setattr(unbuilt, "_QUICK_CELLS", 0)
        monkeypatch.setattr(glm, "_BUILDABLE_CELLS", 0)
        monkeypatch.setattr(basis, "_PANEL", 5)
        monkeypatch.setattr(deletion, "_LARGE", 40)
        monkeypatch.setattr(deletion, "_WIDE", 2)
        monkeypatch.setattr(maximise, "_WIDE", 10)
        monkeypatch.setattr(factored, "_SMALL", 1000)
        monkeypatch.setattr(Layout, "build", narrow_only)
        found = report(spec, table)
        assert found.keys() == built.keys()
        for key, value in built.items():
            close = pytest.approx(value, rel, rel / 10) if isinstance(value, float) else value
            assert found[key] == close, key
        return built

    build = Layout.build
    return check


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "rest",
    [
        '\neffects\npredict x = 1, z = 2, sex = "f", clinic = ["c03", "new"]',
        "with weights = w",
        "with se = hc1",
        "with group = team",
        "with group = pair",
        "with group = clinic",
        "with time = year",
    ],
)
def test_a_fit_and_its_errors(agree, model, rest):
    spec = f"fit {model.format('x + clinic + poly(z, 2, raw = true) + sex')} {rest}"
    agree(spec, rel=1e-4 if "group" in rest else 1e-6)  # Refits stop within their tolerance.


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "terms",
    [
        "beds + x + clinic",
        "clinic + beds + x",
        "doctor + x + clinic",
        "clinic",
        "{x, x + clinic, clinic + x + z}",
    ],
)
def test_other_terms_beside_it(agree, model, terms):
    agree(f"fit {model.format(terms)}")


@pytest.mark.parametrize(
    "model",
    [
        "Surv(t, e) ~ x + clinic + strata(sex)",
        "Surv(t, e) ~ x + clinic + strata(region)",
        "Surv(t, e) ~ x + clinic + strata(clinic)",
        "Surv(t, e) ~ 0 + x + clinic + strata(team) with weights = w",
        'Surv(t, e) ~ x + clinic\npredict x = 1, clinic = "c02" with at = 1',
        "Surv(t, e) ~ x + clinic + offset(log(z))",
        "spread ~ x + clinic + offset(log(z)) as zip",
        "grade ~ doctor + x + clinic as multinomial with group = team",
        "k ~ x + zero(x + clinic) as zip",
        "grade ~ x + clinic as ordinal(cloglog)",
    ],
)
def test_what_one_family_has(agree, model):
    agree(f"fit {model}")


@pytest.mark.parametrize("model", MODELS)
def test_folds_that_lack_levels(agree, model):
    table = TABLE.assign(clinic=TABLE.clinic.mask(TABLE.team == 0, "a" + TABLE.sex))
    agree(f"compare {model.format('{x, x + clinic}')} by cv(3) with group = team", table)


@pytest.mark.parametrize("model", MODELS)
def test_resamples(agree, model):
    agree(f"bootstrap coef from {model.format('x + clinic')} with reps = 30", rel=2e-3)


@pytest.mark.parametrize("model", MODELS[:4])
@pytest.mark.parametrize("level", ["c00", "c05"])
def test_a_level_without_events(agree, model, level):
    table = TABLE.copy()
    table.loc[table.clinic == level, ["e", "grade", "k"]] = 0
    model = model.format("x + clinic")
    assert "separation" in agree(f"compare {model} by cv(3)", table, rel=1e-4).values()


def test_a_level_that_is_never_at_risk(agree):
    table = TABLE.copy()
    table.loc[table.clinic == "c00", ["t", "e"]] = 0.01, 0
    assert "aliased" in agree("fit Surv(t, e) ~ x + clinic", table).values()


GLMS = ["y ~ {}", "e ~ {} as binomial", "spread ~ {} as negbin", "z ~ {} as gamma(inverse)"]


@pytest.mark.parametrize("model", GLMS)
@pytest.mark.parametrize(
    "spec",
    [
        'fit {}\neffects\npredict x = 1, clinic = ["c03", "new"]',
        "fit {} with weights = w",
        "fit {} with group = team",
        "fit {} with group = pair",
        "fit {} with group = clinic",
        "fit {} with time = year",
        "compare {} by aic, cv(3) with group = clinic",
        "bootstrap coef from {} with reps = 20, ci = percentile",
    ],
)
def test_a_slope_for_each_level_of_a_glm(agree, model, spec):
    agree(spec.format(model.format("x * clinic")), rel=1e-4)


@pytest.mark.parametrize("model", GLMS[:2] + MODELS[:3])
@pytest.mark.parametrize(
    "terms",
    ["x:clinic + w", "clinic * sex + x", "clinic / x + beds", "x + clinic + doctor"],
)
def test_interactions_and_a_second_category(agree, model, terms):
    agree(f"fit {model.format(terms)}", rel=1e-5)


@pytest.mark.parametrize("model", [*GLMS, MODELS[2], MODELS[5]])
def test_levels_in_place_of_an_intercept(agree, model):
    agree(f"fit {model.format('0 + clinic + x')}\neffects", rel=1e-5)


@pytest.mark.parametrize("model", [*GLMS[::2], MODELS[0]])
def test_empty_cells_are_aliased(agree, model):
    table = TABLE[~(TABLE.clinic.isin(["c00", "c04"]) & (TABLE.sex == "m"))]
    assert "aliased" in agree(f"fit {model.format('x + clinic * sex')}", table).values()


@pytest.mark.parametrize("model", GLMS[::2])
def test_a_slope_on_seconds_since_1970_keeps_its_digits(agree, model):
    table = TABLE.assign(stamp=1.7e9 + 1e6 * TABLE.x)
    agree(f"fit {model.format('stamp * clinic')}", table, rel=1e-4)


@pytest.mark.parametrize("group", ["", "with group = team"])
def test_leaving_out_of_sparse_least_squares(agree, group):
    agree(f"compare y ~ {{x, x * clinic}} by loo {group}")


@pytest.mark.parametrize("model", [*GLMS[:2], "k ~ {} as poisson"])
@pytest.mark.parametrize(
    "terms",
    ["lasso(x + clinic)", "ridge(x * clinic)", "enet(x + w, mix = 0.5, penalty = 0.01) + clinic"],
)
@pytest.mark.parametrize(
    "spec",
    [
        'fit {} with weights = z\neffects\npredict x = 1, w = 1, clinic = ["c03", "new"]',
        "compare {} by aic, cv(3) with group = clinic",
    ],
)
def test_penalties(agree, model, terms, spec):
    agree(spec.format(model.format(terms)), rel=1e-4)


GAPPY = TABLE.assign(
    a=(TABLE.x + TABLE.z + TABLE.beds / 9).mask(TABLE.year < 4),
    b=TABLE.w.mask((TABLE.team == 1) | (TABLE.clinic == "c00")),
)


@pytest.mark.parametrize("terms", ["impute(a) * clinic", "impute(a) + x + clinic + impute(b)"])
@pytest.mark.parametrize(
    "spec",
    [
        "fit y ~ {} with weights = z\neffects",
        "fit e ~ {} as binomial",
        "fit Surv(t, e) ~ {}",
        "compare y ~ {} by cv(3) with group = clinic",
        "bootstrap coef from y ~ {} with reps = 20, ci = percentile",
    ],
)
def test_gaps_are_filled_from_sparse_columns(agree, terms, spec):
    agree(spec.format(terms), GAPPY, rel=1e-5)


GROUPED = TABLE.assign(
    person=np.arange(len(TABLE)) % 70,
    ward=TABLE.clinic + TABLE.sex + (TABLE.team % 2).astype(str),
    shift=np.sin(np.arange(len(TABLE)) % 70),
).eval("y = y + shift * (1 + x / 2)\nk = k + (shift > 0) * 2\ne = (y > 0) * 1\nspread = spread + k")
MIXED_AND_ADDITIVE = [
    "y ~ {} + (1 | person)",
    "e ~ {} + (1 | person) as binomial",
    "y ~ {} + s(w)",
    "k ~ {} + s(w) as poisson",
]


@pytest.mark.parametrize("model", MIXED_AND_ADDITIVE)
@pytest.mark.parametrize(
    "spec",
    [
        'fit {}\neffects\npredict x = 1, w = 1, person = [3, 99], clinic = ["c03", "new"]',
        "fit {} with weights = z",
        "fit {} with group = team",
        "fit {} with time = year",
        "compare {} by aic, cv(3) with group = clinic",
        "bootstrap coef from {} with reps = 10, group = team",
    ],
)
def test_mixed_and_additive_models(agree, model, spec):
    agree(spec.format(model.format("x + clinic")), GROUPED, rel=2e-5)


@pytest.mark.parametrize("model", MIXED_AND_ADDITIVE)
@pytest.mark.parametrize("terms", ["beds + clinic", "doctor + x + clinic + beds + offset(log(z))"])
def test_other_terms_in_mixed_and_additive_models(agree, model, terms):
    agree(f"fit {model.format(terms)}", GROUPED, rel=2e-5)


@pytest.mark.parametrize(
    "model",
    [
        "y ~ x + clinic + (x | person) + (1 | team)",
        "y ~ x + clinic + (x || ward)",
        "y ~ x + clinic + (0 + x | clinic)",
        "k ~ x + clinic + (x | person) + (1 | ward) as poisson",
        "spread ~ x + clinic + (1 | person) as negbin",
        "e ~ x + clinic + (1 | person) as binomial(probit)",
        "z ~ clinic + s(x) + s(w) as gamma",
    ],
)
def test_other_effects_and_families(agree, model):
    agree(f"fit {model}", GROUPED, rel=2e-5)


@pytest.mark.parametrize("level", ["c00", "c05"])
@pytest.mark.parametrize("term", ["s(w)", "(1 | person)"])
def test_a_level_without_events_leaves_the_slope_to_the_rest(monkeypatch, term, level):
    monkeypatch.setattr(unbuilt, "MANY", 10)
    spec = f"fit e ~ x + clinic + {term} as binomial with se = classical"
    tables = (
        GROUPED.assign(e=GROUPED.e * (GROUPED.clinic != level)),
        GROUPED.query("clinic != @level"),
    )
    whole, rest = (json.loads(evalspec.run(spec, each).to_json())["results"][0] for each in tables)
    assert "separation" in dict(_leaves(whole)).values()
    slope, expected = (list(each["coefficients"][1].values())[1:3] for each in (whole, rest))
    assert slope == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("spec", "builds"),
    [
        ("compare y ~ subsets(x + z) + sex * clinic by aic, cv(3)", 1),
        ("compare y ~ subsets(x + z) + sex * clinic by cv(3) with group = clinic", 1),
        ("compare y ~ subsets(x + z) + beds + sex * clinic by aic, cv(3)", 1),
        ("fit y ~ impute(gappy, by = mean) + clinic", 0),
    ],
)
def test_columns_are_built_only_for_the_moments_that_fits_share(spec, builds, monkeypatch):
    table = TABLE.assign(gappy=TABLE.x.mask(TABLE.index % 9 == 0))
    table["beds"] = table.groupby("clinic").z.transform("mean")  # The levels determine it.
    expected, widths, build = last(spec, table), [], Layout.build
    monkeypatch.setattr(unbuilt, "MANY", 10)
    monkeypatch.setattr(unbuilt, "_QUICK_CELLS", 0)
    monkeypatch.setattr(
        Layout, "build", lambda own, *rest: widths.append(len(own.columns)) or build(own, *rest)
    )

    found = last(spec, table)

    assert sum(width > 12 for width in widths) == builds
    assert np.asarray(found.predict(table)) == pytest.approx(np.asarray(expected.predict(table)))
