"""The rows that a statement uses: those that pass its `where` and are complete."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evalspec.arrays import Floats, Ints, narrowed, numbered, row_numbers
from evalspec.column import Column
from evalspec.errors import EvalspecError, Span, counted, listed
from evalspec.expressions import tree
from evalspec.expressions.evaluate import summarise
from evalspec.expressions.tree import Expr
from evalspec.plan.names.datasets import Declared, View
from evalspec.plan.rows.filled import filled_notes
from evalspec.plan.rows.frequency import copies
from evalspec.plan.rows.setting import Setting
from evalspec.plan.rows.timeline import clock_in
from evalspec.resampling.calendar import Calendar
from evalspec.resampling.samples import Rows
from evalspec.results.common import Note
from evalspec.results.timing import Timing

# How far even steps may differ: by the rounding of numbers, or for dates as months do.
_UNEVEN = (1.05, 1.2)


@dataclass(frozen=True)
class ModelFrame:
    view: View
    # The dataset's rows that are used: each as often as its frequency, and sorted by any time.
    order: Ints | slice
    rows: Rows
    notes: tuple[Note, ...]
    events: int | None = None  # Where the response has them.
    series: Ints | None = None  # Under `per`, those of the view's series that its clock numbers.

    def column(self, expr: Expr, home: "ModelFrame | None" = None) -> Column:
        """Its values on the rows used.

        A summary written in it is one of the rows used here, or at `home`; one in a `let` is of
        the whole table.
        """
        summaries = (home or self)._summaries(expr)
        column = self.view.value(expr, summaries).take(self.order)
        if summaries and np.isnan(column.values).any():
            # The summaries say which values are missing, so they are those that picked the rows.
            return self.view.value(expr).take(self.order)
        return column

    def _summaries(self, expr: Expr) -> dict[str, Column]:
        found: dict[str, Column] = {}
        for summary in tree.nodes_in([expr], stop_at=tree.is_let) if expr.learns else ():
            if isinstance(summary, tree.Summary):
                parts = [self.view.value(part, found).take(self.order) for part in summary.parts]
                counts = np.ones(len(self.rows))
                found[summary.key] = summarise(summary, parts, counts, self.rows.weights)
        return found

    def inputs(self, exprs: Iterable[Expr]) -> dict[str, Column]:
        """All that is needed to compute these expressions for any sample."""
        return {each.key: self.column(each) for each in tree.inputs_of(exprs)}

    @property
    def timing(self) -> Timing | None:
        if (clock := self.rows.clock) is None:
            return None
        calendar = clock.calendar
        by_step = np.empty(calendar.length)
        by_step[calendar.steps] = calendar.times
        pace = calendar.is_date, calendar.unit, calendar.period
        return Timing(by_step[clock.steps], clock.series, clock.steps, clock.groups, *pace)

    def locate(self, row: int) -> str:
        return self.view.dataset.locate(row_numbers(self.order, len(self.view.dataset))[row])


def select_rows(
    view: View, among: Ints | slice, needed: Sequence[Expr], span: Span, gappy: Collection[str] = ()
) -> ModelFrame:
    """Those of `among` in which all of `needed`, and the declared columns, are present.

    Those whose keys are `gappy` may be missing, since all the candidates that use them allow it.
    """
    structure = view.structure
    needed = list({e.key: e for e in (*needed, *(d.value for d in structure.declared))}.values())
    total = len(view.dataset)
    complete, gaps = np.ones(total if isinstance(among, slice) else len(among), dtype=bool), []
    gappy = set(gappy) - {each.value.key for each in structure.declared}
    for expr in (each for each in needed if each.key not in gappy):
        if (missing := np.isnan(view.value(expr).values[among])).any():
            complete &= ~missing
            gaps.append(expr)
    notes = _column_notes(view, needed)
    if gaps:
        cause = _why_missing(view, gaps, narrowed(among, ~complete))
        if not complete.any():
            hint = "leave out the columns with most gaps, or fill them with `impute(…)`"
            raise EvalspecError(f"no row is complete, because of {cause}", span, hint)
        count = f"{(~complete).sum():,} of {counted(len(complete), 'row')}"
        notes.append(Note("rows-dropped", f"Left out {count}, because of {cause}."))
    kept = narrowed(among, complete)

    def values_of(declared: Declared) -> Floats:
        return _finite(view, declared, kept, span)

    if structure.weights:
        kept = _positive(view, structure.weights, values_of(structure.weights), kept, notes, span)
    if not isinstance(kept, slice) and not len(kept):
        raise EvalspecError("every row's weight is zero", span, "give some rows a positive weight")
    notes += _kept_gap_notes(view, [each for each in needed if each.key in gappy], kept)
    order, times, groups = kept, None, None
    if structure.time:
        when = values_of(structure.time)[kept]
        if (when[1:] < when[:-1]).any():  # Rows that are in order need no copy.
            order = row_numbers(kept, total)[np.argsort(when, kind="stable")]
    if structure.frequency:
        order, note = copies(view, row_numbers(order, total), span)
        notes.append(note)
    if structure.time:
        distinct, times = numbered(values_of(structure.time)[order])
        notes += _spacing_notes(structure.time, distinct, clock_in(view).calendar)
    if structure.group:
        groups = in_order_of_appearance(values_of(structure.group)[order])
    notes += _lag_notes(view, needed, times) + filled_notes(view, needed, order)
    weights = values_of(structure.weights)[order] if structure.weights else None
    apart, in_panel = (None, groups) if structure.time else (groups, None)
    series = view.series_among(among)
    clock = view.clock and view.clock.take(order).only(series)
    rows = Rows(
        view.dataset.positions[order], weights, apart, times, panel_groups=in_panel, clock=clock
    )
    return ModelFrame(view, order, rows, tuple(notes), series=series)


def in_order_of_appearance(values: Floats) -> Ints:
    distinct, codes = numbered(values)
    first = np.full(len(distinct), len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return np.argsort(np.argsort(first))[codes]


def heading(setting: Setting, frame: ModelFrame, notes: Iterable[Note] = ()) -> dict[str, Any]:
    """The fields that every result has."""
    structure = vars(setting.structure)
    return {name: each.label if each else None for name, each in structure.items()} | {
        "statement": setting.statement.span.text,
        "table_name": setting.dataset.name,
        "rows": setting.view.total_count,
        "rows_used": len(frame.rows),
        "events": frame.events,
        "seed": setting.seed,
        "show": setting.show,
        "timing": frame.timing,
        "notes": tuple(dict.fromkeys([*frame.notes, *notes, *setting.binder.remarks.notes])),
    }


def _finite(view: View, declared: Declared, kept: Ints | slice, span: Span) -> Floats:
    values = view.value(declared.value).values
    if (broken := np.isinf(values[kept])).any():
        place = view.dataset.locate(row_numbers(kept, len(values))[broken.argmax()])
        message = f"`{declared.label}` is not a finite number in {place}"
        raise EvalspecError(message, span, "leave that row out with `where`")
    return values


def _positive(
    view: View, weights: Declared, values: Floats, kept: Ints | slice, notes: list[Note], span: Span
) -> Ints | slice:
    own = values[kept]
    if (negative := own < 0).any():
        row = row_numbers(kept, len(values))[negative.argmax()]
        message = f"the weight `{weights.label}` is negative ({values[row]:g})"
        raise EvalspecError(
            f"{message} in {view.dataset.locate(row)}", span, "weights must be 0 or more"
        )
    if zeros := int((own == 0).sum()):
        message = f"Left out {counted(zeros, 'row')} whose weight `{weights.label}` is zero."
        notes.append(Note("rows-dropped", message))
    return narrowed(kept, own > 0)


def _sources(view: View, exprs: Sequence[Expr]) -> list[str]:
    table = view.dataset.table
    names = (each.name for each in tree.nodes_in(exprs) if isinstance(each, tree.Source))
    own = set(table.names if table else ())
    return [name for name in names if name in own]


def _column_notes(view: View, exprs: Sequence[Expr]) -> list[Note]:
    table = view.dataset.table
    return [note for name in _sources(view, exprs) if table for note in table.notes(name)]


def _kept_gap_notes(view: View, gappy: Sequence[Expr], kept: Ints | slice) -> list[Note]:
    lacking = np.any([np.isnan(view.value(each).values[kept]) for each in gappy], axis=0)
    if not lacking.any():
        return []
    cause = _why_missing(view, gappy, narrowed(kept, lacking))
    message = (
        f"Kept {counted(int(lacking.sum()), 'row')} with {cause}: "
        "every model that uses these columns can do without a value."
    )
    return [Note("rows-with-gaps", message)]


def _why_missing(view: View, gaps: Sequence[Expr], dropped: Ints | slice) -> str:
    table, positions = view.dataset.table, view.dataset.positions[dropped]
    causes = []
    for name in _sources(view, gaps):
        assert table is not None
        if count := int(np.isnan(table.column(name).values[positions]).sum()):
            spellings = [
                f"`{each}`" if each else "empty"
                for each in table.missing_spellings(name, positions)
            ]
            causes.append(f"`{name}` ({count:,}, {listed(spellings, last='or')})")
    found = [f"missing values in {listed(causes)}"] if causes else []
    if any(isinstance(each, tree.Lag) for each in tree.nodes_in(gaps)):
        found.append("lags that have no earlier value")
    return " and ".join(found) or "missing values"


def _spacing_notes(time: Declared, times: Floats, calendar: Calendar) -> list[Note]:
    if calendar.is_regular:
        if not (absent := calendar.length - len(calendar.times)):
            return []
        message = (
            f"`{time.label}` skips {counted(absent, calendar.unit)}. That is a gap, in which a lag "
            "finds no value. To count rows instead, declare a row number as the time."
        )
        return [Note("absent-times", message)]
    steps = np.diff(times)
    if len(steps) < 2 or steps.max() <= _UNEVEN[time.value.kind == "date"] * steps.min():
        return []
    message = (
        f"In the rows used, the times in `{time.label}` are unevenly spaced (steps of "
        f"{steps.min():.4g} to {steps.max():.4g}{' days' if time.value.kind == 'date' else ''}); "
        "lags, windows and blocks count steps, not time passed."
    )
    return [Note("uneven-times", message)]


def _lag_notes(view: View, exprs: Sequence[Expr], times: Ints | None) -> list[Note]:
    if not any(isinstance(each, tree.Lag) for each in tree.nodes_in(exprs)):
        return []
    if times is None:
        message = (
            "Lags follow the order of the table, and the rows are treated as independent. "
            "For a time series, declare `with time = column`."
        )
        return [Note("lag-without-time", message)]
    if view.lag_order.has_own_times:
        message = (
            "The groups do not share their times, so a lag takes the group's row before, however "
            "long ago that was."
        )
        return [Note("lag-own-times", message)]
    if view.lag_order.has_ties and view.structure.group:
        message = "Some groups have several rows at one time, and a lag takes the last of them."
        return [Note("lag-equal-times", message)]
    if view.lag_order.has_ties:
        message = (
            "Some times occur more than once, and a lag takes the row before, even at the same "
            "time. For several series, declare `with group = column`."
        )
        return [Note("lag-equal-times", message)]
    return []
