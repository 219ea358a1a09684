"""One typed column of a frame, or of a file that stores types."""

import datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from evalspec.arrays import Floats
from evalspec.column import Column
from evalspec.tables.cells import read_cells, without_codes
from evalspec.tables.dates import in_days, in_days_note, in_utc
from evalspec.tables.numbers import EXACT_INTEGERS, infinite
from evalspec.tables.plain import days_from_1970
from evalspec.tables.reading import ColumnContext, Reading, written


def label_of(label: object) -> str:
    if isinstance(label, tuple):  # Of a MultiIndex.
        return " ".join(filter(None, map(label_of, label)))
    return label if isinstance(label, str) else written(label)


def read_series(series: pd.Series, context: ColumnContext) -> Reading:
    if isinstance(series.dtype, pd.CategoricalDtype) and context.declared != "numbers":
        return _categories(series, context)
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.to_timestamp()
    kind = "O" if context.declared == "text" else series.dtype.kind
    if kind == "M":
        return _dates(pd.DatetimeIndex(series), context)
    if kind == "m":
        days = (pd.TimedeltaIndex(series) / pd.Timedelta(days=1)).to_numpy()
        return Reading(Column("number", days), (in_days_note(context),))
    if not context.declared and holds_only(series, datetime.time, datetime.timedelta):
        days = series.map(in_days, na_action="ignore").to_numpy(dtype=float, na_value=np.nan)
        return Reading(Column("number", days), (in_days_note(context),))
    if kind in "biuf":
        plain = series.dtype == np.float64
        values = series.to_numpy() if plain else series.to_numpy(dtype=float, na_value=np.nan)
        if kind == "b":
            return Reading(Column("boolean", values))
        # As written cells, long identifiers stay apart and codes for missing keep their spelling.
        long = kind != "f" and (np.abs(values) >= EXACT_INTEGERS).any()
        if not long and not _has_codes(values, context):
            return finite_numbers(values, context)
    return read_cells(_cells(series, context.options.decimal), context)


def holds_only(series: pd.Series, *kinds: type) -> bool:
    """Whether a column of Python objects has some of these kinds, and no others."""
    if series.dtype != object:
        return False
    present = series.dropna()
    return bool(len(present)) and all(isinstance(value, kinds) for value in present)


def stored_series(series: pd.Series) -> pa.ChunkedArray:
    """Numbers and booleans as they are, and anything else as text."""
    if series.dtype.kind in "biuf" and not isinstance(series.dtype, pd.SparseDtype):
        return pa.table({"": pa.array(series, from_pandas=True)}).column(0)
    if series.dtype.kind == "M" or isinstance(series.dtype, pd.CategoricalDtype):
        series = series.astype(pd.StringDtype("pyarrow"))  # Much sooner than cell by cell.
    return _cells(series, None)


def _has_codes(values: Floats, context: ColumnContext) -> bool:
    if not context.options.missing:
        return False
    kept = without_codes(Column("number", values), context).values
    return not np.array_equal(kept, values, equal_nan=True)


def finite_numbers(values: Floats, context: ColumnContext) -> Reading:
    if (unbounded := np.isinf(values)).any():
        row = int(unbounded.argmax())
        raise infinite([str(value) for value in pd.unique(values[unbounded])], context, row)
    return Reading(Column("number", values))


def _categories(series: pd.Series, context: ColumnContext) -> Reading:
    labels = [label_of(category) for category in series.cat.categories.tolist()]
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


def _cells(series: pd.Series, mark: str | None) -> pa.ChunkedArray:
    """Any values as the cells that a file would have for them."""
    values: Any
    if isinstance(series.dtype, pd.StringDtype) and series.dtype.storage != "python":
        values = pa.array(series)
    else:
        pairs = zip(series.astype(object).tolist(), series.isna().tolist(), strict=True)
        values = pa.array(["" if absent else written(value, mark) for value, absent in pairs])
    return (
        pa.chunked_array(values if isinstance(values, pa.ChunkedArray) else [values])
        .cast(pa.large_string())
        .fill_null("")
    )
