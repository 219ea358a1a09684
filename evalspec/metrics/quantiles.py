"""The loss that a quantile minimises (Koenker and Bassett 1978)."""

from functools import partial

from evalspec.arrays import Floats
from evalspec.metrics.metric import Metric, Tested


def check_loss(residuals: Floats, tau: float) -> Floats:
    return residuals * (tau - (residuals < 0))


def _pinball(tau: float, tested: Tested) -> Floats:
    return check_loss(tested.observed - tested.predicted, tau)


def pinball_at(tau: float) -> Metric:
    return Metric("pinball", "pinball loss", partial(_pinball, tau), ("numbers",))


PINBALL = pinball_at(0.5)  # The planner gives it the candidates' own quantile.
