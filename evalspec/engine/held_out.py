"""The predictions behind a comparison's held-out scores."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from evalspec.arrays import Floats, Ints
from evalspec.criteria.criterion import tested_in
from evalspec.criteria.held_out import CrossValidation, OtherTable
from evalspec.criteria.scoring import Job, Record, score
from evalspec.errors import EvalspecError
from evalspec.metrics import Tested
from evalspec.plan.compare import ComparePlan
from evalspec.resampling.samples import RowSets
from evalspec.results.compare import Predictions
from evalspec.workers import one_blas_thread


class Places(NamedTuple):
    """For each prediction: its row's position in the table, its repeat and its fold."""

    numbers: Ints
    repeats: Ints
    folds: Ints


@dataclass(frozen=True)
class HeldOut:
    plan: ComparePlan
    records: list[Record]
    winner: int

    def has(self, criterion: int) -> bool:
        return isinstance(self.plan.criteria[criterion], CrossValidation | OtherTable)

    def is_kept(self, candidate: int, criterion: int) -> bool:
        return bool(getattr(self.records[candidate].gathered.get(criterion), "predictions", None))

    def tested(self, candidate: int, index: int) -> Tested:
        """A candidate's predictions under one criterion. They are made again if none were kept."""
        criterion, learner = self.plan.criteria[index], self.plan.learners[candidate]
        everything = self.plan.field.everything
        with one_blas_thread(), np.errstate(all="ignore"):
            if isinstance(criterion, OtherTable):
                return criterion.scored(learner.fit(everything))
            assert isinstance(criterion, CrossValidation)
            tally = self.records[candidate].gathered[index]
            if not tally.predictions:
                keeping = replace(criterion, keeps_predictions=True)
                tally = score(Job([learner], [keeping], everything))[0].gathered[0]
            predicted: Floats = np.concatenate(tally.predictions)
            rows = RowSets.of([self._positions(criterion)])
            return tested_in(everything, learner.target, rows, predicted)

    def _positions(self, criterion: CrossValidation) -> Ints:
        everything = self.plan.field.everything
        rounds = (criterion.splits(everything, each) for each in range(criterion.repeats))
        return np.concatenate([splits.tested.positions for splits in rounds])

    def places(self, index: int) -> Places:
        criterion, everything = self.plan.criteria[index], self.plan.field.everything
        if isinstance(criterion, OtherTable):
            zeros = np.zeros_like(criterion.rows.numbers)
            return Places(criterion.rows.numbers, zeros, zeros)
        assert isinstance(criterion, CrossValidation)
        folds = [
            criterion.splits(everything, each).tested.owners for each in range(criterion.repeats)
        ]
        repeats = np.repeat(np.arange(len(folds)), list(map(len, folds)))
        return Places(
            everything.rows.numbers[self._positions(criterion)], repeats, np.concatenate(folds)
        )

    def of_winner(self) -> Predictions | None:
        headings = self.plan.headings
        for measure in (self.plan.deciding, *range(len(headings))):
            if self.has(headings[measure].criterion):
                found = self.tested(self.winner, headings[measure].criterion)
                return Predictions(measure, found.observed, found.predicted, found.weights)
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
        entry, found = self.plan.field.entries[candidate], self.tested(candidate, index)
        places, classes = self.places(index), np.array(entry.response.outcome.classes)
        columns = {
            "candidate": entry.label,
            "criterion": self.plan.criteria[index].label,
            "repeat": places.repeats + 1,
            "fold": places.folds + 1,
            "row": places.numbers,
            "observed": found.observed,
            "predicted": found.predicted,
        }
        if found.predicted.ndim == 2:
            columns["observed"] = classes[found.observed.astype(np.intp)]
            columns["predicted"] = classes[found.predicted.argmax(axis=1)]
            columns |= {
                f"p({name})": own for name, own in zip(classes, found.predicted.T, strict=True)
            }
        if self.plan.field.frame.rows.weights is not None:
            columns["weight"] = found.weights
        return pd.DataFrame(columns).sort_values(["repeat", "row"], kind="stable")
