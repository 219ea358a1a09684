"""A learner's fits at many origins, as one thing that forecasts."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeGuard

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.expressions import tree
from evalspec.expressions.evaluate import Values
from evalspec.expressions.tree import Expr
from evalspec.learners.fit import Fit
from evalspec.learners.forecasting.feeding import Feed
from evalspec.learners.learner import Fits, Learner
from evalspec.learners.linear.model import Model, fit_space, space_if_any
from evalspec.learners.linear.space import Space
from evalspec.learners.prediction import NewRows, Prediction, When
from evalspec.resampling.samples import RowSets, Sample, Samples
from evalspec.solvers.normal_equations import NormalEquations

_PRODUCT_CELLS = 2**22
_FEW_SPARSE = 150  # Columns. With more, a sparse fit at each origin is quicker than their moments.


@dataclass(eq=False)
class Forecaster:
    """Some fits, by number. Those of least squares may be no more than a row of `slopes`."""

    fits: dict[int, Fit]
    space: Space | None = None
    slopes: Floats | None = field(default=None, repr=False)

    @classmethod
    def of(cls, fits: Fits) -> "Forecaster":
        return cls(dict(enumerate(fits)))

    @property
    def inputs(self) -> list[Expr]:
        designs = [each.design for each in self.fits.values()]
        designs += [self.space.matrix.encoding.design] if self.space else []
        return tree.inputs_of(value for design in designs for value in design.values)

    def forecast(
        self, fits: Ints, when: When, feed: Feed | None, inputs: Values, positions: Ints
    ) -> Prediction:
        """For the rows of a statement at `positions`, each by one fit and from one origin."""
        needed = self.inputs
        if feed and feed.least_lag(needed) < (when.steps - when.origins).max():
            return feed.forecast(self.predict, needed, fits, when)
        known = {each.key: inputs[each.key].take(positions) for each in needed}
        return self.predict(NewRows(known, len(positions), when), fits)

    def predict(self, rows: NewRows, fits: Ints) -> Prediction:
        is_single = np.isin(fits, list(self.fits))
        singles = np.flatnonzero(is_single)
        sets = RowSets.by_label(singles, fits[singles], fits.max() + 1)
        asked = {index: sets[index] for index in np.unique(fits[singles]).tolist()}
        parts = [self.fits[index].predict(rows.take(own)) for index, own in asked.items()]
        if len(together := np.flatnonzero(~is_single)):
            assert self.space is not None and self.slopes is not None
            matrix = self.space.matrix.on(rows.take(together).inputs, len(together))
            means = np.einsum("ij,ij->i", matrix.values, self.slopes[fits[together]])
            parts.append(Prediction(means if matrix.offset is None else means + matrix.offset))
        return Prediction.joined(parts).take(
            np.argsort(np.concatenate([*asked.values(), together]))
        )


def has_running_moments(learner: Learner) -> TypeGuard[Model]:
    """Whether it is least squares on columns that are the same at every origin."""
    if not isinstance(learner, Model) or learner.target.transform or not learner.is_buildable:
        return False
    # `Imputing` works by moments too, but its fills from all rows would leak the future.
    return learner.is_by_moments and learner.design.is_shared and learner.unbuilt <= _FEW_SPARSE


def fits_together(learner: Learner, sample: Sample) -> bool:
    """Whether a fit at one more origin costs next to nothing."""
    return _space(learner, sample) is not None


def fit_spans(learner: Learner, sample: Sample, starts: Ints, stops: Ints) -> Forecaster:
    """A fit to the sample's rows from each start up to its stop. Both must ascend."""

    def one_by_one(spans: Ints) -> dict[int, Fit]:
        present = sample.positions
        outside = [present[(present < starts[i]) | (present >= stops[i])] for i in spans]
        fits = learner.fit_many(Samples(sample, RowSets.of(outside))) if outside else ()
        return dict(zip(spans.tolist(), fits, strict=True))

    if (space := _space(learner, sample)) is None:
        return Forecaster(one_by_one(np.arange(len(stops))))
    assert isinstance(learner, Model)
    whole, matrix = fit_space(space, learner.target), space.matrix
    # Residuals in place of the response keep its digits, and change nothing but rounding.
    columns = np.column_stack([matrix.values, learner.target.y - whole.means])
    before = _running_moments(columns * np.sqrt(sample.weights)[:, None])
    equations = NormalEquations.of_moments(before(stops) - before(starts), space.whole)
    counts = np.r_[0, sample.counts.cumsum()]
    is_solved = equations.is_regular & (counts[stops] - counts[starts] > len(space.kept))
    slopes = whole.slopes[0] + equations.solve()
    return Forecaster(one_by_one(np.flatnonzero(~is_solved)), space, slopes)


def _space(learner: Learner, sample: Sample) -> Space | None:
    if not has_running_moments(learner) or sample.response is not None:
        return None
    space = space_if_any(learner.design, sample.root)
    is_sound = space and space.whole.is_well_conditioned and len(sample.rows) > len(space.kept) > 0
    return space if is_sound else None


def _running_moments(columns: Floats) -> Callable[[Ints], Floats]:
    """Gives the cross-products of the rows before each of some ascending places."""

    def before(places: Ints) -> Floats:
        first, between = columns[: places[0]], columns[places[0] : places[-1]]
        if between.size * columns.shape[1] <= _PRODUCT_CELLS:
            products = [(first.T @ first)[None], between[:, :, None] * between[:, None, :]]
            return np.concatenate(products).cumsum(axis=0)[places - places[0]]
        parts = np.split(columns[: places[-1]], places[:-1])
        return np.cumsum([part.T @ part for part in parts], axis=0)

    return before
