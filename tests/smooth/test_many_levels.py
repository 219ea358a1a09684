"""A category whose columns are never built, against the same model with its columns."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from panels import ERRORS, NEW, TABLE
from running import last

import evalspec
from evalspec.learners.absorbed import many_levels
from evalspec.learners.absorbed.listed import ListedLevels
from evalspec.statements.standard_errors import grouped

pytestmark = pytest.mark.filterwarnings("ignore:1 row of the new frame had a level")
_RNG = np.random.default_rng(0)
ROWS = TABLE.assign(
    event=(TABLE.y > 0.5) * 1,
    amount=np.exp(TABLE.y / 4),
    spread=_RNG.poisson((1 + TABLE["count"]) * _RNG.gamma(2, 0.5, len(TABLE))) + 1,
    team=np.where(TABLE.firm == "f003", 0, _RNG.integers(0, 40, len(TABLE))),
    day=_RNG.permutation(len(TABLE)),
    rare=(TABLE.index < 2) * 1,
)
SOUND = ROWS[ROWS.groupby("firm").event.transform("std") > 0]
MODELS = [
    "event ~ x + firm + kind as binomial",
    "event ~ firm + x as binomial(probit)",
    "count ~ x + firm + offset(log(w)) as poisson",
    "spread ~ poly(x, 2) + firm as negbin",
    "amount ~ x + firm as gamma",
]


@pytest.fixture
def both(monkeypatch):
    def run(spec, table):
        monkeypatch.setattr(grouped, "_REFITTED_ROWS", 0)
        built = last(spec, table)
        for name in ("_MANY", "_VAST", "_UNAFFORDABLE"):
            monkeypatch.setattr(many_levels, name, 10)
        monkeypatch.setattr(many_levels.Model, "fit", None)
        monkeypatch.setattr(many_levels.Model, "fit_many", None)
        return last(spec, table), built

    return run


def assert_alike(ours, built, among=slice(None)):
    assert isinstance(ours.final.fit, ListedLevels)
    assert ours.table.index.tolist() == built.table.index.tolist()
    ours, built = ours.table[among], built.table[among]
    assert_allclose(ours[["estimate", "se"]], built[["estimate", "se"]], rtol=2e-6, atol=1e-7)
    assert_allclose(ours.upper - ours.lower, built.upper - built.lower, rtol=3e-3)


@pytest.mark.parametrize(
    "options", [*ERRORS, "with group = team", "with time = day", "with group = team, time = year"]
)
@pytest.mark.parametrize(
    "terms", ["x + firm + kind", "firm", 'factor(firm, ref = "f005") + x + factor(year)']
)
def test_least_squares_lists_the_same_table(terms, options, both):
    ours, built = both(f"fit y ~ {terms} {options}", ROWS)

    assert_alike(ours, built)
    assert ours.statistics == pytest.approx(built.statistics)
    if "factor(year)" not in terms:
        assert_allclose(ours.predict(NEW), built.predict(NEW))


@pytest.mark.parametrize("options", ["", "with weights = w", *ERRORS[5:9:3], "with group = team"])
@pytest.mark.parametrize("model", MODELS)
def test_other_families_list_the_same_table(model, options, both):
    ours, built = both(f"fit {model} {options}", SOUND)

    assert_alike(ours, built)
    assert ours.statistics == pytest.approx(built.statistics)
    assert_allclose(ours.predict(NEW), built.predict(NEW), rtol=1e-6)


@pytest.mark.parametrize("category", ["firm", 'factor(firm, ref = "f005")', "firm + rare"])
def test_a_level_of_one_class_is_separated(category, both):
    table = ROWS.assign(event=ROWS.event * (ROWS.firm != "f002") * (1 - ROWS.rare))
    ours, built = both(f"fit event ~ x + {category} as binomial", table)

    assert ours.table.se.isna().tolist() == built.table.se.isna().tolist()
    assert_alike(ours, built, built.table.se.notna())
    assert_allclose(ours.predict(table), built.predict(table), atol=1e-7)
    said, expected = ([n for n in each.notes if n.code == "separation"] for each in (ours, built))
    assert said == expected


@pytest.mark.parametrize("model", MODELS)
def test_a_comparison_scores_the_same(model, both):
    table = SOUND.sample(3000, replace=True, random_state=1)
    ours, built = both(f"compare {model} by cv(3), aic", table)

    assert_allclose(ours.table, built.table, rtol=1e-6)


@pytest.mark.parametrize("options", ["ci = bca", "ci = percentile, group = firm"])
@pytest.mark.parametrize("model", ["y ~ x + firm + rare", *MODELS[1:3]])
def test_a_bootstrap_draws_the_same(model, options, both):
    table = SOUND.sample(600, replace=True, random_state=1)
    ours, built = both(f"bootstrap coef from {model} with reps = 20, {options}", table)

    assert ours.table.index.tolist() == built.table.index.tolist()
    assert_allclose(*(e.table.select_dtypes("number") for e in (ours, built)), rtol=1e-4, atol=1e-6)


def test_a_choice_scores_the_same(monkeypatch):
    table = SOUND.sample(900, replace=True, random_state=1)
    spec = "compare count ~ choose(x + {1, firm}) as poisson by cv(3)"
    built, fits, fit = last(spec, table), [], many_levels.ManyLevels.fit
    monkeypatch.setattr(many_levels, "_MANY", 10)
    monkeypatch.setattr(many_levels.ManyLevels, "fit", lambda *given: fits.append(1) or fit(*given))

    assert_allclose(last(spec, table).table, built.table, rtol=1e-6)
    assert fits


def test_a_comparison_says_nothing_of_standard_errors(both):
    ours, built = both("compare y ~ x + firm by cv(3) with group = firm", ROWS)

    assert ours.notes == built.notes


def test_levels_that_give_every_class_still_predict(both):
    table = ROWS.assign(event=(ROWS.firm > "f010") * 1)
    ours, built = both("fit event ~ x + firm as binomial", table)

    assert ours.table.se.isna().all()
    assert_allclose(ours.predict(table), built.predict(table), atol=1e-7)


@pytest.mark.parametrize("family", ["gamma", "negbin", "binomial(probit)"])
def test_small_levels_and_a_strong_predictor_reach_the_same_peak(family, both):
    rng, level = np.random.default_rng(3), np.arange(300) // 3
    x = rng.standard_t(5, 300)
    mean = np.exp(2 * x + 2 * rng.normal(size=100)[level]) * rng.gamma(0.5, 2, 300)
    y = {"gamma": mean, "negbin": rng.poisson(mean.clip(max=1e5))}.get(family, mean > 1)
    table = pd.DataFrame({"x": x, "level": level, "y": y * 1})
    ours, built = both(f"fit y ~ x + factor(level) as {family}", table)

    assert ours.table.estimate["x"] == pytest.approx(built.table.estimate["x"], rel=1e-6)
    if family != "negbin":  # Its columns' fit takes the observed information, once separated.
        assert ours.table.se["x"] == pytest.approx(built.table.se["x"], rel=1e-5)


def assert_same_answers(model, table, monkeypatch, builds=False):
    table = pd.concat([table, NEW.assign(year=3)], ignore_index=True)
    spec = f"fit {model}\neffects\npredict using data"
    monkeypatch.setattr(grouped, "_REFITTED_ROWS", 0)
    built = evalspec.run(spec, table, jobs=1).results[1:]
    for name in ("_MANY", "_VAST", "_UNAFFORDABLE"):
        monkeypatch.setattr(many_levels, name, 10)
    if not builds:
        monkeypatch.setattr(many_levels.Model, "fit", None)
        monkeypatch.setattr(many_levels.Model, "fit_many", None)
    found = evalspec.run(spec, table, jobs=1).results[1:]

    for ours, expected in zip(found, built, strict=True):
        assert (ours.errors, ours.notes) == (expected.errors, expected.notes)
        numbers = (
            e.table.select_dtypes("number").filter(regex="^(?!p$)") for e in (ours, expected)
        )
        assert_allclose(*numbers, rtol=1e-3, atol=1e-3)
    if found[0].errors:
        assert_allclose(found[0].table.se, built[0].table.se, rtol=1e-4)
        bands = (each[0].lines[0].lines[""].upper for each in (found, built))
        assert_allclose(*bands, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("options", [*ERRORS, "with group = team"])
@pytest.mark.parametrize("terms", ["poly(x, 2) + firm + kind", "firm"])
def test_effects_and_predictions_are_the_same(terms, options, monkeypatch):
    assert_same_answers(f"y ~ {terms} {options}", ROWS, monkeypatch, options == "with time = year")


@pytest.mark.parametrize("options", ["", "with group = firm", "with group = team"])
@pytest.mark.parametrize("model", MODELS)
def test_other_families_have_the_same_effects_and_predictions(model, options, monkeypatch):
    assert_same_answers(f"{model} {options}", SOUND, monkeypatch)
