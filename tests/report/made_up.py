"""Results written by hand, so that a test can state exactly what a report is given."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from evalspec.report import Report
from evalspec.results.common import Curves, Note, Outcome, Trace
from evalspec.results.findings import Findings, TableRecord
from evalspec.statements.bootstrap.result import BootstrapResult, Estimate
from evalspec.statements.compare.result import (
    Candidate,
    CompareResult,
    Lead,
    Measure,
    Predictions,
    Score,
)
from evalspec.statements.fit.result import Coefficient, FitResult, FittedTerm, JointTest, Residuals

LINEAR = Outcome("y", "gaussian", "linear regression")
LOGISTIC = Outcome("sick", "binomial", "logistic regression", ("no", "yes"))
SHARED = {"table_name": "trial", "rows": 205, "rows_used": 200, "seed": 0}


def report(*items, title="A made-up report", spec='data "trial.csv"'):
    return Report(
        Findings(title, items, spec, (0,), (TableRecord("trial", 205, lambda: "ab12" * 16),))
    )


def scored(name, values, se=None):
    """A measure, and each candidate's score on it."""
    known = [value for value in values if value is not None]
    best, held_out = values.index(min(known)), name == "cv"
    words = {"cv": "5-fold cross-validation", "train": "the training rows"}.get(name, name.upper())
    metric = ("mse", "mean squared error") if name in ("cv", "train") else (None, None)
    label = "cv(5)" if held_out else name
    simplest = best if held_out else None
    measure = Measure(
        name, label, metric[0], label, words, metric[1], "lower", held_out, False, best, simplest
    )
    total = sum(np.exp((min(known) - value) / 2) for value in known)

    def score(value):
        if value is None:
            return Score(None)
        distance = value - min(known)
        if held_out:
            return Score(value, se + distance / 3, distance, se / 4 + distance / 3)
        weight = None if metric[0] else np.exp(-distance / 2) / total
        return Score(value, distance=distance, weight=weight)

    return measure, [score(value) for value in values]


def comparison(*columns, labels=None, outcome=LINEAR, rows=200, **changes):
    columns = columns or (scored("cv", [9.1, 4.02, 4.31], 0.4), scored("aic", [60.2, 42.5, 44.4]))
    count, first = len(columns[0][1]), columns[0][0]
    labels = labels or [f"poly(x, {degree + 1})" for degree in range(count)]
    candidates = tuple(
        Candidate(label, outcome, at + 2, tuple(scores[at] for _, scores in columns))
        for at, label in enumerate(labels)
    )
    x, y = points(rows)
    grid = np.linspace(-3, 3, 80)
    lines = {label: grid**2 + at * grid / 3 for at, label in enumerate(labels[:5])}
    values = {
        "statement": "compare y ~ poly(x, 1..3) by cv(5), aic",
        "response": outcome.response,
        "measures": tuple(measure for measure, _ in columns),
        "candidates": candidates,
        "deciding": 0,
        "recommended": first.best,
        "contenders": tuple(range(count))[first.best :][:2],
        "stated": 0 if first.metric else None,
        "rows_tested": rows if first.held_out else None,
        "lead": Lead((first.best + 1) % count, 0, 0.29, 0.2, 0.21, False) if count > 1 else None,
        "predictions": lambda: Predictions(0, y, x**2, np.ones(rows)),
        "list_held_out": None,
        "final": final(curves=Curves("x", outcome.response, x, y, grid, lines)),
    }
    return CompareResult(**SHARED | values | changes)


def with_candidate(result, at, **changes):
    candidates = list(result.candidates)
    candidates[at] = replace(candidates[at], **changes)
    return replace(result, candidates=tuple(candidates))


def points(rows):
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, rows)
    return x, x**2 + rng.normal(0, 2, rows)


def final(curves=None, trace=None):
    return SimpleNamespace(curves=lambda: curves, trace=lambda: trace, exhibits=lambda _: ())


def classification(classes=("no", "yes")):
    rng = np.random.default_rng(0)
    chances = rng.dirichlet(np.ones(len(classes)), 200)
    observed = (rng.uniform(size=(200, 1)) > chances.cumsum(axis=1)).sum(axis=1).astype(float)
    predicted = chances[:, 1] if len(classes) == 2 else chances
    return comparison(
        scored("cv", [0.61, 0.52], 0.03),
        labels=["age", "age + dose"],
        outcome=replace(LOGISTIC, classes=classes),
        predictions=lambda: Predictions(0, observed, predicted, np.ones(200)),
        final=None,
    )


def search(terms=40):
    names = tuple(f"x{at + 1}" for at in range(terms))
    steps = np.geomspace(1, 0.001, 100)
    sizes = np.random.default_rng(0).normal(size=terms) / np.arange(1, terms + 1)
    paths = np.sign(sizes) * np.maximum(np.abs(sizes) - steps[:, None], 0)
    scores = 4 + np.log10(steps * 20) ** 2
    trace = Trace("penalty", steps, 43, "mean squared error", scores, scores / 9, names, paths)
    result = comparison(labels=["1", "lasso(.)", "."], final=final(trace=trace))
    honest, blind = result.candidates[1].scores
    result = with_candidate(
        result,
        1,
        procedure="the lasso",
        selected=names[:3],
        penalty=0.0498,
        agreement={name: round(1 / (at + 1), 1) for at, name in enumerate(names[:8])},
        scores=(replace(honest, leaked=3.1), blind),
    )
    cv, aic = result.measures
    return replace(result, measures=(cv, replace(aic, ignores_search=True)))


def fit(count=3, rows=200, **changes):
    estimates = np.random.default_rng(1).normal(0, 2, count) * 10.0 ** -(np.arange(count) % 2)
    names = ["Intercept", *(f"x{at}" for at in range(1, count))]
    coefficients = tuple(
        Coefficient(name, value, se, value - 2 * se, value + 2 * se, 0.04)
        for name, value, se in zip(names, estimates, np.resize([0.31, 0.042], count), strict=True)
    )
    x, y = points(rows)
    values = {
        "statement": "fit y ~ .",
        "formula": "y ~ .",
        "outcome": LINEAR,
        "coefficients": coefficients,
        "level": 0.95,
        "errors": "classical standard errors",
        "statistics": {"r2": 0.6123, "sigma": 2.0312, "aic": 425.7373},
        "parameters": count,
        "residuals": lambda: Residuals(x**2, y - x**2, "residual"),
        "notes": (Note("rows-dropped", "5 rows were dropped, since `y` is missing there."),),
    }
    values |= changes
    terms = tuple(
        FittedTerm(each.name, JointTest(1, 4.2, each.p), "number", (each.name,), False, 1.0)
        for each in values["coefficients"]
        if each.name != "Intercept" and each.estimate is not None
    )
    return FitResult(**SHARED | {"fitted_terms": terms} | values)


def bootstrap(*estimates, **changes):
    alpha = Estimate("alpha", 0.57583, 0.0912, 0.0021, 0.4102, 0.7611, "bca", 0.0014, 0.005, 0.006)
    estimates = estimates or (alpha,)
    noise = np.random.default_rng(0).normal(size=(2000, len(estimates)))
    values = {
        "statement": "bootstrap alpha from X, Y",
        "estimates": estimates,
        "reps": 2000,
        "level": 0.95,
        "scheme": "rows",
        "scheme_description": "resampling whole rows",
        "interval_descriptions": {"bca": "bias-corrected and accelerated (BCa)"},
        "unique_share": 0.634,
        "draws": np.array([e.estimate or 0 for e in estimates])
        + noise * [e.se or 0 for e in estimates],
    }
    return BootstrapResult(**SHARED | values | changes)
