"""Whole penalised paths against the conditions for an optimum, and hard fits against glmnet."""

import json

import numpy as np
import pandas as pd
import pytest
from procedures.sample import HERE, SAMPLE, estimates, result
from scipy.special import expit

from evalspec.families.table import FAMILIES
from evalspec.solvers.elastic_net import ElasticNet
from evalspec.solvers.paths import Penalised
from evalspec.solvers.proximal import Loss

GLMNET = json.loads((HERE / "paths.json").read_text())
MEANS = {"gaussian": np.positive, "binomial": expit, "poisson": np.exp}


def problem(rows, columns, kind, family="gaussian", mix=1, unit=1):
    """Three resamples of a matrix whose first two columns are not penalised."""
    rng = np.random.default_rng(columns)
    x = rng.normal(size=(rows, columns)) * (1e-3 if kind == "collinear" else 1)
    x += rng.normal(size=(rows, 1))
    x = (x > 0.5) * 1.0 if kind == "binary" else x
    x[:, 0], x[:, 5] = 1, 2 - 3 * x[:, 3] if kind == "copies" else x[:, 5]
    mean = MEANS[family](x[:, 1:5] @ [0.2, -0.5, 1, -0.5])
    draw = {"gaussian": rng.normal, "binomial": lambda p: rng.binomial(1, p)}.get(family)
    y = (draw or rng.poisson)(mean) * float(unit)
    weights = rng.poisson(1.5, size=(3, rows)) * 1.0
    weights /= weights.sum(axis=1, keepdims=True)
    inverse_scale = np.ones((3, columns))
    inverse_scale[:, 2:] /= np.sqrt((weights @ x**2 - (weights @ x) ** 2)[:, 2:])
    inverse_scale[0, 6] = 0
    loss = Loss(FAMILIES[family], x, y, None, weights)
    return Penalised(loss, ElasticNet(np.arange(columns) > 1, inverse_scale, mix))


def violation(penalised, family, penalties, path):
    """How far the worst gradient is from the optimum's, as a share of the penalty."""
    loss, (is_penalised, inverse_scale, mix) = penalised.loss, penalised.net
    residuals = loss.weights[:, None] * (loss.y - MEANS[family](path @ loss.values.T))
    gradients = residuals @ loss.values * inverse_scale[:, None] / penalties[:, None]
    scaled = path / np.where(inverse_scale, inverse_scale, 1)[:, None]
    expected = is_penalised * (mix * np.sign(scaled) + (1 - mix) * scaled)
    return (np.abs(gradients - expected) - mix * (scaled == 0)).max()


@pytest.mark.parametrize("mix", [0, 0.3, 1])
@pytest.mark.parametrize("family", MEANS)
@pytest.mark.parametrize("kind", ["plain", "binary", "copies", "collinear"])
@pytest.mark.parametrize(("rows", "columns"), [(90, 12), (60, 50), (50, 200)])
def test_every_exact_fit_on_a_path_is_the_optimum(rows, columns, kind, family, mix):
    penalised = problem(rows, columns, kind, family, mix)
    penalties = penalised.grid()[::11]

    path = penalised.path(penalties)

    # Collinear columns end at a penalty of 1e-8, with coefficients in the thousands.
    assert violation(penalised, family, penalties, path) < (2e-4 if kind == "collinear" else 1e-5)
    assert not path[0, :, 6].any()


@pytest.mark.parametrize("kind", ["plain", "binary", "copies", "collinear"])
@pytest.mark.parametrize(
    ("rows", "columns", "unit"), [(90, 12, 1), (60, 50, 1e-60), (50, 200, 1e60)]
)
def test_a_rough_lasso_path_is_near_the_optimum_in_any_units(rows, columns, unit, kind):
    penalised = problem(rows, columns, kind, unit=unit)
    penalties = penalised.grid()

    assert violation(penalised, "gaussian", penalties, penalised.path(penalties, True)) < 2e-4


@pytest.mark.parametrize("family", MEANS)
@pytest.mark.parametrize(("rows", "columns"), [(90, 12), (50, 200)])
def test_a_rough_path_predicts_as_the_exact_one_does(rows, columns, family):
    penalised = problem(rows, columns, "plain", family, 0.5)
    rough, exact = (penalised.path(penalised.grid(), each) for each in (True, False))

    assert np.abs((rough - exact) @ penalised.loss.values.T).mean() < 3e-4


@pytest.mark.parametrize(("rows", "columns"), [(90, 12), (50, 200)])
def test_the_first_of_two_copies_is_the_one_in_use(rows, columns):
    penalised = problem(rows, columns, "copies")

    path = penalised.path(penalised.grid(), rough=True)

    assert path[..., 3].any(axis=1).all()
    assert not path[..., 5].any()


@pytest.mark.parametrize("mix", [0.5, 1])
@pytest.mark.parametrize("family", MEANS)
def test_a_wide_fit_is_glmnets(family, mix):
    i, j = np.ogrid[1:41, 1:151]
    x = np.sin(i * j + j**2) + np.sin(i**2)
    signal = x[:, 0] - x[:, 1] + np.sin(7 * i[:, 0] ** 2) / 2
    y = {"gaussian": signal, "binomial": 1 * (signal > 0), "poisson": np.floor(np.exp(signal))}
    table = pd.DataFrame(x, columns=j[0]).add_prefix("x").assign(y=y[family])

    found = estimates(f"fit y ~ enet(., 0.02, mix = {mix}) as {family}", table)

    in_use = {name: value for name, value in found.items() if value}
    assert in_use == pytest.approx(GLMNET[f"{family} {mix:g}"], abs=1e-6)


def test_a_poisson_ridge_fits_one_huge_count_as_glmnet_does():
    table = pd.read_csv(HERE / "huge_count.csv")

    fixed = result("fit c ~ ridge(bs(x1, 4) + x3, 100) as poisson", table)
    tuned = result("fit c ~ ridge(bs(x1, 4) + x3) as poisson", table)

    assert np.asarray(fixed.predict(table)) == pytest.approx(GLMNET["huge count"], rel=1e-6)
    assert np.mean(tuned.predict(table)) == pytest.approx(table.c.mean())


def test_of_two_terms_that_differ_by_one_outside_the_lasso_keeps_the_cheaper():
    table = SAMPLE.assign(diluted=SAMPLE.x1 + 3 * SAMPLE.x2)

    found = estimates("fit y ~ x2 + lasso(diluted + x1, 0.01)", table)

    assert found == pytest.approx(estimates("fit y ~ x2 + lasso(x1, 0.01)") | {"diluted": 0})
