"""A linear predictor as a `Fit`: each answer comes from the module whose job it is."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from evalspec.arrays import Floats
from evalspec.expressions.evaluate import Values
from evalspec.learners.fit import Fit, Remark
from evalspec.learners.inference import Inference
from evalspec.learners.linear import goodness
from evalspec.learners.linear.inference import LinearInference
from evalspec.learners.linear.predictor import LinearPredictor
from evalspec.learners.linear.remarks import remarks_on
from evalspec.learners.linear.replicates import lined_up
from evalspec.results.common import Outcome, Residuals

_MOST_SERIES = 20  # Beyond so many columns, more tell little about the rows' dependence.


@dataclass(frozen=True, eq=False)
class LinearFit(LinearPredictor):
    @cached_property
    def inference(self) -> Inference | None:
        is_regular = len(self.kept) and not (self.penalty or self.separated or self.is_perfect)
        return LinearInference(self) if is_regular else None

    def aligned(self, reference: Fit) -> Floats:
        if isinstance(reference, LinearPredictor):
            return lined_up(self, reference).ravel()
        return super().aligned(reference)

    def explained(self) -> float:
        return goodness.explained(self)

    def statistics(self) -> dict[str, float]:
        return goodness.statistics(self)

    def residuals(self) -> Residuals | None:
        return goodness.residuals(self)

    def score_series(self) -> Iterator[Floats]:
        if not (self.is_perfect or self.separated):
            scores = self.scores()
            for score in scores:
                columns = self.kept[: _MOST_SERIES // len(scores) + 1]
                yield from (score * self.matrix.training[:, column] for column in columns)

    def remarks(self) -> Iterator[Remark]:
        return remarks_on(self)

    def library_model(
        self, outcome: Outcome, covariance: Floats | None, inputs_of: Callable[[Any], Values]
    ) -> Any:
        # It brings pandas, without which a worker process starts much sooner.
        from evalspec.learners.linear.presentation import as_statsmodels

        if self.penalty is not None:
            return None
        return as_statsmodels(self, outcome, covariance, inputs_of)
