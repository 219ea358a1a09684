"""Each learner beside scikit-learn's `cross_validate` on all cores, with the same settings."""

from functools import partial
from typing import Any

import pandas as pd
from sklearn.base import is_classifier
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from speed import commands, data
from speed.job import Job, Peer, Spec

_COLUMNS = 10
_DIVISORS = 1e-3  # scikit-learn divides a class's variance by n, and R by n − 1.


def _cross_validate(estimator: Any, table: pd.DataFrame) -> float:
    scoring = "neg_log_loss" if is_classifier(estimator) else "neg_mean_squared_error"
    x, folds = table.filter(regex="^x").to_numpy(), PredefinedSplit(table["fold"])
    found = cross_validate(estimator, x, table["y"], cv=folds, scoring=scoring, n_jobs=-1)
    return -float(found["test_score"].mean())


def _score(result: Any) -> Any:
    return result.winner.scores[0].value


def _job(learner: str, estimator: Any, rows: int, suffix: str = "") -> Job:
    return Job(
        f"cv-{learner.partition('(')[0]}{suffix}",
        f"{rows:,} × {_COLUMNS}",
        partial(data.regression, rows, _COLUMNS, binary=is_classifier(estimator)),
        Spec(f"compare y ~ {learner} by cv(folds = fold)", _score),
        (Peer("scikit-learn", partial(_cross_validate, estimator)),),
        tolerance=_DIVISORS,
    )


_FOREST = RandomForestRegressor(100, min_samples_leaf=5, max_features=4, random_state=0)
_BOOST = HistGradientBoostingRegressor(max_depth=4, early_stopping=False, random_state=0)
JOBS = (
    _job("tree(., 6)", DecisionTreeRegressor(max_depth=6, min_samples_leaf=7), 20_000),
    _job("forest(., 100)", _FOREST, 2_000),
    _job("boost(., 100)", _BOOST, 20_000),
    Job(
        "cv-boost-command",
        f"20,000 × {_COLUMNS}, whole process",
        lambda: data.saved(data.regression(20_000, _COLUMNS), "boost.csv"),
        partial(commands.run_on, terms="boost(., 100)"),
        tuple(commands.script("boost.py", jobs) for jobs in (1, -1)),
        _DIVISORS,
    ),
    _job("boost(., 100)", _BOOST, 200_000, "-large"),
    _job("knn(., 10)", make_pipeline(StandardScaler(), KNeighborsRegressor(10)), 10_000),
    _job("pcr(., 3)", make_pipeline(StandardScaler(), PCA(3), LinearRegression()), 100_000),
    _job("pls(., 3)", PLSRegression(3), 100_000),
    _job("lda(.)", LinearDiscriminantAnalysis(), 100_000),
    _job("qda(.)", QuadraticDiscriminantAnalysis(), 100_000),
    _job("naive_bayes(.)", GaussianNB(), 100_000),
)
