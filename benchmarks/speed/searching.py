"""Peers for procedures. Each runs the whole procedure in every fold, and on all rows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import IterativeImputer
from sklearn.linear_model import ElasticNetCV, LassoCV, LinearRegression, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from evalspec.arrays import Floats, Ints
from speed.families import Fit
from speed.job import Peer, RPeer
from speed.loops import columns, cross_validate, design, replicate, squares

Table = pd.DataFrame


def pipeline(name: str, steps: Callable[[], list[Any]], inputs: Any = columns) -> Peer:
    def run(table: Table) -> Floats:
        x, y = np.asarray(inputs(table)), table["y"].to_numpy()

        def learn(train: Ints) -> Callable[[Ints], float]:
            model = make_pipeline(*steps()).fit(x.take(train, 0), y[train])
            return lambda test: squares(y[test] - model.predict(x.take(test, 0)))

        return cross_validate(learn, table["fold"])

    return Peer(name, run)


def _tuned(model: Any, **options: Any) -> Callable[[], list[Any]]:
    return lambda: [StandardScaler(copy=False), model(**options)]


# scikit-learn's default path has 100 penalties, as ours does.
LASSO_CV = pipeline("LassoCV", _tuned(LassoCV, cv=10, eps=1e-4))
ELASTIC_NET_CV = pipeline("ElasticNetCV", _tuned(ElasticNetCV, cv=10, eps=1e-4))
# Its closed-form leave-one-out is far quicker than its ten folds.
RIDGE_CV = pipeline("RidgeCV", _tuned(RidgeCV, alphas=np.logspace(-2, 6, 100)))
TOP_FIVE = pipeline("scikit-learn", lambda: [SelectKBest(f_regression, k=5), LinearRegression()])
IMPUTER = pipeline(
    "scikit-learn",
    lambda: [
        IterativeImputer(LinearRegression(), max_iter=1, tol=1e9, skip_complete=True),
        LinearRegression(),
    ],
    lambda table: table[["patchy", "x2", "x3"]],
)


def glmnet(family: str = "gaussian", response: str = "y", mix: float = 1) -> RPeer:
    return RPeer("cv.glmnet", f'cv_glmnet(d${response}, "{family}", {mix})', ("glmnet",))


def leaps(method: str, most: int) -> RPeer:
    return RPeer("leaps", f'cv_leaps("{method}", {most})', ("leaps",))


def step(direction: str, response: str = "y", family: str = "gaussian") -> RPeer:
    return RPeer("step", f'cv_step("{response}", "{direction}", "{family}")')


def forward_by_sweeps(most: int) -> Peer:
    """Forward search to each size up to `most`, on one Gram matrix for each training set."""

    def run(table: Table) -> Floats:
        xy = np.column_stack([design(table), table["y"]])
        total = xy.T @ xy

        def learn(train: Ints) -> Callable[[Ints], Floats]:
            rest = np.delete(xy, train, axis=0)
            gram = total - rest.T @ rest
            left, kept, betas = gram, [], np.zeros((most + 1, len(gram) - 1))
            for beta in betas:
                gains = left[-1, :-1] ** 2 / np.maximum(left.diagonal()[:-1], 1e-9)
                kept.append(j := gains.argmax() if kept else 0)
                left = left - np.outer(left[j], left[j]) / left[j, j]
                beta[kept] = np.linalg.solve(gram[np.ix_(kept, kept)], gram[kept, -1])
            return lambda test: squares(rest[:, -1] - betas[1:] @ rest[:, :-1].T)

        return cross_validate(learn, table["fold"])

    return Peer("Gram sweeps", run, expert=True)


def _greedy(x: Floats, y: Floats, direction: str) -> Floats:
    """The coefficients where a search by AIC ends, with 0 for a column left out."""
    gram, moment, total = x.T @ x, y @ x, y @ y

    def solve(kept: Any) -> Floats:
        return np.linalg.solve(gram[kept][:, kept], moment[kept])

    def aic(kept: Any) -> float:
        return len(y) * np.log(total - moment[kept] @ solve(kept)) + 2 * kept.sum()

    flips = np.eye(len(gram), dtype=bool)
    kept = flips[0] | (direction != "forward")
    while True:
        movable = {"forward": ~kept, "backward": kept, "both": kept | True}[direction] & ~flips[0]
        best = min([kept, *(kept ^ flips[movable])], key=aic)
        if best is kept:
            beta = np.zeros(len(gram))
            beta[kept] = solve(kept)
            return beta
        kept = best


def _greedy_cv(direction: str, table: Table) -> Floats:
    x, y = design(table), table["y"].to_numpy()

    def learn(train: Ints) -> Callable[[Ints], float]:
        beta = _greedy(x.take(train, 0), y[train], direction)
        return lambda test: squares(y[test] - x.take(test, 0) @ beta)

    return cross_validate(learn, table["fold"])


def greedy(direction: str) -> tuple[RPeer, Peer]:
    return step(direction), Peer("normal equations", partial(_greedy_cv, direction), expert=True)


def terms_selected(table: Table) -> float:
    """The mean number of terms that a stepwise search keeps in 200 resamples."""
    x, y = design(table), table["y"].to_numpy()

    def draw(rng: np.random.Generator) -> int:
        rows = rng.integers(len(y), size=len(y))
        return np.count_nonzero(_greedy(x.take(rows, 0), y[rows], "both")[1:])

    return replicate(draw, 200).mean()


def nested_choice(fit: Fit, table: Table) -> Floats:
    """Choose among `poly(x1, 1..5)` by five inner folds."""
    basis, y = np.vander(table["x1"], 6, increasing=True), table["y"].to_numpy()

    def learn(train: Ints) -> Callable[[Ints], float]:
        losses = np.zeros(5)
        for held in np.array_split(np.arange(len(train)), 5):
            inner, tested = np.delete(train, held), train[held]
            x, new = basis.take(inner, 0), basis.take(tested, 0)
            fitted = [new[:, :k] @ fit(x[:, :k], y[inner], None) for k in range(2, 7)]
            losses += squares(y[tested] - fitted)
        k = 2 + losses.argmin()
        beta = fit(basis[train, :k], y[train], None)
        return lambda test: squares(y[test] - basis[test, :k] @ beta)

    return cross_validate(learn, table["fold"])
