"""Files and DataFrames as tables of typed columns."""

from evalspec.tables.files import read_table
from evalspec.tables.frames import from_frame
from evalspec.tables.names import loose, match_name
from evalspec.tables.options import READ_OPTIONS, ReadOptions, read_options
from evalspec.tables.table import Table

__all__ = [
    "READ_OPTIONS",
    "ReadOptions",
    "Table",
    "from_frame",
    "loose",
    "match_name",
    "read_options",
    "read_table",
]
