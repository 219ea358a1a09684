"""The one interface that every candidate has, and the fits that it gives a batch of samples."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.errors import FitError
from evalspec.learners.family import AnyTarget
from evalspec.learners.fit import Fit
from evalspec.learners.prediction import Prediction
from evalspec.learners.shortcuts import Shortcuts
from evalspec.resampling.samples import RowSets, Sample, Samples, batch_size
from evalspec.resampling.units import Units


class Learner(ABC):
    """Only `fit` must be written. The rest are for procedures, and for sharing work."""

    target: AnyTarget

    @abstractmethod
    def fit(self, sample: Sample) -> Fit:
        """Learn from this sample alone. Raises `FitError` where that cannot be done."""

    def fit_many(self, samples: Samples) -> "Fits":
        """The answers of `fit`. A learner that can share work between samples does it here."""
        return Fits(self, samples)

    def leave_one_out(self, sample: Sample) -> Prediction | None:
        """Each row's prediction without it or its group, by a formula; else NaN, or None."""
        return None

    def shortcuts(self, fit: Fit, units: Units) -> Shortcuts:
        """For a bootstrap of `fit`, which is this learner's on all rows."""
        return Shortcuts()

    def is_slow(self, rows: int) -> bool:
        """Whether a fit is worth a core of its own, however few its design's columns."""
        return False

    @property
    def python_seconds(self) -> float:
        """About how long one fit holds Python's lock, where that is known to stall threads."""
        return 0

    def shares_work(self, rows: int) -> bool:
        """Whether a batch of samples costs little more than one, and so should not be split up."""
        return False

    def batch_size(self, rows: int, width: int) -> int:
        """How many folds to fit at once, in a matrix of about this size."""
        return batch_size(rows) if self.shares_work(rows) else 1

    def least_cells(self, rows: int, width: int) -> int:
        """How many numbers one fit is sure to hold at once, for a design of this size."""
        return rows * width

    def copies_to_report(self, is_weighted: bool) -> int:
        """Of the design, for a fit with its standard errors and checks: itself, and its basis."""
        return 2

    @property
    def has_one_residual(self) -> bool:
        """Whether a row's score is its columns times one number.

        If so, standard errors under `time` build every column, with a row for each time.
        """
        return False

    @property
    def shared_moments(self) -> object | None:
        """Equal for rivals that need only one set of moments between them."""
        return None

    @property
    def choices(self) -> tuple[str, ...]:
        """Every term that can be among a fit's `selected`."""
        return ()

    def settle(self, sample: Sample) -> "Learner":
        """This learner with the choices that it makes on `sample` fixed: the leak, on purpose."""
        return self


def newton_cells(rows: int, width: int, predictors: int = 1) -> int:
    """Of a design, its orthonormal basis, and an information matrix with its factors."""
    return 2 * rows * width + 8 * (min(rows, width) * predictors) ** 2


@dataclass(frozen=True, eq=False)
class Unfit(Learner):
    """A candidate that is known beforehand to fail."""

    target: AnyTarget
    reason: str

    def fit(self, sample: Sample) -> Fit:
        raise FitError(self.reason)

    def shares_work(self, rows: int) -> bool:
        return True


@contextmanager
def numerical_failures() -> Iterator[None]:
    """A numerical routine that gives up fails one fit, not the run."""
    try:
        yield
    except (np.linalg.LinAlgError, ArithmeticError) as error:
        raise FitError(f"a numerical routine failed ({error})") from None


class Fits:
    """A learner's fits to a batch, made one at a time as they are asked for."""

    def __init__(self, learner: Learner, samples: Samples) -> None:
        self.learner, self.samples = learner, samples
        self._made: dict[int, Fit] = {}

    def __len__(self) -> int:
        return len(self.samples)

    def __iter__(self) -> Iterator[Fit]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> Fit:
        """Raises `FitError` for a sample that could not be fitted."""
        if index not in self._made:
            with numerical_failures():
                self._made[index] = self._fit(index)
        return self._made[index]

    def _fit(self, index: int) -> Fit:
        return self.learner.fit(self.samples[index])

    @property
    def singles(self) -> Ints:
        """The samples whose `Fit` must be consulted. The others are regular in every way."""
        return np.arange(len(self))

    def predict(self, rows: RowSets) -> Prediction:
        """Each fit's predictions for its own set of rows, end to end."""
        return Prediction.joined([each.predict_at(rows[index]) for index, each in enumerate(self)])

    def coefficients(self, reference: Fit) -> Floats:
        """Samples × the coefficients of the fit to all rows. The design must be frozen.

        A sample that failed is all NaN, and so is one that was separated, but for any estimates
        on which its fit can still draw inference.
        """
        assert reference.coefficients is not None
        known = reference.coefficients.values
        draws = np.full((len(self), len(known)), np.nan)
        for index in self.singles.tolist():
            with suppress(FitError):
                if not (fit := self[index]).separated or fit.inference:
                    draws[index] = fit.aligned(reference)
        draws[:, np.isnan(known)] = np.nan
        return draws

    def sound(self, among: Ints | None = None) -> Iterator[tuple[int, Fit]]:
        """The fits that neither failed nor were separated."""
        for index in range(len(self)) if among is None else among.tolist():
            with suppress(FitError):
                if not self[index].separated:
                    yield index, self[index]
