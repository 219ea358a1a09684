"""Prepares `test(condition)`, which tests the rows that meet it and trains on the rest."""

import numpy as np

from evalspec.arrays import Bools
from evalspec.errors import counted
from evalspec.plan.candidates import Request
from evalspec.resampling.splits import ChosenRows
from evalspec.results.common import Note
from evalspec.syntax.nodes import Node
from evalspec.syntax.writing import written


def rows_meeting(condition: Node, request: Request) -> ChosenRows:
    setting, frame = request.candidates.setting, request.candidates.frame
    values, text = frame.column(setting.binder.bind_condition(condition)).values, written(condition)
    chosen = values == 1
    if chosen.all() or not chosen.any():
        lack = "to train on: all" if chosen.all() else "to test: none"
        message = f"has nothing {lack} of the {counted(len(chosen), 'row')} used meet `{text}`"
        raise request.refuse(message, "write a condition that only some rows meet")
    if unknown := int((~np.isfinite(values)).sum()):
        message = f"`{text}` is missing for {counted(unknown, 'row')}, which are trained on."
        setting.binder.remarks.add(Note("test-condition-missing", message))
    _check_structure(chosen, request)
    return ChosenRows(chosen)


def _check_structure(chosen: Bools, request: Request) -> None:
    """It must hold out the latest times, or whole groups. In a panel either will do."""
    frame = request.candidates.frame
    group, times = frame.view.structure.group, frame.rows.times
    if times is not None and times[chosen].min() > times[~chosen].max():
        return
    if group:
        labels = frame.column(group.value).values
        if not (parted := chosen & np.isin(labels, labels[~chosen])).any():
            return
        if times is None:
            message = f"would put a group on both sides: see {frame.locate(int(parted.argmax()))}"
            hint = f"test whole values of `{group.label}`; for later rows, declare `time` too"
            raise request.refuse(message, hint)
    if times is not None:
        message = (
            "would train on rows that are no earlier than those tested, and `time` is declared"
        )
        raise request.refuse(message, "test the last times, as with `>=`, or cut with `where`")
