"""The tables that statements can use: those declared above, and those given from outside."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from evalspec.errors import EvalspecError, listed, pointing_at, suggest
from evalspec.learners.kind import LearnerKind
from evalspec.plan.names import hints
from evalspec.plan.names.binder import Binder, Definition
from evalspec.plan.names.datasets import Dataset
from evalspec.results.findings import TableRecord
from evalspec.syntax import nodes
from evalspec.syntax.nodes import Node
from evalspec.tables import (
    AnyFrame,
    ReadOptions,
    Table,
    from_frame,
    is_frame,
    lazy_names,
    match_name,
    read_table,
)

Given: TypeAlias = AnyFrame | str | os.PathLike[str]
OutsideData: TypeAlias = (
    Given | Mapping[str, Given] | Sequence[Given | tuple[str | None, Given]] | None
)

NO_TABLE = "this statement has no table"
_COLUMN_OPTIONS = ("group", "time", "weights", "frequency", "folds", "x")


@dataclass(eq=False)
class _Outside:
    name: str
    is_named: bool  # Only a name that the caller gave can replace a declared table.
    given: Given
    dataset: Dataset | None = None
    is_used: bool = False


class Catalog:
    def __init__(self, data: OutsideData, seed: int, engine: str, root: Path | None) -> None:
        self.seed, self.engine = seed, engine
        self.statistics: dict[str, Definition] = {}
        self.learners: dict[str, LearnerKind] = {}  # The user's own estimators.
        self.mentioned: frozenset[str] = frozenset()  # Helps the reader to find a header.
        self.files: list[Path] = []
        self.used: dict[object, TableRecord] = {}
        self.reader: Callable[[Path, ReadOptions, frozenset[str]], Table] = read_table
        self.most_rows: int | None = None  # An editor plans on a sample of a large table.
        self._root = root
        self._outside = _outside_tables(data)
        self.tables: dict[str, Dataset] = {}
        self.last: Dataset | None = None
        self._read: dict[object, Table] = {}

    def binder(self, dataset: Dataset) -> Binder:
        return Binder(dataset, self.statistics, dataset.remarks.copy())

    def declare(self, name: str | None, dataset: Dataset) -> None:
        if self.most_rows and len(dataset) > self.most_rows:
            step = -(-len(dataset) // self.most_rows)
            dataset = Dataset(
                dataset.name, dataset.table, dataset.positions[::step], dataset.structure
            )
        self.last = dataset
        if name is not None:
            self.tables[name] = dataset

    def update(self, old: Dataset, new: Dataset) -> None:
        self.tables = {name: new if each is old else each for name, each in self.tables.items()}
        self.last = new if self.last is old else self.last
        for outside in self._outside:
            outside.dataset = new if outside.dataset is old else outside.dataset

    def read(self, name: str | None, file: str, folder: Path | None, options: ReadOptions) -> Table:
        """The table of a `data` statement, unless one of its name was given from outside."""
        for outside in self._outside:
            if outside.is_named and outside.name == name:
                outside.is_used = True
                return self._table_of(outside, options)
        if re.match(r"\w\w+://|[\\/]{2}", file) or "\0" in file:
            hint = "a spec opens no connection: save the table, and give its path"
            raise EvalspecError(f"`{file}` is not the path of a local file", hint=hint)
        path = (folder or Path()) / file
        if self._root and not Path(os.path.realpath(path)).is_relative_to(self._root.resolve()):
            hint = "keep the table inside the project, or name a wider one with `--root`"
            raise EvalspecError(f"`{file}` leads outside the project", hint=hint)
        return self._read_once(path, options)

    def _read_once(self, path: Path, options: ReadOptions) -> Table:
        key = os.path.realpath(path), options
        if key not in self._read:
            self.files.append(path)
            self._read[key] = self.reader(path, options, self.mentioned)
        return self._read[key]

    def _table_of(self, outside: _Outside, options: ReadOptions) -> Table:
        if not _is_path(outside.given):
            return from_frame(outside.given, outside.name)
        return self._read_once(Path(outside.given), options)

    def _dataset_of(self, outside: _Outside) -> Dataset:
        if outside.dataset is None:
            table = self._table_of(outside, ReadOptions())
            outside.dataset = Dataset(table.name, table, np.arange(table.rows))
        return outside.dataset

    def has(self, name: str) -> bool:
        return name in self.tables or any(each.name == name for each in self._outside)

    def named(self, name: nodes.Name) -> Dataset:
        return self._using(self._find(name))

    def dataset_for(self, statement: nodes.Statement, columns: Sequence[Node] = ()) -> Dataset:
        return self._using(self._choose(statement, columns))

    def _using(self, dataset: Dataset) -> Dataset:
        if not len(dataset):
            raise EvalspecError(f"{dataset.name} has no rows", hint="give it some rows")
        table = dataset.table
        rows = table.rows if table else len(dataset)
        record = TableRecord(dataset.name, rows, lambda: table.sha256 if table else None)
        self.used.setdefault(table or dataset.name, record)
        return dataset

    def _find(self, name: nodes.Name) -> Dataset:
        if name.text in self.tables:
            return self.tables[name.text]
        for outside in self._outside:
            if outside.name == name.text:
                outside.is_used = True
                with pointing_at(name.span):
                    return self._dataset_of(outside)
        known = [*self.tables, *(each.name for each in self._outside)]
        hint = f'declare it above, as in `data {name.text} = "file.csv"`'
        hint = suggest(name.text, known, "the named tables are") if known else hint
        raise EvalspecError(f"no table named `{name.text}`", name.span, hint)

    def _choose(self, statement: nodes.Statement, columns: Sequence[Node]) -> Dataset:
        if using := statement.clause("using"):
            assert isinstance(using[0], nodes.Name)
            return self._find(using[0])
        if self.last is not None:
            return self.last
        if not self._outside:
            hint = 'put `data "file.csv"` above it, or give a table with `--data` or `data=`'
            raise EvalspecError(NO_TABLE, statement.span, hint)
        outside = self._outside[0] if len(self._outside) == 1 else self._holding(statement, columns)
        outside.is_used = True
        return self._dataset_of(outside)

    def _is_table(self, outside: _Outside) -> bool:
        """An empty DataFrame elsewhere in a notebook must not fail a spec."""
        return not (isinstance(outside.given, pd.DataFrame) and outside.given.empty)

    def _names_of(self, outside: _Outside) -> tuple[str, ...]:
        """A query elsewhere in a notebook must not be run just to see its columns."""
        is_unread = outside.dataset is None and not _is_path(outside.given)
        names = lazy_names(outside.given) if is_unread else None
        return self._dataset_of(outside).names if names is None else names

    def _holding(self, statement: nodes.Statement, columns: Sequence[Node]) -> _Outside:
        """The one table from outside that has all the statement's columns."""
        wanted = _column_names(statement, columns)
        lacking = {
            outside: [name for name in wanted if not _has(self._names_of(outside), name)]
            for outside in [*filter(self._is_table, self._outside)] or self._outside
        }
        complete = [outside for outside, absent in lacking.items() if not absent]
        if len(complete) > 1:
            names = listed([f"`{each.name}`" for each in complete])
            hint = f"pick one with `using {complete[0].name}`"
            if isinstance(statement, nodes.Let):
                hint = f'pick one above it with `data {complete[0].name} = "file"`'
            raise EvalspecError(f"the tables {names} all have these columns", statement.span, hint)
        if not complete:
            nearest = min(lacking, key=lambda each: len(lacking[each]))
            table = nearest.dataset.name if nearest.dataset else nearest.name
            error = hints.unknown_column(lacking[nearest][0], table, self._names_of(nearest))
            message = f"no table has all of this statement's columns: {error.message}"
            raise EvalspecError(message, error.span, error.hint)
        return complete[0]

    @property
    def unused_files(self) -> list[str]:
        """Files that were given from outside in vain. A notebook's spare DataFrames are normal."""
        unused = (each.given for each in self._outside if not each.is_used)
        return [Path(given).name for given in unused if _is_path(given)]


def _is_path(given: Given) -> bool:
    return isinstance(given, str | os.PathLike)


def _has(names: tuple[str, ...], name: nodes.Name) -> bool:
    try:
        return name.text == "pi" or match_name(name.text, names) is not None
    except EvalspecError:  # It has two, which binding will report if this table is the one.
        return True


def _column_names(statement: nodes.Statement, columns: Sequence[Node]) -> list[nodes.Name]:
    # A bare name after an analysis's word, or after `by`, is a statistic, a criterion or a scheme.
    is_analysis = isinstance(statement, nodes.Analysis)
    pending: list[Node] = [
        *(part for part in statement.parts if not (is_analysis and isinstance(part, nodes.Name))),
        *(part for word in ("from", "where", "with") for part in statement.clause(word)),
        *columns,
    ]
    for call in statement.clause("by"):
        pending += (part for part in call.parts if isinstance(part, nodes.Keyword))
    found: list[nodes.Name] = []
    while pending:
        node = pending.pop()
        if isinstance(node, nodes.Name):
            found.append(node)
        elif isinstance(node, nodes.NameRange):
            found += [node.first, node.last]
        elif not isinstance(node, nodes.Keyword) or node.name.text in _COLUMN_OPTIONS:
            pending += node.parts
    return found[::-1]


def _outside_tables(data: OutsideData) -> list[_Outside]:
    if data is None:
        return []
    if isinstance(data, Mapping):
        pairs: list[tuple[str | None, Given]] = [(str(name), each) for name, each in data.items()]
    elif isinstance(data, list | tuple):
        pairs = [each if isinstance(each, tuple) else (None, each) for each in data]
    else:
        pairs = [(None, data)]
    found: list[_Outside] = []
    for name, given in pairs:
        if not _is_path(given) and not is_frame(given):
            message = (
                "a table must be a frame of pandas, polars, Arrow or DuckDB, "
                f"or a path, not {type(given).__name__}"
            )
            raise EvalspecError(message, hint="convert it with `pandas.DataFrame(…)`")
        default = Path(given).name.partition(".")[0] if _is_path(given) else "data"
        if name and any(each.is_named and each.name == name for each in found):
            raise EvalspecError(f"two tables are given the name `{name}`", hint="rename one")
        found.append(_Outside(name or default, name is not None, given))
    return found
