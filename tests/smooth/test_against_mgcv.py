"""Smooths against the answers of mgcv, which answers.R stored."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from running import last
from scipy import stats

HERE = Path(__file__).parent
TABLE = pd.read_csv(HERE / "curves.csv")
STORED = json.loads((HERE / "answers.json").read_text())
every_model = pytest.mark.parametrize(
    ("model", "mgcv"), STORED["models"].items(), ids=list(STORED["models"])
)


def of_errors(model):
    """mgcv adjusts Pearson's dispersion by the mean residual, which weights keep from zero."""
    return 0.02 if "gamma with weights" in model else 1e-3


def fitted(model):
    return last(f"fit {model}{',' if ' with ' in model else ' with'} se = classical", TABLE)


@every_model
def test_a_fit_is_that_of_gam(model, mgcv):
    result = fitted(model)
    edfs = [row["edf"] for row in result.exhibits[0].rows]

    assert_allclose(edfs, mgcv["edf"], rtol=2e-4)
    assert_allclose(result.table.estimate, mgcv["estimates"], atol=1e-4)
    assert_allclose(result.table.se, mgcv["errors"], rtol=of_errors(model))
    assert_allclose(result.predict(pd.DataFrame(STORED["new"])), mgcv["new"], rtol=1e-3)
    size = len(mgcv["estimates"]) + sum(mgcv["edf"]) + (mgcv["theta"] is not None)
    assert result.parameters == pytest.approx(size, rel=2e-4)
    assert result.statistics.get("theta", 0) == pytest.approx(mgcv["theta"] or 0, rel=1e-4)


@every_model
def test_a_curve_and_its_band_are_those_of_gam(model, mgcv):
    result = fitted(model)
    curve = result.exhibits[1].series[0]
    has_dispersion = model.startswith(("y", "amount"))
    t = stats.t.ppf(0.975, len(TABLE) - result.parameters if has_dispersion else np.inf)

    assert_allclose(curve.y[[0, -1]], mgcv["ends"], atol=2e-4)
    assert_allclose((curve.upper - curve.y)[[0, -1]] / t, mgcv["end_errors"], rtol=of_errors(model))


@every_model
def test_each_training_set_has_its_own_knots_and_penalties(model, mgcv):
    formula, has_options, options = model.partition(" with ")
    lines = last(f"compare {formula} by cv(folds = fold){has_options}{options}", TABLE).held_out
    predicted = lines.query("fold == 1").filter(regex=r"^predicted$|^p\(").select_dtypes("number")

    assert_allclose(predicted.iloc[:5, -1], mgcv["held_out"], rtol=1e-3, atol=1e-4)
