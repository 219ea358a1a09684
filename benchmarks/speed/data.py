"""Seeded tables. A size is always stated by the job that uses the table."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow.csv
from scipy import signal, special


def predictors(rows: int, columns: int, rng: np.random.Generator) -> pd.DataFrame:
    """Columns `x1`, `x2`, …, each pair correlated at 0.2."""
    x = np.sqrt(0.8) * rng.normal(size=(rows, columns)) + np.sqrt(0.2) * rng.normal(size=(rows, 1))
    return pd.DataFrame(x, columns=[f"x{j + 1}" for j in range(columns)])


def signal_of(x: pd.DataFrame) -> np.ndarray:
    """Up to ten slopes that alternate and shrink; any further column is noise."""
    order = np.arange(min(10, x.shape[1]))
    return x.to_numpy()[:, order] @ (0.8 * (-0.8) ** order)


def regression(rows: int, columns: int, folds: int = 10, binary: bool = False) -> pd.DataFrame:
    """Predictors, `y` and a shuffled `fold`, which `.` leaves out when a spec names it."""
    rng = np.random.default_rng(1)
    x = predictors(rows, columns, rng)
    eta = signal_of(x)
    y = rng.binomial(1, special.expit(eta)) if binary else eta + rng.normal(size=rows)
    rest = pd.DataFrame({"y": y, "fold": rng.permutation(rows) % folds})
    return pd.concat([x, rest], axis="columns")


def survey(rows: int, columns: int = 5) -> pd.DataFrame:
    """`regression`, with a response for each family and a column for each kind of structure."""
    rng = np.random.default_rng(2)
    table = regression(rows, columns)
    eta = signal_of(table.filter(regex="^x"))
    mean = np.exp(0.5 + eta / 2)
    utility = np.outer(eta, [0, 1, -1]) + rng.gumbel(size=(rows, 3))
    return table.assign(
        event=rng.binomial(1, special.expit(eta)),
        kind=utility.argmax(axis=1),
        visits=rng.poisson(mean),
        claims=rng.negative_binomial(2, 2 / (2 + mean)),
        cost=rng.gamma(4, mean / 4),
        curve=np.sin(2 * table["x1"]) + rng.normal(size=rows),
        patchy=table["x1"].mask(rng.random(rows) < 0.1),
        w=rng.uniform(0.5, 2, rows),
        arm=rng.integers(2, size=rows),
        clinic=rng.permutation(rows) % min(200, rows // 10),
        town=rng.permutation(rows) % min(500, rows // 10),
        day=np.arange(rows),
    )


def curve(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(3)
    x = rng.uniform(-2, 2, rows)
    y = np.sin(2 * x) + rng.normal(size=rows)
    return pd.DataFrame({"x": x, "y": y, "fold": rng.permutation(rows) % 10})


def portfolio(rows: int) -> pd.DataFrame:
    returns = np.random.default_rng(4).multivariate_normal([0, 0], [[1, 0.5], [0.5, 1.25]], rows)
    return pd.DataFrame(returns, columns=["X", "Y"])


def series(rows: int) -> pd.DataFrame:
    """An AR(1) series `y` with φ = 0.5."""
    noise = np.random.default_rng(5).normal(size=rows)
    return pd.DataFrame({"y": 0.2 + signal.lfilter([1], [1, -0.5], noise)})


def saved(table: pd.DataFrame, name: str) -> Path:
    """The table as a CSV or Parquet file, in a folder that goes when the process ends."""
    path = Path(scratch().name) / name
    if path.suffix == ".parquet":
        table.to_parquet(path)
    else:
        # Writing a million rows with pandas would take longer than all the reading.
        options = pyarrow.csv.WriteOptions(quoting_style="none")
        pyarrow.csv.write_csv(pyarrow.Table.from_pandas(table.round(4)), path, options)
    return path


@cache
def scratch() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="evalspec-benchmarks-")
