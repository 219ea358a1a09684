"""Which score is best, and which simpler candidates come close."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from evalspec.arrays import Floats
from evalspec.criteria.criterion import (
    Assessment,
    Criterion,
    Spread,
    errors_of,
    tested_in,
    variance_of_mean,
)
from evalspec.criteria.held_out import CrossValidation
from evalspec.criteria.scoring import Scorecard, ScoringJob, score
from evalspec.errors import FitError
from evalspec.learners.family import AnyTarget
from evalspec.learners.learner import Learner
from evalspec.learners.prediction import Prediction
from evalspec.learners.scorer import FitPath, PathFits, Ranking
from evalspec.metrics.numbers import squared
from evalspec.resampling.samples import RowSets, Sample, batch_size

TIE = 1e-10  # Scores this close, as a share of their size, differ by rounding alone.
_UNCOUNTED = 1e18  # A model whose size is not a count is never the simpler of two.


def _parameters(record: Scorecard) -> float:
    if record.failure or record.summary is None:
        return np.nan
    return _UNCOUNTED if record.summary.parameters is None else record.summary.parameters


def _best(losses: Floats, complexities: Floats) -> int | None:
    """The lowest loss, and the simplest of those that tie. NaN is out of the running."""
    if np.isnan(losses).all():
        return None
    least = np.nanmin(losses)
    limit = least if np.isinf(least) else least + TIE * abs(least)
    return int(np.where(losses <= limit, complexities, np.inf).argmin())


def _by_one_se_rule(losses: Floats, errors: Floats, complexities: Floats) -> int | None:
    """The simplest within one standard error of the best; of those, the best."""
    best = _best(losses, complexities)
    if best is None or np.isnan(errors[best]):
        return None
    least = complexities[losses <= losses[best] + errors[best]].min()
    return _best(np.where(complexities == least, losses, np.nan), complexities)


@dataclass(frozen=True)
class Standings:
    """The candidates on one measure."""

    assessments: Sequence[Assessment]
    parameters: Floats  # NaN for a candidate that failed, which cannot win.
    better: Literal["lower", "higher"]
    ideal: float | None = None

    @classmethod
    def of(
        cls, records: Sequence[Scorecard], criterion: Criterion, index: int, metric: int
    ) -> "Standings":
        parameters = np.array([_parameters(each) for each in records])
        return cls(
            [each.assessments[index][metric] for each in records],
            parameters,
            criterion.better(metric),
            criterion.metrics[metric].ideal if criterion.metrics else None,
        )

    @cached_property
    def losses(self) -> Floats:
        """The scores, turned so that lower is better; NaN for those out of the running."""
        values = np.array([each.value for each in self.assessments])
        turned = values if self.better == "lower" else -values
        if self.ideal is not None:
            turned = np.abs(values - self.ideal)
        losses = np.where(np.isfinite(values), turned, np.nan)
        losses[[each.is_unbeatable for each in self.assessments]] = -np.inf
        return np.where(np.isnan(self.parameters), np.nan, losses)

    @cached_property
    def best(self) -> int | None:
        return _best(self.losses, self.parameters)

    @property
    def runner_up(self) -> int | None:
        others = np.where(np.arange(len(self.losses)) == self.best, np.nan, self.losses)
        return _best(others, self.parameters)

    @property
    def simplest(self) -> int | None:
        return _by_one_se_rule(self.losses, self.errors, self.parameters)

    def simplest_among(self, candidates: Sequence[int]) -> int | None:
        """By the same rule, but never one of the others."""
        if self.best is None:
            return None
        limit = self.losses[self.best] + self.errors[self.best]
        close = [each for each in candidates if self.losses[each] <= limit]
        fewest = np.isin(np.arange(len(self.losses)), close)
        fewest &= self.parameters == min(self.parameters[close], default=np.nan)
        return _best(np.where(fewest, self.losses, np.nan), self.parameters)

    @cached_property
    def errors(self) -> Floats:
        """Each score's standard error; NaN where it has none."""
        errors = self._errors(None)
        for index, each in enumerate(self.assessments):
            if each.spread and each.spread.is_stratified:
                errors[index] = np.sqrt(each.spread.uncertainty[0]) * each.spread.slope
        return errors

    def paired_errors(self, rival: int | None) -> Floats:
        """The standard error of each score's distance from a rival's."""
        spread = None if rival is None else self.assessments[rival].spread
        return self._errors(spread) if spread else np.full(len(self.assessments), np.nan)

    def _errors(self, rival: Spread | None) -> Floats:
        errors = np.full(len(self.assessments), np.nan)
        if spreads := {i: each.spread for i, each in enumerate(self.assessments) if each.spread}:
            errors[list(spreads)] = errors_of(list(spreads.values()), rival)
        return errors


@dataclass(frozen=True)
class InnerScorer:
    """The `Scorer` that `choose` and the tuning of a penalty are handed."""

    criterion: Criterion
    width: int  # Of the widest option.

    @property
    def label(self) -> str:
        return self.criterion.label

    @property
    def description(self) -> str:
        metrics = self.criterion.metrics
        return metrics[0].description if metrics else self.criterion.description

    @property
    def better(self) -> Literal["lower", "higher"]:
        return self.criterion.better(0)

    def __call__(self, learners: Sequence[Learner], sample: Sample) -> Ranking:
        records = score(ScoringJob(learners, [self.criterion], sample, self.width))
        standings = Standings.of(records, self.criterion, 0, 0)
        best, simplest = standings.best, standings.simplest
        if best is None:
            raise FitError(records[0].failure or f"no option has a score by `{self.label}`")
        values = np.array([each.value for each in standings.assessments])
        return Ranking(values, standings.errors, best, best if simplest is None else simplest)

    def path(self, fit_path: FitPath, target: AnyTarget, sample: Sample) -> Ranking:
        criterion = self.criterion
        assert isinstance(criterion, CrossValidation), "a path is scored on held-out rows"
        sums, weights = [], []
        for piece in criterion.pieces(sample, _path_batch(sample)):
            for training, rows in criterion.batches(piece, sample):
                rescaling = criterion.rescaling(sample, rows)
                sums.append(rescaling * self._path_losses(fit_path(training), target, sample, rows))
                weights.append(rescaling * rows.totals(sample.weights))
        totals, folds = np.hstack(sums), np.concatenate(weights)
        values = totals.sum(axis=1) / folds.sum()
        errors = np.sqrt(variance_of_mean((totals / folds)[:, None], folds[None]))
        losses = np.where(np.isfinite(values), values, np.nan)
        steps = np.arange(len(values), dtype=float)  # The path starts at its simplest.
        best, simplest = _best(losses, steps), _by_one_se_rule(losses, errors, steps)
        if best is None:
            raise FitError(f"no penalty has a score by `{self.label}`")
        return Ranking(values, errors, best, best if simplest is None else simplest)

    def _path_losses(
        self, path: PathFits, target: AnyTarget, sample: Sample, rows: RowSets
    ) -> Floats:
        """Returns the sums of the weighted losses, as steps × folds."""
        (metric,) = self.criterion.metrics
        if metric.loss is squared and (sums := path.squared_errors(rows)) is not None:
            return sums
        scored = tested_in(sample, target, rows, Prediction(rows.pick(target.observed)))
        losses = path.predict(rows)
        for step in losses:
            step[:] = scored.weights * metric.loss(scored._replace(predicted=step))
        return rows.sums(losses)


def _path_batch(sample: Sample) -> int:
    """A path takes a hundred small steps for each batch, however few its folds."""
    return 8 * batch_size(len(sample.rows))
