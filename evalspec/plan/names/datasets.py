"""A table with its filter, its declared structure and its `let` columns; and values over it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from evalspec.arrays import Floats, Ints, numbered
from evalspec.column import Column
from evalspec.errors import EvalspecError, listed
from evalspec.expressions import tree
from evalspec.expressions.evaluate import Values, evaluate, summarise
from evalspec.expressions.functions import DISTRIBUTIONS
from evalspec.expressions.tree import Expr
from evalspec.plan.names.lag_order import LagOrder
from evalspec.resampling.calendar import Calendar, Clock
from evalspec.resampling.samples import RowSets, generator
from evalspec.results.common import Note
from evalspec.tables import Table, loose, match_name

_Found = TypeVar("_Found")


@dataclass
class Remarks:
    """What binding found that the report must mention."""

    matched: dict[str, str] = field(default_factory=dict)
    others: dict[Note, None] = field(default_factory=dict)

    def add(self, *notes: Note) -> None:
        self.others.update(dict.fromkeys(notes))

    def copy(self) -> "Remarks":
        return Remarks(dict(self.matched), dict(self.others))

    @property
    def notes(self) -> tuple[Note, ...]:
        pairs = [f"`{name}` is the column `{column}`" for name, column in self.matched.items()]
        matched = [Note("names-matched", f"{listed(pairs, most=30)}.")] if pairs else []
        return (*matched, *self.others)


class Declared(NamedTuple):
    """A column that an option names."""

    label: str
    value: Expr
    period: int | None = None  # Of a time, where that is declared too.


@dataclass(frozen=True)
class Structure:
    group: Declared | None = None
    time: Declared | None = None
    weights: Declared | None = None
    frequency: Declared | None = None

    @property
    def declared(self) -> list[Declared]:
        return [each for each in vars(self).values() if each]


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    table: Table | None  # None for `rows(n)`.
    positions: Ints  # The table's rows that pass the `where` of `data`.
    structure: Structure = Structure()
    lets: dict[str, tree.Defined] = field(default_factory=dict)
    remarks: Remarks = field(default_factory=Remarks)  # Of its `data` and its `let`s.
    # By an expression's key, which holds across `let`s, and then by the order that lags followed.
    cache: dict[str, dict[object, Column]] = field(default_factory=dict, repr=False)
    shared: dict[object, Any] = field(default_factory=dict, repr=False)  # See `View.once`.

    def __len__(self) -> int:
        return len(self.positions)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*(self.table.names if self.table else ()), *self.lets]))

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.remarks.notes

    def column(self, name: str) -> Expr:
        """The column of exactly this name."""
        if name in self.lets:
            return self.lets[name]
        assert self.table is not None
        return tree.Source(name, kind=self.table.column(name).kind)

    def with_lets(self, lets: dict[str, tree.Defined], remarks: Remarks) -> "Dataset":
        """A declared column that is replaced stays declared."""
        replaced = {
            option: each._replace(value=lets[each.value.name])
            for option, each in vars(self.structure).items()
            if each and isinstance(each.value, tree.Source | tree.Defined)
            if each.value.name in lets
        }
        structure = replace(self.structure, **replaced)
        return replace(self, structure=structure, lets=self.lets | lets, remarks=remarks)

    def locate(self, row: int | np.intp) -> str:
        position = int(self.positions[row])
        return self.table.locate(position) if self.table else f"row {position + 1}"


class View:
    """Values for all of a dataset's rows. Summaries are over them all; lags follow `structure`."""

    def __init__(
        self, dataset: Dataset, structure: Structure | None = None, per: Expr | None = None
    ) -> None:
        self.dataset, self.per = dataset, per
        self.structure = structure or dataset.structure
        self._order = self.structure.group, self.structure.time
        declared = (*self._order, self.structure.frequency)
        self._order_key = *(each and each.value.key for each in declared), per and per.key

    def once(self, key: object, find: Callable[[], _Found]) -> _Found:
        """What takes a pass over the table is found once for all statements and subgroups."""
        shared, key = self.dataset.shared, (key, self._order_key)
        if key not in shared:
            shared[key] = find()
        found: _Found = shared[key]
        return found

    def value(self, expr: Expr, known: Values | None = None) -> Column:
        if self.per and not known:  # Every subgroup will ask for it.
            return self.once(("value", expr.key), lambda: self._value(expr, {}))
        return self._value(expr, known or {})

    def _value(self, expr: Expr, known: Values) -> Column:
        column = evaluate(expr, known, self._cached)
        if column.values.ndim:
            return column
        return replace(column, values=np.full(len(self.dataset), column.values))

    @property
    def counts(self) -> Floats:
        """How many rows each stands for."""
        if not (frequency := self.structure.frequency):
            return np.ones(len(self.dataset))
        return np.nan_to_num(self._plain(frequency.value), posinf=0).clip(0)

    @property
    def total_count(self) -> int:
        if not self.structure.frequency:
            return len(self.dataset)
        return self.once("count", lambda: round(self.counts.sum()))

    def rows_with(self, expr: Expr, code: float) -> Ints:
        """The rows in which it has this value, in the table's order."""

        def in_order() -> tuple[Floats, Ints]:
            values = self.value(expr).values
            known = np.flatnonzero(np.isfinite(values))
            distinct, codes = numbered(values[known])
            # NumPy sorts small whole numbers in linear time.
            order = known[codes.astype(np.min_scalar_type(len(distinct))).argsort(kind="stable")]
            return values[order], order

        values, order = self.once(("in order", expr.key), in_order)
        return order[values.searchsorted(code) : values.searchsorted(code, "right")]

    def values_in_use(self, let: tree.Defined) -> list[Column]:
        """Under each order of lags that a statement has used it in; else under this one."""
        return list(self.dataset.cache.get(let.key, {}).values()) or [self.value(let)]

    def _cached(self, expr: Expr) -> Column:
        is_fixed = isinstance(expr, tree.Source | tree.Draw)
        key = None if is_fixed else self._order_key
        by_structure = self.dataset.cache.setdefault(expr.key, {})
        if key not in by_structure:
            by_structure[key] = self._compute(expr)
        return by_structure[key]

    def _compute(self, expr: Expr) -> Column:
        match expr:
            case tree.Source(name):
                assert self.dataset.table is not None
                column = self.dataset.table.column(name)
                is_whole = len(self.dataset) == self.dataset.table.rows
                return column if is_whole else column.take(self.dataset.positions)
            case tree.Summary():
                parts = [self.value(part) for part in expr.parts]
                return summarise(expr, parts, self.counts)
            case tree.Lag(steps):
                return self._lagged(self.value(expr.parts[0]), steps)
            case tree.Draw():
                return Column("number", self._drawn(expr))
        return self.value(expr.parts[0])

    def _lagged(self, column: Column, steps: int) -> Column:
        earlier = self.lag_order.earlier(steps)
        return replace(column, values=np.where(earlier < 0, np.nan, column.values[earlier]))

    @property
    def lag_order(self) -> LagOrder:
        return self.once("lag order", self._lag_order)

    def _lag_order(self) -> LagOrder:
        groups = None if self.series_by is None else self._plain(self.series_by)
        return LagOrder.of(len(self.dataset), groups, self.clock)

    @cached_property
    def series_by(self) -> Expr | None:
        """The group; or else the subgroups, unless they only cut one series into stretches."""
        group, time = self._order
        if group or not self.per:
            return group and group.value
        return self.per if not time or self.once("ties", lambda: self._has_ties(time)) else None

    def _has_ties(self, time: Declared) -> bool:
        times = np.sort(self._plain(time.value))
        return bool((times[1:] == times[:-1]).any())

    @cached_property
    def clock(self) -> Clock | None:
        """Under `time`, each row's series and step; −1 where it has none."""
        if (time := self._order[1]) is None:
            return None
        return self.once(("clock", time.period), lambda: self._clock(time))

    def series_among(self, rows: Ints | slice) -> Ints | None:
        """Those that a subgroup's rows are in; None where it may as well have them all."""
        if not (self.per and self.clock and self.clock.groups):
            return None
        series = np.unique(self.clock.series[rows])
        return series[series >= 0]

    def rows_of(self, series: Ints | None) -> Ints | slice:
        """All the rows of these series, in the subgroup or not."""
        if series is None or (clock := self.clock) is None:
            return slice(None)

        def by_series() -> RowSets:
            return RowSets.by_label(np.arange(len(own := clock.series)), own + 1, own.max() + 2)

        sets = self.once("by series", by_series)
        return np.concatenate([sets[each + 1] for each in series])

    def _clock(self, time: Declared) -> Clock:
        times, series, names = self._plain(time.value), np.zeros(len(self.dataset), np.intp), None
        calendar = Calendar.of(times, time.value.kind == "date")
        if self.series_by:
            column = self._unordered().value(self.series_by)
            present = ~np.isnan(column.values)
            values, series[present] = numbered(column.values[present])
            series[~present], names = -1, replace(column, values=values)
        calendar = replace(calendar, period=time.period or calendar.period)
        return Clock(calendar, calendar.steps_of(times), series, names)

    def _plain(self, expr: Expr) -> Floats:
        """A column that orders the lags. Its own lags, if it has any, follow the table's order."""
        return self._unordered().value(expr).values

    def _unordered(self) -> "View":
        return View(self.dataset, Structure())

    def _drawn(self, draw: tree.Draw) -> Floats:
        distribution = DISTRIBUTIONS[draw.distribution]
        parameters = np.array([self.value(part).values for part in draw.parts])
        present = ~np.isnan(parameters).any(axis=0)
        accepted = np.isfinite(parameters).all(axis=0) & distribution.accepts(*parameters)
        if (wrong := present & ~accepted).any():
            row = int(wrong.argmax())
            given = ", ".join(f"{value:g}" for value in parameters[:, row])
            message = f"`{draw.distribution}` needs {distribution.needs}, and gets ({given})"
            hint = f"its arguments are {listed(distribution.parameters)}"
            raise EvalspecError(f"{message} in {self.dataset.locate(row)}", hint=hint)
        with np.errstate(all="ignore"):
            drawn = distribution.draw(generator(0, draw.stream), *np.where(present, parameters, 0))
        return np.where(present, drawn, np.nan)


class ForeignView(View):
    """One table's expressions, computed on another: a `test` table, or a frame to predict."""

    def __init__(self, dataset: Dataset, home: View, structure: Structure | None = None) -> None:
        afresh = replace(dataset, cache={}, shared={})
        super().__init__(afresh, structure or home.structure, None if structure else home.per)
        self._home, self._foreign = home, View(dataset)
        # Only a lag needs a group or a time, and it will ask. Rows with no frequency count once.
        lacking = {
            option: None
            for option, each in vars(self.structure).items()
            if option != "weights"
            if each and isinstance(each.value, tree.Source)
            if loose(each.value.name) not in map(loose, dataset.names)
        }
        self.structure = replace(self.structure, **lacking)

    @classmethod
    def of(cls, dataset: Dataset, home: View) -> "ForeignView":
        """Subgroups share one, and so its passes over the table."""
        if not home.per:
            return cls(dataset, home)
        declared = tuple(
            each and (each.value.key, each.period) for each in vars(home.structure).values()
        )
        return home.once((dataset, home.dataset, declared), lambda: cls(dataset, home))

    def _unordered(self) -> View:
        return ForeignView(self._foreign.dataset, self._home, Structure())

    def _compute(self, expr: Expr) -> Column:
        match expr:
            case tree.Summary():
                return evaluate(expr, {}, self._home._cached)
            case tree.Source(name):
                return self._same_kind(self._source(name), expr, name)
            case tree.Defined(name) if column := self._ready_made(expr):
                return self._same_kind(column, expr, name)
            case tree.Defined(name) if has_own_draws(expr):
                raise self._lacks(name)
            case tree.Draw():
                message = "a column that mixes draws with a summary cannot be made for other rows"
                raise EvalspecError(message, hint="give the draws a `let` of their own")
        return super()._compute(expr)

    def _source(self, name: str) -> Column:
        foreign = self._foreign.dataset
        # Where a `let` replaces it at home, what is wanted is the column that went into it.
        is_replaced = name in self._home.dataset.lets
        if is_replaced and foreign.table and (matched := match_name(name, foreign.table.names)):
            return self._foreign.value(
                tree.Source(matched, kind=foreign.table.column(matched).kind)
            )
        if matched := match_name(name, foreign.names):
            return self._foreign.value(foreign.column(matched))
        raise self._lacks(name)

    def _ready_made(self, let: tree.Defined) -> Column | None:
        """The other table's own column of that name, unless the `let` must be computed."""
        foreign, home = self._foreign.dataset, self._home.dataset
        name = match_name(let.name, foreign.names)
        if name is None or let.learns or home.lets.get(let.name) is not let:
            return None
        if name != let.name and name in home.names:
            return None
        if name not in foreign.lets and home.table and loose(name) in map(loose, home.table.names):
            return None
        return self._foreign.value(foreign.column(name))

    def _same_kind(self, column: Column, expr: Expr, name: str) -> Column:
        present = ~np.isnan(column.values)
        if {column.kind, expr.kind} <= {"number", "boolean"} or not present.any():
            return replace(column, kind=expr.kind)
        if expr.kind == "text" and column.kind != "text":
            values, codes = numbered(np.where(present, column.values, 0))
            return Column(
                "text", np.where(present, codes, np.nan), tuple(map(column.spell, values))
            )
        if column.kind != expr.kind:
            raise EvalspecError(
                f"column `{name}` holds {column.kind} values in {self.dataset.name}, "
                f"but {expr.kind} values in {self._home.dataset.name}",
                hint="give it the same kind of values in both",
            )
        return column

    def _lacks(self, name: str) -> EvalspecError:
        message = f"{self.dataset.name} has no column `{name}`, which the model needs"
        return EvalspecError(message, hint="give it every column that the statement uses")


def has_own_draws(let: tree.Defined) -> bool:
    """Whether it has draws of its own, apart from those of the columns that it uses."""
    return any(isinstance(each, tree.Draw) for each in tree.nodes_in(let.parts, tree.is_let))
