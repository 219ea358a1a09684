"""The rows that a fit is asked about, and what it says of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.design.changes import moved
from evalspec.design.encoding import Design
from evalspec.design.matrix import Matrix
from evalspec.expressions import tree
from evalspec.expressions.evaluate import Values
from evalspec.resampling.cache import Cache
from evalspec.resampling.calendar import Clock


class When(NamedTuple):
    """For each of some forecasts: its series, the last step that is known, and its own step."""

    series: Ints
    origins: Ints
    steps: Ints

    @classmethod
    def of(cls, clock: Clock, horizon: int | Ints) -> "When":
        return cls(clock.series, clock.steps - horizon, clock.steps)

    def take(self, rows: Ints | slice) -> "When":
        return When(self.series[rows], self.origins[rows], self.steps[rows])


class Altered(NamedTuple):
    """Some of the statement's own rows, and the keys of the only values that are not theirs."""

    positions: Ints
    changed: frozenset[str]


@dataclass(frozen=True, eq=False)
class NewRows:
    """Any rows, as the values of a design's inputs."""

    inputs: Values
    n: int
    when: When | None = None  # Of forecasts. Only a model of a series reads it.
    altered: Altered | None = None  # A fit may then redo only the terms that have changed.

    def take(self, rows: Ints | slice) -> "NewRows":
        inputs = {key: column.take(rows) for key, column in self.inputs.items()}
        count = len(range(self.n)[rows] if isinstance(rows, slice) else rows)
        return NewRows(inputs, count, self.when and self.when.take(rows))

    def columns_of(self, matrix: Matrix) -> Matrix:
        """The matrix on these rows, built once. For `altered` rows its values may be `Moved`."""

        def build() -> Matrix:
            found = self.altered and moved(matrix, *self.altered, self.inputs)
            return found or matrix.on(self.inputs, self.n)

        return self._built.get(matrix, build)

    @cached_property
    def _built(self) -> Cache:
        return Cache(budget=0)  # It keeps the newest few.

    @classmethod
    def of(cls, design: Design, positions: Ints) -> "NewRows":
        """Some of the statement's own rows."""
        keys = (each.key for each in tree.inputs_of(design.values))
        return cls({key: design.inputs[key].take(positions) for key in keys}, len(positions))


@dataclass(frozen=True, eq=False)
class Prediction:
    """Each array has an entry for each row."""

    # The mean, a quantile, the relative risk, or the probability of the event; for more than two
    # classes, a column for each.
    centre: Floats
    unseen: Bools | None = None  # Whether the row has a level that the training rows lacked.
    # Of counts: the negative binomial's shape, and the chance of an extra zero.
    theta: Floats | None = None
    extra_zeros: Floats | None = None
    strata: Floats | None = None  # Relative risks compare only rows of one stratum.
    threshold: Floats | None = None  # Above which the event is predicted, where that was tuned.
    naive_error: Floats | None = None  # Within the training times: what `mase` divides by.

    def take(self, rows: Ints | slice) -> "Prediction":
        return Prediction(**{k: each[rows] for k, each in vars(self).items() if each is not None})

    @classmethod
    def joined(cls, parts: Sequence["Prediction"]) -> "Prediction":
        """The rows of all, end to end."""
        if len(parts) == 1:
            return parts[0]
        sizes = [len(each.centre) for each in parts]
        fields = {name: [getattr(each, name) for each in parts] for name in vars(parts[0])}
        return cls(**{name: _end_to_end(arrays, sizes) for name, arrays in fields.items()})


def _end_to_end(arrays: list[Any], sizes: list[int]) -> Any:
    """A part that is None stands for zeros, unless all are."""
    known = next((each for each in arrays if each is not None), None)
    if known is None:
        return None
    return np.concatenate(
        [
            np.zeros((size, *known.shape[1:]), known.dtype) if each is None else each
            for each, size in zip(arrays, sizes, strict=True)
        ]
    )
