"""`average`: candidates' predictions, averaged by Akaike weights (Burnham and Anderson, 2002)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from evalspec.arrays import Floats
from evalspec.design.encoding import Design
from evalspec.errors import FitError
from evalspec.learners.family import AnyTarget
from evalspec.learners.fit import Fit, Likelihood
from evalspec.learners.learner import Learner, numerical_failures
from evalspec.learners.prediction import NewRows, Prediction
from evalspec.resampling.samples import Sample
from evalspec.results.exhibits import Exhibit, Listing, ListingColumn

_NEGLIGIBLE = 1e-12  # A candidate of less weight is not kept, nor asked to predict.
_MOST_LISTED = 20


@dataclass(frozen=True, eq=False)
class Average(Learner):
    options: tuple[Learner, ...]
    labels: tuple[str, ...]
    design: Design  # Of all the options' terms.
    target: AnyTarget
    criterion: str
    penalty: Callable[[Likelihood], float]

    def fit(self, sample: Sample) -> Fit:
        """As in `choose`, a candidate that cannot be fitted or scored is out of the running."""
        fits, scores = {}, np.full(len(self.options), np.inf)
        failure = f"no candidate has a score by `{self.criterion}`"
        for index, option in enumerate(self.options):
            try:
                with numerical_failures():
                    fits[index] = option.fit(sample)
                    scores[index] = self._score(fits[index])
            except FitError as error:
                failure = str(error)
        if (best := scores.min()) == np.inf:
            raise FitError(failure)
        weights = np.where(scores == best, 1.0, np.exp((best - scores) / 2))
        kept = [
            index for index in np.argsort(scores, kind="stable") if weights[index] > _NEGLIGIBLE
        ]
        members = {self.labels[index]: fits[index] for index in kept}
        shares = weights[kept] / weights[kept].sum()
        return _AverageFit(self.target, sample, None, self, members, shares)

    def _score(self, fit: Fit) -> float:
        likelihood = fit.likelihood
        assert likelihood is not None
        if likelihood.is_perfect:
            return -np.inf
        score = -2 * likelihood.log_likelihood + self.penalty(likelihood)
        return np.inf if fit.separated or np.isnan(score) else score


@dataclass(frozen=True, eq=False)
class _AverageFit(Fit):
    learner: Average
    members: dict[str, Fit]  # By label, the weightiest first.
    weights: Floats

    @property
    def design(self) -> Design:
        return self.learner.design

    def predict(self, rows: NewRows) -> Prediction:
        centre, unseen = np.zeros(()), np.zeros(rows.n, dtype=bool)
        for fit, weight in zip(self.members.values(), self.weights, strict=True):
            own = fit.predict(rows)
            centre = centre + weight * own.centre
            if own.unseen is not None:
                unseen |= own.unseen
        return Prediction(centre, unseen)

    def exhibits(self, level: float) -> Iterator[Exhibit]:
        pairs = zip(self.members, self.weights.tolist(), strict=True)
        rows: list[dict[str, str | float]] = [{"label": a, "weight": b} for a, b in pairs]
        rest = self.weights[_MOST_LISTED:].sum()
        yield Listing(
            "weights",
            f"Akaike weights, by `{self.learner.criterion}`",
            [
                ListingColumn("label", "Candidate", "name"),
                ListingColumn("weight", "weight", "percent"),
            ],
            rows[:_MOST_LISTED],
            f"The other candidates share {rest:.1%}." if rest else "",
            f"The candidate `{rows[0]['label']}` has the most weight, {self.weights[0]:.0%}.",
        )
