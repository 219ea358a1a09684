"""Parquet and Stata files, which store the type of each column."""

import io

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from evalspec import limits
from evalspec.host import ignoring_warnings
from evalspec.results.common import Note


def read_parquet(raw: bytes) -> pd.DataFrame:
    file = pyarrow.parquet.ParquetFile(pa.BufferReader(raw))
    limits.CELLS.check(file.metadata.num_rows * file.metadata.num_columns)
    # As floats, the whole numbers of a column with gaps could lose digits.
    nullable = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    table = file.read()
    table.validate(full=True)
    return table.to_pandas(types_mapper=nullable.get)


def read_stata(raw: bytes, name: str) -> tuple[pd.DataFrame, tuple[Note, ...]]:
    """Labelled values become levels, in the order of their codes."""
    with ignoring_warnings():
        codes = pd.read_stata(io.BytesIO(raw), convert_categoricals=False)
        try:
            frame = pd.read_stata(io.BytesIO(raw))
        except ValueError:
            why = f"{name} gives one label to several values, so values are read without labels."
            return codes, (Note("labels", why),)
    for column in frame.select_dtypes("category"):
        labelled = [isinstance(level, str) for level in frame[column].cat.categories]
        # Ages with one label, `refused`, are numbers with stray text and not forty levels.
        if not all(labelled):
            frame[column] = frame[column].astype(object)
    return frame, ()
