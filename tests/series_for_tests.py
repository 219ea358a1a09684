"""A monthly table, R's answers for it, and short ways to run a spec on it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import evalspec

R = json.loads(Path(__file__).with_name("forecasts").joinpath("from_r.json").read_text())
N = len(R["y"])
DATES = pd.date_range("2010-01-01", periods=N + 12, freq="MS")
TABLE = pd.DataFrame({"date": DATES[:N], "y": R["y"], "z": R["z"], "x": R["x"][:N]})
for column in "yz":
    TABLE[f"{column}_gappy"] = TABLE[column].mask(TABLE.index.isin(R["gaps"]))
FUTURE = pd.DataFrame({"date": DATES[N:], "x": R["x"][N:]})


def results(spec, table=TABLE, options="", **given):
    data = {"past": table, "future": FUTURE}
    statement, _, rest = spec.partition(";")
    text = f"{statement} using past with time = date{options};{rest}"
    return evalspec.run(text, data, **{"jobs": 1} | given).results


def result(spec, table=TABLE, options="", **given):
    return results(spec, table, options, **given)[0]


def by_lags(y, lags, horizon, first=0):
    """The forecast of a regression on lags, the slow way."""
    rows = np.arange(max(first, *lags), len(y))
    x = np.column_stack([np.ones(len(rows)), *(y[rows - lag] for lag in lags)])
    slopes, path = np.linalg.lstsq(x, y[rows])[0], list(y)
    for _ in range(horizon):
        path.append(slopes @ [1, *(path[-lag] for lag in lags)])
    return path[-1]
