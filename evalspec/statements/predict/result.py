"""The result of `predict`."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from evalspec.arrays import Floats, Ints
from evalspec.column import Column
from evalspec.statements.marginal.question import QuestionResult
from evalspec.statements.predictions import PredictedValues
from evalspec.tables import Table, loose


@dataclass(frozen=True, kw_only=True, repr=False)
class PredictResult(QuestionResult):
    kind = "predict"

    values: PredictedValues = field(
        compare=False
    )  # Of several classes, the likeliest one's chance.
    chances: dict[str, Floats] = field(compare=False)  # Of each class, where there are over two.
    scatter: str | None  # Where the intervals for new values come from, for a sentence.
    columns: dict[str, Column] = field(compare=False)  # The predictors' values.
    source: str | None  # The name of the table of new rows; None for written values.
    source_table: Table | None = field(compare=False)
    positions: Ints = field(compare=False)  # Of the rows in that table.

    @property
    def table(self) -> pd.DataFrame:
        """The predictors and the predictions, by the row's position in its table."""
        given = {name: _as_series(column) for name, column in self.columns.items()}
        return self._beside(pd.DataFrame(given, range(len(self.positions))))

    @property
    def sheet(self) -> pd.DataFrame:
        """The predictions beside all their table's own columns, spelled as they were read."""
        if self.source is None or self.source_table is None:
            return self.table
        own = self.source_table.as_read()
        own = own if len(own) == len(self.positions) else own.take(self.positions)
        return self._beside(own.to_pandas(types_mapper=pd.ArrowDtype))

    def _beside(self, given: pd.DataFrame) -> pd.DataFrame:
        found: dict[str, Any] = {"class": self.classes} if self.chances else {}
        found |= {f"chance_{name}": values for name, values in self.chances.items()}
        figures = self.values.columns().items()
        found |= {k: each for k, each in figures if k == "estimate" or np.isfinite(each).any()}
        taken, prefix = set(map(loose, given.columns)), ""
        while not taken.isdisjoint(loose(prefix + name) for name in found):
            prefix += "predicted_"
        predicted = pd.DataFrame({prefix + name: each for name, each in found.items()}, copy=False)
        return pd.concat([given, predicted], axis=1).set_axis(self.positions)

    @property
    def classes(self) -> pd.Categorical:
        """Each row's likeliest class, where there are more than two."""
        codes = np.argmax(list(self.chances.values()), axis=0)
        codes[np.isnan(self.values.new.estimate)] = -1
        return pd.Categorical.from_codes(codes, pd.Index(self.chances))

    def label(self, row: int) -> str:
        """The written values that tell it from the others; else the row's number in its table."""
        if self.source is not None:
            return f"row {self.positions[row] + 1}"
        varied = [(name, each) for name, each in self.columns.items() if np.ptp(each.values)]
        columns = varied or list(self.columns.items())
        return ", ".join(f"{name} = {each.spell(each.values[row])}" for name, each in columns)


def _as_series(column: Column) -> Any:
    values = column.values
    if column.kind == "text":
        codes = np.where(np.isfinite(values), values, -1).astype(np.intp)
        return pd.Categorical.from_codes(codes, pd.Index(column.levels))
    if column.kind == "date":
        return pd.to_datetime((values * 86_400).round(), unit="s")
    return pd.array(values, dtype="boolean") if column.kind == "boolean" else values
