"""Shrinkage whose penalty is picked, from each sample, by scoring a path of them."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from evalspec.arrays import Floats
from evalspec.learners.cohorts import Cohort
from evalspec.learners.fitted import Fitted
from evalspec.learners.learner import Fits, Learner
from evalspec.learners.procedure import PickedFits, Procedure
from evalspec.learners.scorer import Ranking, Scorer
from evalspec.learners.shrinkage import Shrinkage
from evalspec.resampling.samples import RowSets, Sample, Samples
from evalspec.results.common import Trace


@dataclass(frozen=True, eq=False)
class Tuned(Procedure):
    """Has `scorer` pick the penalty: the best, or the largest that is near the best."""

    shrinks = True

    mix: float
    scorer: Scorer
    one_se: bool = False

    def is_quick(self, rows: int) -> bool:
        return False

    def fit_many(self, samples: Samples) -> Fits:
        # Each sample is the base of its own inner folds, whose moments are differences from its.
        return PickedFits(self, samples)

    def fit_member(self, cohort: Cohort, index: int) -> Fitted:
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
        penalties = self._at(0).problem(cohort).penalised.grid()
        # The penalty is tuned on the scale that it shrinks, whatever scale rivals are compared on.
        target = replace(self.target, observed=self.target.y, transform=None)
        return penalties, self.scorer.path(partial(self._predict, penalties), target, cohort[0])

    def _predict(self, penalties: Floats, train: Samples, tested: RowSets) -> Floats:
        fixed, eta = self._at(0), np.empty((len(penalties), len(tested.positions)))
        paths: dict[Cohort, Floats] = {}
        for fold in range(len(train)):
            cohort, index = self.member(train, fold)
            if cohort not in paths:
                paths[cohort] = fixed.problem(cohort).path(penalties, rough=True)
            matrix, rows, slopes = cohort.frame.matrix, tested[fold], paths[cohort][index]
            np.matmul(slopes, matrix.values.take(rows, axis=0).T, out=eta[:, tested.part(fold)])
            if matrix.offset is not None:
                eta[:, tested.part(fold)] += matrix.offset[rows]
        return eta if self.target.family.is_least_squares else self.target.family.link.inverse(eta)
