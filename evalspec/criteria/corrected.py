"""Criteria that correct the training error by resampling: `boot632` and `optimism`."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evalspec.arrays import Floats
from evalspec.criteria.criterion import Assessment, Criterion, mean_losses, tested_in, variance_of
from evalspec.criteria.in_sample import own_rows
from evalspec.errors import FitError
from evalspec.learners.fitted import Fitted
from evalspec.learners.learner import Learner
from evalspec.metrics import Metric, Tested
from evalspec.resampling.draws import resample
from evalspec.resampling.samples import RowSets, Sample, Samples, batch_size, generator

_PAIRS = 4_000_000  # Of a response with a prediction, for the no-information error.
_SMALL_BATCH = 16


@dataclass(frozen=True, kw_only=True, eq=False)
class Resampled(Criterion):
    """Each resample's fit predicts every row. What is gathered is a sum over resamples."""

    held_out = True

    reps: int
    seed: int

    def fits(self, sample: Sample) -> int:
        return self.reps

    def pieces(self, sample: Sample, batch: int) -> list[range]:
        # The resamples must not depend on the candidates, so `batch` cannot change their cut.
        step = min(batch_size(len(sample.rows)), max(_SMALL_BATCH, self.reps // 12))
        return [range(start, min(start + step, self.reps)) for start in range(0, self.reps, step)]

    def on_piece(self, piece: range, learners: Sequence[Learner], sample: Sample) -> list[Any]:
        counts = resample(sample, len(piece), generator(self.seed, "resamples", piece.start))
        training = Samples(sample, drawn=counts)
        key, count = ("every row", len(piece)), len(piece)
        every = sample.cache.get(key, lambda: RowSets.of([sample.positions] * count))
        found: list[Floats | FitError] = []
        for learner in learners:
            try:
                predicted = learner.fit_many(training).predict(every)
                scored = tested_in(sample, learner.target, every, predicted)
                drawn = training.weights[:, sample.present]
                found.append(np.array([self._sums(each, scored, drawn) for each in self.metrics]))
            except FitError as error:
                found.append(error)
        training.cache.clear()
        return found

    @abstractmethod
    def _sums(self, metric: Metric, scored: Tested, drawn: Floats) -> Floats:
        """`drawn` has each resample's weights, and `scored` each one's rows, end to end."""

    def gather(self, so_far: Floats | None, found: Floats) -> Floats:
        return found if so_far is None else np.add(so_far, found, out=so_far)

    def on_all_rows(self, fitted: Fitted) -> tuple[Floats, float, Floats]:
        rows = own_rows(fitted)
        variance = variance_of(rows.observed, rows.weights)
        return mean_losses(self.metrics, rows), variance, self._blind_losses(rows)

    def _blind_losses(self, rows: Tested) -> Floats:
        return np.zeros(len(self.metrics))

    def assess(self, whole: Any, gathered: Floats, sample: Sample) -> list[Assessment]:
        apparent, variance, blind = whole
        weights = sample.weights[sample.present]
        losses = (
            self._corrected(*each, weights) for each in zip(apparent, blind, gathered, strict=True)
        )
        return [
            Assessment(float(metric.finish(loss, variance)))
            for metric, loss in zip(self.metrics, losses, strict=True)
        ]

    @abstractmethod
    def _corrected(self, apparent: float, blind: float, sums: Floats, weights: Floats) -> float: ...


def _losses(metric: Metric, scored: Tested, weights: Floats) -> Floats:
    """Resamples × rows, as `weights` are. NaN for a resample whose rows cannot be ranked."""
    if not metric.ranks:
        return metric.loss(scored).reshape(weights.shape)
    n = weights.shape[1]
    parts = (scored.take(slice(start, start + n)) for start in range(0, weights.size, n))
    return np.array(
        [metric.loss(part._replace(weights=own)) for part, own in zip(parts, weights, strict=True)]
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class Optimism(Resampled):
    """The training error, plus how much worse a resample's fit does on all rows than on its own."""

    def _sums(self, metric: Metric, scored: Tested, drawn: Floats) -> Floats:
        every, own = (
            (weights * _losses(metric, scored, weights)).sum(axis=1) / weights.sum(axis=1)
            for weights in (scored.weights.reshape(drawn.shape), drawn)
        )
        return np.array([np.nansum(every - own), np.isfinite(every - own).sum()])

    def _corrected(self, apparent: float, blind: float, sums: Floats, weights: Floats) -> float:
        return apparent + sums[0] / sums[1]


@dataclass(frozen=True, kw_only=True, eq=False)
class Boot632(Resampled):
    """Efron and Tibshirani's .632+ (1997), equations 27 to 32."""

    def _sums(self, metric: Metric, scored: Tested, drawn: Floats) -> Floats:
        is_out = drawn == 0
        if not metric.ranks:
            losses = metric.loss(scored).reshape(drawn.shape)
            return np.array([np.einsum("bi,bi->i", losses, is_out), is_out.sum(axis=0)])
        losses = _losses(metric, scored, scored.weights.reshape(drawn.shape) * is_out)
        is_out &= ~np.isnan(losses)
        return np.array([np.where(is_out, losses, 0).sum(axis=0), is_out.sum(axis=0)])

    def _blind_losses(self, rows: Tested) -> Floats:
        """The loss if responses were paired with predictions at random.

        Every pairing is a rotation of the responses. A large table takes evenly spaced ones.
        """
        n = len(rows.observed)
        turns = min(n, max(32, _PAIRS // n))
        sums, total = np.zeros(len(self.metrics)), 0.0
        shifts = (np.arange(turns) + 0.5) * n // turns
        for some in np.array_split(shifts.astype(np.intp), -(-turns // batch_size(n))):
            own = np.tile(np.arange(n), len(some))
            other = (own + np.repeat(some, n)) % n
            weights = rows.weights[own] * rows.weights[other]
            paired = Tested(rows.observed[other], rows.predicted[own], weights, rows.deviance)
            sums += mean_losses(self.metrics, paired) * weights.sum()
            total += weights.sum()
        return sums / total

    def _corrected(self, apparent: float, blind: float, sums: Floats, weights: Floats) -> float:
        losses, times_out = sums
        weights = weights * (times_out > 0)
        left_out = weights @ (losses / times_out.clip(min=1)) / weights.sum()
        capped = min(left_out, blind)
        overfitting = (capped - apparent) / (blind - apparent) if capped > apparent else 0.0
        extra = 0.368 * 0.632 * overfitting / (1 - 0.368 * overfitting)
        return 0.368 * apparent + 0.632 * left_out + (capped - apparent) * extra
