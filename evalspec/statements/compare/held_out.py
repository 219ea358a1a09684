"""The predictions behind a comparison's held-out scores."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from evalspec.arrays import Floats, Ints
from evalspec.criteria.criterion import tested_in
from evalspec.criteria.held_out import CrossValidation, OtherTable
from evalspec.criteria.scoring import Scorecard, ScoringJob, score
from evalspec.errors import EvalspecError
from evalspec.learners.prediction import Prediction
from evalspec.metrics import Tested
from evalspec.resampling.samples import RowSets
from evalspec.statements.compare.plan import ComparePlan
from evalspec.statements.compare.result import Predictions
from evalspec.workers import one_blas_thread


@dataclass(frozen=True)
class HeldOut:
    plan: ComparePlan
    records: list[Scorecard]
    winner: int

    def has(self, criterion: int) -> bool:
        return isinstance(self.plan.criteria[criterion], CrossValidation | OtherTable)

    def is_kept(self, candidate: int, criterion: int) -> bool:
        return bool(getattr(self.records[candidate].gathered.get(criterion), "predictions", None))

    def tested(self, candidate: int, index: int) -> Tested:
        """A candidate's predictions under one criterion. They are made again if none were kept."""
        criterion, learner = self.plan.criteria[index], self.plan.learners[candidate]
        everything = self.plan.candidates.everything
        with one_blas_thread(), np.errstate(all="ignore"):
            if isinstance(criterion, OtherTable):
                return criterion.scored(learner.fit(everything))
            assert isinstance(criterion, CrossValidation)
            tally = self.records[candidate].gathered[index]
            if not tally.predictions:
                keeping = replace(criterion, keeps_predictions=True)
                width = self.plan.candidates.entries[candidate].width
                tally = score(ScoringJob([learner], [keeping], everything, width))[0].gathered[0]
            prediction = Prediction.joined(tally.predictions)
            return tested_in(everything, learner.target, self._rows(criterion), prediction)

    def _rows(self, criterion: CrossValidation) -> RowSets:
        """Those of every fold of every round."""
        return criterion.all_splits(self.plan.candidates.everything).tested

    def observed(self, index: int) -> Floats:
        """The response of each row that one criterion tests, as often as it does."""
        criterion, observed = self.plan.criteria[index], self.plan.learners[0].target.observed
        if isinstance(criterion, CrossValidation):
            return self._rows(criterion).pick(observed)
        return criterion.observed if isinstance(criterion, OtherTable) else observed

    def numbers(self, index: int) -> Ints:
        """Each prediction's row, as its position in the table."""
        criterion = self.plan.criteria[index]
        if isinstance(criterion, OtherTable):
            return criterion.rows.numbers
        assert isinstance(criterion, CrossValidation)
        return self._rows(criterion).pick(self.plan.candidates.everything.rows.numbers)

    def _repeats_and_folds(self, index: int) -> tuple[Ints, Ints]:
        criterion = self.plan.criteria[index]
        if not isinstance(criterion, CrossValidation):
            return (zeros := np.zeros_like(self.numbers(index))), zeros
        rows = self._rows(criterion)
        return np.divmod(rows.owners, len(rows) // criterion.repeats)

    def of_winner(self) -> Predictions | None:
        headings = self.plan.headings
        for measure in (self.plan.deciding, *range(len(headings))):
            if self.has(headings[measure].criterion):
                tested = self.tested(self.winner, headings[measure].criterion)
                return Predictions(measure, tested.observed, tested.predicted, tested.weights)
        return None

    def listing(self) -> pd.DataFrame:
        parts = [
            self._lines(candidate, index)
            for index in filter(self.has, range(len(self.plan.criteria)))
            for candidate, record in enumerate(self.records)
            if not record.failure
        ]
        if not parts:
            hint = "add `cv`, `loo`, `holdout` or `test` to its criteria"
            raise EvalspecError("this comparison holds no rows out", hint=hint)
        return pd.concat(parts, ignore_index=True)

    def _lines(self, candidate: int, index: int) -> pd.DataFrame:
        entry, tested = self.plan.candidates.entries[candidate], self.tested(candidate, index)
        repeats, folds = self._repeats_and_folds(index)
        classes = np.array(entry.response.outcome.classes)
        columns = {
            "candidate": entry.label,
            "criterion": self.plan.criteria[index].label,
            "repeat": repeats + 1,
            "fold": folds + 1,
            "row": self.numbers(index),
            "observed": tested.observed,
            "predicted": tested.predicted,
        }
        if tested.predicted.ndim == 2:
            columns["observed"] = classes[tested.observed.astype(np.intp)]
            columns["predicted"] = classes[tested.predicted.argmax(axis=1)]
            columns |= {
                f"p({name})": probabilities
                for name, probabilities in zip(classes, tested.predicted.T, strict=True)
            }
        if self.plan.candidates.frame.rows.weights is not None:
            columns["weight"] = tested.weights
        return pd.DataFrame(columns).sort_values(["repeat", "row"], kind="stable")
