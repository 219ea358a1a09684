"""A table whose columns are converted on first use, so that unused ones cannot fail a spec."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from evalspec.arrays import Ints
from evalspec.column import Column
from evalspec.errors import EvalspecError, suggest
from evalspec.results.common import Note
from evalspec.tables.idle import idle_notes
from evalspec.tables.names import match_name
from evalspec.tables.options import ReadOptions
from evalspec.tables.reading import (
    CellError,
    ColumnContext,
    NestedError,
    Reading,
    quoted,
    tidy,
)

# What pandas and R call an index after a round trip through a file.
_SAVED_INDEX = re.compile(r"Unnamed: 0(\.\d+)*|__index_level_\d+__|\.\.\.1|row[._]?names")
_PERHAPS_INDEX = ("index", "level_0")


class Table(ABC):
    _in_memory = False

    def __init__(
        self,
        name: str,
        file: str,
        names: tuple[str, ...],
        rows: int,
        options: ReadOptions,
        labels: tuple[str, ...],
        notes: tuple[Note, ...],
        skipped: str = "",
    ) -> None:
        self.skipped = skipped  # For an error about a name: which lines were not the header.
        self.name = name
        self._file = file  # With its folders, as errors name it.
        self.names = names
        self.rows = rows
        self._options = options
        self._labels = labels
        self._notes = notes
        self._positions = {column: position for position, column in enumerate(names)}
        self._counts = Counter(names)
        self._readings: dict[str, Reading] = {}
        self._declared = {self._find(column): "numbers" for column in options.numbers}
        self._declared |= {self._find(column): "text" for column in options.text}

    @property
    @abstractmethod
    def sha256(self) -> str:
        """The hash of the file's bytes, or of a DataFrame's content."""

    @abstractmethod
    def _locate(self, row: int, file: str) -> str:
        """As `locate`, under this name for the table."""

    @abstractmethod
    def _read(self, position: int, context: ColumnContext) -> Reading:
        """Convert one column, or raise a CellError that has its row."""

    @abstractmethod
    def _stored(self, position: int) -> pa.ChunkedArray:
        """One column before any conversion: text, numbers or booleans."""

    def as_read(self) -> pa.Table:
        """Every column before any conversion, so none can fail. A text file's are not copied."""
        return pa.table([self._stored(at) for at in range(len(self.names))], list(self.names))

    def locate(self, row: int) -> str:
        """Where a person finds the row at this position, which counts from 0."""
        return self._locate(row, self.name)

    def column(self, name: str) -> Column:
        """The column of exactly this name. Its values must not be written to."""
        return self._reading(name).column

    def notes(self, name: str) -> tuple[Note, ...]:
        """What a statement that uses the column must report. All columns share the table's."""
        return self._notes + self._reading(name).notes + self._idle_options

    @cached_property
    def _idle_options(self) -> tuple[Note, ...]:
        """Notes for what the options list in vain, which is most often a slip of the pen."""
        # The columns in use are the likeliest to have a match, which ends the search.
        places = sorted(range(len(self.names)), key=lambda at: self.names[at] not in self._readings)
        return idle_notes(self._options, self.name, lambda: self._searched(places))

    def _searched(self, places: list[int]) -> Iterator[pa.ChunkedArray]:
        """Whatever an option could match in these columns."""
        return map(self._stored, places)

    def holds_lists(self, name: str) -> bool:
        """Whether the column's cells are lists or records, which no model can use."""
        try:
            self._reading(name)
        except EvalspecError as error:
            return isinstance(error, NestedError)
        return False

    def missing_spellings(self, name: str, rows: Ints) -> tuple[str, ...]:
        """How the missing cells among these rows were written; "" for an empty one."""
        reading = self._reading(name)
        absent = rows[np.isnan(reading.column.values[rows])]
        if not len(absent):
            return ()
        if reading.cells is None:
            return ("NaN",)
        return tuple(sorted(set(map(tidy, reading.cells.take(absent).unique().to_pylist()))))

    @cached_property
    def row_labels(self) -> tuple[str, ...]:
        """The columns that only name the rows, which the `.` of a formula skips."""
        saved = [name for name in self.names if _SAVED_INDEX.fullmatch(name)]
        reset = [
            name for name in self.names[:3] if name in _PERHAPS_INDEX and self._counts_rows(name)
        ]
        return tuple(dict.fromkeys([*self._labels, *saved, *reset]))

    def _counts_rows(self, name: str) -> bool:
        """Whether the column could be the row numbers of a filtered or shuffled table."""
        try:
            values = self.column(name).values
        except EvalspecError:
            return False
        return bool(np.all((values >= 0) & (values % 1 == 0))) and len(set(values)) == self.rows

    def _find(self, written: str) -> str:
        name = match_name(written, self.names)
        if name is None:
            message = f"{self.name} has no column named `{written}`{self.skipped}"
            raise EvalspecError(message, hint=suggest(written, self.names, "it has"))
        return name

    def _reading(self, name: str) -> Reading:
        if name in self._readings:
            return self._readings[name]
        if self._counts[name] > 1:
            places = [str(place) for place, other in enumerate(self.names, 1) if other == name]
            raise EvalspecError(
                f"the column name `{name}` is repeated in {self._file}, "
                f"as columns {places[0]} and {places[1]}",
                hint="rename one of them",
            )
        context = ColumnContext(name, self._options, self._declared.get(name), self._in_memory)
        try:
            reading = self._read(self._positions[name], context)
        except CellError as error:
            where = self._locate(error.row, self._file)
            message = f"column `{name}` has {quoted(error.cell)} in {where}"
            raise EvalspecError(f"{message}, {error.problem}", hint=error.hint) from None
        if reading.column.values.flags.writeable:
            values = reading.column.values.view()
            values.flags.writeable = False
            reading = replace(reading, column=replace(reading.column, values=values))
        self._readings[name] = reading
        return reading
