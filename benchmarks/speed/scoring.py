"""Python peers for `fit` and `compare` of plain models. Each gives the figures of ours."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
from numpy.polynomial.legendre import legvander
from scipy import sparse, special
from scipy.interpolate import CubicSpline
from sklearn import metrics
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import OneHotEncoder

from evalspec.arrays import Floats, Ints
from speed.families import GAUSSIAN, LOGISTIC, Family, Fit, normal_equations
from speed.job import Peer
from speed.loops import columns, cross_validate, design, replicate, spread, squares

Table = pd.DataFrame
Folds = Callable[[Table], Any]


def given_folds(table: Table) -> Any:
    return table["fold"]


def each_row(table: Table) -> Ints:
    return np.arange(len(table))


def clinic_folds(table: Table) -> Any:
    """Ten runs of clinics, in the order of their first rows."""
    numbers, clinics = pd.factorize(table["clinic"])
    return numbers * 10 // len(clinics)


def last_windows(table: Table) -> Ints:
    return (np.arange(len(table)) - len(table) // 2) // (len(table) // 20)


def model_cv(family: Family, folds: Folds = given_folds, past: bool = False) -> tuple[Peer, ...]:
    """Cross-validation of all the predictors, each fold started from the fit on all rows."""

    def run(fit: Fit, table: Table) -> Floats:
        x, y = design(table), table[family.response].to_numpy(float)
        start = fit(x, y, None)

        def learn(train: Ints) -> Callable[[Ints], float]:
            beta = fit(x.take(train, 0), y[train], start)
            return lambda test: family.loss(x.take(test, 0), y[test], beta)

        return cross_validate(learn, folds(table), whole=False, past=past)

    return family.peers(lambda fit: partial(run, fit))


def linear(job: Callable[[Fit, Table], Any]) -> tuple[Peer, ...]:
    """A job around `lstsq`, and around the normal equations."""
    return GAUSSIAN.peers(lambda fit: partial(job, fit))


def _legendre(table: Table, degree: int) -> Floats:
    x = table["x"].to_numpy()
    return legvander(np.interp(x, (x.min(), x.max()), (-1, 1)), degree)


def polynomials_by_sklearn(table: Table) -> Floats:
    """AIC, BIC and CV of degrees 1 to 10, from one well-conditioned basis."""
    basis, y = _legendre(table, 10), table["y"].to_numpy()
    fits = spread(lambda d: sm.OLS(y, basis[:, : d + 1]).fit(method="qr").aic, range(1, 11))
    aic, basis = np.array(fits), np.ascontiguousarray(basis[:, 1:])

    def learn(train: Ints) -> Callable[[Ints], Floats]:
        x, response = basis.take(train, 0), y[train]
        models = [LinearRegression().fit(x[:, :d], response) for d in range(1, 11)]

        def loss(test: Ints) -> Floats:
            new = basis.take(test, 0)
            return squares(y[test] - [m.predict(new[:, : m.n_features_in_]) for m in models])

        return loss

    bic = aic + np.arange(2, 12) * (np.log(len(y)) - 2)
    return np.column_stack([aic, bic, cross_validate(learn, table["fold"], whole=False)])


def polynomials_by_moments(table: Table) -> Floats:
    """The same from one Gram matrix for each fold, which all degrees share."""
    xy, fold = np.column_stack([_legendre(table, 10), table["y"]]), table["fold"].to_numpy()
    grams = [part.T @ part for part in (xy[fold == held] for held in range(10))]
    total, n, sizes = sum(grams), len(xy), np.arange(2, 12)

    def rss(train: Floats, test: Floats, k: int) -> float:
        beta = np.linalg.solve(train[:k, :k], train[:k, -1])
        return test[-1, -1] - 2 * beta @ test[:k, -1] + beta @ test[:k, :k] @ beta

    deviance = n * (np.log([2 * np.pi * rss(total, total, k) / n for k in sizes]) + 1)
    cv = [sum(rss(total - gram, gram, k) for gram in grams) / n for k in sizes]
    return np.column_stack([deviance + 2 * sizes, deviance + np.log(n) * sizes, cv])


def splines(folds: Folds) -> tuple[Peer, ...]:
    """`ns(x1, 3..6)`, by SciPy's natural splines on each training set's quantiles."""

    def basis(spline: CubicSpline, x: Floats) -> Floats:
        inside = x.clip(spline.x[0], spline.x[-1])
        values, beyond = spline(inside), np.flatnonzero(x != inside)
        values[beyond] += spline(inside[beyond], 1) * (x - inside)[beyond, None]
        return values

    def run(fit: Fit, table: Table) -> Floats:
        x, y = table["x1"].to_numpy(), table["curve"].to_numpy()

        def learn(train: Ints) -> Callable[[Ints], Floats]:
            seen, models = x[train], []
            ordered = np.sort(seen)
            for knots in range(4, 8):
                at = np.quantile(ordered, np.linspace(0, 1, knots))
                spline = CubicSpline(at, np.eye(knots), bc_type="natural")
                models.append((spline, fit(basis(spline, seen), y[train], None)))
            return lambda test: squares(y[test] - [basis(s, x[test]) @ b for s, b in models])

        return cross_validate(learn, folds(table))

    return linear(run)


def in_sample(table: Table) -> Floats:
    """AIC, BIC, AICc, Cp, adjusted R² and training error of five nested models."""
    x, y, n = design(table), table["y"].to_numpy(), len(table)
    fits = {k: sm.OLS(y, x[:, :k]).fit(method="qr") for k in range(2, 7)}
    return np.array(
        [
            (
                *(fit.aic, fit.bic, -2 * fit.llf + 2 * (k + 1) * n / (n - k - 2)),
                *(fit.ssr / fits[6].scale - n + 2 * k, fit.rsquared_adj, fit.ssr / n),
            )
            for k, fit in fits.items()
        ]
    )


def shuffled(repeats: int, tested: int) -> tuple[Peer, ...]:
    """Repeated holdout of a fifth (`tested` = 1), or repeated five-fold CV (`tested` = 5)."""

    def run(fit: Fit, table: Table) -> float:
        x, y = design(table), table["y"].to_numpy()

        def draw(rng: np.random.Generator) -> list[float]:
            fold, losses = rng.permutation(len(y)) % 5, []
            for held in range(tested):
                train, test = np.flatnonzero(fold != held), np.flatnonzero(fold == held)
                beta = fit(x.take(train, 0), y[train], None)
                losses.append(squares(y[test] - x.take(test, 0) @ beta) / len(test))
            return losses

        fit(x, y, None)
        return replicate(draw, repeats).mean()

    return linear(run)


def optimism(fit: Fit, table: Table) -> float:
    x, y = design(table), table["y"].to_numpy()

    def draw(rng: np.random.Generator) -> float:
        rows = rng.integers(len(y), size=len(y))
        loss = (y - x @ fit(x.take(rows, 0), y[rows], None)) ** 2
        return loss.mean() - loss[rows].mean()

    return np.mean((y - x @ fit(x, y, None)) ** 2) + replicate(draw, 200).mean()


def boot632(fit: Fit, table: Table) -> float:
    x, y, n = design(table), table["y"].to_numpy(), len(table)

    def batch(seed: int) -> Floats:
        rng, sums = np.random.default_rng(seed), np.zeros((2, n))
        for _ in range(25):
            rows = rng.integers(n, size=n)
            absent = np.bincount(rows, minlength=n) == 0
            sums[0] += absent * (y - x @ fit(x.take(rows, 0), y[rows], None)) ** 2
            sums[1] += absent
        return sums

    losses, times = sum(spread(batch, range(8)))
    fitted = x @ fit(x, y, None)
    apparent, uninformed = np.mean((y - fitted) ** 2), y.var() + fitted.var()
    left_out = min(np.mean(losses / times), uninformed)
    weight = 0.632 / (1 - 0.368 * (left_out - apparent) / (uninformed - apparent))
    return (1 - weight) * apparent + weight * left_out


def class_metrics(table: Table) -> Floats:
    """Cross-validated AUC, Brier score and error rate."""
    x, y = design(table), table["event"].to_numpy(float)
    start = LOGISTIC.tool(x, y, None)

    def learn(train: Ints) -> Callable[[Ints], Floats]:
        beta = LOGISTIC.tool(x.take(train, 0), y[train], start)

        def loss(test: Ints) -> Floats:
            truth, p = y[test], special.expit(x.take(test, 0) @ beta)
            auc = metrics.roc_auc_score(truth, p) * len(test)
            return np.array([auc, squares(truth - p), np.sum((p > 0.5) != truth)])

        return loss

    return cross_validate(learn, table["fold"], whole=False)


def two_responses(fit: Fit, table: Table) -> Floats:
    """`{cost, log(cost)}` on one scale, by Duan's smearing."""
    x, y = design(table), table["cost"].to_numpy()
    both = np.column_stack([y, np.log(y)])

    def learn(train: Ints) -> Callable[[Ints], Floats]:
        seen = x.take(train, 0)
        plain, logged = (fit(seen, response, None) for response in both.take(train, 0).T)
        smear = np.exp(both[train, 1] - seen @ logged).mean()
        return lambda test: squares(y[test] - [x[test] @ plain, smear * np.exp(x[test] @ logged)])

    return cross_validate(learn, table["fold"])


def weighted(fit: Fit, table: Table) -> Floats:
    root = np.sqrt(table["w"].to_numpy())
    x, y = design(table) * root[:, None], table["y"].to_numpy() * root

    def learn(train: Ints) -> Callable[[Ints], float]:
        beta = fit(x.take(train, 0), y[train], None)
        return lambda test: squares(y[test] - x.take(test, 0) @ beta) / np.mean(root[test] ** 2)

    return cross_validate(learn, table["fold"])


def towns_by_sklearn(table: Table) -> Floats:
    """A category of many levels, as a sparse matrix."""
    dummies = OneHotEncoder().fit_transform(table[["town"]])
    x, y = sparse.hstack([columns(table), dummies], format="csr"), table["y"].to_numpy()

    def learn(train: Ints) -> Callable[[Ints], float]:
        model = LinearRegression().fit(x[train], y[train])
        return lambda test: squares(y[test] - model.predict(x[test]))

    return cross_validate(learn, table["fold"])


def towns_by_demeaning(table: Table) -> Floats:
    xy, town = np.vstack([columns(table).T, table["y"]]), table["town"].to_numpy()

    def learn(train: Ints) -> Callable[[Ints], float]:
        seen, level = xy.take(train, 1), town[train]
        means = np.array([np.bincount(level, row) for row in seen]) / np.bincount(level)
        within = seen - means.take(level, 1)
        contrast = np.append(-normal_equations(within[:-1].T, within[-1]), 1)
        return lambda test: squares(contrast @ xy.take(test, 1) - (contrast @ means)[town[test]])

    return cross_validate(learn, table["fold"])


def thousand_candidates(fit: Fit, table: Table) -> Floats:
    """One of x1 to x10, one of x11 to x20 and one of x21 to x30."""
    x, y = design(table), table["y"].to_numpy()
    subsets = [list(each) for each in product([0], range(1, 11), range(11, 21), range(21, 31))]

    def learn(train: Ints) -> Callable[[Ints], Floats]:
        seen, response = np.asfortranarray(x[train]), y[train]
        betas = np.zeros((len(subsets), x.shape[1]))
        for beta, subset in zip(betas, subsets, strict=True):
            beta[subset] = fit(seen[:, subset], response, None)
        return lambda test: squares(y[test] - betas @ x[test].T)

    return cross_validate(learn, table["fold"])
