"""What a bootstrap computes in each resample, and the kind that summarises columns."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from evalspec.arrays import Floats
from evalspec.expressions import tree
from evalspec.expressions.evaluate import Values
from evalspec.expressions.statistics import Statistics
from evalspec.resampling.batches import Batch, Drawn, Perturbed
from evalspec.resampling.samples import batch_size
from evalspec.resampling.units import Features, Units

MOST_PIECES = 5000  # The jackknife leaves out units singly up to here, and beyond it in sets.


class Subject(ABC):
    """Some statistics of a statement's rows."""

    estimates: Floats  # On all rows; NaN where there is none.
    # Whether a sample needs only a few totals, and not a pass over its rows or a fit of its own.
    is_quick: bool
    shares_work = False  # Whether, though not quick, it is much the quicker for large batches.
    is_light = False  # Whether a sample is mostly Python, at which threads only take turns.
    most_pieces = 500  # Where the jackknife has no formula. It must not depend on the engine.

    @abstractmethod
    def replicate(self, batch: Batch) -> Floats:
        """Returns each sample's statistics, with NaN where it gives no value."""

    @abstractmethod
    def standard_errors(self, batch: Batch, values: Floats) -> Floats:
        """The sandwich standard error of each of a batch's `values`, to studentize it by."""

    @abstractmethod
    def series(self) -> Iterator[Floats]:
        """Values of the rows through whose serial dependence the statistics would be affected."""

    def residuals(self) -> Floats:
        """A model's residuals. The planner lets no scheme ask another subject for them."""
        raise NotImplementedError

    def simulate(self, count: int, rng: np.random.Generator) -> Perturbed:
        """New responses from a model. Nor is another subject asked for these."""
        raise NotImplementedError

    def jackknife(self, pieces: Units) -> Floats | None:
        """The values without each piece, where a formula gives them."""
        return None


class ColumnStatistics(Subject):
    def __init__(self, exprs: Sequence[tree.Expr], inputs: Values, units: Units) -> None:
        self.statistics = Statistics(exprs, inputs, units.rows)
        self.units = units
        self.features = Features(units, self.statistics.features)
        self.is_quick = not self.statistics.nested
        if self.is_quick:
            self.most_pieces = MOST_PIECES
        self.estimates = self.replicate(Drawn.once(units))[0]

    def replicate(self, batch: Batch) -> Floats:
        totals = batch.totals(self.features)
        return self.statistics.compute(totals, batch.counts_at, lambda part: batch[part].counts())

    def standard_errors(self, batch: Batch, values: Floats) -> Floats:
        if batch.has_single_rows:
            return self._row_errors.replicate(batch)
        errors = np.empty_like(values)
        for index, mean in enumerate(self._means):
            used, (x,) = self.statistics.arguments(mean, self.statistics.inputs)
            for where, part in batch.parts(batch_size(len(x))):
                deviations = np.where(used, x - values[where, index, None], 0)
                errors[where, index] = np.sqrt(part.squares(deviations[:, None])[:, 0, 0])
        return errors / self._sizes.replicate(batch)

    @property
    def _means(self) -> list[tree.Summary]:
        """The planner lets no other statistic be studentized."""
        return [each for each in self.statistics.exprs if isinstance(each, tree.Summary)]

    @cached_property
    def _sizes(self) -> "ColumnStatistics":
        sizes = [replace(mean, name="count") for mean in self._means]
        return ColumnStatistics(sizes, self.statistics.inputs, self.units)

    @cached_property
    def _row_errors(self) -> "ColumnStatistics":
        """sd/√n for each mean, which needs only totals."""
        errors = [
            tree.Operation(
                ("/",), parts=(replace(mean, name="sd"), tree.Apply("sqrt", parts=(size,)))
            )
            for mean, size in zip(self._means, self._sizes.statistics.exprs, strict=True)
        ]
        return ColumnStatistics(errors, self.statistics.inputs, self.units)

    def series(self) -> Iterator[Floats]:
        return self.statistics.series()
