"""A pandas DataFrame as a table. Parquet and Stata files come this way too."""

from __future__ import annotations

import hashlib
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from evalspec import limits
from evalspec.arrays import Floats
from evalspec.column import Column
from evalspec.results.common import Note
from evalspec.tables.cells import read_cells, without_codes
from evalspec.tables.dates import in_utc
from evalspec.tables.numbers import EXACT_INTEGERS, infinite
from evalspec.tables.options import ReadOptions
from evalspec.tables.plain import days_from_1970
from evalspec.tables.reading import ColumnContext, Reading, written
from evalspec.tables.table import Table

if TYPE_CHECKING:
    import pandas as pd

_WIDE = 100  # From this many columns, making a Series of each costs more than copying them all.


def from_frame(frame: pd.DataFrame, name: str) -> Table:
    """The frame's columns and named index. The frame is never modified."""
    return FrameTable(frame, name, name, ReadOptions())


class FrameTable(Table):
    def __init__(
        self,
        frame: pd.DataFrame,
        name: str,
        file: str,
        options: ReadOptions,
        file_hash: str | None = None,
        notes: tuple[Note, ...] = (),
    ) -> None:
        limits.CELLS.check(frame.size)
        self._frame = frame if file_hash else _snapshot(frame)
        self._file_hash = file_hash
        names = tuple(map(_label, frame.columns.tolist()))
        self._index_levels = _index_levels(frame.index, names)
        index = tuple(self._index_levels)
        super().__init__(name, file, names + index, len(frame), options, index, notes)

    @property
    def sha256(self) -> str:
        return self._file_hash or self._content_hash

    def _locate(self, row: int, file: str) -> str:
        if self._file_hash:
            return f"row {row + 1} of {file}"
        return f"row {row + 1} (index {_label(self._frame.index[row])} of {file})"

    def _read(self, position: int, context: ColumnContext) -> Reading:
        context = replace(context, in_memory=self._file_hash is None)
        if position in self._wide_floats and not context.options.missing and not context.declared:
            return _numbers(self._wide_floats[position], context)
        return _read_series(self._series(position), context)

    def _series(self, position: int) -> pd.Series:
        if position < self._frame.shape[1]:
            return self._frame.iloc[:, position]
        level = self._index_levels[self.names[position]]
        return self._frame.index.get_level_values(level).to_series()

    @cached_property
    def _wide_floats(self) -> dict[int, Floats]:
        positions = np.flatnonzero(self._frame.dtypes.to_numpy() == np.dtype(float)).tolist()
        if len(positions) < _WIDE:
            return {}
        run = slice(positions[0], positions[-1] + 1)  # Unlike a list, a slice makes no copy.
        floats = self._frame.iloc[:, run if run.stop - run.start == len(positions) else positions]
        return dict(zip(positions, floats.to_numpy().T, strict=True))

    @cached_property
    def _content_hash(self) -> str:
        digest = hashlib.sha256(ascii(self.names).encode())
        for position in range(len(self.names)):
            values = self._wide_floats.get(position)
            values = self._series(position).to_numpy() if values is None else values
            if values.dtype.kind == "O":
                digest.update(ascii(values.tolist()).encode())
            else:
                digest.update(values.dtype.str.encode() + values.tobytes())
        return digest.hexdigest()


def _snapshot(frame: pd.DataFrame) -> pd.DataFrame:
    """A copy that the caller's later edits do not reach. From pandas 3, an edit makes its own."""
    import pandas as pd

    return frame.copy(deep=pd.__version__.startswith("2."))


def _label(label: object) -> str:
    if isinstance(label, tuple):  # Of a MultiIndex.
        return " ".join(filter(None, map(_label, label)))
    return label if isinstance(label, str) else written(label)


def _index_levels(index: pd.Index, taken: tuple[str, ...]) -> dict[str, int]:
    """The levels of the index that can serve as columns, by name. Unnamed dates are `index`."""
    if index.name is None and index.inferred_type in ("datetime64", "period"):
        index = index.rename("index")
    named = {_label(name): level for level, name in enumerate(index.names) if name is not None}
    return {name: level for name, level in named.items() if name not in taken}


def _read_series(series: pd.Series, context: ColumnContext) -> Reading:
    import pandas as pd

    if isinstance(series.dtype, pd.CategoricalDtype) and context.declared != "numbers":
        return _categories(series, context)
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.to_timestamp()
    kind = "O" if context.declared == "text" else series.dtype.kind
    if kind == "M":
        return _dates(pd.DatetimeIndex(series), context)
    if kind == "m":
        days = (pd.TimedeltaIndex(series) / pd.Timedelta(days=1)).to_numpy()
        return Reading(Column("number", days), (context.note("durations", "is read in days"),))
    if kind in "biuf":
        plain = series.dtype == np.float64
        values = series.to_numpy() if plain else series.to_numpy(dtype=float, na_value=np.nan)
        if kind == "b":
            return Reading(Column("boolean", values))
        # As written cells, long identifiers stay apart and codes for missing keep their spelling.
        long = kind != "f" and (np.abs(values) >= EXACT_INTEGERS).any()
        if not long and not _has_codes(values, context):
            return _numbers(values, context)
    return read_cells(_cells(series, context), context)


def _has_codes(values: Floats, context: ColumnContext) -> bool:
    if not context.options.missing:
        return False
    kept = without_codes(Column("number", values), context).values
    return not np.array_equal(kept, values, equal_nan=True)


def _numbers(values: Floats, context: ColumnContext) -> Reading:
    if (unbounded := np.isinf(values)).any():
        row = int(unbounded.argmax())
        raise infinite(str(values[row]), context, row)
    return Reading(Column("number", values))


def _categories(series: pd.Series, context: ColumnContext) -> Reading:
    labels = [_label(category) for category in series.cat.categories.tolist()]
    missing = {"", *(context.options.missing or ())}
    levels = tuple(label for label in dict.fromkeys(labels) if label not in missing)
    position = {level: place for place, level in enumerate(levels)}
    # The code of a missing value is -1, which finds the last entry.
    values = np.array([*(position.get(label, np.nan) for label in labels), np.nan])
    codes = series.cat.codes.to_numpy()
    cells = None
    if len(levels) < len(labels):
        cells = pa.chunked_array([pa.array([*labels, ""]).take(codes.astype(int) % len(values))])
    return Reading(Column("text", values[codes], levels), cells=cells)


def _dates(moments: pd.DatetimeIndex, context: ColumnContext) -> Reading:
    """Dates by their own clock, unless a change of that clock would reorder or merge them."""
    local = days_from_1970(moments.tz_localize(None).to_numpy())
    if moments.tz is not None:
        utc = days_from_1970(moments.tz_convert(None).to_numpy())
        order = np.argsort(utc)
        if ((np.diff(utc[order]) > 0) & (np.diff(local[order]) <= 0)).any():
            return Reading(Column("date", utc), (in_utc(context),))
    return Reading(Column("date", local))


def _cells(series: pd.Series, context: ColumnContext) -> pa.ChunkedArray:
    """Any values as the cells that a file would have for them."""
    import pandas as pd

    values: Any
    if isinstance(series.dtype, pd.StringDtype) and series.dtype.storage != "python":
        values = pa.array(series)
    else:
        pairs = zip(series.astype(object).tolist(), series.isna().tolist(), strict=True)
        mark = context.options.decimal
        values = pa.array(["" if absent else written(value, mark) for value, absent in pairs])
    return (
        pa.chunked_array(values if isinstance(values, pa.ChunkedArray) else [values])
        .cast(pa.large_string())
        .fill_null("")
    )
