"""A linear predictor as a `Fit`: each answer comes from the module whose job it is."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from evalspec.arrays import Bools, Floats
from evalspec.factored import built, selected
from evalspec.learners.counts import count_exhibits
from evalspec.learners.fit import Account, Fit, Remark
from evalspec.learners.linear import goodness
from evalspec.learners.linear.glm import draw_responses
from evalspec.learners.linear.inference import LinearInference, space_of_kept
from evalspec.learners.linear.predictor import LinearPredictor
from evalspec.learners.linear.remarks import remarks_on
from evalspec.learners.linear.replicates import lined_up
from evalspec.learners.linear.space import statsmodels_fit
from evalspec.learners.linear.with_statsmodels import Estimates
from evalspec.results.common import Residuals
from evalspec.results.exhibits import Exhibit

_MOST_SERIES = 20  # Beyond so many columns, more tell little about the rows' dependence.


@dataclass(frozen=True, eq=False)
class LinearFit(LinearPredictor):
    by_statsmodels: Estimates | None = field(default=None, kw_only=True)

    @property
    def _is_regular(self) -> bool:
        return bool(len(self.kept)) and not (self.penalty or self.separated or self.is_perfect)

    def finished(self) -> "LinearFit":
        if self.by_statsmodels or not self._is_regular:
            return self
        slopes, found = statsmodels_fit(space_of_kept(self), self.target, self.theta, self.slopes)
        return replace(self, slopes=slopes, by_statsmodels=found)

    @cached_property
    def inference(self) -> LinearInference | None:
        if self.separated and not self.penalty:
            limit = LinearInference(self._twin(), None)
            return None if limit.is_infinite.all() else limit
        fit = self.finished()
        return LinearInference(fit._twin(), fit.by_statsmodels) if fit.by_statsmodels else None

    @property
    def _infinite(self) -> Bools:
        """Predictors × the reported columns: the estimates that separation leaves without limit."""
        found = np.zeros((len(self.slopes), len(self.columns)), dtype=bool)
        if self.separated:
            own = self.inference.is_infinite.reshape(len(found), -1) if self.inference else True
            found[:, np.isin(self.columns, self.kept)] = own
        return found

    def aligned(self, reference: Fit) -> Floats:
        if isinstance(reference, LinearPredictor):
            return lined_up(self, reference, self._infinite).ravel()
        return super().aligned(reference)

    def explained(self) -> float:
        return goodness.explained(self)

    def statistics(self) -> dict[str, float]:
        return goodness.statistics(self)

    def residuals(self) -> Residuals | None:
        return goodness.residuals(self)

    def score_series(self) -> Iterator[Floats]:
        if not (self.is_perfect or self.separated):
            scores, x = self.scores(), self.matrix.training
            for score in scores:
                columns = self.kept[: _MOST_SERIES // len(scores) + 1]
                yield from (score * built(selected(x, slice(at, at + 1)))[:, 0] for at in columns)

    def simulate(self, rng: np.random.Generator) -> Floats:
        weights, theta = self.sample.weights, self.theta
        return draw_responses(self.target, rng, self.means, weights, self.dispersion, theta)

    @cached_property
    def dispersion(self) -> float:
        figures = self.statistics()
        return figures["sigma"] ** 2 if "sigma" in figures else figures.get("dispersion", 1.0)

    def remarks(self) -> Iterator[Remark]:
        return remarks_on(self, self._infinite.ravel())

    def exhibits(self, level: float) -> Iterator[Exhibit]:
        if self.target.family.response == "count" and not self.target.transform:
            fitted = self.predict_at(self.sample.positions)
            yield from count_exhibits(self.y, self.sample.pick(self.sample.weights), fitted)

    def library_model(self, account: Account) -> Any:
        # It brings statsmodels, without which a worker process starts much sooner.
        from evalspec.learners.linear.presentation import as_statsmodels

        if self.penalty is not None or not len(self.kept):
            return None
        return as_statsmodels(self, self.inference, account)
