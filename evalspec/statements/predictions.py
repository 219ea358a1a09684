"""Predictions with their intervals, as every statement that makes any reports them."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from evalspec.arrays import Floats
from evalspec.expressions import tree
from evalspec.learners.transform import Transform
from evalspec.plan.candidates import Entry
from evalspec.plan.formulas.routes import route
from evalspec.plan.rows.frame import ModelFrame
from evalspec.results.common import finite


@dataclass(frozen=True)
class Bounded:
    """Values, and the ends of an interval about each; NaN where there is none."""

    estimate: Floats
    lower: Floats
    upper: Floats

    def at(self, row: int) -> dict[str, float | None]:
        return {name: finite(values[row]) for name, values in vars(self).items()}


@dataclass(frozen=True)
class PredictedValues:
    """On the scale of the response as it was written."""

    new: Bounded  # With the interval for a new observation.
    mean: Bounded  # With that for its expected value.
    # The column that a response such as `log(price)` transforms, and `new` on its scale. Undoing
    # a transform keeps quantiles and not means, so the estimate there is a median.
    original_name: str | None = None
    original: Bounded | None = None

    @classmethod
    def of(cls, new: Bounded, mean: Bounded, entry: Entry, frame: ModelFrame) -> "PredictedValues":
        base, steps = route(entry.response.factor.value)
        if not steps or entry.response.levels or not isinstance(base, tree.Source | tree.Defined):
            return cls(new, mean)
        if not (transform := Transform(steps)).is_monotone(frame.column(base).values):
            return cls(new, mean)
        estimate, *ends = (transform.inverse(each) for each in asdict(new).values())
        return cls(new, mean, base.name, Bounded(estimate, np.minimum(*ends), np.maximum(*ends)))

    def json_of(self, row: int) -> dict[str, Any]:
        """One item of a result's `predictions`."""
        means = {f"mean_{end}": self.mean.at(row)[end] for end in ("lower", "upper")}
        original = {"original": self.original.at(row)} if self.original else {}
        return self.new.at(row) | means | original

    def columns(self) -> dict[str, Floats]:
        """For a DataFrame."""
        original = vars(self.original) if self.original else {}
        means = {"mean_lower": self.mean.lower, "mean_upper": self.mean.upper}
        return vars(self.new) | means | {f"original_{k}": each for k, each in original.items()}
