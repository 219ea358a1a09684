"""A frame in memory as a table: one of pandas directly, and any other by way of Arrow."""

import hashlib
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from evalspec import limits
from evalspec.arrays import Floats
from evalspec.errors import EvalspecError
from evalspec.tables.arrow import collect
from evalspec.tables.options import ReadOptions
from evalspec.tables.reading import ColumnContext, NestedError, Reading
from evalspec.tables.series import finite_numbers, holds_only, label_of, read_series, stored_series
from evalspec.tables.table import Table

AnyFrame: TypeAlias = Any  # Of pandas, polars (also lazy), Arrow or DuckDB.

# For so many columns of so few rows, making a Series of each costs more than copying them all.
_WIDE, _SHORT = 30, 50_000


def is_frame(value: object) -> bool:
    if isinstance(value, pd.DataFrame):
        return True
    from narwhals import dependencies as known

    kinds = known.is_polars_dataframe, known.is_polars_lazyframe, known.is_duckdb_relation
    return isinstance(value, pa.Table) or any(is_kind(value) for is_kind in kinds)


def lazy_names(frame: AnyFrame) -> tuple[str, ...] | None:
    """The columns of a query, found without running it. None for anything but a query."""
    if isinstance(frame, pd.DataFrame | pa.Table) or not is_frame(frame):
        return None
    import narwhals as nw

    try:
        wrapped = nw.from_native(frame)
        return tuple(wrapped.collect_schema()) if isinstance(wrapped, nw.LazyFrame) else None
    except Exception:  # A broken query elsewhere in a notebook must not fail a spec.
        return ()


def from_frame(frame: AnyFrame, name: str) -> Table:
    """The frame's columns and named index. The frame is never modified."""
    if isinstance(frame, pd.DataFrame):
        return FrameTable(frame, name, name, ReadOptions())
    if not is_frame(frame):
        raise EvalspecError(
            f"{name} must be a frame of pandas, polars, Arrow or DuckDB, "
            f"not {type(frame).__name__}",
            hint="convert it with `pandas.DataFrame(…)`",
        )
    return collect(frame, name)


class FrameTable(Table):
    def __init__(
        self,
        frame: pd.DataFrame,
        name: str,
        file: str,
        options: ReadOptions,
        file_hash: str | None = None,
    ) -> None:
        limits.CELLS.check(frame.size)
        self._frame = frame if file_hash else _snapshot(frame)
        self._file_hash, self._in_memory = file_hash, file_hash is None
        names = tuple(map(label_of, frame.columns.tolist()))
        self._index_levels = _index_levels(frame.index, names)
        index = tuple(self._index_levels)
        super().__init__(name, file, names + index, len(frame), options, index, ())

    @property
    def sha256(self) -> str:
        return self._file_hash or self._content_hash

    def _locate(self, row: int, file: str) -> str:
        if self._file_hash:
            return f"row {row + 1} of {file}"
        return f"row {row + 1} (index {label_of(self._frame.index[row])} of {file})"

    def _read(self, position: int, context: ColumnContext) -> Reading:
        if position in self._wide_floats and not context.options.missing and not context.declared:
            return finite_numbers(self._wide_floats[position], context)
        series = self._series(position)
        if holds_only(series, list, dict, set, np.ndarray):
            raise NestedError(context.name, self._file)
        return read_series(series, context)

    def _stored(self, position: int) -> pa.ChunkedArray:
        return stored_series(self._series(position))

    def _series(self, position: int) -> pd.Series:
        if position < self._frame.shape[1]:
            return self._frame.iloc[:, position]
        level = self._index_levels[self.names[position]]
        return self._frame.index.get_level_values(level).to_series()

    @cached_property
    def _wide_floats(self) -> dict[int, Floats]:
        positions = np.flatnonzero(self._frame.dtypes.to_numpy() == np.dtype(float)).tolist()
        if len(positions) < _WIDE or self.rows > _SHORT:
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
    return frame.copy(deep=pd.__version__.startswith("2."))


def _index_levels(index: pd.Index, taken: tuple[str, ...]) -> dict[str, int]:
    """The levels of the index that can serve as columns, by name. Unnamed dates are `index`."""
    if index.name is None and index.inferred_type in ("datetime64", "period"):
        index = index.rename("index")
    named = {label_of(name): level for level, name in enumerate(index.names) if name is not None}
    return {name: level for name, level in named.items() if name not in taken}
