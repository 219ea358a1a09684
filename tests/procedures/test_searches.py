"""Searches against plain loops, and their awkward cases."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from procedures.sample import SAMPLE, estimates, result, scores


def simulated(seed, rows, columns, shared=1.0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns)) + shared * rng.normal(size=(rows, 1))
    eta = x[:, :4] @ [1, -1, 0.5, -0.5]
    table = pd.DataFrame(x, columns=[f"x{j + 1}" for j in range(columns)])
    won = rng.random(rows) < 1 / (1 + np.exp(-eta))
    return table.assign(y=eta + 2 * rng.normal(size=rows), won=won.astype(int))


def rss(table, terms):
    design = pd.get_dummies(table[list(terms)], dtype=float).assign(one=1.0).to_numpy()
    return ((table.y - design @ np.linalg.lstsq(design, table.y)[0]) ** 2).sum()


def deviance(table, terms):
    design = table[list(terms)].assign(one=1.0).to_numpy()
    return sm.GLM(table.won.to_numpy(), design, sm.families.Binomial()).fit().deviance


def selections(spec, table):
    return [each.selected for each in result(f"compare {spec} by cv(2)", table).candidates]


@pytest.mark.parametrize("seed", range(3))
def test_best_subset_beats_every_other_subset(seed):
    table = simulated(seed, 40, 7, shared=2)
    table["g"] = np.resize(list("abc"), 40)
    table["total"] = table.x1 + table.x2 * seed  # Aliased, and with seed 0 a copy.
    terms = [name for name in table if name not in ("y", "won")]

    found = selections("y ~ best_subset(. - won, 1..7)", table)

    for k, selected in enumerate(found, start=1):
        least = min(rss(table, subset) for subset in combinations(terms, k))
        assert len(selected) == k
        assert rss(table, selected) == pytest.approx(least, rel=1e-10)


def test_best_subset_chooses_its_size_by_bic():
    table = simulated(4, 60, 8)
    subsets = [each for k in range(1, 9) for each in combinations(table.columns[:8], k)]
    best = min(subsets, key=lambda each: 60 * np.log(rss(table, each)) + np.log(60) * len(each))

    assert result("fit y ~ best_subset(x1..x8)", table).selected == best


def test_best_subset_takes_more_terms_than_rows():
    table = simulated(5, 20, 55)
    x, y = (table[names] - table[names].mean() for names in (table.columns[:55], "y"))
    gram, crossed = (x.T @ x).to_numpy(), (x.T @ y).to_numpy()
    triples = np.array(list(combinations(range(55), 3)))
    slopes = np.linalg.solve(gram[triples[..., None], triples[:, None]], crossed[triples, None])
    best = triples[(slopes[..., 0] * crossed[triples]).sum(axis=1).argmax()]

    assert result("fit y ~ best_subset(x1..x55, 3)", table).selected == tuple(table.columns[best])


def test_a_logistic_best_subset_has_the_least_deviance():
    table = simulated(6, 80, 6)
    expected = [
        min(combinations(table.columns[:6], k), key=lambda terms: deviance(table, terms))
        for k in (2, 3)
    ]

    assert selections("won ~ best_subset(x1..x6, 2..3)", table) == expected


@pytest.mark.parametrize(("response", "loss"), [("y", rss), ("won", deviance)])
def test_forward_selection_takes_more_terms_than_rows(response, loss):
    table, taken = simulated(7, 60, 135), []
    for _ in range(2):
        others = [name for name in table.columns[:135] if name not in taken]
        taken.append(min(others, key=lambda name: loss(table, [*taken, name])))

    assert set(result(f"fit {response} ~ forward(x1..x135, 2)", table).selected) == set(taken)


def test_top_ranks_a_category_by_its_r_squared():
    terms = ["x1", "x2", "x3", "x4", "x5", "x6", "x7", "g"]
    ranked = sorted(terms, key=lambda term: rss(SAMPLE, [term]))

    found = selections("y ~ top(x1..x7 + g, 1..8)", SAMPLE)

    assert [set(each) for each in found] == [set(ranked[:k]) for k in range(1, 9)]


def test_top_ranks_by_the_correlation_ratio_for_many_classes():
    columns = SAMPLE.loc[:, "x1":"x8"]
    ratios = columns.groupby(SAMPLE.kind).transform("mean").var() / columns.var()

    assert set(result("fit kind ~ top(x1..x8, 3)").selected) == set(ratios.nlargest(3).index)


@pytest.mark.parametrize("procedure", ["top", "forward", "backward", "best_subset"])
def test_an_interaction_comes_only_beside_its_main_effects(procedure):
    table = SAMPLE.assign(y=SAMPLE.y + 20 * SAMPLE.x5 * SAMPLE.x6)

    for selected in selections(f"y ~ {procedure}((x4 + x5 + x6)^2, 1..6)", table):
        assert all(set(term.split(":")) <= set(selected) for term in selected)


def test_terms_outside_stay_and_coefficients_follow_the_written_order():
    spec = "fit y ~ x7 + forward(x3 + x6 + x7 + x1, 2) + x5"

    assert result(spec).selected == ("x3", "x1")
    assert list(estimates(spec)) == ["Intercept", "x7", "x3", "x1", "x5"]
    assert estimates(spec) == pytest.approx(estimates("fit y ~ x7 + x3 + x1 + x5"))


def test_an_interaction_outside_keeps_its_main_effects():
    assert {"x5", "x7"} <= set(estimates("fit y ~ x5:x7 + forward(x1..x8, 1)"))


def test_without_an_intercept_the_category_that_is_picked_takes_every_level():
    found = estimates("fit y ~ 0 + forward(factor(fold) + g, 1)")

    assert list(found.values()) == pytest.approx(list(SAMPLE.groupby("g").y.mean()))


@pytest.mark.parametrize("procedure", ["forward", "backward", "stepwise", "best_subset"])
def test_a_perfect_fit_takes_no_needless_term(procedure):
    table = SAMPLE.assign(y=2 * SAMPLE.x2 - SAMPLE.x5)

    assert result(f"fit y ~ {procedure}(x1..x7)", table).selected == ("x2", "x5")


@pytest.mark.parametrize("procedure", ["forward", "stepwise", "best_subset"])
def test_a_weak_term_is_found_beside_an_overwhelming_one(procedure):
    table = SAMPLE.assign(y=1e8 * SAMPLE.x7 + SAMPLE.y, x1=1e9 + SAMPLE.x1)
    expected = result(f"fit y ~ x7 + {procedure}(x1..x6, by = bic)").selected

    assert result(f"fit y ~ {procedure}(x1..x7, by = bic)", table).selected == (*expected, "x7")


@pytest.mark.parametrize("procedure", ["top", "forward", "backward", "best_subset"])
def test_of_two_copies_the_first_is_picked_and_a_constant_never(procedure):
    table = SAMPLE.assign(flat=3.0, copy=2 * SAMPLE.x1)

    assert result(f"fit y ~ {procedure}(flat + x7 + x1 + copy, 1)", table).selected == ("x1",)


def test_a_search_with_too_few_rows_fails_alone_and_says_why():
    found = result("compare y ~ {backward(x1..x8), forward(x1..x8, 1)} by cv(2)", SAMPLE.head(9))

    assert "more rows than coefficients" in found.candidates[0].failure
    assert found.winner.label == "forward(x1..x8, 1)"


def test_a_level_that_a_fold_lacks_is_averaged_as_in_a_plain_model():
    table = SAMPLE.assign(g=["A", "z", *SAMPLE.g[2:]])

    searched, plain = scores(result("compare y ~ {forward(x1 + g, 2), x1 + g} by cv(5)", table))

    assert searched == pytest.approx(plain, rel=1e-10)


def test_the_trace_has_the_criterion_of_each_step():
    trace = result("fit y ~ forward(x1..x4, by = bic)").final.trace()
    first = result("fit y ~ 1").statistics["bic"]

    assert list(trace.steps) == list(range(trace.chosen + 1))
    assert trace.scores[0] == pytest.approx(first)


def test_choose_reports_the_terms_of_its_winner():
    spec = "fit y ~ x3 + choose({x7, forward(x1 + x5, 1) + g, poly(x6, 1..2)}, by = bic)"

    assert set(result(spec).selected) == {"g", "x1"}
    assert estimates(spec) == pytest.approx(estimates("fit y ~ x3 + x1 + g"))


def test_new_rows_need_only_the_columns_that_were_picked():
    frame = SAMPLE[["x1", "x3"]]

    found = result("fit y ~ choose({forward(x1 + x3 + x6 + g, 2), x7}, by = aic)").predict(frame)

    assert list(found) == pytest.approx(list(result("fit y ~ x1 + x3").predict(frame)))


@pytest.mark.parametrize("terms", ["x1 + x2 + factor(same)", "factor(same) + x1 + x2"])
def test_a_term_without_columns_does_not_disturb_best_subset(terms):
    table = simulated(0, 400, 4).assign(same=1)

    assert result(f"fit y ~ best_subset({terms})", table).selected == ("x1", "x2")


def test_a_coefficient_keeps_its_meaning_when_another_degree_is_chosen():
    spec = "bootstrap coef from y ~ choose(poly(x1, 1..4), by = aic) with reps = 60"

    assert (result(spec, simulated(0, 400, 4, shared=0)).replicates.iloc[:, 1] > 1).all()
