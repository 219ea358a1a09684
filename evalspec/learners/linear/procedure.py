"""What searches and penalties share: they learn cohort by cohort, and predict together."""

from abc import abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, cast

import numpy as np

from evalspec.design.indicators import factored_matrix_for
from evalspec.design.matrix import matrix_for
from evalspec.design.unbuilt import if_costly, unbuilt_terms
from evalspec.errors import FitError
from evalspec.learners.learner import Fits, Learner
from evalspec.learners.linear.cohorts import Cohort, Regression, alone, regression_for, sharing
from evalspec.learners.linear.fit import LinearFit
from evalspec.learners.linear.glm import GlmTarget
from evalspec.learners.linear.predictor import predictions
from evalspec.learners.linear.scope import Scope
from evalspec.learners.prediction import Prediction
from evalspec.resampling.samples import RowSets, Sample, Samples, moments_batch_size
from evalspec.solvers.paths import is_wide

_FEW_TERMS = 100  # With more, one sample is work enough for a batch.


@dataclass(frozen=True, eq=False)
class Procedure(Learner):
    shrinks: ClassVar[bool] = False

    scope: Scope
    target: GlmTarget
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

    @cached_property
    def unbuilt(self) -> int:
        """How many columns stay sparse. Searches and screens move among built ones."""
        if not self.shrinks or self.scope.is_screened or self.engine != "auto":
            return 0
        return sum(if_costly(unbuilt_terms(self.scope.design), len(self.target.y)).values())

    def least_cells(self, rows: int, width: int) -> int:
        return rows * (width - (0 if is_wide(rows, width) else self.unbuilt))

    def shares_work(self, rows: int) -> bool:
        is_shared = self.engine == "auto" and self.scope.is_shared(self.shrinks)
        is_small = len(self.scope.is_inside) <= min(rows, _FEW_TERMS)
        return is_shared and is_small and self.target.family.is_least_squares

    def copies_to_report(self, is_weighted: bool) -> int:
        if unbuilt_terms(self.scope.design):  # The terms that it picks are then fitted as sparse.
            return 1
        return 1 if self.shrinks and self.target.family.is_least_squares else 2

    def batch_size(self, rows: int, width: int) -> int:
        return moments_batch_size(rows, width) if self.shares_work(rows) else 1

    def member(self, samples: Samples, index: int) -> tuple[Cohort, int]:
        """A sample's cohort, and its position there."""
        scope, screened = self.scope, self.scope.is_screened
        key = "cohort", scope.design.key, self.target, screened, self.unbuilt
        if self.engine == "auto" and scope.is_shared(self.shrinks):
            members = samples.cache.get((key, self.shrinks), lambda: self._shared(samples))
            if index in members:
                return members[index]
        sample = samples[index]
        regression = self._regression(sample)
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
        def attempt() -> Regression | None:
            with suppress(FitError):  # A row that spoils all rows' matrix may be in no sample.
                return self._regression(root)
            return None

        return root.cache.get(("usable", self.scope.design.key, self.target, self.unbuilt), attempt)

    def _regression(self, sample: Sample) -> Regression:
        matrix = factored_matrix_for(self.scope.design, sample) if self.unbuilt else None
        if matrix is None or is_wide(*matrix.training.shape):
            matrix = matrix_for(self.scope.design, sample)
        return regression_for(matrix, self.target)


class PickedFits(Fits):
    """Fits that differ in their terms. Those that have one matrix predict in one product."""

    def predict(self, rows: RowSets) -> Prediction:
        fits = cast(list[LinearFit], list(self))
        matrix, target = fits[0].matrix, fits[0].target
        is_plain = not (target.transform or target.family.has_theta)
        if not is_plain or any(each.matrix is not matrix or each.separated for each in fits):
            return super().predict(rows)
        slopes = np.stack([each.slopes for each in fits])
        return Prediction(predictions(matrix, target, slopes, rows), matrix.unseen[rows.positions])


class _ProcedureFits(PickedFits):
    learner: Procedure

    def _fit(self, index: int) -> LinearFit:
        return self.learner.fit_member(*self.learner.member(self.samples, index))
