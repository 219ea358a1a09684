"""What an R user writes or looks for on a first try."""

import numpy as np
import pytest
from running import last, names, notes, random_table, refusal

import evalspec

TABLE = random_table("yxz", rows=120).assign(g=np.repeat(range(20), 6), t=[*range(6)] * 20)
TABLE["event"] = TABLE.y + TABLE.x > 0


def test_each_part_of_a_wide_table_of_subgroups_names_the_models():
    spec = "compare y ~ {given(x), given(z)} by mse, mae, rmse, r2 per t > 2 with show = table"
    text = evalspec.run(spec, TABLE, jobs=1).to_text()
    lines = [each for each in text.splitlines() if each.startswith(("true", "false"))]

    assert len(lines) > 4 and all("given(" in each for each in lines)


def test_a_subgroup_without_coefficients_has_not_failed():
    text = evalspec.run("fit Surv(t, event) ~ 1 per g > 9", TABLE, jobs=1).to_text()

    assert "no estimates" in text and "no result" not in text


def test_cut_takes_the_open_ends_that_r_needs():
    found = names(last("let band = cut(x, [-Inf, -1, 1, Inf]); fit y ~ 0 + band", TABLE))

    assert found == ["band[(-Inf,-1]]", "band[(-1,1]]", "band[(1,Inf]]"]


@pytest.mark.parametrize(
    ("formula", "is_biased"),
    [
        ("y ~ lag(y) + absorb(g + t)", True),
        ("exp(y) ~ lag(y) + factor(g)", True),
        ("y ~ lag(x) + absorb(g)", False),
        ("y ~ lag(y) + absorb(t)", False),
        ("y ~ lag(y) + g", False),
    ],
)
def test_a_lagged_response_beside_group_effects_is_called_biased(formula, is_biased):
    result = last(f"fit {formula} with group = g, time = t", TABLE)

    assert bool(notes(result, "dynamic-panel")) == is_biased


@pytest.mark.parametrize(
    ("spec", "hint"),
    [
        ("fit event ~ x, family = binomial", "`as binomial`"),
        ("fit y ~ x, level = 0.9", "`with level = …`"),
        ("fit t ~ x | z as zip", "zero("),
        ("fit y ~ x where x > 0 | z > 0", "write `or`"),
        ('fit y ~ x; predict using "new.csv"', "`using new`"),
        ("bootstrap mean(y) with strata = g", "`by strata(g)`"),
        ("compare y ~ x by holdout(p = 0.8)", "not the share trained on"),
        ("fit y ~ s(x, by = g)", "per g"),
        ('fit y ~ factor(t, labels = ["a"])', "ifelse("),
        ("fit exp(y) ~ x as Gamma(log)", "`gamma(log)`"),
        ("fit y ~ ets() with time = t, freq = 12", "period = 12"),
        ("fit y ~ ets() with time = t, frequency = 12", "period = 12"),
    ],
)
def test_the_hint_leads_to_the_analysis_that_was_meant(spec, hint):
    assert hint in refusal(spec, TABLE).hint
