"""A search that rules moves out takes the path of one that fits them all."""

import json

import numpy as np
import pandas as pd
import pytest

import evalspec
from evalspec.learners.mixed.model import MixedModel

TERMS = "x0 + x1 + x2 + x3 + x4 + x5 + x6 + of_group + far + factor(kind)"


def _table(seed, n=400, groups=25):
    """One term explains most of the groups' variance, and one has an outlying row."""
    rng = np.random.default_rng(seed)
    x, g = rng.normal(size=(n, 7)) + 0.5 * rng.normal(size=(n, 1)), rng.integers(groups, size=n)
    of_group, effects, slopes = rng.normal(size=(3, groups))[:, g]
    far = np.r_[-300, rng.normal(size=n - 1)]
    eta = x[:, :3] @ [0.5, 0.2, 0.1] + 0.5 * of_group + 0.3 * far.clip(-3, 3)
    eta += rng.choice([0, 0.2, 0.8]) * effects + 0.3 * slopes * x[:, 0]
    return pd.DataFrame(x, columns=[f"x{each}" for each in range(7)]).assign(
        g=g,
        h=rng.integers(8, size=n),
        of_group=of_group,
        far=far,
        kind=rng.integers(3, size=n),
        w=rng.uniform(0.5, 2, n),
        y=eta + rng.normal(size=n),
        e=(eta + rng.logistic(size=n) > 0) * 1,
        k=rng.negative_binomial(3, 3 / (3 + np.exp(eta / 2))),
    )


def _path(spec, table):
    found = json.loads(evalspec.run(spec, table, jobs=1).to_json())["results"][0]
    return found["selected"], found["statistics"]["aic"]


SPECS = [
    "y ~ stepwise({}) + (1 | g) with weights = w",
    "y ~ forward({}) + (x0 | g)",
    "y ~ backward({}) + (1 | g) + (1 | h)",
    "e ~ forward({}) + (1 | g) as binomial",
    "k ~ stepwise({}) + (1 | g) as negbin",
]


@pytest.mark.parametrize("spec", SPECS)
def test_the_same_terms_from_fewer_fits(monkeypatch, spec):
    spec, table, fits, fit = f"fit {spec.format(TERMS)}", _table(0), [], MixedModel.fit
    monkeypatch.setattr(MixedModel, "fit", lambda *given: fits.append(1) or fit(*given))
    found, few = _path(spec, table), len(fits)
    monkeypatch.setattr(MixedModel, "neighbours", lambda *_: None)
    assert found == _path(spec, table)
    assert few < len(fits) - few


def test_an_outlying_row_hides_no_term(monkeypatch):
    spec, table = f"fit e ~ forward({TERMS}, k = {{}}) + (1 | g) as binomial", _table(13, 150, 50)
    found = [_path(spec.format(k), table) for k in range(1, 5)]
    monkeypatch.setattr(MixedModel, "neighbours", lambda *_: None)
    assert found == [_path(spec.format(k), table) for k in range(1, 5)]
