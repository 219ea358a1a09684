"""Files that are awkward to read, beside pandas."""

from pathlib import Path

import numpy as np
import pandas as pd

from evalspec.tables import ReadOptions, read_table
from speed import data
from speed.job import Job, Peer

_USED = ["y", "x1", "x2"]


def _with_line_break() -> Path:
    path = data.saved(data.regression(1_000_000, 10).assign(remark="none"), "remarks.csv")
    path.write_bytes(path.read_bytes().replace(b",none\n", b',"two\nlines"\n', 1))
    return path


def _wide_parquet() -> Path:
    return data.saved(data.regression(20_000, 1200), "wide.parquet")


def _last_row(path: Path) -> list[float]:
    table = read_table(path, ReadOptions())
    return [table.column(name).values[-1] for name in _USED]


def _by_pandas(frame: pd.DataFrame) -> np.ndarray:
    return frame[_USED].to_numpy()[-1]


JOBS = (
    Job(
        "csv-line-break",
        "1,000,000 × 13",
        _with_line_break,
        _last_row,
        (Peer("pandas.read_csv", lambda path: _by_pandas(pd.read_csv(path))),),
        allowance=4,
    ),
    Job(
        "wide-parquet",
        "3 columns of 20,000 × 1,200",
        _wide_parquet,
        _last_row,
        (Peer("pandas.read_parquet", lambda path: _by_pandas(pd.read_parquet(path))),),
    ),
)
