"""The one interface that every candidate has, and the fits that it gives a batch of samples."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.design.matrix import Matrix
from evalspec.errors import FitError
from evalspec.learners.linear.fit import LinearFit, Target
from evalspec.resampling.samples import RowSets, Sample, Samples, batch_size


class Squares(NamedTuple):
    """Each fit's weighted squared error on its own rows, found without predicting them."""

    sums: Floats
    slopes: Floats  # Of the learner's `shared_matrix`, from which the predictions can be made.


class Learner(ABC):
    target: Target

    @abstractmethod
    def fit(self, sample: Sample) -> LinearFit:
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

    def batch_size(self, rows: int, width: int) -> int:
        """How many folds to fit at once, in a matrix of about this size."""
        return batch_size(rows) if self.is_quick(rows) else 1

    def shared_matrix(self, root: Sample) -> Matrix | None:
        """The matrix of all rows, where the fits to other samples use it too."""
        return None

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

    def fit(self, sample: Sample) -> LinearFit:
        raise FitError(self.reason)


class Fits:
    """A learner's fits to a batch, made one at a time as they are asked for."""

    def __init__(self, learner: Learner, samples: Samples) -> None:
        self.learner, self.samples = learner, samples
        self._made: dict[int, LinearFit] = {}

    def __len__(self) -> int:
        return len(self.samples)

    def __iter__(self) -> Iterator[LinearFit]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> LinearFit:
        """Raises `FitError` for a sample that could not be fitted."""
        if index not in self._made:
            self._made[index] = self._fit(index)
        return self._made[index]

    def _fit(self, index: int) -> LinearFit:
        return self.learner.fit(self.samples[index])

    @property
    def singles(self) -> Ints:
        """The samples whose `LinearFit` must be consulted. The others are regular in every way."""
        return np.arange(len(self))

    def predict(self, rows: RowSets) -> Floats:
        """Each fit's predictions for its own set of rows, end to end."""
        return np.concatenate([each.predict(rows[index]) for index, each in enumerate(self)])

    def squares(self, rows: RowSets | Samples) -> Squares | None:
        """Only for least squares of the response as observed. None where moments will not do."""
        return None
