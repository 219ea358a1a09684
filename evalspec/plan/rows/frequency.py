"""Rows that stand for many. Each is used as that many copies, so no model need know of it."""

import numpy as np

from evalspec import limits
from evalspec.arrays import Floats, Ints
from evalspec.errors import EvalspecError, Span, counted
from evalspec.plan.names.datasets import View
from evalspec.results.common import Note


def copies(view: View, order: Ints, span: Span) -> tuple[Ints, Note]:
    """The rows of `order`, each as often as its frequency says."""
    declared = view.structure.frequency
    assert declared is not None
    counts = view.value(declared.value).values[order]
    if (wrong := ~is_count(counts)).any():
        place = view.dataset.locate(order[wrong.argmax()])
        message = f"the frequency `{declared.label}` is {counts[wrong.argmax()]:g} in {place}"
        hint = "a frequency is a whole number from 0; for any other weights, write `weights = …`"
        raise EvalspecError(message, span, hint)
    if not (total := counts.sum()):
        raise EvalspecError("every row's frequency is zero", span, "count some rows")
    limits.FREQUENCY.check(total, span)
    message = (
        f"By the counts in `{declared.label}`, {counted(len(order), 'row')} of the table stand "
        f"for {total:,.0f}."
    )
    return np.repeat(order, np.round(counts).astype(np.intp)), Note("frequency", message)


def is_count(values: Floats) -> np.ndarray:
    """Whole to within rounding, as `size * share` is."""
    return np.isfinite(values) & (values >= 0) & (np.abs(values - np.round(values)) < 1e-7)


def class_weight_notes(view: View, weights: Floats | None) -> list[Note]:
    """Whole-number weights on classes are, more often than not, meant as counts."""
    declared = view.structure.weights
    if not declared or weights is None or view.structure.frequency:
        return []
    if weights.max() == 1 or not is_count(weights).all():
        return []
    message = (
        f"The weights in `{declared.label}` are whole numbers, but weights add no rows, and their "
        "scale changes no standard error. If each row stands for that many, write "
        f"`with frequency = {declared.label}`."
    )
    return [Note("weights-as-frequency", message)]
