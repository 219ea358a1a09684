"""Arrow columns as a table: Parquet and Arrow files, and the frames of polars and DuckDB."""

import base64
import hashlib
from collections.abc import Callable, Collection
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evalspec import limits
from evalspec.column import level_order
from evalspec.errors import EvalspecError
from evalspec.tables.options import ReadOptions
from evalspec.tables.reading import ColumnContext, NestedError, Reading, as_damage
from evalspec.tables.series import read_series, stored_series
from evalspec.tables.table import Table

_MOST_READS, _READ_CELLS = 100, 2**18
# As floats, the whole numbers of a column with gaps could lose digits.
_DTYPES = {
    pa.int64(): pd.Int64Dtype(),
    pa.uint64(): pd.UInt64Dtype(),
    pa.bool_(): pd.BooleanDtype(),
    pa.large_string(): pd.StringDtype("pyarrow"),
}


class ArrowTable(Table):
    """A column is fetched when it is first used, so a wide file costs only what a spec reads."""

    def __init__(
        self,
        schema: pa.Schema,
        rows: int,
        fetch: Callable[[str], pa.ChunkedArray],
        file: str,
        options: ReadOptions,
        file_hash: str | None = None,
        ordered: Collection[str] = (),
    ) -> None:
        """`ordered` are dictionaries that have an order, although their type does not say so."""
        limits.CELLS.check(rows)
        self._fetch, self._file_hash, self._ordered = fetch, file_hash, ordered
        self._in_memory = file_hash is None
        from_pandas = schema.pandas_metadata or {}
        self._dtypes = {
            each.get("field_name"): each["numpy_type"] for each in from_pandas.get("columns", ())
        }
        index = from_pandas.get("index_columns", ())
        self._ranges = {
            str(each["name"]): range(each["start"], each["stop"], each["step"])
            for each in index
            if isinstance(each, dict) and each["name"] not in (None, *schema.names)
            if len(range(each["start"], each["stop"], each["step"])) == rows
        }
        self._fields = [*schema, *(pa.field(name, pa.int64()) for name in self._ranges)]
        names = tuple(
            "index" if self._is_dated_index(field) and "index" not in schema.names else field.name
            for field in self._fields
        )
        labels = tuple(
            name
            for name, field in zip(names, self._fields, strict=True)
            if field.name in index or name in self._ranges
        )
        brief = Path(file).name if file_hash else file
        super().__init__(brief, file, names, rows, options, labels, ())

    def _is_dated_index(self, field: pa.Field) -> bool:
        is_dated = self._dtypes.get(field.name, "").startswith(("datetime", "period"))
        return is_dated and field.name == "__index_level_0__"

    @property
    def sha256(self) -> str:
        return self._file_hash or self._content_hash

    @cached_property
    def _content_hash(self) -> str:
        digest = hashlib.sha256(ascii(self.names).encode())
        for position in range(len(self.names)):
            values = self._stored(position).to_pandas()
            digest.update(pd.util.hash_pandas_object(values, index=False).to_numpy().tobytes())
        return digest.hexdigest()

    def _locate(self, row: int, file: str) -> str:
        return f"row {row + 1} of {file}"

    def _read(self, position: int, context: ColumnContext) -> Reading:
        if pa.types.is_nested(_storage(self._fields[position].type)):
            raise NestedError(context.name, self._file)
        limits.CELLS.check(self.rows * (len(self._readings) + 1))
        return read_series(self._series(position), context)

    def _stored(self, position: int) -> pa.ChunkedArray:
        return stored_series(self._series(position))

    def _series(self, position: int) -> pd.Series:
        field = self._fields[position]
        if field.name in self._ranges:
            return pd.Series(self._ranges[field.name])
        with as_damage(self._file, "a table"):
            column = self._fetch(field.name)
            column.validate(full=True)
            if len(column) != self.rows:
                raise ValueError(f"column `{field.name}` is not as long as the table")
            column = column.cast(_storage(column.type))
            if (dtype := self._dtypes.get(field.name, "")).startswith("period"):
                return pd.Series(pd.PeriodDtype(dtype).__from_arrow__(column))
            if pa.types.is_dictionary(field.type):
                return _categories(column, field.type.ordered or field.name in self._ordered)
            return _in_pandas(column)


def _storage(kind: pa.DataType) -> pa.DataType:
    return kind.storage_type if isinstance(kind, pa.BaseExtensionType) else kind


def _in_pandas(column: pa.ChunkedArray) -> pd.Series:
    kind = column.type
    if pa.types.is_decimal(kind):  # By way of its digits, 0.1 is the float that a file gives.
        column = column.cast(pa.large_string())
        column = column.cast(pa.float64()) if kind.scale else column
    elif pa.types.is_string(kind) or pa.types.is_string_view(kind):
        column = column.cast(pa.large_string())
    elif pa.types.is_time(kind):
        column = column.cast(pa.time64("ns")).cast(pa.int64()).cast(pa.duration("ns"))
    elif pa.types.is_interval(kind):
        spans = (each and _timedelta(*each) for each in column.to_pylist())
        return pd.Series(list(spans), dtype="timedelta64[us]")
    return column.to_pandas(types_mapper=_DTYPES.get, date_as_object=False)


def _timedelta(months: int, days: int, nanoseconds: int) -> pd.Timedelta:
    """A month is 30 days, as in DuckDB's own arithmetic."""
    return pd.Timedelta(days=30 * months + days, nanoseconds=nanoseconds)


def _categories(column: pa.ChunkedArray, is_ordered: bool) -> pd.Series:
    """An unordered dictionary lists its values as the writer met them, which means nothing."""
    if not pa.types.is_dictionary(column.type):  # Parquet restores only dictionaries of text.
        column, is_ordered = pc.dictionary_encode(column), False
    whole = column.cast(pa.dictionary(pa.int32(), column.type.value_type)).combine_chunks()
    values = whole.dictionary.to_pylist()
    levels = [value for value in dict.fromkeys(values) if value is not None and value == value]
    if not is_ordered:
        levels.sort(key=lambda value: level_order(value) if isinstance(value, str) else value)
    position = {level: place for place, level in enumerate(levels)}
    codes = np.array([*(position.get(value, -1) for value in values), -1])
    return pd.Series(
        pd.Categorical.from_codes(codes[whole.indices.fill_null(-1).to_numpy()], levels)
    )


def read_parquet(source: pa.NativeFile, file: str, options: ReadOptions, sha256: str) -> Table:
    from pyarrow.parquet import ParquetFile

    # In nanoseconds, which is the default, Spark's and Impala's dates past 2262 would wrap.
    parquet = ParquetFile(source, coerce_int96_timestamp_unit="us")
    schema = parquet.schema_arrow
    if written := (parquet.metadata.metadata or {}).get(b"ARROW:schema"):
        original = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(written)))
        categories = {each.name: each for each in original if pa.types.is_dictionary(each.type)}
        schema = pa.schema([categories.get(each.name, each) for each in schema], schema.metadata)

    def read(places: range) -> pa.Table:
        return parquet.read([names[place] for place in places], use_threads=False)

    names, rows = schema.names, parquet.metadata.num_rows
    return ArrowTable(schema, rows, _by_name(read, names, rows), file, options, sha256)


def read_arrow(source: pa.NativeFile, file: str, options: ReadOptions, sha256: str) -> Table:
    schema = pa.ipc.open_file(source).schema

    def read(places: range) -> pa.Table:
        only = pa.ipc.IpcReadOptions(included_fields=list(places))
        return pa.ipc.open_file(source, options=only).read_all()

    rows = len(read(range(1)))
    return ArrowTable(schema, rows, _by_name(read, schema.names, rows), file, options, sha256)


def _by_name(
    read: Callable[[range], pa.Table], names: list[str], rows: int
) -> Callable[[str], pa.ChunkedArray]:
    """Each read passes over the whole schema, so a wide file's columns come with neighbours."""
    step = max(1, min(len(names) // _MOST_READS, _READ_CELLS // max(1, rows)))
    places = {name: place for place, name in enumerate(names)}

    @lru_cache(maxsize=1)
    def block(start: int) -> pa.Table:
        return read(range(len(names))[start : start + step])

    return lambda name: block(places[name] // step * step).column(name)


def collect(frame: Any, name: str) -> Table:
    """A lazy frame is run once and whole, since two runs need not give rows in the same order."""
    import narwhals as nw

    try:
        wrapped = nw.from_native(frame)
        enums = {column for column, kind in wrapped.collect_schema().items() if kind == nw.Enum}
        table = (wrapped.collect() if isinstance(wrapped, nw.LazyFrame) else wrapped).to_arrow()
    except Exception as error:  # Each library has its own errors for a query that fails.
        reason = str(error).partition("\n")[0]
        raise EvalspecError(f"cannot read {name}: {reason}", hint="mend its query") from error
    return ArrowTable(table.schema, len(table), table.column, name, ReadOptions(), ordered=enums)
