"""A monotone function of the response, and the way back from it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evalspec.arrays import Floats

_DIRECT_CELLS = 4_000_000
_CHEBYSHEV_DEGREE = 48


class _Operation(NamedTuple):
    forward: Callable[[Floats, float], Floats]
    inverse: Callable[[Floats, float], Floats]
    slope: Callable[[Floats, float], Floats | float]


def _root(z: Floats, power: float) -> Floats:
    if (1 / power).is_integer():
        return z ** (1 / power)
    if power % 2 == 1:
        return np.sign(z) * np.abs(z) ** (1 / power)
    return z.clip(min=0) ** (1 / power)


_OPERATIONS = {
    "add": _Operation(np.add, np.subtract, lambda y, c: 1),
    "multiply": _Operation(np.multiply, np.divide, lambda y, c: c),
    "power": _Operation(np.power, _root, lambda y, c: c * y ** (c - 1)),
    "log": _Operation(lambda y, _: np.log(y), lambda z, _: np.exp(z), lambda y, _: 1 / y),
    "exp": _Operation(lambda y, _: np.exp(y), lambda z, _: np.log(z), lambda y, _: np.exp(y)),
}


class Step(NamedTuple):
    operation: str
    constant: float = 0


@dataclass(frozen=True)
class Transform:
    steps: tuple[Step, ...]

    def is_monotone(self, y: Floats) -> bool:
        """Whether it can be undone for all these values: `y^2` cannot where y changes sign."""
        for operation, constant in self.steps:
            if operation in ("multiply", "power") and constant == 0:
                return False
            if operation == "power" and y.min() < 0 and (constant % 2 != 1 or constant < 0):
                return False
            y = _OPERATIONS[operation].forward(y, constant)
        return True

    def log_jacobian(self, y: Floats) -> Floats:
        total = np.zeros_like(y)
        for operation, constant in self.steps:
            total += np.log(np.abs(_OPERATIONS[operation].slope(y, constant)))
            y = _OPERATIONS[operation].forward(y, constant)
        return total

    def inverse(self, z: Floats) -> Floats:
        for operation, constant in reversed(self.steps):
            z = _OPERATIONS[operation].inverse(z, constant)
        return z

    def smeared(self, predicted: Floats, residuals: Floats, weights: Floats) -> Floats:
        """Duan's estimate: each prediction plus each training residual, undone and averaged."""
        shares = weights / weights.sum()
        bends = [step.operation for step in self.steps if step.operation not in ("add", "multiply")]
        if not bends:
            return self.inverse(predicted)
        if bends == ["log"]:
            return self.inverse(predicted + self._log_shift(residuals, shares))

        def average(points: Floats) -> Floats:
            return np.array([self.inverse(point + residuals) @ shares for point in points])

        known = predicted[np.isfinite(predicted)]
        span = known.min(initial=np.inf), known.max(initial=-np.inf)
        is_small = len(predicted) <= max(_CHEBYSHEV_DEGREE, _DIRECT_CELLS / len(residuals))
        if is_small or not span[0] < span[1]:
            return average(predicted)
        # The average is a smooth function of the prediction, so a few points determine it.
        return np.polynomial.Chebyshev.interpolate(average, _CHEBYSHEV_DEGREE, span)(predicted)

    def _log_shift(self, residuals: Floats, shares: Floats) -> float:
        """Under a logarithm, smearing moves every prediction by the same amount."""
        after = self.steps[[step.operation for step in self.steps].index("log") :]
        factor = np.prod([step.constant for step in after if step.operation == "multiply"])
        return factor * np.log(np.exp(residuals / factor) @ shares)
