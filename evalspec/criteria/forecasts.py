"""`cv` and `holdout` under `time`, where a prediction is a forecast from some origin."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from evalspec.arrays import Floats, Ints, blocks
from evalspec.criteria.criterion import Assessment, tested_in, variance_of
from evalspec.criteria.held_out import CrossValidation, Piece, row_losses
from evalspec.criteria.tally import Tally
from evalspec.errors import FitError
from evalspec.expressions.evaluate import Values
from evalspec.learners.family import AnyTarget
from evalspec.learners.fit import Fit
from evalspec.learners.forecasting.feeding import Feed
from evalspec.learners.forecasting.history import History
from evalspec.learners.forecasting.origins import Forecaster, fit_spans, fits_together
from evalspec.learners.learner import Fits, Learner, numerical_failures
from evalspec.learners.prediction import Prediction, When
from evalspec.metrics import Metric
from evalspec.resampling.origins import clock_of
from evalspec.resampling.samples import RowSets, Sample, Samples

_MOST_PIECES = 48  # Enough to keep workers busy and a progress bar moving.
_RUNNING_BATCHES = 4  # A batch's Gram matrices take at most 32 MB.
_FITS_IN_MEMORY = 16  # Each may hold a matrix as large as the table.


class OwnRows(NamedTuple):
    """A candidate on every row that it can use, whatever its rivals lack."""

    learner: Learner
    sample: Sample


@dataclass(frozen=True, kw_only=True, eq=False)
class Windows(CrossValidation):
    """One fit for each window of times. Each row is forecast from `horizon` steps before."""

    horizon: int
    window: int | None  # How many times each fit learns from; None for all.
    reads_series: bool  # Whether some candidate is a model of a series.
    inputs: Values = field(repr=False)
    feed: Feed | None = field(repr=False)  # None where no lag reaches past an origin.
    history: History | None = field(repr=False)  # None for classes, or several rows at a time.

    def on_piece(self, piece: Piece, learners: Sequence[Learner], sample: Sample) -> list[Any]:
        if self.forecasts:
            learners = [_Ahead(each, each.target, self) for each in learners]
        return super().on_piece(piece, learners, sample)

    @property
    def forecasts(self) -> bool:
        """Whether it needs more of a fit than predictions from its rows' true lags."""
        return self.horizon > 1 or self.reads_series or self.is_scaled

    @property
    def is_scaled(self) -> bool:
        return any("naive_error" in metric.needs for metric in self.metrics)

    def when(self, sample: Sample, positions: Ints) -> When:
        return When.of(clock_of(sample).take(positions), self.horizon)

    def training_ends(self, sample: Sample) -> Ints:
        """The last step that each split trains on."""
        splits, steps = self.splits(sample, 0), clock_of(sample).steps
        trained = (splits.training(sample, index) for index in range(len(splits)))
        return np.array([steps[rows[-1]] for rows in trained])

    def scaled(self, prediction: Prediction, series: Ints, ends: Ints) -> Prediction:
        """With what `mase` divides by, for fits whose training `ends` at these steps."""
        if not self.is_scaled:
            return prediction
        assert self.history is not None
        firsts = ends - self.window + 1 if self.window else np.zeros_like(ends)
        return replace(prediction, naive_error=self.history.naive_error(series, firsts, ends))

    def naive_score(self, sample: Sample, target: AnyTarget, metric: Metric) -> float:
        """That of forecasting the last value; NaN where some row has none."""
        if self.history is None or metric.ideal is not None or set(metric.needs) - {"naive_error"}:
            return np.nan
        rows = self.splits(sample, 0).tested
        when = self.when(sample, rows.positions)
        if np.isnan(last := self.history.naive(when)).any():
            return np.nan
        naive = Prediction(last)
        if self.is_scaled:
            naive = self.scaled(naive, when.series, self.training_ends(sample)[rows.owners])
        scored = tested_in(sample, target, rows, naive)
        weights = (
            scored.weights * np.broadcast_to(self.rescaling(sample, rows), len(rows))[rows.owners]
        )
        losses = metric.loss(scored) if metric.pooled else row_losses(metric, scored, rows)
        variance = variance_of(scored.observed, scored.weights)
        return float(metric.finish(weights @ losses / weights.sum(), variance))


@dataclass(frozen=True, eq=False)
class _Ahead(Learner):
    """A learner whose fits to the windows forecast their rows, where they would predict them."""

    learner: Learner
    target: AnyTarget
    criterion: Windows

    def fit(self, sample: Sample) -> Fit:
        return self.learner.fit(sample)

    def fit_many(self, samples: Samples) -> Fits:
        return _FitsAhead(self, samples)


class _FitsAhead(Fits):
    learner: _Ahead

    def predict(self, rows: RowSets) -> Prediction:
        criterion, base = self.learner.criterion, self.samples.base
        when = criterion.when(base, rows.positions)
        found = Forecaster.of(self).forecast(
            rows.owners, when, criterion.feed, criterion.inputs, rows.positions
        )
        ends = clock_of(base).steps[[each.sample.positions[-1] for each in self]]
        return criterion.scaled(found, when.series, ends[rows.owners])


@dataclass(frozen=True, kw_only=True, eq=False)
class RollingOrigins(Windows):
    """A fit for each origin. Each tested time is a part, and is forecast by its own origin's fit.

    `horizon = 1..12` makes twelve of these. They test the same rows, so one does the work of all.
    """

    horizons: tuple[int, ...]  # Its own among them.
    call: Hashable  # Equal for those that were written as one.
    own_rows: Mapping[Learner, OwnRows] = field(default_factory=dict, repr=False)
    has_running_moments: bool = False  # Whether all its learners have.

    @property
    def shared_work(self) -> Hashable:
        return self.call

    @property
    def forecasts(self) -> bool:
        return True

    def own_part(self, gathered: dict[int, Tally]) -> Tally:
        return gathered[self.horizon]

    def tested_steps(self, sample: Sample) -> Ints:
        rows = self.splits(sample, 0).tested
        return clock_of(sample).steps[rows.positions[rows.bounds[:-1]]]

    def training_ends(self, sample: Sample) -> Ints:
        return self.tested_steps(sample) - self.horizon

    def training_totals(self, sample: Sample, values: Floats) -> Floats:
        running = np.cumsum(np.insert(values, 0, 0, axis=-1), axis=-1)
        starts, stops = self._spans(sample, self.training_ends(sample))
        return running[..., stops] - running[..., starts]

    def _origins(self, sample: Sample) -> Ints:
        def origins() -> Ints:
            return np.unique(self.tested_steps(sample)[:, None] - np.array(self.horizons))

        return sample.cache.get((self.splitter, self.horizons, "origins"), origins)

    def _spans(self, sample: Sample, origins: Ints) -> tuple[Ints, Ints]:
        steps = clock_of(sample).steps
        starts = steps.searchsorted(origins - self.window, "right") if self.window else 0 * origins
        return starts, steps.searchsorted(origins, "right")

    def fits(self, sample: Sample) -> int:
        return len(self._origins(sample)) if self.horizon == self.horizons[0] else 0

    def pieces(self, sample: Sample, batch: int) -> list[Piece]:
        count = len(self._origins(sample))
        # Running moments read the table once for each piece, however many origins it has.
        least = _RUNNING_BATCHES * batch if self.has_running_moments else batch
        step = max(least, ceil(count / _MOST_PIECES))
        return [Piece(range(1), at, min(at + step, count), batch) for at in range(0, count, step)]

    def on_piece(self, piece: Piece, learners: Sequence[Learner], sample: Sample) -> list[Any]:
        findings: list[dict[int, Tally] | FitError] = []
        for learner in learners:
            try:
                with numerical_failures():
                    findings.append(self._tallies(piece, learner, sample))
            except FitError as error:
                findings.append(error)
        return findings

    def _tallies(self, piece: Piece, learner: Learner, sample: Sample) -> dict[int, Tally]:
        own = self.own_rows.get(learner, OwnRows(learner, sample))
        origins = self._origins(sample)[piece.start : piece.stop]
        tallies = {horizon: Tally() for horizon in self.horizons}
        step = len(origins) if fits_together(*own) else min(piece.batch, _FITS_IN_MEMORY)
        for some in blocks(len(origins), step):
            starts, stops = self._spans(own.sample, origins[some])
            if (starts == stops).any():
                raise FitError("a `window` holds no row to learn from")
            forecaster = fit_spans(*own, starts, stops)
            for horizon, rows, found in self._forecasts(forecaster, origins[some], sample):
                tally = tallies[horizon]
                self._score(tally, sample, learner.target, rows, found)
                tally.note(forecaster.fits.values(), len(stops), rows, found)
        return tallies

    def _forecasts(
        self, forecaster: Forecaster, origins: Ints, sample: Sample
    ) -> Iterator[tuple[int, RowSets, Prediction]]:
        """For each horizon, the rows that lie so far beyond these origins, and their forecasts."""
        tested, steps = self.splits(sample, 0).tested, self.tested_steps(sample)
        ends = {h: steps.searchsorted([origins[0] + h, origins[-1] + h + 1]) for h in self.horizons}
        sets = {h: tested.between(start, stop) for h, (start, stop) in ends.items() if start < stop}
        positions = np.concatenate([each.positions for each in sets.values()])
        sizes = [len(each.positions) for each in sets.values()]
        when = When.of(clock_of(sample).take(positions), np.repeat(list(sets), sizes))
        fits = origins.searchsorted(when.origins)
        found = forecaster.forecast(fits, when, self.feed, self.inputs, positions)
        found = self.scaled(found, when.series, when.origins)
        places = np.split(np.arange(len(positions)), np.cumsum(sizes)[:-1])
        for (horizon, rows), own in zip(sets.items(), places, strict=True):
            yield horizon, rows, found.take(own)

    def rescaling(self, sample: Sample, rows: RowSets) -> float:
        """Within the single row of a time, weights could not act, so they stand as given."""
        return 1.0

    def gather(self, so_far: Any, findings: Any) -> Any:
        return findings if so_far is None else {h: so_far[h].add(findings[h]) for h in so_far}

    def condense(self, gathered: Any, piece: Piece, target: AnyTarget, sample: Sample) -> None:
        for tally in gathered.values():
            if tally.unpooled and piece.stop == len(self._origins(sample)):
                self._pool(tally, piece.rounds, target, sample)

    def assess(self, whole: Any, gathered: Tally, sample: Sample) -> list[Assessment]:
        """No forecast learned from what another tests before it, so nothing is inflated."""
        return [
            replace(
                each, spread=each.spread and replace(each.spread, inflation=1, horizon=self.horizon)
            )
            for each in super().assess(whole, gathered, sample)
        ]
