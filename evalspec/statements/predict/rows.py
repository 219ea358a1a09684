"""New rows as a model's inputs, and the notes on how they differ from its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.column import Column
from evalspec.errors import EvalspecError, counted, listed
from evalspec.expressions import tree
from evalspec.expressions.tree import Expr
from evalspec.learners.prediction import NewRows
from evalspec.plan.names.datasets import Dataset, ForeignView, View
from evalspec.presentation.numbers import exact
from evalspec.results.common import Note
from evalspec.statements.marginal.model import Questioned
from evalspec.statements.marginal.predictors import (
    as_predictor,
    beneath,
    columns_in,
    factors_with_effects,
    name_of,
)
from evalspec.statements.predict.unseen import groups_of, unseen_notes
from evalspec.tables import loose, match_name


@dataclass(frozen=True)
class RowsToPredict:
    """The rows to predict."""

    view: ForeignView
    kept: Ints | slice
    notes: tuple[Note, ...]
    is_grid: bool = False  # Whether they are written values, crossed.

    @property
    def dataset(self) -> Dataset:
        return self.view.dataset

    @property
    def positions(self) -> Ints:
        return self.dataset.positions[self.kept]

    def column(self, expr: Expr) -> Column:
        return self.view.value(expr).take(self.kept)

    def has(self, expr: Expr) -> bool:
        try:
            self.view.value(expr)
        except EvalspecError as error:
            if "has no column" in error.message:
                return False
            raise
        return True

    def check(self, values: Sequence[Expr]) -> None:
        """Names all that the rows lack, in one message."""
        if self.is_grid and any(isinstance(each, tree.Lag) for each in beneath(values).values()):
            hint = "write `forecast 1`, or give a table of consecutive times with `using NAME`"
            raise EvalspecError("a lag needs earlier rows, which written values lack", hint=hint)
        if not (lacking := [each for each in columns_in(values) if not self.has(each)]):
            return
        # A `let` that learns is always computed, from the columns beneath it.
        names = [
            name_of(e)
            for each in lacking
            for e in (columns_in(each.parts) if each.learns else [each])
        ]
        quoted = listed([f"`{each}`" for each in dict.fromkeys(names)], most=12)
        if self.is_grid:
            hint = f"give each predictor a value, as in `{names[0]} = …`, or see `effects`"
            raise EvalspecError(f"the model needs a value for {quoted}", hint=hint)
        message = f"{self.dataset.name} lacks {quoted}, which the model needs"
        raise EvalspecError(message, hint="give it a column for each predictor")


@dataclass(frozen=True)
class Supplied:
    rows: NewRows
    columns: dict[str, Column]  # The values that tell the rows apart, by name.
    notes: list[Note]


def supplied_to(model: Questioned, source: RowsToPredict) -> Supplied:
    design = model.fit.design
    groups = {each.value.key: each for each in groups_of(design)}
    needed = [each for each in design.values if each.key not in groups]
    source.check(needed)
    absent = {key: each for key, each in groups.items() if not source.has(each.value)}
    count = len(source.positions)
    inputs = {
        each.key: source.column(each)
        for each in tree.inputs_of(design.values)
        if each.key not in absent
    }
    nowhere = {key: _no_group(design.inputs[key], count) for key in absent}
    written = [each for each in columns_in(design.values) if each.key not in absent]
    columns = {name_of(each): source.column(each) for each in written}
    gaps = {key: replace(each, values=each.values * np.nan) for key, each in nowhere.items()}
    notes = [
        *source.notes,
        *_table_notes(source, written),
        *unseen_notes(design, inputs | gaps, count),
    ]
    notes += _range_notes(model, written, columns)
    if absent:
        names = listed([f"`{each.label}`" for each in absent.values()])
        notes.append(
            Note("no-group", f"With no {names} given, each row is taken to be of a new group.")
        )
    if source.is_grid:
        own = View(source.dataset)
        columns = {name: own.value(source.dataset.column(name)) for name in source.dataset.names}
        notes += _unused_notes(source, design.values)
    return Supplied(NewRows(inputs | nowhere, count), columns, notes)


def _no_group(seen: Column, count: int) -> Column:
    """A value that none of the model's rows has."""
    if seen.kind == "text":
        return Column("text", np.zeros(count), (max(seen.levels, key=len) + "?",))
    return Column(seen.kind, np.full(count, 2 * np.abs(seen.values).max() + 1))


def _table_notes(source: RowsToPredict, written: Sequence[Expr]) -> Iterator[Note]:
    """On how the table's columns were read."""
    if source.is_grid or (table := source.dataset.table) is None:
        return
    for each in tree.nodes_in(written):
        if isinstance(each, tree.Source) and (name := match_name(each.name, table.names)):
            yield from table.notes(name)


def _unused_notes(source: RowsToPredict, values: Sequence[Expr]) -> Iterator[Note]:
    every = (e for e in tree.nodes_in(values) if isinstance(e, tree.Source | tree.Defined))
    used = {loose(each.name) for each in every}
    if unused := [f"`{name}`" for name in source.dataset.names if loose(name) not in used]:
        yield Note("not-in-model", f"The model makes no use of {listed(unused, last='or')}.")


def _range_notes(
    model: Questioned, written: Sequence[Expr], columns: dict[str, Column]
) -> Iterator[Note]:
    factors, causes, rows = factors_with_effects(model.fit.design), [], []
    described = beneath(each.value for each in factors)
    for each in written:
        if each.key not in described or as_predictor(each, factors).is_category:
            continue
        seen, values = model.candidates.frame.column(each), columns[name_of(each)].values
        ends = np.nanmin(seen.values), np.nanmax(seen.values)
        if (outside := (values < ends[0]) | (values > ends[1])).any():
            low, high = (seen.spell(e) if seen.kind == "date" else exact(e, 4) for e in ends)
            causes.append(f"`{name_of(each)}` ({outside.sum():,} outside {low} to {high})")
            rows.append(outside)
    if causes:
        count = int((beyond := np.any(rows, axis=0)).sum())
        message = (
            f"{count:,} of {counted(beyond.size, 'row')} {'lies' if count == 1 else 'lie'} beyond "
            f"the range of the model's own, in {listed(causes, most=6)}. The data cannot tell "
            "whether the model holds there."
        )
        yield Note("extrapolation", message)


def gap_notes(model: Questioned, supplied: Supplied, estimates: Floats) -> Iterator[Note]:
    if not (count := int((lost := ~np.isfinite(estimates)).sum())):
        return
    gappy = {name: np.isnan(each.values) & lost for name, each in supplied.columns.items()}
    names = [f"`{name}` ({each.sum():,})" for name, each in gappy.items() if each.any()]
    causes = [f"missing values in {listed(names, most=6)}"] if names else []
    if (lost & ~np.any([np.zeros_like(lost), *gappy.values()], axis=0)).any():
        causes.append(
            "values for which a term cannot be computed"
            if model.at is None
            else f"a stratum that was not followed until {model.at:g}, or a term with no value"
        )
    have = f"{count:,} of {counted(len(lost), 'row')} {'has' if count == 1 else 'have'}"
    yield Note("no-prediction", f"{have} no prediction, because of {' and '.join(causes)}.")
