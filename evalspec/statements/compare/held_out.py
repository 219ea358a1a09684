"""The predictions behind a comparison's held-out scores."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from evalspec.arrays import Floats, Ints
from evalspec.criteria.as_given import AsGiven
from evalspec.criteria.criterion import tested_in
from evalspec.criteria.held_out import CrossValidation
from evalspec.criteria.in_sample import own_rows
from evalspec.criteria.other_table import OtherTable
from evalspec.criteria.scoring import Scorecard, ScoringJob, score
from evalspec.errors import EvalspecError
from evalspec.learners.prediction import Prediction
from evalspec.metrics import Tested
from evalspec.metrics.classes import predicted_classes
from evalspec.plan.criteria.given import given_form
from evalspec.resampling.samples import RowSets
from evalspec.statements.compare.plan import ComparePlan
from evalspec.statements.compare.result import Predictions
from evalspec.workers import one_blas_thread


@dataclass(frozen=True)
class HeldOut:
    plan: ComparePlan
    records: list[Scorecard]
    winner: int
    is_whole: bool = False  # Otherwise, of very many rounds, only the first are taken.

    def has(self, criterion: int) -> bool:
        return isinstance(self.plan.criteria[criterion], CrossValidation | OtherTable | AsGiven)

    def is_kept(self, candidate: int, criterion: int) -> bool:
        return bool(getattr(self.records[candidate].gathered.get(criterion), "predictions", None))

    def tested(self, candidate: int, index: int) -> Tested:
        """A candidate's predictions under one criterion. They are made again if none were kept."""
        criterion, learner = self.plan.criteria[index], self.plan.learners[candidate]
        everything = self.plan.candidates.everything
        with one_blas_thread(), np.errstate(all="ignore"):
            if isinstance(criterion, OtherTable):
                return criterion.scored(learner.fit(everything))
            if not isinstance(criterion, CrossValidation):
                return own_rows(learner.fit(everything))
            rows, tally = self._rows(criterion), self.records[candidate].gathered[index]
            if tally.predicted < len(rows.positions):
                keeping = replace(self._taken(criterion), keeps_predictions=True, keeps_all=True)
                width = self.plan.candidates.entries[candidate].width
                tally = score(ScoringJob([learner], [keeping], everything, width))[0].gathered[0]
            kept = Prediction.joined(tally.predictions).take(slice(len(rows.positions)))
            return tested_in(everything, learner.target, rows, kept)

    def _taken(self, criterion: CrossValidation) -> CrossValidation:
        return criterion if self.is_whole else criterion.shown(self.plan.candidates.everything)

    def _rows(self, criterion: CrossValidation) -> RowSets:
        """Those of every fold of every round that is taken."""
        return self._taken(criterion).all_splits(self.plan.candidates.everything).tested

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
        numbers = self.plan.candidates.everything.rows.numbers
        return (
            self._rows(criterion).pick(numbers)
            if isinstance(criterion, CrossValidation)
            else numbers
        )

    def _repeats_and_folds(self, index: int) -> tuple[Ints, Ints]:
        criterion = self.plan.criteria[index]
        if not isinstance(criterion, CrossValidation):
            return (zeros := np.zeros_like(self.numbers(index))), zeros
        rows = self._rows(criterion)
        return np.divmod(rows.owners, len(rows) // criterion.repeats)

    def classes(self, tested: Tested) -> Floats:
        """Those that are predicted, at any threshold."""
        if isinstance(threshold := self.plan.threshold, int | float):
            tested = tested._replace(threshold=threshold)
        return predicted_classes(tested)

    def of_winner(self) -> Predictions:
        """Where no criterion holds rows out, they are those of the fit to all rows."""
        plan = self.plan
        order = (plan.deciding, *range(len(plan.headings)))
        measure = next((at for at in order if self.has(plan.headings[at].criterion)), None)
        tested = self.tested(self.winner, plan.headings[measure or 0].criterion)
        form = given_form(plan.candidates.entries[self.winner], plan.candidates)
        classes = None if plan.threshold is None else self.classes(tested)
        criterion, rows = plan.criteria[plan.headings[measure or 0].criterion], None
        if isinstance(criterion, CrossValidation):
            rows = int(np.count_nonzero(np.bincount(self._rows(criterion).positions)))
        return Predictions(measure, *tested[:3], classes, form, rows)

    def listing(self) -> pd.DataFrame:
        parts = [
            replace(self, is_whole=True)._lines(candidate, index)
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
        elif self.plan.threshold is not None:
            columns["class"] = classes[self.classes(tested).astype(np.intp)]
        if entry.response.target.predicted == "survival times":
            columns |= {"observed": np.abs(tested.observed), "event": ~np.signbit(tested.observed)}
        if self.plan.candidates.frame.rows.weights is not None:
            columns["weight"] = tested.weights
        return pd.DataFrame(columns).sort_values(["repeat", "row"], kind="stable")
