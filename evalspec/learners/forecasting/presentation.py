"""A series and its regressors as pandas objects, for the statsmodels results that users get."""

import numpy as np
import pandas as pd

from evalspec.arrays import Ints
from evalspec.design.matrix import Matrix
from evalspec.learners.family import AnyTarget
from evalspec.resampling.calendar import Clock


def as_pandas(
    target: AnyTarget, matrix: Matrix, clock: Clock, rows: Ints, response: str
) -> tuple[pd.Series, pd.DataFrame]:
    """With a line for every step, by date where pandas knows the dates' frequency."""
    encoding, steps = matrix.encoding, clock.steps[rows]
    built = encoding.build(encoding.design.inputs, len(target.y))
    y = target.y if built.offset is None else target.y - built.offset
    every = np.arange(steps[0], steps[-1] + 1)
    index: pd.Index = pd.RangeIndex(len(every))
    if clock.calendar.is_date and clock.calendar.is_regular:
        seconds = (clock.calendar.times_at(every) * 86_400).round()
        dates = pd.DatetimeIndex(pd.to_datetime(seconds, unit="s"), freq="infer")
        index = dates if dates.freq else index
    series = pd.Series(y[rows], steps, name=response).reindex(every).set_axis(index)
    regressors = pd.DataFrame(built.values[rows], steps, list(encoding.names))
    return series, regressors.reindex(every, fill_value=0.0).set_axis(index)
