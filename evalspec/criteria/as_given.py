"""A bare metric, such as `by auc`: every row tests predictions that were made elsewhere."""

from dataclasses import dataclass

from evalspec.criteria.criterion import Assessment, from_rows
from evalspec.criteria.in_sample import InSample, own_rows
from evalspec.learners.fit import Fit


@dataclass(frozen=True, kw_only=True, eq=False)
class AsGiven(InSample):
    held_out = True

    def on_all_rows(self, fitted: Fit) -> list[Assessment]:
        return from_rows(self.metrics, own_rows(fitted), fitted.sample.rows, inflation=1.0)
