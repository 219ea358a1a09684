"""Any scikit-learn estimator as a learner."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from evalspec.arrays import Floats, Ints
from evalspec.design.encoding import Design
from evalspec.errors import FitError
from evalspec.host import keeping_warning_filters
from evalspec.learners.estimators.features import Feature, FeatureCoder, Layout, with_indicators
from evalspec.learners.family import AnyTarget
from evalspec.learners.fit import Account, Fit
from evalspec.learners.kind import LearningTask
from evalspec.learners.learner import Learner
from evalspec.learners.prediction import NewRows, Prediction
from evalspec.resampling.samples import Sample
from evalspec.results.exhibits import Exhibit, Listing, ListingColumn

_LONGEST_MESSAGE = 300


@dataclass(frozen=True)
class TrainingSet:
    """One sample, as an estimator takes it. A row that a bootstrap drew twice is here twice."""

    task: LearningTask
    sample: Sample
    positions: Ints  # Of each row here, among the statement's.
    features: Sequence[Feature]
    x: Any
    y: Any  # Classes are numbered from 0.
    weights: Floats | None  # Their mean is 1, so that their scale changes nothing.

    @property
    def has_classes(self) -> bool:
        return self.task.target.family.has_classes

    @property
    def seed(self) -> int:
        return self.task.seed % 2**31

    def setting(self, name: str, default: Any = None) -> Any:
        return self.task.arguments.get(name, default)


def _nothing(fit: "EstimatorFit") -> Iterator[Exhibit]:
    return iter(())


@dataclass(frozen=True)
class Method:
    """How one kind of estimator is trained. It makes the `Learner` of a record."""

    train: Callable[[TrainingSet], Any]  # Returns the fitted estimator.
    layout: Layout = with_indicators
    as_in_regression: bool = False  # Whether categories are coded against a reference level.
    copies_as_weights: bool = False
    counts_votes: bool = False  # Whether a probability is a share of rows, and so can be 0.
    # The settings that a fitted estimator used, in the language's words.
    settings: Callable[[Any], Mapping[str, float | None]] | None = None
    exhibits: Callable[["EstimatorFit"], Iterator[Exhibit]] = _nothing
    library: Callable[[Any], Any] | None = None  # scikit-learn's own, from one that wraps it.
    python_seconds: Callable[[Mapping[str, Any]], float] | None = None  # Of a fit, by its settings.

    def __call__(self, task: LearningTask) -> Learner:
        return Estimator(task, task.target, self)


@dataclass(frozen=True, eq=False)
class Estimator(Learner):
    task: LearningTask
    target: AnyTarget
    method: Method

    def is_slow(self, rows: int) -> bool:
        return True

    @property
    def python_seconds(self) -> float:
        seconds = self.method.python_seconds
        return seconds(self.task.arguments) if seconds else 0

    def fit(self, sample: Sample) -> "EstimatorFit":
        features = FeatureCoder.learn(self.task.design, sample, self.method.as_in_regression)
        fit = EstimatorFit(self.target, sample, None, self, features, [])
        # Held-out criteria ask nothing of the fit to all rows, so it is trained only when needed.
        return fit if sample.parent is None else fit.finished()

    def training(self, features: FeatureCoder, sample: Sample) -> TrainingSet:
        positions, weights = sample.positions, sample.weights
        if not self.method.copies_as_weights:
            positions = np.repeat(positions, sample.counts[positions].astype(np.intp))
            weights = np.ones_like(weights) if sample.rows.weights is None else sample.rows.weights
        y: Any = self.target.response(sample)[positions]
        weights = weights[positions]
        if self.target.family.has_classes:
            if not self.target.classes:
                positions, y, weights = _as_events(positions, y, weights)
            if y.min() == y.max():
                raise FitError("the training rows hold only one class")
            y = y.astype(np.intp)
        columns = features.of(NewRows.of(self.task.design, positions), True)[0]
        if not columns:
            raise FitError("its terms are constant in the training rows")
        scaled = weights / weights.mean() if np.ptp(weights) else None
        return TrainingSet(
            self.task, sample, positions, columns, self.method.layout(columns), y, scaled
        )


def _as_events(positions: Ints, shares: Floats, trials: Floats) -> tuple[Ints, Floats, Floats]:
    """Each share as a row of failures and a row of successes, weighted by their numbers."""
    weights = np.concatenate([(1 - shares) * trials, shares * trials])
    kept = weights > 0
    return np.tile(positions, 2)[kept], np.repeat([0.0, 1.0], len(shares))[kept], weights[kept]


@dataclass(frozen=True, eq=False)
class EstimatorFit(Fit):
    learner: Estimator
    features: FeatureCoder
    trained: list[Any]  # Holds the estimator, once it is trained.

    @property
    def estimator(self) -> Any:
        return self.finished().trained[0]

    def finished(self) -> "EstimatorFit":
        if not self.trained:
            training = self.training
            with _guarded():
                self.trained.append(self.learner.method.train(training))
        return self

    @property
    def design(self) -> Design:
        return self.learner.task.design

    @property
    def training(self) -> TrainingSet:
        return self.learner.training(self.features, self.sample)

    def predict(self, rows: NewRows) -> Prediction:
        prediction = self._as_modelled(rows)
        if not (transform := self.target.transform):
            return prediction
        weights = self.sample.pick(self.sample.weights)
        centre = transform.smeared(prediction.centre, self._residuals, weights)
        return replace(prediction, centre=centre)

    @cached_property
    def _residuals(self) -> Floats:
        fitted = self._as_modelled(NewRows.of(self.design, self.sample.positions)).centre
        return self.sample.pick(self.target.response(self.sample)) - fitted

    def _as_modelled(self, rows: NewRows) -> Prediction:
        features, usable, unseen = self.features.of(rows, self.learner.task.takes_missing)
        classes = len(self.target.classes)
        centre = np.full((rows.n, classes) if classes > 2 else rows.n, np.nan)
        if usable.any():
            kept = [each._replace(column=each.column.take(usable)) for each in features]
            x = self.learner.method.layout(kept)
            with _guarded():
                centre[usable] = self._centre(x)
        return Prediction(centre, unseen)

    def _centre(self, x: Any) -> Floats:
        if not self.target.family.has_classes:
            return np.ravel(self.estimator.predict(x))
        found = np.zeros((len(x), max(2, len(self.target.classes))))
        # The training rows may lack a class.
        found[:, self.estimator.classes_] = self.estimator.predict_proba(x)
        if self.learner.method.counts_votes:
            # No count of n rows shows a chance to be 0, and log loss would rest on that one claim.
            found = found.clip(min=0.5 / self.sample.n)
            found /= found.sum(axis=1, keepdims=True)
        return found if found.shape[1] > 2 else found[:, 1]

    def exhibits(self, level: float) -> Iterator[Exhibit]:
        method = self.learner.method
        if method.settings:
            used = method.settings(self.estimator).items()
            rows = [{"name": name, "value": f"{value:g}"} for name, value in used if value]
            columns = (
                ListingColumn("name", "Setting", "name"),
                ListingColumn("value", "value", "name"),
            )
            yield Listing("settings", "The settings used", columns, rows)
        yield from method.exhibits(self)

    def library_model(self, account: Account) -> Any:
        library = self.learner.method.library
        return library(self.estimator) if library else self.estimator


@contextmanager
def _guarded() -> Iterator[None]:
    """Runs an estimator on one thread, since chunks fill the cores; its errors fail one fit."""
    import sklearn  # noqa: F401  It loads OpenMP, which cannot be limited before.

    try:
        with _openmp(len(sys.modules)).limit(limits=1), keeping_warning_filters():
            yield
    except (FitError, MemoryError):
        raise
    except Exception as error:
        reason = " ".join(str(error).split())[:_LONGEST_MESSAGE].rstrip(".")
        raise FitError(f"the estimator raised {type(error).__name__}: {reason}") from None


@lru_cache(maxsize=1)
def _openmp(modules: int) -> ThreadpoolController:
    """Looked for again after any import, which may have brought a library's own copy."""
    return ThreadpoolController().select(user_api="openmp")
