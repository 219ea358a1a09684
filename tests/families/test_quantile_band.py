"""Quantile regression from a band of the rows, against a linear program of them all."""

import numpy as np
import pandas as pd
import pytest
from running import last, notes
from scipy.optimize import linprog

from evalspec.solvers import quantile_band

ROWS = 3000


def table(kind, seed=0):
    rng = np.random.default_rng(seed)
    x, z, noise = rng.normal(size=(3, ROWS))
    if kind == "outlying":
        x, z, noise = rng.standard_cauchy((3, ROWS))
    if kind == "rare":
        z = 1.0 * (np.arange(ROWS) < 3)
    y = x + z + noise * (np.exp(2 * x) if kind == "unequal" else 1)
    y = {"tied": np.round(y), "zeros": y.clip(min=0.5)}.get(kind, y)
    weights = np.exp(2 * rng.normal(size=ROWS)) if kind == "weighted" else 1.0
    return pd.DataFrame({"x": x, "z": z, "y": y, "w": weights})


@pytest.fixture
def sizes(monkeypatch):
    """How many rows each run of the simplex method has."""
    found, fit = [], quantile_band.fit_quantile
    monkeypatch.setattr(quantile_band, "_FEW_CELLS", 0)
    monkeypatch.setattr(
        quantile_band, "fit_quantile", lambda x, *rest: found.append(x.shape[1]) or fit(x, *rest)
    )
    return found


@pytest.mark.parametrize("steps", [20, 0])  # With none, the first band is in the wrong place.
@pytest.mark.parametrize("tau", [0.01, 0.5, 0.6])
@pytest.mark.parametrize("kind", ["outlying", "rare", "tied", "unequal", "weighted", "zeros"])
def test_a_band_gives_the_least_loss_of_all_the_rows(kind, tau, steps, sizes, monkeypatch):
    monkeypatch.setattr(quantile_band, "_MOST_STEPS", steps)
    rows = table(kind)
    x, w = np.c_[np.ones(ROWS), rows.x, rows.z], rows.w.to_numpy()
    dual = linprog(-rows.y, A_eq=x.T, b_eq=np.zeros(3), bounds=np.outer(w, [tau - 1, tau]))

    fit = last(f"fit y ~ x + z as quantile({tau}) with weights = w", rows)

    assert fit.statistics["pinball"] * w.sum() == pytest.approx(-dual.fun, rel=1e-9)
    assert sizes[0] < ROWS / 10


def test_the_steps_bring_the_solution_within_the_first_band(sizes):
    last("fit y ~ x + z as quantile(0.9)", table("unequal"))
    assert max(sizes) < ROWS / 10


def test_a_band_tells_whether_a_median_is_unique(sizes):
    assert notes(last("fit y ~ 1 as quantile", table("plain")), "quantile-not-unique")
    assert not notes(last("fit y ~ 1 as quantile", table("plain")[1:]), "quantile-not-unique")
    assert max(sizes) < ROWS / 10
