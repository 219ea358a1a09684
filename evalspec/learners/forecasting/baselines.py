"""The forecasts that any model should beat. All three are random walks."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.design.encoding import Design
from evalspec.errors import FitError
from evalspec.learners.family import AnyTarget
from evalspec.learners.forecasting.series import SeriesLearner, SeriesModel, alone
from evalspec.learners.learner import Learner
from evalspec.learners.special import SpecialKind


@dataclass(eq=False)
class Walk(SeriesModel):
    """Each value is that of `lag` steps before, plus any drift and an error."""

    y: Floats
    lag: int
    drifts: bool

    def __post_init__(self) -> None:
        self.parameters = int(self.drifts)
        self.drift = (self.y[-1] - self.y[0]) / (len(self.y) - 1) if self.drifts else 0.0

    def forecast(self, y: Floats, origins: Ints, steps: Ints) -> Floats:
        sources = self._sources(y, origins, steps)
        return np.where(sources >= 0, y[sources.clip(min=0)], np.nan) + self.drift * (
            steps - sources
        )

    def _sources(self, y: Floats, origins: Ints, steps: Ints) -> Ints:
        """The last value by each origin that is in the step's season; negative for none."""
        sources = origins - (origins - steps) % self.lag
        while (in_gap := (sources >= 0) & np.isnan(y[sources.clip(min=0)])).any():
            sources = sources - self.lag * in_gap
        return sources

    def variances(self, y: Floats, horizon: int) -> Floats:
        steps = len(y) + np.arange(horizon)
        walked = (steps - self._sources(y, np.full(horizon, len(y) - 1), steps)) / self.lag
        # The drift is itself a mean of the steps so far.
        return self._variance * walked * (1 + self.drifts * walked / max(1, len(self.y) - 1))

    @cached_property
    def _variance(self) -> float:
        errors = self.y[self.lag :] - self.y[: -self.lag] - self.drift
        return float(np.nansum(errors**2) / np.float64(np.isfinite(errors).sum() - self.drifts))

    def coefficients(self) -> dict[str, float]:
        return {"drift": self.drift} if self.drifts else {}

    def covariance(self) -> Floats | None:
        return np.array([[self._variance / (len(self.y) - 1)]]) if self.drifts else None


def _walk(name: str, y: Floats, _: Floats, period: int) -> Walk:
    lag = period if name == "snaive" else 1
    if len(y) < (needed := lag + (name == "drift")):
        raise FitError(f"`{name}` needs {needed} times to start from, and has {len(y)}")
    return Walk(y, lag, name == "drift")


NAIVE = partial(_walk, "naive")


def _learner(name: str, design: Design, target: AnyTarget, _: str) -> Learner:
    alone(design, name)
    return SeriesLearner(design, target, partial(_walk, name), NAIVE)


BASELINES = tuple(
    SpecialKind(
        name=name,
        description=description,
        families=("gaussian",),
        learner=partial(_learner, name),
        takes="nothing",
        noun=noun,
        offers=frozenset(),
        reads="seasons" if name == "snaive" else "series",
    )
    for name, description, noun in (
        ("naive", "forecasts the last value", "naive forecast"),
        ("snaive", "forecasts the last value of the same season", "seasonal naive forecast"),
        ("drift", "forecasts the last value plus the mean step so far", "random walk with drift"),
    )
)
