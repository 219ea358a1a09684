"""What a learner's training sets gave, gathered from the chunks of a cross-validation."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from evalspec.arrays import Floats
from evalspec.learners.fit import Fit
from evalspec.learners.learner import Fits
from evalspec.learners.prediction import Prediction
from evalspec.resampling.samples import RowSets


@dataclass
class Tally:
    """What one learner's training sets gave, in the order of the splits."""

    sums: list[Floats] = field(default_factory=list)  # Of the losses: metrics × parts.
    weights: list[Floats] = field(default_factory=list)
    predictions: list[Prediction] = field(default_factory=list)
    # Of the weighted losses of each metric, and last of the weights, within each independent unit.
    units: Floats | None = None
    # For metrics that take a round's folds together: the predictions of a round still under way,
    unpooled: list[Prediction] = field(default_factory=list)
    # and of the earlier rounds each part's mean loss and the `units`, by the metric's position.
    pooled_means: dict[int, list[Floats]] = field(default_factory=dict)
    pooled_units: dict[int, Floats] = field(default_factory=dict)
    trainings: int = 0
    separated: int = 0
    unseen: set[int] = field(default_factory=set)  # Rows with a level new to their training set.
    short_series: set[str] = field(default_factory=set)
    selections: Counter[str] = field(default_factory=Counter)
    # The weighted count, sum and sum of squares of the tested responses, about one of them.
    moments: Floats = field(default_factory=lambda: np.zeros(3))

    def add(self, other: "Tally") -> "Tally":
        self.sums += other.sums
        self.weights += other.weights
        self.predictions += other.predictions
        self.unpooled += other.unpooled
        self.add_units(other.units)
        self.trainings += other.trainings
        self.separated += other.separated
        self.unseen |= other.unseen
        self.short_series |= other.short_series
        self.selections.update(other.selections)
        self.moments += other.moments
        return self

    @property
    def predicted(self) -> int:
        """How many predictions were kept."""
        return sum(len(each.centre) for each in self.predictions)

    def add_units(self, units: Floats | None) -> None:
        self.units = units if self.units is None or units is None else self.units + units

    def watch(self, fits: Fits, rows: RowSets) -> Prediction:
        """Has the fits predict their rows, and notes what was irregular in them."""
        prediction = fits.predict(rows)
        self.note((fits[index] for index in fits.singles), len(fits), rows, prediction)
        return prediction

    def note(self, singles: Iterable[Fit], count: int, rows: RowSets, found: Prediction) -> None:
        """Of `count` fits, the `singles` are those that may be irregular."""
        self.trainings += count
        if found.unseen is not None:
            self.unseen.update(rows.positions[found.unseen].tolist())
        for fit in singles:
            self.separated += fit.separated
            self.short_series.update(fit.short_series)
            self.selections.update(fit.selected or ())
