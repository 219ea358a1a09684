"""`models=`: any scikit-learn estimator as a candidate."""

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from IPython.core.interactiveshell import InteractiveShell
from lightgbm import LGBMClassifier, LGBMRegressor
from numpy.testing import assert_allclose
from running import last
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from tables_for_models import scores, simulated

import evalspec

TABLE = simulated(n=160)
FRAME = TABLE[["x", "gappy", "kind"]].astype({"kind": "category"})
SPEC = "compare event ~ {piped(x + gappy + kind), light(x + gappy + kind)} by cv(folds = fold)"
MODELS = {
    "piped": make_pipeline(
        make_column_transformer((SimpleImputer(), ["x", "gappy"]), (OneHotEncoder(), ["kind"])),
        LogisticRegression(),
    ),
    "light": LGBMClassifier(n_estimators=5, min_child_samples=5, n_jobs=1, verbose=-1),
}


class Faulty(RegressorMixin, BaseEstimator):
    def __init__(self, when="fit"):
        self.when = when

    def fit(self, x, y):
        if self.when == "fit":
            raise RuntimeError("out of luck")
        return self

    def predict(self, x):
        if self.when == "predict":
            raise KeyError("out of luck")
        return np.full(len(x) + (self.when == "shape"), np.nan)


def test_a_pipeline_and_lightgbm_score_as_in_scikit_learn():
    options = {"cv": PredefinedSplit(TABLE.fold), "method": "predict_proba"}
    expected = [
        log_loss(TABLE.event, cross_val_predict(model, FRAME, TABLE.event, **options))
        for model in MODELS.values()
    ]

    assert_allclose(scores(SPEC, TABLE, models=MODELS).ravel(), expected)
    assert not hasattr(MODELS["piped"], "classes_")


def test_threads_and_a_cluster_give_the_same_bytes():
    expected = evalspec.run(SPEC, TABLE, jobs=1, models=MODELS).to_json()

    assert evalspec.run(SPEC, TABLE, jobs=2, models=MODELS).to_json() == expected
    with LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        found = evalspec.run(SPEC, TABLE, scheduler=cluster.scheduler_address, models=MODELS)
    assert found.to_json() == expected


@pytest.mark.parametrize("when", ["fit", "predict", "shape", "nan"])
def test_an_estimator_that_raises_fails_only_its_candidate(when):
    result = last("compare y ~ {mine(x), z} by cv(3)", TABLE, models={"mine": Faulty(when)})

    assert result.winner.label == "z"
    assert ("out of luck" if when in ("fit", "predict") else "") in result.candidates[0].failure


def test_its_settings_make_candidates_and_it_takes_any_name():
    models = {"ridge": make_pipeline(StandardScaler(), Ridge())}

    found = scores("compare y ~ ridge(x, ridge__alpha = [0, 1e12]) by cv(4)", TABLE, models=models)

    assert_allclose(found, scores("compare y ~ {x, 1} by cv(4)", TABLE))


def test_weights_reach_a_pipelines_last_step():
    models = {"mine": make_pipeline(StandardScaler(), LinearRegression())}
    spec = "compare y ~ {mine(x + ns(z, 2)), x + ns(z, 2)} by cv(4), boot632(5) with weights = w"

    own, ours = scores(spec, TABLE, models=models)

    assert_allclose(own, ours)


def test_the_spec_seeds_it_and_the_result_holds_it():
    models = {"mine": LGBMRegressor(n_estimators=2, verbose=-1)}

    result = last("seed 7; fit y ~ mine(poly(x, 2) + x:z + factor(g))", TABLE, models=models)

    assert (result.model.random_state, result.model.n_jobs) == (7, 1)
    assert result.predict(pd.DataFrame({"x": [0], "z": [1], "g": [99]})).notna().all()


@pytest.mark.parametrize(
    ("spec", "models", "words"),
    [
        ("fit y ~ m(x)", {"m": Ridge}, "not a scikit-learn estimator"),
        ("fit y ~ m(x)", Ridge(), "must be a dict"),
        ("fit y ~ x", {"my model": Ridge()}, "cannot name a model"),
        ("fit event ~ m(x)", {"m": LinearSVC()}, "no probabilities"),
        ("fit event ~ m(x)", {"m": Ridge()}, "cannot predict two classes"),
        ("fit y ~ m(x) with weights = w", {"m": KNeighborsRegressor()}, "cannot use `weights`"),
        ("fit y ~ m(x, alpah = 1)", {"m": Ridge()}, "did you mean `alpha`"),
        ('fit y ~ m(x, memory = "here")', {"m": make_pipeline(Ridge())}, "must be a number"),
    ],
)
def test_refusals(spec, models, words):
    with pytest.raises(evalspec.EvalspecError, match=words):
        evalspec.run(spec, TABLE, models=models)


def test_a_notebooks_estimators_serve_by_name_but_replace_no_word():
    shell = InteractiveShell()
    shell.user_ns.update(MODELS, table=TABLE, lasso=Faulty(), chosen={"mine": Ridge()})
    evalspec.load_ipython_extension(shell)

    shell.run_cell_magic("evalspec", "first", f"{SPEC}; fit y ~ lasso(x, 0.1)")
    shell.run_cell_magic("evalspec", "second --models chosen", "fit y ~ mine(x)")

    compared, shrunk = shell.user_ns["first"].results
    assert [each.failure for each in compared.candidates] == [None, None]
    assert shrunk.statistics["penalty"] == 0.1
    assert isinstance(shell.user_ns["second"].results[0].model, Ridge)
