"""Prepares the rows of `test(TABLE)`."""

from dataclasses import replace
from typing import Any

import numpy as np

from evalspec.arrays import Floats
from evalspec.criteria.other_table import OtherTable
from evalspec.errors import EvalspecError, counted, pointing_at
from evalspec.expressions import tree
from evalspec.plan.candidates import Candidates
from evalspec.plan.criteria.own_metrics import why_unranked
from evalspec.plan.names.binder import Binder
from evalspec.plan.names.datasets import ForeignView, Remarks
from evalspec.plan.rows.frame import ModelFrame, select_rows
from evalspec.plan.rows.repeats import count_shared
from evalspec.plan.rows.setting import rows_kept
from evalspec.results.common import Note
from evalspec.syntax import nodes


def bind_other_table(
    name: nodes.Name, candidates: Candidates, common: dict[str, Any]
) -> OtherTable:
    """The formulas, `let`s, `where` and structure of the statement apply to the other table too."""
    setting, dataset = candidates.setting, candidates.catalog.named(name)
    if dataset is setting.dataset:
        hint = "name the table to train on with `using`; without it, the last `data` is taken"
        raise EvalspecError(f"`{name.text}` is also the training table", name.span, hint)
    with pointing_at(name.span):
        view = ForeignView.of(dataset, setting.view)
        binder = replace(setting.binder, remarks=Remarks())
        kept = rows_kept(setting.statement, binder, view)
        frame = select_rows(
            view,
            kept,
            [candidates.scale.value, *candidates.predictors],
            name.span,
            candidates.gappy,
        )
        observed, inputs = _observed(frame, candidates), frame.inputs(candidates.predictors)
    for metric in common["metrics"]:
        if metric.ranks and (why := why_unranked(metric, observed)):
            message = f"`{metric.name}` cannot rank the rows of `{name.text}`, which holds {why}"
            raise EvalspecError(message, name.span, "test on more rows")
    notes = [*dataset.notes, *_filter_notes(binder), *frame.notes]
    setting.binder.remarks.add(*(Note(n.code, f"In `{name.text}`: {n.message}") for n in notes))
    _note_overlap(frame, candidates, name)
    return OtherTable(**common, rows=frame.rows, inputs=inputs, observed=observed)


def _filter_notes(binder: Binder) -> list[Note]:
    return [note for note in binder.remarks.notes if note.code == "rows-filtered"]


def _note_overlap(frame: ModelFrame, candidates: Candidates, name: nodes.Name) -> None:
    exprs = tree.inputs_of([candidates.scale.value, *candidates.predictors])
    used = ((frame.column(each), candidates.frame.column(each)) for each in exprs)
    if shared := count_shared(frame, candidates.frame, used):
        message = (
            f"{counted(shared, 'row')} of `{name.text}` are also training rows, "
            "so its score is too good."
        )
        candidates.setting.binder.remarks.add(Note("test-overlap", message))


def _observed(frame: ModelFrame, candidates: Candidates) -> Floats:
    column, levels = (
        frame.column(candidates.scale.value, candidates.frame),
        candidates.entries[0].response.levels,
    )
    values = levels.codes(column).astype(float) if levels else column.values
    if (wrong := values == len(levels.shares) if levels else np.isinf(values)).any():
        problem = "a class that no training row has" if levels else "not a finite number"
        message = f"`{candidates.scale.label}` is {problem} in {frame.locate(int(wrong.argmax()))}"
        raise EvalspecError(message, hint="leave such rows out with `where`")
    return values
