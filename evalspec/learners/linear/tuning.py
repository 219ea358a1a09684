"""Shrinkage whose penalty is picked, from each sample, by scoring a path of them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from evalspec.arrays import Floats, take_rows
from evalspec.learners.learner import Fits, Learner
from evalspec.learners.linear.cohorts import Cohort
from evalspec.learners.linear.fit import LinearFit
from evalspec.learners.linear.procedure import PickedFits, Procedure
from evalspec.learners.linear.shrinkage import Shrinkage
from evalspec.learners.scorer import Ranking, Scorer
from evalspec.resampling.samples import RowSets, Sample, Samples
from evalspec.results.common import Trace
from evalspec.solvers.gram import GATHERED_CELLS


@dataclass(frozen=True, eq=False)
class Tuned(Procedure):
    """Has `scorer` pick the penalty: the best, or the largest that is near the best."""

    shrinks = True

    mix: float
    scorer: Scorer
    one_se: bool = False

    def shares_work(self, rows: int) -> bool:
        return False

    def fit_many(self, samples: Samples) -> Fits:
        # Each sample is the base of its own inner folds, whose moments are differences from its.
        return PickedFits(self, samples)

    def fit_member(self, cohort: Cohort, index: int) -> LinearFit:
        key = "tuning", self.scope.key, self.mix, self.scorer.label
        penalties, ranking = cohort.cache.get(key, lambda: self._rank(cohort))
        chosen = ranking.simplest if self.one_se else ranking.best
        fixed = self._at(float(penalties[chosen]))

        def trace() -> Trace:
            path = fixed.trace(cohort, index, penalties, chosen)
            path = replace(path, score_label=self.scorer.description)
            return replace(path, scores=ranking.values, score_errors=ranking.errors)

        return replace(fixed.fit_member(cohort, index), trace=trace)

    def settle(self, sample: Sample) -> Learner:
        return self._at(self.fit(sample).penalty or 0).settle(sample)

    def _at(self, penalty: float) -> Shrinkage:
        return Shrinkage(self.scope, self.target, self.engine, self.mix, penalty)

    def _rank(self, cohort: Cohort) -> tuple[Floats, Ranking]:
        shrunk = self._at(1)  # Any penalty has the same problem.
        penalties = shrunk.problem(cohort).penalised.grid()
        # The penalty is tuned on the scale that it shrinks, whatever scale rivals are compared on.
        target = replace(self.target, observed=self.target.y, transform=None)
        fit_path = partial(_PathFits, shrunk, penalties)
        return penalties, self.scorer.path(fit_path, target, cohort[0])


class _PathFits:
    """Rough fits at all the penalties, made for a whole cohort at once."""

    def __init__(self, learner: Shrinkage, penalties: Floats, samples: Samples) -> None:
        self._family, self._steps = learner.target.family, len(penalties)
        self._members = [learner.member(samples, fold) for fold in range(len(samples))]
        self._paths = {
            cohort: learner.problem(cohort).path(penalties, rough=True)
            for cohort in dict(self._members)
        }

    def predict(self, rows: RowSets) -> Floats:
        eta = np.empty((self._steps, len(rows.positions)))
        for fold, values in enumerate(self._held_out(rows)):
            cohort, index = self._members[fold]
            matrix, part = cohort.regression.matrix, eta[:, rows.part(fold)]
            part[:] = self._paths[cohort][index] @ values.T
            if matrix.offset is not None:
                part += matrix.offset[rows[fold]]
        return eta if self._family.is_least_squares else self._family.link.inverse(eta)

    def squared_errors(self, rows: RowSets) -> Floats | None:
        (cohort, path), *others = self._paths.items()
        if others or cohort.samples.removed is not rows:
            return None
        sums = cohort.squared_errors(path)
        return None if sums is None else sums.T

    def _held_out(self, rows: RowSets) -> Iterator[Floats]:
        """Each fold's rows of its matrix. Folds interleave, so one pass gathers them quickest."""
        matrices = [cohort.regression.matrix.values for cohort, _ in self._members]
        if len(self._paths) == 1 and len(rows.positions) * matrices[0].shape[1] <= GATHERED_CELLS:
            picked = rows.pick(matrices[0])
            return (picked[rows.part(fold)] for fold in range(len(rows)))
        return (take_rows(values, rows[fold]) for fold, values in enumerate(matrices))
