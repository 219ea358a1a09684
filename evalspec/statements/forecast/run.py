"""Runs a `forecast`."""

import numpy as np

from evalspec.plan.criteria.feeds import names_of, timeline_of
from evalspec.plan.formulas.routes import route
from evalspec.plan.rows.frame import heading
from evalspec.plan.rows.timeline import calendar_note
from evalspec.results.common import Note
from evalspec.statements.continuation.forecasts import forecasts_of
from evalspec.statements.continuation.intervals import Continued
from evalspec.statements.final import Final, failing_as
from evalspec.statements.forecast.plan import ForecastPlan
from evalspec.statements.forecast.result import ForecastResult, Past
from evalspec.workers import Workers

_SERIES_DRAWN = 6


def run_forecast(plan: ForecastPlan, workers: Workers) -> ForecastResult:
    assert plan.model.result is not None, "steps run in order"
    final: Final = plan.model.result.final.on_own_rows
    model, entry = final.continued(plan.horizon, plan.future), final.finalist.entry
    with failing_as(entry):
        forecasts = forecasts_of(model, plan.level, lambda: final.uncertainty(workers))
    candidates = final.finalist.candidates
    notes = [calendar_note(candidates.frame.view), *forecasts.notes, *_notes(model, plan)]
    shared = heading(candidates.setting, candidates.frame)
    shared.update(statement=plan.statement.span.text, show=plan.show, notes=tuple(notes))
    return ForecastResult(
        **shared,
        final=final,
        formula=entry.formula,
        outcome=entry.outcome,
        horizon=plan.horizon,
        level=plan.level,
        forecasts=forecasts,
        pasts=_pasts(model, forecasts.values.original is not None),
    )


def _notes(model: Continued, plan: ForecastPlan) -> list[Note]:
    notes, origins = [], model.future.when.origins
    if known := names_of(model.future.known):
        table = plan.future or model.candidates.setting.dataset
        message = (
            f"The future values of {known} come from `{table.name}`, and the intervals take them "
            "as certain."
        )
        notes.append(Note("known-predictors", message))
    elif plan.future:
        message = f"The model needs no future predictor, so `{plan.future.name}` is not used."
        notes.append(Note("future-unused", message))
    if origins.min() < origins.max():
        message = "The series end at different times, and each is continued from its own end."
        notes.append(Note("ragged-ends", message))
    return notes


def _pasts(model: Continued, is_original: bool) -> dict[str, Past]:
    candidates, future = model.candidates, model.future
    timeline, values = timeline_of(candidates), future.history.values
    if is_original:
        column = timeline.view.value(route(candidates.scale.value)[0])
        values = timeline.values(column.values, candidates.setting.kept)
    if levels := candidates.entries[0].response.levels:
        values = np.where(np.isnan(values), np.nan, values == levels.seen.values[-1])
    clock, pasts = timeline.clock, {}
    for series in np.unique(future.when.series)[:_SERIES_DRAWN].tolist():
        steps = np.arange(np.isfinite(values[series]).argmax(), future.history.ends[series] + 1)
        pasts[clock.names[series] * bool(candidates.setting.structure.group)] = Past(
            clock.calendar.times_at(steps), values[series, steps]
        )
    return pasts
