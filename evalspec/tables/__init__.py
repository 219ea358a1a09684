"""Files and DataFrames as tables of typed columns."""

from evalspec.tables.files import read_table
from evalspec.tables.frames import AnyFrame, from_frame, is_frame, lazy_names
from evalspec.tables.names import loose, match_name
from evalspec.tables.options import READ_OPTIONS, ReadOptions, read_options
from evalspec.tables.table import Table

__all__ = [
    "READ_OPTIONS",
    "AnyFrame",
    "ReadOptions",
    "Table",
    "from_frame",
    "is_frame",
    "lazy_names",
    "loose",
    "match_name",
    "read_options",
    "read_table",
]
