"""The test of a lead, the contenders, and what stands beside a score."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from running import advice, last, random_table
from scipy import stats

import evalspec

TABLE = random_table(["x", "z", "w", "e"], 200).eval("y = x + 0.3 * z + e")


@pytest.mark.parametrize(
    ("spec", "test"),
    [
        ("y ~ x + {1, z} by cv", "Wald"),
        ("y ~ {x, poly(x, 2) + z} by bic", "Wald"),
        ("y ~ {x, z} by cv", "each row's loss"),
        ("y ~ {x, z} by aic", "Vuong"),
        ("y ~ {top(x + w, 1), z} by cv", "corrected"),
        ("y ~ {x, z} by cv(metric = mae)", "corrected"),
    ],
)
def test_the_pair_decides_the_test(spec, test):
    assert test in last(f"compare {spec}", TABLE).lead.test


def test_a_nested_lead_is_close_to_the_robust_wald_test_of_equal_error():
    wald = smf.ols("y ~ x + z", TABLE).fit(cov_type="HC1").tvalues["z"] ** 2
    found = last("compare y ~ x + {1, z} by aic", TABLE).lead.p

    assert_allclose(stats.ncf.isf(found / 2, 1, 197, 1 / 0.9), wald, rtol=0.15)


def test_rivals_that_differ_much_get_nearly_the_paired_t_of_their_rows():
    found = last("compare y ~ {x, z} by cv", TABLE)
    lines = found.held_out.assign(loss=lambda each: (each.observed - each.predicted) ** 2)
    rows = lines.pivot(index="row", columns="candidate", values="loss")

    assert 1 < found.lead.se / (rows.z - rows.x).sem() < 1.03


def test_the_simplest_contender_is_starred_and_predicts():
    table = TABLE.assign(y=TABLE.x**2 + 0.06 * TABLE.x**3 + TABLE.e)
    spec = "compare y ~ poly(x, 1..4) by train, cv"
    best, simple = last(spec, table), last(f"{spec} with pick = simplest", table)

    assert 0 not in best.contenders
    assert (best.winner.label, simple.winner.label) == ("poly(x, 4)", "poly(x, 2)")
    assert_allclose(simple.predict(table), np.polyval(np.polyfit(table.x, table.y, 2), table.x))


def test_among_many_subsets_the_contenders_hold_the_truth_and_none_lacks_the_main_term():
    table = TABLE.join(random_table("abcd", 200, seed=1))
    found = last("compare y ~ subsets(x + z + w + a + b + c + d) by aic", table)
    labels = [found.candidates[each].label for each in found.contenders]

    assert "x + z" in labels
    assert sum("x" not in each for each in labels) < 10


@pytest.mark.parametrize("by", ["cv", "loo", "holdout(0.3, repeats = 3)", "train"])
def test_the_baseline_is_the_score_of_the_mean(by):
    found = last(f"compare y ~ {{1, x}} by {by} with weights = w^2 + 1", TABLE)

    assert_allclose(found.measures[0].baseline, found.candidates[0].scores[0].value)


def test_a_class_score_has_the_error_of_its_rows_not_of_its_stratified_folds():
    found = last("compare up ~ 1 by cv(metric = error)", TABLE.assign(up=np.arange(200) < 20))

    assert_allclose(found.winner.scores[0].se, (0.1 * 0.9 / 199) ** 0.5)


def test_the_best_of_many_noise_classifiers_is_said_to_be_near_chance():
    names, spec = [f"x{at}" for at in range(30)], "compare y ~ {%s} by cv(5, metric = error)"
    tables = (random_table(names, 60, seed).assign(y=np.arange(60) % 2) for seed in range(8))
    results = [last(spec % ", ".join(names), table) for table in tables]
    scores = pd.DataFrame(
        ((each.corrected or each.winner.scores[0]).value, each.winner.scores[0].value)
        for each in results
    ).mean()

    assert scores[1] < 0.4 < 0.43 < scores[0] < 0.55


def test_claims_know_the_verdict_and_refuse_a_misspelled_label():
    spec = 'compare "base": y ~ z vs "more": y ~ x + z by holdout(0.25)\n'
    claims = "lead_real and p < 0.01 and lower < holdout and holdout < upper and rows_tested == 50"
    report = evalspec.run(f'{spec}expect {claims}\nexpect contender("base")', TABLE)

    assert [each.claim for each in report.unmet] == ['contender("base")']
    assert "`base`" in advice(f'{spec}expect best != "bsae"', TABLE)


def test_a_rival_that_a_better_model_holds_and_beats_is_no_contender():
    table = TABLE.assign(y=TABLE.x + 0.3 * TABLE.z + 0.3 * TABLE.w + TABLE.e)
    table = table.assign(near=table.y + 1.6 * random_table("a", 200, seed=2).a)

    alone = last("compare y ~ {x, near} by aic", table)
    held = last("compare y ~ {x, near, x + z} by aic", table)

    assert alone.winner.label == held.winner.label == "near"
    assert (alone.contenders, held.contenders) == ((0, 1), (1, 2))


@pytest.mark.parametrize("rows", [200, 30_000])
def test_a_comparison_of_random_walks_is_noted(rows):
    steps = random_table("xy", rows)

    def codes(table):
        return {note.code for note in last("compare y ~ {1, x} by cv", table).notes}

    assert codes(steps.cumsum()) - codes(steps) == {"serial-correlation", "random-walk"}


def test_a_table_that_is_sorted_by_its_classes_is_not_called_a_series():
    table = TABLE.assign(up=TABLE.y > 0).sort_values("up")

    assert {note.code for note in last("compare up ~ {1, z} by cv", table).notes} <= {"event"}


def test_predicting_a_level_that_was_never_seen_warns():
    found = last("compare y ~ {1, arm} by cv", TABLE.assign(arm=np.where(TABLE.x > 0, "a", "b")))

    with pytest.warns(UserWarning, match="1 row of the new frame had a level"):
        found.predict(pd.DataFrame({"arm": ["a", "c"]}))


@pytest.mark.parametrize(("response", "is_noted"), [("up", True), ("y", False), ("share", False)])
def test_weights_whose_scale_moves_an_information_criterion_are_noted(response, is_noted):
    table = TABLE.assign(up=TABLE.y > 0, share=(TABLE.y.round().clip(-2, 2) + 3) / 10, n=1000)
    family = "as binomial" * (response != "y")
    found = last(f"compare {response} ~ {{x, z}} {family} by aic with weights = n", table)

    assert ("weights-in-likelihood" in {note.code for note in found.notes}) == is_noted
