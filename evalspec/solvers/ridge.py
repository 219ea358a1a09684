"""What a ridge penalty has in closed form: its Gaussian fits, and its degrees of freedom."""

import numpy as np

from evalspec.arrays import Floats
from evalspec.solvers.elastic_net import ElasticNet

_JITTER = 1e-14  # Keeps a sample whose information has vanished from stopping its batch.


class Ridge:
    """Each sample's Gram matrix of the scaled columns, with the unpenalised ones projected out."""

    def __init__(self, grams: Floats, net: ElasticNet) -> None:
        self._net, free, penalised = net, ~net.is_penalised, net.is_penalised
        scaled = grams * net.inverse_scale[:, None] * net.inverse_scale[..., None]
        self._free_gram, overlap = scaled[:, free][..., free], scaled[:, free][..., penalised]
        diagonal = np.einsum("bii->bi", self._free_gram)
        diagonal += (diagonal == 0) + _JITTER * diagonal.max(axis=1, initial=0, keepdims=True)
        self._loadings = np.linalg.solve(self._free_gram, overlap)
        self._gram = scaled[:, penalised][..., penalised] - overlap.mT @ self._loadings

    def path(self, crossed: Floats, penalties: Floats) -> Floats:
        """Samples × penalties × columns, unscaled, from each sample's X′Wy."""
        penalised, inverse_scale, _ = self._net
        crossed = (crossed * inverse_scale)[:, None]
        gradient = crossed[..., penalised] - crossed[..., ~penalised] @ self._loadings
        eigenvalues, axes = np.linalg.eigh(self._gram)
        slopes = gradient @ axes / (eigenvalues.clip(min=0)[:, None] + penalties[:, None]) @ axes.mT
        path = np.empty((*slopes.shape[:2], len(penalised)))
        path[..., penalised] = slopes
        null = np.linalg.solve(self._free_gram, crossed[..., ~penalised].mT).mT
        path[..., ~penalised] = null - slopes @ self._loadings.mT
        return path * inverse_scale[:, None]

    def df(self, ridge: float) -> Floats:
        """The trace of each sample's hat matrix."""
        eigenvalues = np.linalg.eigvalsh(self._gram).clip(min=0)
        free = np.count_nonzero(self._net.inverse_scale[:, ~self._net.is_penalised], axis=1)
        return free + (eigenvalues / (eigenvalues + ridge)).sum(axis=1)
