"""Refuses a model that could not fit in this machine's memory, before any of it is built."""

from collections.abc import Callable

from evalspec.design.widths import Widths
from evalspec.learners.learner import Learner
from evalspec.limits import LimitError
from evalspec.plan.candidates import Candidates, Entry

_GIGABYTE = 1e9
_CELL_BYTES = 8


def check_memory(
    learner: Learner, entry: Entry, candidates: Candidates, copies: int = 0, built_rows: int = 0
) -> None:
    """The statement needs at least `copies` of the design, if the learner builds all of it.

    However sparse the design, it needs `built_rows` with every column.
    """
    rows, classes = len(candidates.frame.rows), len(learner.target.classes)

    def size() -> str:
        return (
            f"{rows:,} rows and {entry.width:,} columns"
            f"{f' for each of {classes} classes' * (classes > 2)}"
            f"{Widths(candidates.inputs).widest(entry.recipe.side.terms)}"
        )

    cells = learner.least_cells(rows, entry.width)
    if cells >= rows * entry.width:
        cells = max(cells, copies * rows * entry.width)
    hint = "use fewer rows or terms; for a category of many levels, try `absorb(…)` or `(1 | …)`"
    check_room(max(cells, built_rows * entry.width), candidates, size, hint)


def check_room(cells: int, candidates: Candidates, size: Callable[[], str], hint: str) -> None:
    """For so many numbers, beside the table's columns that the statement uses."""
    needed = _CELL_BYTES * (cells + len(candidates.inputs) * len(candidates.setting.dataset))
    if needed > _GIGABYTE and needed > (total := _total_bytes()):
        message = (
            f"this needs at least {needed / _GIGABYTE:,.1f} GB of memory, and the machine has "
            f"{total / _GIGABYTE:,.1f} GB: it has {size()}"
        )
        raise LimitError(message, candidates.setting.statement.span, hint)


def _total_bytes() -> int:
    import psutil

    return psutil.virtual_memory().total
