"""Runs a `predict`."""

import numpy as np

from evalspec.arrays import Floats, Ints, blocks
from evalspec.learners.prediction import NewRows
from evalspec.results.common import Note
from evalspec.statements.final import failing_as
from evalspec.statements.marginal.delta import about_mean
from evalspec.statements.marginal.model import Questioned
from evalspec.statements.predict.plan import PredictPlan
from evalspec.statements.predict.result import PredictResult
from evalspec.statements.predict.rows import gap_notes, supplied_to
from evalspec.statements.predict.scatter import Scatter, scatter_of
from evalspec.statements.predictions import Bounded, PredictedValues
from evalspec.student import critical
from evalspec.workers import Workers


def run_predict(plan: PredictPlan, workers: Workers) -> PredictResult:
    model, source, level = plan.question.questioned(workers), plan.source, plan.question.level
    supplied = supplied_to(model, source)
    rows = supplied.rows
    figures, chances = np.empty((5, rows.n)), np.empty((rows.n, len(model.classes)))
    with failing_as(model.entry):
        scatter = scatter_of(model, level)
        for part in blocks(rows.n, model.rows_at_once):
            some = rows.take(part)
            figures[:, part], chances[part] = _predicted(model, some, scatter, level)
    figures[~np.isfinite(figures)] = np.nan
    new, mean = Bounded(*figures[:3]), Bounded(figures[0], *figures[3:])
    notes = [*supplied.notes, *gap_notes(model, supplied, new.estimate), *_notes(model, scatter)]
    return PredictResult(
        **plan.question.heading(model, notes),
        values=PredictedValues.of(new, mean, model.entry, model.candidates.frame),
        chances=dict(zip(model.classes, chances.T, strict=True)),
        scatter=scatter.source if scatter else None,
        columns=supplied.columns,
        source=source.dataset.name if not source.is_grid else None,
        source_table=source.dataset.table,
        positions=source.positions,
    )


def _predicted(
    model: Questioned, rows: NewRows, scatter: Scatter | None, level: float
) -> tuple[Floats, Floats]:
    """The estimates, the ends of the interval for a new value, and those for the mean.

    Of several classes they are the likeliest one's, and every class's chance comes second.
    """
    found, none = model.fit.predict(rows), np.full(rows.n, np.nan)
    means = found.centre if model.at is None else model.predict(rows)
    chances = means if model.classes else np.empty((rows.n, 0))
    likeliest = chances.argmax(axis=1) if model.classes else np.zeros(rows.n, np.intp)
    means = chances[np.arange(rows.n), likeliest] if model.classes else means
    variances, of_new_group = _variances(model, rows, likeliest)
    df = model.delta.uncertainty.df if model.delta else np.inf
    half = critical(df, level) * np.sqrt(variances)
    if found.unseen is not None:  # Nothing says how far such a level lies from the average.
        half[found.unseen] = np.nan
    mean = about_mean(model.fit.target, means, half)
    lower, upper = scatter.ends(found, variances + of_new_group) if scatter else (none, none)
    return np.array([means, lower, upper, mean.lower, mean.upper]), chances


def _variances(model: Questioned, rows: NewRows, classes: Ints) -> tuple[Floats, Floats | float]:
    """Those of the estimated means, and what the unknown effect of a new group adds."""
    if model.delta is None:
        return np.full(rows.n, np.nan), 0.0
    variances = model.delta.variances(rows, classes)
    if (groups := model.delta.inference.group_variances(rows)) is None:
        return variances, 0.0
    return np.where(np.isnan(groups.of_mean), variances, groups.of_mean), groups.of_new


def _notes(model: Questioned, scatter: Scatter | None) -> list[Note]:
    if model.fit.target.predicted != "numbers":
        message = f"There are no intervals, because {model.why_no_errors}."
        return [Note("no-inference", message)] if model.why_no_errors else []
    if scatter is None:
        message = (
            "The model cannot be cross-validated on these rows, so new values get no interval."
        )
        return [Note("no-interval", message)]
    return []
