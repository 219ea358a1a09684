"""What searches and penalties share: they learn cohort by cohort, and predict together."""

from abc import abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from evalspec.arrays import Floats
from evalspec.design.matrix import Matrix, matrix_for
from evalspec.errors import FitError
from evalspec.learners.learner import Fits, Learner, Squares
from evalspec.learners.linear.cohorts import Cohort, Regression, alone, regression_for, sharing
from evalspec.learners.linear.fit import LinearFit, Target, predictions
from evalspec.learners.linear.scope import Scope
from evalspec.resampling.samples import RowSets, Sample, Samples, moments_batch_size

_FEW_TERMS = 100


@dataclass(frozen=True, eq=False)
class Procedure(Learner):
    shrinks: ClassVar[bool] = False

    scope: Scope
    target: Target
    engine: str

    @abstractmethod
    def fit_member(self, cohort: Cohort, index: int) -> LinearFit:
        """The fit to one sample. Work for the whole cohort is kept in the cohort's cache."""

    def fit(self, sample: Sample) -> LinearFit:
        return self.fit_member(*self.member(sample.alone, 0))

    def fit_many(self, samples: Samples) -> Fits:
        return _ProcedureFits(self, samples)

    @property
    def choices(self) -> tuple[str, ...]:
        return self.scope.labels(self.scope.is_inside)

    def is_quick(self, rows: int) -> bool:
        is_shared = self.engine == "auto" and self.scope.is_shared(self.shrinks)
        is_small = len(self.scope.is_inside) <= min(rows, _FEW_TERMS)
        return is_shared and is_small and self.target.family.is_least_squares

    def batch_size(self, rows: int, width: int) -> int:
        return moments_batch_size(rows, width) if self.is_quick(rows) else 1

    def member(self, samples: Samples, index: int) -> tuple[Cohort, int]:
        """A sample's cohort, and its position there."""
        scope, screened = self.scope, self.scope.is_screened
        key = "cohort", scope.design.key, self.target, screened
        if self.engine == "auto" and scope.is_shared(self.shrinks):
            members = samples.cache.get((key, self.shrinks), lambda: self._shared(samples))
            if index in members:
                return members[index]
        sample = samples[index]
        regression = regression_for(matrix_for(scope.design, sample), self.target)
        return sample.cache.get(key, lambda: alone(regression, screened)), 0

    def _shared(self, samples: Samples) -> dict[int, tuple[Cohort, int]]:
        root = samples.base.root
        regression = self.shared_regression(root)
        if regression is None or (samples.is_base and samples.base is root):
            return {}
        return {
            start + int(place): (cohort, index)
            for start, cohort in sharing(regression, samples, self.scope.is_screened, self.shrinks)
            for index, place in enumerate(cohort.places)
        }

    def shared_regression(self, root: Sample) -> Regression | None:
        key = "usable", self.scope.design.key, self.target
        return root.cache.get(key, lambda: self._regression(root))

    def shared_matrix(self, root: Sample) -> Matrix | None:
        regression = self.shared_regression(root)
        return regression.matrix if regression else None

    def _regression(self, root: Sample) -> Regression | None:
        with suppress(FitError):  # A row that spoils the matrix of all rows may be in no sample.
            return regression_for(matrix_for(self.scope.design, root), self.target)
        return None


class PickedFits(Fits):
    """Fits that differ in their terms. Those that have one matrix predict in one product."""

    def predict(self, rows: RowSets) -> Floats:
        fits = list(self)
        matrix, target = fits[0].matrix, fits[0].target
        if target.transform or any(each.matrix is not matrix or each.separated for each in fits):
            return super().predict(rows)
        return predictions(matrix, target, np.stack([each.slopes for each in fits]), rows)


class _ProcedureFits(PickedFits):
    learner: Procedure

    def _fit(self, index: int) -> LinearFit:
        return self.learner.fit_member(*self.learner.member(self.samples, index))

    def squares(self, rows: RowSets | Samples) -> Squares | None:
        cohort, fits = self.learner.member(self.samples, 0)[0], list(self)
        matrix = cohort.regression.matrix
        is_shared = not matrix.sample.parent and all(each.matrix is matrix for each in fits)
        if not (is_shared and cohort.has_grams):
            return None
        slopes = np.stack([each.slopes for each in fits])
        sums = cohort.regression.squared_errors(slopes, rows, self.samples.base)
        return None if sums is None else Squares(sums[:, 0], slopes)
