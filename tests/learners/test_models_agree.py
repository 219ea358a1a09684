"""`result.model` tells the report's story, for the models beyond plain regression."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from running import last

from evalspec.errors import EvalspecError


def simulated(n=120):
    rng = np.random.default_rng(3)
    g, x, z = np.arange(n) % 8, rng.uniform(1, 5, n), rng.normal(size=n)
    eta = 0.4 * np.log(x) + rng.normal(0, 0.4, 8)[g]
    count = rng.negative_binomial(3, 3 / (3 + np.exp(1 + eta))) * (rng.random(n) > 0.3)
    y, days = eta + rng.normal(size=n), rng.exponential(np.exp(-eta))
    columns = {"y": y, "grade": np.digitize(y, [0, 1]), "count": count, "days": days}
    return pd.DataFrame(columns | {"x": x, "z": z, "g": g, "died": rng.random(n) < 0.8})


TABLE = simulated()
MODELS = [
    "Surv(days, died) ~ {}",
    "grade ~ {} as ordinal",
    "y ~ {} + offset(z) as quantile(0.4)",
    "count ~ {} as zip",
    "count ~ {} as zinb",
    "y ~ {} + s(z)",
    "y ~ {} + absorb(g)",
    "y ~ {} + (1 | g)",
]


@pytest.mark.parametrize("formula", MODELS)
def test_under_group_a_loaded_model_has_the_reported_figures(formula):
    result = last(f"fit {formula.format('log(x)')} with group = g", TABLE)
    model, line = pickle.loads(pickle.dumps(result.model)), result.table.loc["log(x)"]
    new = TABLE[["x", "z", "g"]].head(3)

    assert_allclose([model.bse["log(x)"], model.pvalues["log(x)"]], [line.se, line.p])
    assert_allclose(model.conf_int().loc["log(x)"], [line.lower, line.upper])
    assert_allclose(model.cov_params().loc["log(x)", "log(x)"], line.se**2)
    assert_allclose(model.aic, result.statistics.get("aic", np.nan))
    assert_allclose(model.predict(new), result.predict(new))
    assert_allclose(model.predict({"x": new.x[0], "z": new.z[0], "g": 0}), result.predict(new[:1]))
    assert "ignore the search" not in str(model.summary())


@pytest.mark.parametrize("formula", MODELS)
def test_the_summary_of_a_winner_says_that_it_was_chosen(formula):
    result = last(f"compare {formula.format('{x, log(x)}')} by holdout(0.3)", TABLE)

    assert "ignore the search" in str(result.model.summary())


def test_a_frame_is_never_taken_for_the_columns_of_the_design():
    model = last("fit grade ~ log(x) as ordinal", TABLE).model

    assert_allclose(model.predict(np.log(TABLE[["x"]].to_numpy())), model.predict(TABLE[["x"]]))
    with pytest.raises(EvalspecError, match="`predict` statement"):
        model.get_prediction(TABLE[["x"]])
    with pytest.raises(EvalspecError, match="no options"):
        model.predict(TABLE[["x"]], which="linpred")
