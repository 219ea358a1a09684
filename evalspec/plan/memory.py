"""Refuses a model that could not fit in this machine's memory, before any of it is built."""

from evalspec.design.widths import Widths
from evalspec.learners.learner import Learner
from evalspec.limits import LimitError
from evalspec.plan.candidates import Candidates, Entry

_GIGABYTE = 1e9
_CELL_BYTES = 8


def check_memory(learner: Learner, entry: Entry, candidates: Candidates, copies: int = 0) -> None:
    """The statement needs `copies` of the design beside what the learner does."""
    rows = len(candidates.frame.rows)
    needed = _CELL_BYTES * (learner.least_cells(rows, entry.width) + copies * rows * entry.width)
    if needed > _GIGABYTE and needed > (total := _total_bytes()):
        classes = len(learner.target.classes)
        message = (
            f"this needs at least {needed / _GIGABYTE:,.1f} GB of memory, and the machine has "
            f"{total / _GIGABYTE:,.1f} GB: it has {rows:,} rows and {entry.width:,} columns"
            f"{f' for each of {classes} classes' * (classes > 2)}"
            f"{Widths(candidates.inputs).widest(entry.recipe.side.terms)}"
        )
        hint = (
            "use fewer rows or terms; for a category of many levels, try `absorb(…)` or `(1 | …)`"
        )
        raise LimitError(message, candidates.setting.statement.span, hint)


def _total_bytes() -> int:
    import psutil

    return psutil.virtual_memory().total
