"""Criteria that correct the training error by resampling: `boot632` and `optimism`."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from evalspec.arrays import Floats
from evalspec.criteria.criterion import (
    Assessment,
    Criterion,
    mean_losses,
    tested_in,
    variance_of,
)
from evalspec.criteria.in_sample import own_rows
from evalspec.errors import FitError
from evalspec.learners.fit import Fit
from evalspec.learners.learner import Fits, Learner, numerical_failures
from evalspec.metrics import Metric, Tested
from evalspec.resampling.draws import resample
from evalspec.resampling.samples import RowSets, Sample, Samples, batch_size, generator

_PAIRS = 4_000_000  # Of a response with a prediction, for the no-information error.
_SMALL_BATCH = 16  # Resamples. Fewer at a time would spend longer in Python than in NumPy.


@dataclass(frozen=True, kw_only=True, eq=False)
class Resampled(Criterion):
    """Each resample's fit predicts every row. What is gathered is a sum over resamples."""

    held_out = True

    reps: int
    seed: int

    def fits(self, sample: Sample) -> int:
        return self.reps

    def pieces(self, sample: Sample, batch: int) -> list[range]:
        """Each is the resamples of one batch, and its step those that are drawn together."""
        # The resamples must not depend on the candidates, so `batch` cannot change the step.
        step = min(batch_size(len(sample.rows)), max(_SMALL_BATCH, self.reps // 12))
        size = step * max(1, batch // step)
        return [range(at, min(at + size, self.reps), step) for at in range(0, self.reps, size)]

    def on_piece(self, piece: range, learners: Sequence[Learner], sample: Sample) -> list[Any]:
        streams = ((at, generator(self.seed, "resamples", at)) for at in piece)
        counts = [resample(sample, min(piece.step, piece.stop - at), rng) for at, rng in streams]
        training = Samples(sample, drawn=np.concatenate(counts, dtype=np.float64))
        sums: list[Floats | FitError] = []
        for learner in learners:
            try:
                with numerical_failures():
                    sums.append(self._on_fits(learner.fit_many(training)))
            except FitError as error:
                sums.append(error)
        training.cache.clear()
        return sums

    def _on_fits(self, fits: Fits) -> Floats:
        """Returns each metric's sums over these resamples."""
        sample, count = fits.samples.base, len(fits)
        every = sample.cache.get(("every", count), lambda: RowSets.of([sample.positions] * count))
        scored = tested_in(sample, fits.learner.target, every, fits.predict(every))
        drawn = fits.samples.weights[:, sample.present]
        return np.array([self._sums(each, scored, drawn) for each in self.metrics])

    @abstractmethod
    def _sums(self, metric: Metric, scored: Tested, drawn: Floats) -> Floats:
        """`drawn` has each resample's weights, and `scored` each one's rows, end to end."""

    def gather(self, so_far: Floats | None, sums: Floats) -> Floats:
        return sums if so_far is None else np.add(so_far, sums, out=so_far)

    def on_all_rows(self, fitted: Fit) -> tuple[Floats, float, Floats]:
        rows = own_rows(fitted)
        variance = variance_of(rows.observed, rows.weights)
        return mean_losses(self.metrics, rows), variance, self._no_information_losses(rows)

    def _no_information_losses(self, rows: Tested) -> Floats:
        return np.zeros(len(self.metrics))

    def assess(self, whole: Any, gathered: Floats, sample: Sample) -> list[Assessment]:
        apparent, variance, gamma = whole
        weights = sample.weights[sample.present]
        losses = (
            self._corrected(*each, weights) for each in zip(apparent, gamma, gathered, strict=True)
        )
        return [
            Assessment(float(metric.finish(loss, variance)))
            for metric, loss in zip(self.metrics, losses, strict=True)
        ]

    @abstractmethod
    def _corrected(self, apparent: float, gamma: float, sums: Floats, weights: Floats) -> float:
        """Returns the corrected loss. `gamma` is the no-information loss."""


def _rotations(values: Floats) -> Floats:
    """A view whose row k starts at the kth value, and wraps around."""
    return sliding_window_view(np.concatenate([values, values]), len(values))


def _losses(metric: Metric, scored: Tested, weights: Floats) -> Floats:
    """Returns the losses, as resamples × rows. They are NaN where the rows cannot be ranked."""
    if not metric.is_joint:
        return metric.loss(scored).reshape(weights.shape)
    n = weights.shape[1]
    parts = (scored.take(slice(start, start + n)) for start in range(0, weights.size, n))
    return np.array(
        [
            metric.loss(part._replace(weights=each))
            for part, each in zip(parts, weights, strict=True)
        ]
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class Optimism(Resampled):
    """The training error, plus how much worse a resample's fit does on all rows than on its own."""

    def _sums(self, metric: Metric, scored: Tested, drawn: Floats) -> Floats:
        on_all, on_drawn = (
            (weights * _losses(metric, scored, weights)).sum(axis=1) / weights.sum(axis=1)
            for weights in (scored.weights.reshape(drawn.shape), drawn)
        )
        return np.array([np.nansum(on_all - on_drawn), np.isfinite(on_all - on_drawn).sum()])

    def _corrected(self, apparent: float, gamma: float, sums: Floats, weights: Floats) -> float:
        return apparent + sums[0] / sums[1]


@dataclass(frozen=True, kw_only=True, eq=False)
class Boot632(Resampled):
    """Efron and Tibshirani's .632+ (1997), equations 27 to 32."""

    def _sums(self, metric: Metric, scored: Tested, drawn: Floats) -> Floats:
        is_out = drawn == 0
        if not metric.is_joint:
            losses = metric.loss(scored).reshape(drawn.shape)
            losses *= is_out
            return np.array([losses.sum(axis=0), is_out.sum(axis=0, dtype=np.uint16)])
        losses = _losses(metric, scored, scored.weights.reshape(drawn.shape) * is_out)
        is_out &= ~np.isnan(losses)
        return np.array([np.where(is_out, losses, 0).sum(axis=0), is_out.sum(axis=0)])

    def _no_information_losses(self, rows: Tested) -> Floats:
        """The loss if responses were paired with predictions at random.

        Every pairing is a rotation of the responses. A large table takes evenly spaced ones.
        """
        n = len(rows.observed)
        turns = min(n, max(32, _PAIRS // n))
        sums, total = np.zeros(len(self.metrics)), 0.0
        shifts = (np.arange(turns) + 0.5) * n // turns
        observed, rotated = (_rotations(each) for each in (rows.observed, rows.weights))
        for some in np.array_split(shifts.astype(np.intp), -(-turns // batch_size(n))):
            weights = (rows.weights * rotated[some]).ravel()
            again = rows.take(np.tile(np.arange(n), len(some)))
            paired = again._replace(observed=observed[some].ravel(), weights=weights)
            sums += mean_losses(self.metrics, paired) * weights.sum()
            total += weights.sum()
        return sums / total

    def _corrected(self, apparent: float, gamma: float, sums: Floats, weights: Floats) -> float:
        losses, times_out = sums
        weights = weights * (times_out > 0)
        left_out = weights @ (losses / times_out.clip(min=1)) / weights.sum()
        capped = min(left_out, gamma)
        overfitting = (capped - apparent) / (gamma - apparent) if capped > apparent else 0.0
        extra = 0.368 * 0.632 * overfitting / (1 - 0.368 * overfitting)
        return 0.368 * apparent + 0.632 * left_out + (capped - apparent) * extra
