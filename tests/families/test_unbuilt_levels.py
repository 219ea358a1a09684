"""Parametric models that keep a category's indicators sparse, against those that build them."""

import json

import numpy as np
import pandas as pd
import pytest

import evalspec
from evalspec import factored
from evalspec.design import indicators
from evalspec.design.layout import Layout
from evalspec.solvers import maximise
from evalspec.statements.standard_errors import grouped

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
        built = report(spec, table)
        monkeypatch.setattr(indicators, "MANY", 10)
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
        "doctor + x + clinic + offset(log(z))",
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
        "spread ~ x + clinic as zip",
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


@pytest.mark.parametrize("model", MODELS[:3])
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
