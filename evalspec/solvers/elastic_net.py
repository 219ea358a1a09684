"""The elastic-net penalty, and weighted least squares under it for several samples at once."""

from typing import NamedTuple

import numpy as np

from evalspec.arrays import Bools, Floats

# The share of the penalty by which a rough fit's gradients may be off. A path's penalties are
# some hundreds of times as far apart.
_ROUGH = 1e-4


class ElasticNet(NamedTuple):
    """mix·‖β‖₁ + (1 − mix)·‖β‖²/2, for the scaled columns that are penalised."""

    is_penalised: Bools
    inverse_scale: Floats  # Samples × columns. It is 0 for a column that a sample leaves out.
    mix: float

    def of(self, coefficients: Floats) -> Floats:
        inverse_scale = np.where(self.inverse_scale * self.is_penalised, self.inverse_scale, np.inf)
        scaled = np.abs(coefficients) / inverse_scale
        return (self.mix * scaled + (1 - self.mix) / 2 * scaled**2).sum(axis=1)


class Quadratic(NamedTuple):
    """Half of each sample's weighted squared errors, for a response z, in one of two forms.

    Without `weights`, `matrices` holds each X′WX and `responses` each X′Wz. With them, as suits
    more columns than rows, `matrices` holds the one X′ and `responses` each Wz.
    """

    matrices: Floats
    responses: Floats
    weights: Floats | None = None


class Descent:
    """Minimises quadratics under a penalty. Each call starts from the working sets of the last."""

    def __init__(self, net: ElasticNet, columns: Floats | None) -> None:
        """`columns` is X′, for quadratics that have weights."""
        from evalspec.solvers.descent import new_states

        columns = np.empty((0, 0)) if columns is None else columns
        norms = np.sqrt(np.vecdot(columns, columns))
        samples, width = net.inverse_scale.shape
        self._net, self._states = net, new_states(samples, width, columns.shape[1], norms)

    def path(
        self,
        quadratic: Quadratic,
        penalties: Floats,
        is_rough: Bools,
        start: Floats,
        is_wanted: Bools,
        is_reweighted: Bools,
    ) -> Floats:
        """Samples × falling penalties × columns: NaN where a fit fails, and 0 for one not wanted.

        A sample that is not reweighted must have the W that it had in the last call.
        """
        from evalspec.solvers.compiled import contiguous
        from evalspec.solvers.descent import descend

        (matrices, responses, weights), (is_penalised, inverse_scale, mix) = quadratic, self._net
        paths = np.zeros((len(start), len(penalties), len(is_penalised)))
        descend(
            contiguous(matrices),
            contiguous(responses),
            np.empty((len(start), 0)) if weights is None else contiguous(weights),
            contiguous(inverse_scale),
            contiguous(is_penalised, bool),
            float(mix),
            contiguous(penalties),
            np.where(is_rough, _ROUGH, 0.0),
            contiguous(start),
            self._states,
            np.flatnonzero(is_wanted),
            is_reweighted,
            paths,
        )
        return paths
