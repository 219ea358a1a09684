"""A model with a few parameters, set on the columns that one sample has taught it.

A new one gives its log-likelihood, its rows' scores and its predictions, each at a `point`: the
coordinates of its predictors in their orthonormal bases, then any parameters of its own.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.design.encoding import Design
from evalspec.factored import fourth_powers, mixed
from evalspec.learners.family import AnyTarget
from evalspec.learners.fit import Remark
from evalspec.learners.inference import Gradient, Inference
from evalspec.learners.linear.model import need_more_rows_than
from evalspec.learners.parametric.columns import PredictorColumns
from evalspec.learners.prediction import NewRows, Prediction
from evalspec.resampling.batches import Batch
from evalspec.resampling.samples import Sample
from evalspec.results.common import Uncertainty
from evalspec.results.exhibits import Exhibit
from evalspec.solvers.maximise import Objective, Peak, maximise, positive_inverse
from evalspec.solvers.remainder import remainder

REPLICATE_SETTLED = 3e-3  # Its square is far below the noise of any number of resamples.
_MOST_LEVERAGE = 0.99


class AsWritten(NamedTuple):
    """The coefficients that a reader sees."""

    names: list[str]
    terms: list[str | None]
    from_point: Floats  # Parameters × coefficients.
    is_aliased: Bools
    is_entangled: Bools

    @classmethod
    def of(cls, columns: PredictorColumns) -> "AsWritten":
        own = slice(columns.first, None)
        flags = columns.is_aliased[own], columns.is_entangled[own]
        return cls(columns.names[own], columns.terms[own], columns.to_written[:, own], *flags)

    def at(self, points: Floats) -> Floats:
        return np.where(self.is_aliased, np.nan, points @ self.from_point)

    def joined(self, other: "AsWritten") -> "AsWritten":
        """With the coefficients of further parameters."""
        (rows, width), (more_rows, more) = self.from_point.shape, other.from_point.shape
        from_point = np.zeros((rows + more_rows, width + more))
        from_point[:rows, :width], from_point[rows:, width:] = self.from_point, other.from_point
        flags = (np.r_[self[each], other[each]] for each in (3, 4))
        return AsWritten(self.names + other.names, self.terms + other.terms, from_point, *flags)


@dataclass(frozen=True)
class LibraryResults:
    """How to make statsmodels' results."""

    kind: type
    arguments: tuple[Any, ...]
    order: Ints | None = None  # Which estimate each of their first parameters stands for.
    known: Mapping[str, Any] = field(default_factory=dict)  # What statsmodels' `fit` would add.


class ParametricModel(ABC):
    """Methods that take a sample get this model's own, or a resample of it."""

    copies_to_report = 4  # As `Learner.copies_to_report`.
    has_one_residual = False  # As `Learner.has_one_residual`.
    # What is said of a level that lacks one of its columns' `outcomes`.
    lack = "The outcome never varies"
    solves_batches = False  # Whether it has a way with resamples that beats a loop.
    design: Design
    target: AnyTarget
    columns: PredictorColumns  # Of the formula's ordinary terms.
    written: AsWritten

    @abstractmethod
    def __init__(self, design: Design, target: AnyTarget, sample: Sample) -> None: ...

    @abstractmethod
    def solve(self, sample: Sample) -> Peak:
        """Raises `FitError` where there is nothing to report."""

    @abstractmethod
    def solve_near(self, sample: Sample, known: Peak) -> Peak | None:
        """The fit to a resample. None where it is irregular, and so needs columns of its own."""

    @abstractmethod
    def predict(self, rows: NewRows, point: Floats) -> Prediction: ...

    @abstractmethod
    def inference(self, sample: Sample, peak: Peak) -> "PointInference | None": ...

    @abstractmethod
    def as_statsmodels(
        self, estimates: Floats, covariance: Floats, peak: Peak, name: str
    ) -> LibraryResults | None:
        """statsmodels' results for the response `name`, with these figures in them."""

    def solve_batch(self, sample: Sample, known: Peak, batch: Batch) -> Floats:
        """Resamples × parameters, if it `solves_batches`. NaN for one that is irregular."""
        raise NotImplementedError

    def gradients(self, rows: NewRows, point: Floats) -> list[Gradient] | None:
        """As `Inference` has them."""
        return None

    @property
    def from_gradients(self) -> Floats:
        """As `Inference` has it, but to the coordinates of the point."""
        return self.columns.to_columns.T

    def is_separated(self, peak: Peak) -> bool:
        return peak.drift is not None

    def size(self, sample: Sample) -> float:
        """The n of BIC and AICc."""
        return sample.n

    def survival(self, sample: Sample, point: Floats, rows: NewRows, time: float) -> Floats | None:
        return None

    def log_densities(self, sample: Sample, point: Floats) -> Floats | None:
        """Each row's weighted part of the log-likelihood."""
        return None

    def statistics(self, sample: Sample, peak: Peak) -> dict[str, float]:
        return {}

    def remarks(self, sample: Sample, peak: Peak) -> Iterator[Remark]:
        return iter(())

    def exhibits(self, sample: Sample, peak: Peak) -> Iterator[Exhibit]:
        return iter(())

    def own_predictions(self, sample: Sample, point: Floats) -> Prediction:
        return self.predict(NewRows.of(self.design, sample.positions), point)


class LikelihoodModel(ParametricModel):
    """One that is fitted by maximum likelihood."""

    extents: Floats  # The most that a unit of each parameter moves a row's predictor.
    # Whether it is concave, with a curvature that changes at most exponentially in the predictors.
    has_steady_curvature: bool = False

    @abstractmethod
    def start(self, sample: Sample) -> Floats: ...

    @abstractmethod
    def objective(self, sample: Sample) -> Objective: ...

    @abstractmethod
    def scores(self, sample: Sample, point: Floats) -> Floats:
        """Rows × parameters: each row's weighted part of the gradient."""

    def solve(self, sample: Sample) -> Peak:
        need_more_rows_than(len(self.extents), sample)
        unit = sample.total_weight / sample.n
        return maximise(self.objective(sample), self.start(sample), self.extents, unit)

    def solve_near(self, sample: Sample, known: Peak) -> Peak | None:
        if self.columns.lacks_a_level(sample):
            return None
        objective, unit = self.objective(sample), sample.total_weight / sample.n
        peak = maximise(objective, known.point, self.extents, unit, REPLICATE_SETTLED)
        return peak if peak.drift is None and peak.is_unique else None

    def inference(self, sample: Sample, peak: Peak) -> "PointInference | None":
        found = _LikelihoodInference(self, sample, peak)
        return None if found.is_infinite.all() else found

    def refuted_leverages(self, sample: Sample, point: Floats, inverse: Floats) -> Floats | None:
        """Where the rows clearly vary more than the model allows: each one's, for the sandwich."""
        return None


def optimum(model: Any, params: Floats, covariance: Floats) -> Any:
    """What statsmodels' results for a likelihood are made from, in place of its own search."""
    from statsmodels.base.model import LikelihoodModelResults

    found = LikelihoodModelResults(model, params, covariance, cov_type="nonrobust")
    found.mle_retvals = {"converged": True}
    return found


class PointInference(Inference):
    """Carries what is known of a model's point over to the coefficients as written."""

    df = np.inf

    def __init__(self, model: ParametricModel, point: Floats) -> None:
        self._model, self._point = model, point
        self._to_estimates = model.written.from_point[:, ~model.written.is_aliased]
        self.estimates = point @ self._to_estimates
        self.is_infinite: Bools = np.zeros(len(self.estimates), bool)  # Through separation.

    def predict(self, rows: NewRows, estimates: Floats) -> Prediction:
        # Parameters that are no coefficients, such as θ, come last and stay as they are.
        count, point = len(estimates), self._point.copy()
        point[:count] += np.linalg.solve(self._to_estimates[:count].T, estimates - self.estimates)
        return self._model.predict(rows, point)

    def gradients(self, rows: NewRows) -> list[Gradient] | None:
        return self._model.gradients(rows, self._point)

    @property
    def from_gradients(self) -> Floats:
        to_estimates = self._to_estimates[: len(self.estimates)]
        return np.asarray(np.linalg.solve(to_estimates, self._model.from_gradients.T)).T


class _LikelihoodInference(PointInference):
    _model: LikelihoodModel

    def __init__(self, model: LikelihoodModel, sample: Sample, peak: Peak) -> None:
        super().__init__(model, peak.point)
        self._sample, (_, gradient, information) = sample, model.objective(sample)(peak.point)
        if model.is_separated(peak):
            # `remainder` takes columns of length 1, where these have a mean square of 1.
            total = sample.total_weight
            scaled = gradient / np.sqrt(total), information / total
            inverse, self.is_infinite = remainder(*scaled, self._to_estimates, total / sample.n)
            self._inverse = inverse / total
        else:
            self._inverse = positive_inverse(information)[0]

    @cached_property
    def widened_errors(self) -> Uncertainty | None:
        sample = self._sample
        if (leverages := self._model.refuted_leverages(sample, self._point, self._inverse)) is None:
            return None
        moves = self.influence * (1 / (1 - leverages.clip(0, _MOST_LEVERAGE)))[:, None]
        covariance = moves.T @ moves
        # Satterthwaite's: a few large counts may carry most of the variance.
        each_df = 2 * covariance.diagonal() ** 2 / fourth_powers(moves)
        least = self.covariance.diagonal() * sample.total_weight / sample.n
        covariance += np.diag((least - covariance.diagonal()).clip(min=0))
        description = (
            "HC3 robust standard errors, never below the model's own "
            "(`with se = classical` gives R's)"
        )
        return Uncertainty(
            covariance, float(np.median(each_df[~self.is_infinite])), description, each_df=each_df
        )

    @cached_property
    def covariance(self) -> Floats:
        to_finite = np.where(self.is_infinite, np.nan, self._to_estimates)
        return to_finite.T @ self._inverse @ to_finite

    @cached_property
    def influence(self) -> Floats:
        scores = self._model.scores(self._sample, self._point)
        return mixed(scores, self._inverse @ self._to_estimates)
