"""A search's models as Wald's approximation has them, which needs one fit and no more rows."""

from dataclasses import dataclass, field
from typing import NoReturn

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.learners.fit import Fit
from evalspec.learners.linear.submodels import FittedInFull, Stop


@dataclass(eq=False)
class QuadraticModels(FittedInFull):
    """A model's deviance is the Wald statistic of the terms that it leaves out of `whole`."""

    estimates: Floats
    covariance: Floats
    owners: Ints  # The term of each estimate.
    _current: Bools = field(init=False)

    @classmethod
    def about(cls, whole: Fit, labels: list[str]) -> "QuadraticModels | None":
        """`labels` are those of all the search's terms."""
        if whole.separated or not (whole.coefficients and (inference := whole.inference)):
            return None
        places = {label: at for at, label in enumerate(labels)}
        owners = np.array([places.get(term or "", -1) for term in whole.coefficients.terms])
        used = np.flatnonzero(owners >= 0)
        covariance = inference.covariance[np.ix_(used, used)]
        if not np.isfinite(covariance).all():  # One is aliased.
            return None
        return cls(inference.estimates[used], covariance, owners[used])

    def deviance(self, members: Bools) -> float:
        out = ~members[self.owners]
        lost = self.estimates[out]
        return float(lost @ np.linalg.solve(self.covariance[out][:, out], lost))

    def stop_at(self, members: Bools) -> Stop:
        self._current = members[0]
        deviance, parameters = self._figures(members)
        return Stop(members, deviance, parameters, np.ones(1, dtype=bool), _unfitted)

    def moved(self, movable: Bools) -> tuple[Floats, Floats]:
        deviance, parameters = self._figures(self._current ^ np.eye(movable.size, dtype=bool))
        return deviance[None], parameters[None]

    def _figures(self, models: Bools) -> tuple[Floats, Floats]:
        parameters = models[:, self.owners].sum(axis=1, dtype=float)
        return np.array([self.deviance(members) for members in models]), parameters


def _unfitted(index: int) -> NoReturn:
    raise NotImplementedError("an approximation has no fits")
