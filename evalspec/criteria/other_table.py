"""`test(table)`: scores the fit to all rows on the rows of another table."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from evalspec.arrays import Floats
from evalspec.criteria.criterion import (
    Assessment,
    Criterion,
    from_rows,
    tested,
)
from evalspec.expressions.evaluate import Values
from evalspec.learners.fit import Fit
from evalspec.learners.prediction import NewRows
from evalspec.metrics import Tested
from evalspec.resampling.samples import Rows, Sample


@dataclass(frozen=True, kw_only=True, eq=False)
class OtherTable(Criterion):
    held_out = True

    rows: Rows
    inputs: Values
    observed: Floats

    def scored(self, fitted: Fit) -> Tested:
        predicted = fitted.predict(NewRows(self.inputs, len(self.rows)))
        weights = np.ones(len(self.rows)) if self.rows.weights is None else self.rows.weights
        return tested(fitted.target, self.observed, predicted, weights, self.rows.numbers)

    def on_all_rows(self, fitted: Fit) -> list[Assessment]:
        inflation = 1 + len(self.rows) / fitted.sample.n
        return from_rows(self.metrics, self.scored(fitted), self.rows, inflation)

    def assess(self, whole: list[Assessment], gathered: Any, sample: Sample) -> list[Assessment]:
        return whole
