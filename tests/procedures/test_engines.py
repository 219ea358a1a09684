"""Work that is shared between samples gives the answers of fitting each one by itself."""

import re

import numpy as np
import pytest
from procedures.sample import SAMPLE, result, scores
from statsmodels.discrete.discrete_model import MNLogit
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.regression.linear_model import OLS, RegressionModel

from evalspec import EvalspecError

TERMS = "x1 + x2 + poly(x3, 2) + g + x1:g"
SEARCHES = "top(T, 2), forward(T, 1..3), backward(T), stepwise(top(T, 4)), best_subset(T, 2..3)"
SHRINKAGE = "ridge(x1..x4 + g, 0.2), lasso(top(x1..x8, 4), [0.01, 0.1]), enet(T, 0.05)"


@pytest.mark.parametrize(
    ("outside", "procedures", "clauses"),
    [
        ("y ~ x4", f"{SEARCHES}, {SHRINKAGE}, lasso(x1..x3)", "with weights = w"),
        ("y ~ 0 + offset(x4)", f"{SEARCHES}, {SHRINKAGE}", ""),
        ("{cost, log(cost)} ~ 1", "best_subset(T), lasso(T, 0.05)", "with group = days"),
        ("won ~ x4", f"forward(T, 2), stepwise(x1..x3 + x5), {SHRINKAGE}", ""),
        ("visits ~ offset(log(days))", "forward(x1..x4), lasso(x1..x4, 0.05)", "as poisson"),
        ("cost ~ 1", "best_subset(x1..x3, 2)", "as gamma"),
        ("kind ~ 1", "backward(x1..x3, 2)", ""),
    ],
)
def test_the_engines_agree(outside, procedures, clauses):
    spec = f"compare {outside} + {{{procedures.replace('T', TERMS)}}} by aic, cv(3) {clauses}"

    fast, plain = result(spec), result(spec, engine="statsmodels")

    assert None not in scores(fast)
    assert scores(fast) == pytest.approx(scores(plain), rel=1e-8)
    for ours, theirs in zip(fast.candidates, plain.candidates, strict=True):
        assert (ours.selected, ours.agreement) == (theirs.selected, theirs.agreement)


@pytest.mark.parametrize("scheme", ["rows", "wild"])
@pytest.mark.parametrize("procedure", ["stepwise(T)", "best_subset(T)", "lasso(top(T, 3), 0.1)"])
def test_the_engines_agree_on_resamples_that_lack_a_level(procedure, scheme):
    table = SAMPLE.assign(g=["A", "A", "z", "z", *SAMPLE.g[4:]])
    formula = f"y ~ {procedure.replace('T', 'x1 + x4 + x5 + g')}"
    spec = f"bootstrap coef, selection from {formula} by {scheme} with reps = 20, ci = percentile"

    fast, plain = (result(spec, table, engine=each).replicates for each in ("auto", "statsmodels"))

    np.testing.assert_allclose(fast, plain, rtol=1e-7, atol=1e-9)


def test_the_engines_score_a_path_of_penalties_alike():
    spec = "fit won ~ enet(x1..x8 + g)"

    fast, plain = (result(spec, engine=each).final.trace() for each in ("auto", "statsmodels"))

    assert fast.scores == pytest.approx(plain.scores, rel=1e-9)


@pytest.mark.parametrize("error", [ValueError, np.linalg.LinAlgError, RuntimeError])
@pytest.mark.parametrize(
    "formula", ["y ~ x1", "won ~ x1", "kind ~ x1", "visits ~ x1 as negbin", "y ~ forward(x1..x3)"]
)
def test_a_failure_of_statsmodels_is_a_failed_fit(formula, error, monkeypatch):
    def fail(*_, **__):
        raise error("disabled")

    for kind in (RegressionModel, GLM, MNLogit):
        monkeypatch.setattr(kind, "fit", fail)

    with pytest.raises(EvalspecError, match=r"no candidate can be fitted.*statsmodels failed"):
        result(
            "compare " + re.sub("( as |$)", r" by cv(3)\1", formula, count=1), engine="statsmodels"
        )


def test_the_statsmodels_engine_reports_what_statsmodels_finds(monkeypatch):
    spec, whiten = "compare y ~ x1 by cv(3)", OLS.whiten
    honest = scores(result(spec, engine="statsmodels"))
    monkeypatch.setattr(OLS, "whiten", lambda model, x: whiten(model, x) * np.ndim(x))

    assert scores(result(spec, engine="statsmodels")) != pytest.approx(honest)


@pytest.mark.parametrize("seed", [3, 8])
def test_the_engines_agree_where_undamped_steps_reach_negative_means(seed):
    rng = np.random.default_rng(seed)
    table = SAMPLE.assign(cost=rng.gamma(0.3, np.exp(3 * SAMPLE.x1.clip(-2, 2))))
    spec = "fit cost ~ x1 + x2 as gamma(inverse)"

    fast, plain = (result(spec, table, engine=each).table for each in ("auto", "statsmodels"))

    np.testing.assert_allclose(fast.estimate, plain.estimate, rtol=1e-7)
