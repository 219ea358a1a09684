"""A search that skips some fits ends where one that makes them all does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from running import last, random_table

from evalspec.learners.linear.submodels import FittedInFull, RefittedModels
from evalspec.learners.parametric.learner import ParametricLearner
from evalspec.learners.parametric.neighbours import Neighbours


def simulated(seed, rows=250):
    rng = np.random.default_rng(seed)
    table = random_table([f"x{each}" for each in range(1, 9)], rows, seed)
    table += rng.normal(size=(rows, 1)) * (seed % 3)
    eta = table.to_numpy() @ (rng.normal(size=8) * [0.5, 0.3, 0.2, 0.1, 0.1, 0, 0, 0]) / 2
    return table.assign(
        x8=2000 + table.x8,
        kind=rng.choice(list("abc"), rows),
        w=rng.integers(1, 4, rows),
        days=rng.exponential(np.exp(-eta)),
        event=(eta + rng.logistic(size=rows) > 0) * 1,
        grade=np.digitize(eta + rng.logistic(size=rows), [-1, 0, 1]),
        count=rng.poisson(np.exp(1 + eta) * rng.gamma(3, 1 / 3, rows)) * (rng.random(rows) < 0.7),
    )


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize(
    "model",
    [
        "Surv(days, event) ~ stepwise(x1..x8 + kind)",
        "grade ~ backward(x1..x8 + kind + x1:kind, 2) as ordinal with weights = w",
    ],
)
def test_a_greedy_search_takes_the_same_steps(model, seed, monkeypatch):
    fits, fit = [], ParametricLearner.fit
    monkeypatch.setattr(ParametricLearner, "fit", lambda *given: fits.append(1) or fit(*given))
    ours, few = last(f"fit {model}", simulated(seed)), len(fits)
    monkeypatch.setattr(Neighbours, "contending", lambda self, fit, movable: movable)
    plain = last(f"fit {model}", simulated(seed))

    assert ours.selected == plain.selected
    assert few < len(fits) - few


@pytest.mark.parametrize(
    "model, outlier",
    [("Surv(days, event) ~ {}", -9999), ("grade ~ {} as ordinal(cloglog)", 999)],
)
def test_one_outlying_value_does_not_hide_the_best_term(model, outlier):
    rng, table = np.random.default_rng(1), random_table([f"x{e}" for e in range(1, 8)], 1500)
    eta = 0.6 * table.x1 + 0.2 * table.x2
    table["days"], table["event"] = rng.exponential(np.exp(-eta)), 1
    table["grade"] = np.digitize(eta + rng.logistic(size=1500), [-2, -1, 0])
    table.loc[0, ["x1", "days", "event", "grade"]] = outlier, 1, 0, 3

    assert last("fit " + model.format("forward(x1..x7, 1)"), table).selected == ("x1",)


def test_a_likelihood_with_several_peaks_has_every_move_fitted(monkeypatch):
    monkeypatch.setattr(Neighbours, "contending", None)

    assert len(last("fit count ~ forward(x1..x8, 2) as zinb", simulated(1)).selected) == 2


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize(
    "model",
    [
        "event ~ best_subset(x1..x8 + kind, by = aic) as binomial",
        "event ~ best_subset(x1..x8, 1..6) as binomial",
        "count ~ best_subset(x1..x8 + kind, 1..6) + offset(log(w)) as poisson",
    ],
)
def test_floors_leave_the_best_subsets(model, seed, monkeypatch):
    spec = f"compare {model} by aic with weights = w"
    ours = last(spec, simulated(seed))
    monkeypatch.setattr(RefittedModels, "floor", FittedInFull.floor)

    assert_allclose(ours.table, last(spec, simulated(seed)).table, rtol=1e-9)
