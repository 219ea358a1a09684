"""The one interface that every candidate has, and the fits that it gives a batch of samples."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.errors import FitError
from evalspec.learners.fitted import Fitted, Target
from evalspec.resampling.samples import RowSets, Sample, Samples


class Learner(ABC):
    target: Target

    @abstractmethod
    def fit(self, sample: Sample) -> Fitted:
        """Learn from this sample alone. Raises `FitError` where that cannot be done."""

    def fit_many(self, samples: Samples) -> "Fits":
        """The answers of `fit`. A learner that can share work between samples does it here."""
        return Fits(self, samples)

    def leave_one_out(self, sample: Sample) -> Floats | None:
        """Each row's prediction from the others, where a formula gives it; else NaN, or None."""
        return None

    def is_quick(self, rows: int) -> bool:
        """Whether a batch of samples costs little more than one, and so should not be split up."""
        return True

    @property
    def choices(self) -> tuple[str, ...]:
        """Every term that can be among a fit's `selected`."""
        return ()

    def settle(self, sample: Sample) -> "Learner":
        """This learner with the choices that it makes on `sample` fixed: the leak, on purpose."""
        return self


@dataclass(frozen=True, eq=False)
class Unfit(Learner):
    """A candidate that is known beforehand to fail."""

    target: Target
    reason: str

    def fit(self, sample: Sample) -> Fitted:
        raise FitError(self.reason)


class Fits:
    """A learner's fits to a batch, made one at a time as they are asked for."""

    def __init__(self, learner: Learner, samples: Samples) -> None:
        self.learner, self.samples = learner, samples
        self._made: dict[int, Fitted] = {}

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> Fitted:
        """Raises `FitError` for a sample that could not be fitted."""
        if index not in self._made:
            self._made[index] = self._fit(index)
        return self._made[index]

    def _fit(self, index: int) -> Fitted:
        return self.learner.fit(self.samples[index])

    @property
    def singles(self) -> Ints:
        """The samples whose `Fitted` must be consulted. The others are regular in every way."""
        return np.arange(len(self))

    def predict(self, rows: RowSets) -> Floats:
        """Each fit's predictions for its own set of rows, end to end."""
        return np.concatenate([self[index].predict(rows[index]) for index in range(len(self))])
