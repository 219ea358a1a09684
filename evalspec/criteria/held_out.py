"""Criteria that test on rows which the fit has not seen: `cv`, `loo`, `holdout` and `test`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from evalspec.arrays import Floats, Ints, blocks, sums_by
from evalspec.criteria.criterion import (
    Assessment,
    Criterion,
    from_parts,
    observed_in,
    tested_in,
)
from evalspec.criteria.tally import Tally
from evalspec.criteria.units import UnitLosses, independent_parts, unit_labels
from evalspec.errors import FitError
from evalspec.learners.family import AnyTarget
from evalspec.learners.learner import Learner, numerical_failures
from evalspec.learners.prediction import Prediction
from evalspec.metrics import Metric, Tested
from evalspec.resampling.cache import Cache
from evalspec.resampling.samples import RowSets, Sample, Samples, batch_size, generator
from evalspec.resampling.splits import ChosenRows, Holdout, KFold, LeaveOneOut, Splits, Splitter

_MOST_PIECES = 48  # In one round: enough to keep workers busy and a progress bar moving.
_MOST_SHOWN = 1_000_000  # Tested rows. More rounds would change no figure, and only fill memory.
_MANY_GROUPS = 200  # With fewer, each moves a fit too far for a formula, and refits are quick.
_FEW_TO_RANK = 20_000  # Rows. With more, each fold has enough of each class to show their spread.


class Piece(NamedTuple):
    """Some of the splits of some rounds, to be fitted so many at a time."""

    rounds: range
    start: int
    stop: int
    batch: int


@dataclass(frozen=True, kw_only=True, eq=False)
class CrossValidation(Criterion):
    held_out = True

    splitter: Splitter
    repeats: int
    seed: int
    keeps_predictions: bool = False  # Those of the rounds that are `shown`,
    keeps_all: bool = False  # or of every round.
    keeps_units: bool = False  # For intervals and tests, which a choice inside a fit does without.

    def splits(self, sample: Sample, round: int) -> Splits:
        def split() -> Splits:
            return self.splitter.split(sample, generator(self.seed, "splits", round))

        cache = sample.cache
        if round and round >= self.shown(sample).repeats:  # Only the latest few of these are kept.
            cache = cache.get("later splits", partial(Cache, budget=0))
        return cache.get((self.splitter, self.seed, round), split)

    def shown(self, sample: Sample) -> "CrossValidation":
        """Its first rounds, which stand for all in what describes the predictions."""
        rounds = ceil(_MOST_SHOWN / len(self.splits(sample, 0).tested.positions))
        return self if self.repeats <= rounds else replace(self, repeats=rounds)

    def rows_tested(self, sample: Sample) -> int:
        """Each counts once, however often it was tested."""
        is_tested = np.zeros(len(sample.rows), dtype=bool)
        for round in range(self.repeats):
            is_tested[self.splits(sample, round).tested.positions] = True
            if is_tested.all():
                break
        return int(np.count_nonzero(is_tested))

    def joined_splits(self, sample: Sample, rounds: range) -> Splits:
        return Splits.joined([self.splits(sample, round) for round in rounds])

    def fits(self, sample: Sample) -> int:
        return self.repeats * len(self.splits(sample, 0))

    def has_formula(self, sample: Sample) -> bool:
        return isinstance(self.splitter, LeaveOneOut) and (
            sample.rows.groups is None or len(self.splits(sample, 0)) >= _MANY_GROUPS
        )

    def pieces(self, sample: Sample, batch: int) -> list[Piece]:
        count = len(self.splits(sample, 0))
        if together := batch // count:
            rounds = (range(self.repeats)[some] for some in blocks(self.repeats, together))
            return [Piece(some, 0, count * len(some), batch) for some in rounds]
        step = ceil(count / min(_MOST_PIECES, ceil(count / batch)))
        # Slow learners ask for small pieces, yet where there are too many, they too share work.
        batch = max(batch, min(step, batch_size(len(sample.rows))))
        return [
            Piece(range(round, round + 1), start, min(start + step, count), batch)
            for round in range(self.repeats)
            for start in range(0, count, step)
        ]

    def batches(self, piece: Piece, sample: Sample) -> Iterator[tuple[Samples, RowSets]]:
        splits = self.joined_splits(sample, piece.rounds)
        for start in range(piece.start, piece.stop, piece.batch):
            training, rows = splits.batch(sample, start, min(start + piece.batch, piece.stop))
            yield training, rows
            training.cache.clear()
            rows.cache.clear()

    def on_piece(self, piece: Piece, learners: Sequence[Learner], sample: Sample) -> list[Any]:
        findings: list[Tally | FitError | None] = [
            self._by_formula(piece, learner, sample) for learner in learners
        ]
        tallies = {index: Tally() for index, each in enumerate(findings) if each is None}
        # Batches are outermost, since the learners share what is cached in each.
        for training, rows in self.batches(piece, sample) if tallies else ():
            for index, tally in list(tallies.items()):
                try:
                    with numerical_failures():
                        prediction = tally.watch(learners[index].fit_many(training), rows)
                    self._score(tally, sample, learners[index].target, rows, prediction)
                    findings[index] = tally
                except FitError as error:
                    findings[index] = error
                    del tallies[index]
        if piece.rounds.start >= self.shown(sample).repeats and not self.keeps_all:
            for tally in tallies.values():
                tally.predictions.clear()
        return findings

    def _by_formula(
        self, piece: Piece, learner: Learner, sample: Sample
    ) -> Tally | FitError | None:
        """Leave-one-out without refitting, but for the rows or groups that have no formula."""
        if not self.has_formula(sample):
            return None
        tally, rows = Tally(), self.splits(sample, 0).tested.between(piece.start, piece.stop)
        if sample.rows.groups is None and len(rows.positions) > len(rows):
            return None  # Some row is left out together with its copies.
        try:
            with numerical_failures():
                every = sample.cache.get((learner, "loo"), lambda: learner.leave_one_out(sample))
                if every is None:
                    return None
                found = every.take(rows.positions)
                totals = rows.sums(found.centre.T).reshape(-1, len(rows))  # One for each class.
                unknown = np.flatnonzero(np.isnan(totals).any(axis=0))
                for some in blocks(len(unknown), piece.batch):
                    places = RowSets.of([np.arange(*rows.bounds[e : e + 2]) for e in unknown[some]])
                    each = RowSets(rows.positions[places.positions], places.bounds)
                    refitted = tally.watch(learner.fit_many(Samples(sample, each)), each)
                    found.centre[places.positions] = refitted.centre
                    if found.theta is not None:
                        found.theta[places.positions] = refitted.theta
            self._score(tally, sample, learner.target, rows, found)
        except FitError as error:
            return error
        tally.trainings = len(rows)
        return tally

    def _score(
        self, tally: Tally, sample: Sample, target: AnyTarget, rows: RowSets, prediction: Prediction
    ) -> None:
        scored = tested_in(sample, target, rows, prediction)
        total = self._totals(sample, rows)
        losses = [scored.weights * row_losses(metric, scored, rows) for metric in self.metrics]
        sums = np.array([total(each) for each in losses])
        if self._has_units(sample):
            tally.add_units(_by_unit(losses, sample, rows))
        rescaling = self.rescaling(sample, rows)
        tally.sums.append(sums * rescaling)
        tally.weights.append(total(scored.weights) * rescaling)
        if any(metric.name == "r2" for metric in self.metrics):
            tally.moments += rows.cache.get(target, lambda: _moments(target, sample, rows))
        if self.keeps_predictions:
            tally.predictions.append(prediction)
        if any(self._pools(each, sample) for each in self.metrics):
            tally.unpooled.append(prediction)

    def _totals(self, sample: Sample, rows: RowSets) -> Callable[[Floats], Floats]:
        if self._is_one_split:
            return partial(sums_by, independent_parts(sample.rows, rows.positions))
        return rows.sums

    def _has_units(self, sample: Sample) -> bool:
        """Under `time`, the windows are the units."""
        return self.keeps_units and sample.rows.times is None

    def _stratifies(self, sample: Sample) -> bool:
        splitter = self.splitter
        is_dealt = isinstance(splitter, Holdout) or (
            isinstance(splitter, KFold) and splitter.shuffle
        )
        return is_dealt and sample.rows.classes is not None

    def _pools(self, metric: Metric, sample: Sample) -> bool:
        """Whether the metric, or its spread, must be taken from all the folds together."""
        is_few = len(sample.rows) <= _FEW_TO_RANK
        return metric.pooled or (metric.ranks and is_few and self._has_units(sample))

    @property
    def _is_one_split(self) -> bool:
        """Then its own rows must be cut into parts, to give a standard error."""
        return isinstance(self.splitter, Holdout | ChosenRows) and self.repeats == 1

    def rescaling(self, sample: Sample, rows: RowSets) -> Floats | float:
        """A factor for each fold's weights, which act within it while it counts by its size.

        Within the single rows of leave-one-out they could not act, so there they stand as given.
        """
        if sample.rows.weights is None or isinstance(self.splitter, LeaveOneOut):
            return 1.0
        return rows.totals(sample.counts) / rows.totals(sample.weights)

    def training_totals(self, sample: Sample, values: Floats) -> Floats:
        """Each split's total over its training rows, of values that lie along the last axis."""
        removed = self.all_splits(sample).removed
        return values.sum(axis=-1, keepdims=True) - removed.sums(values.take(removed.positions, -1))

    def gather(self, so_far: Tally | None, findings: Tally) -> Tally:
        return findings if so_far is None else so_far.add(findings)

    def condense(self, gathered: Tally, piece: Piece, target: AnyTarget, sample: Sample) -> None:
        if gathered.unpooled and piece.stop == len(piece.rounds) * len(self.splits(sample, 0)):
            self._pool(gathered, piece.rounds, target, sample)

    def assess(self, whole: Any, gathered: Tally, sample: Sample) -> list[Assessment]:
        splits = self.splits(sample, 0)
        # Repeats of k folds test the same rows again, so they add no degrees of freedom.
        rounds = 1 if isinstance(self.splitter, Holdout) else self.repeats
        sums = np.concatenate(gathered.sums, axis=1).reshape(len(self.metrics), rounds, -1)
        weights = np.concatenate(gathered.weights).reshape(rounds, -1)
        trained = len(sample.positions) - len(splits.removed.positions) / len(splits)
        inflation = 1 + len(splits.tested.positions) * (self.repeats // rounds) / trained
        count, total, squares = gathered.moments
        variance = squares / count - (total / count) ** 2 if count else np.nan
        assessments = []
        for index, metric in enumerate(self.metrics):
            own, by_unit = sums[index], gathered.units
            units = None if by_unit is None else UnitLosses(by_unit[index], by_unit[-1])
            if self._pools(metric, sample):
                means = np.concatenate(gathered.pooled_means[index])
                own = means.reshape(weights.shape) * weights if metric.pooled else own
                by_unit = gathered.pooled_units.get(index)
                units = None if by_unit is None else UnitLosses(*by_unit)
            is_stratified = units is not None and self._stratifies(sample)
            assessments.append(
                from_parts(metric, own, weights, variance, inflation, units, is_stratified)
            )
        return assessments

    @np.errstate(all="ignore")
    def _pool(self, tally: Tally, rounds: range, target: AnyTarget, sample: Sample) -> None:
        """Trades the predictions of whole rounds for the losses of each part and of each unit."""
        rows = self.joined_splits(sample, rounds).tested
        scored = tested_in(sample, target, rows, Prediction.joined(tally.unpooled))
        tally.unpooled = []
        each_round = RowSets(rows.positions, rows.bounds[:: len(rows) // len(rounds)])
        total = self._totals(sample, rows)
        for index, metric in enumerate(self.metrics):
            if not self._pools(metric, sample):
                continue
            losses = scored.weights * _within_each(metric, scored, each_round)
            tally.pooled_means.setdefault(index, []).append(total(losses) / total(scored.weights))
            if self._has_units(sample):
                units = _by_unit([losses], sample, rows)
                tally.pooled_units[index] = tally.pooled_units.get(index, 0) + units

    def all_splits(self, sample: Sample) -> Splits:
        """Those of every round."""
        splits = partial(self.joined_splits, sample, range(self.repeats))
        return sample.cache.get((self.splitter, self.seed, self.repeats, "all"), splits)


def _by_unit(losses: Sequence[Floats], sample: Sample, rows: RowSets) -> Floats:
    """The sums of each of `losses`, and then of the weights, within each independent unit."""

    def placed() -> tuple[Ints, Floats]:
        labels = sample.cache.get("units", lambda: unit_labels(sample.rows))
        own, last = labels.take(rows.positions), sample.cache.get("last unit", labels.max)
        return own, sums_by(own, rows.pick(sample.weights), last + 1)

    own, weights = rows.cache.get("units", placed)
    return np.array([*(sums_by(own, each, len(weights)) for each in losses), weights])


def _moments(target: AnyTarget, sample: Sample, rows: RowSets) -> Floats:
    shifted = rows.pick(observed_in(sample, target)) - sample.pick(target.observed)[0]
    return np.array([rows.pick(sample.weights) @ shifted**power for power in range(3)])


def row_losses(metric: Metric, scored: Tested, rows: RowSets) -> Floats:
    if metric.pooled:
        return np.zeros(len(scored.weights))  # They are known only when every fold is in.
    return _within_each(metric, scored, rows) if metric.ranks else metric.loss(scored)


def _within_each(metric: Metric, scored: Tested, rows: RowSets) -> Floats:
    return np.concatenate([metric.loss(scored.take(rows.part(each))) for each in range(len(rows))])
